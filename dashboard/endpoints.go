package dashboard

import (
	"slices"

	"doorstep/models"
	"doorstep/ops"
)

const recentEvents = 8

func (v *visit) endpoints() error {
	page, err := v.Service.Endpoints(v, v.caller, v.app.ID, "", v.pageRequest())
	if err != nil {
		return err
	}
	outcomes, err := v.Service.Outcomes(v, v.caller, v.app.ID, page.Data, models.Spans[1])
	if err != nil {
		return err
	}
	return v.render(endpointsPage(v, page, outcomes))
}

// An endpointView is an endpoint with how it is doing, and the result of any test or recovery just asked for.
type endpointView struct {
	*models.Endpoint
	path     string
	health   *models.Series
	arrears  models.Arrears
	terms    models.Terms
	format   *models.Format
	recent   []*models.Row
	history  ops.AuditPage
	test     *testView
	recovery *recoveryView
	// unmatched are the patterns to warn of.
	unmatched []string
}

type testView struct {
	event   models.EventID
	attempt models.LogEntry
}

// endpointNamedNew stands in paths for the id "new", which is the path of the form that adds an endpoint.
const endpointNamedNew = "new~"

func (v *visit) endpointID() string {
	if id := v.http.Params("endpoint"); id != endpointNamedNew {
		return id
	}
	return "new"
}

func (v *visit) endpointPath() string { return v.appPath("endpoints", v.endpointID()) }

func (v *visit) endpoint() error { return v.showEndpoint(v.endpointID()) }

func (v *visit) showEndpoint(id string) (err error) {
	e := endpointView{path: v.appPath("endpoints", id)}
	if e.Endpoint, e.health, err = v.Service.EndpointHealth(v, v.caller, v.app.ID, id, v.span()); err != nil {
		return err
	}
	if e.terms, err = v.Service.Terms(v, v.caller, v.app.ID); err != nil {
		return err
	}
	if e.format, err = v.Service.FormatOf(v, v.caller, v.app.ID, id); err != nil {
		return err
	}
	if e.unmatched, err = v.unmatchedAfterChange(e.Endpoint); err != nil {
		return err
	}
	recent, err := v.Service.Rows(v, v.caller, v.app.ID, models.RowFilter{EndpointID: id}, models.PageRequest{Limit: recentEvents})
	if err != nil {
		return err
	}
	for _, row := range recent.Data {
		e.recent = append(e.recent, onlyTo(id, row))
	}
	if v.may(ops.ReadHistory) {
		if e.history, err = v.Service.EndpointHistory(v, v.caller, v.app.ID, id, models.PageRequest{Limit: recentChanges}); err != nil {
			return err
		}
	}
	if recoveryID := v.form.Get("recovery"); recoveryID != "" {
		if e.recovery, err = v.recoveryProgress(id, recoveryID); err != nil {
			return err
		}
	}
	// Counted after the progress, so that what is delivered meanwhile does not look left out of the recovery.
	if e.arrears, err = v.Service.Arrears(v, v.caller, v.app.ID, id, models.Period{}); err != nil {
		return err
	}
	if eventID := v.form.Get("test"); eventID != "" {
		if e.test, err = v.testResult(id, eventID); err != nil {
			return err
		}
	}
	return v.render(endpointPage(v, e))
}

// onlyTo narrows an event to what became of it at one endpoint.
func onlyTo(endpointID string, row *models.Row) *models.Row {
	row.Deliveries = slices.DeleteFunc(row.Deliveries, func(d models.Delivery) bool { return d.EndpointID != endpointID })
	row.MissedBy = slices.DeleteFunc(row.MissedBy, func(id string) bool { return id != endpointID })
	row.Status = row.OverallStatus()
	return row
}

// testResult reads a test's first attempt from its log, so that reloading the page sends nothing.
func (v *visit) testResult(endpointID, eventID string) (*testView, error) {
	row, err := v.Service.Row(v, v.caller, v.app.ID, eventID)
	if err != nil {
		return nil, err
	}
	if own := onlyTo(endpointID, row).Deliveries; len(own) > 0 && len(own[0].Log) > 0 {
		return &testView{row.UUID, own[0].Log[0]}, nil
	}
	return nil, nil
}

func (v *visit) testEndpoint() error {
	result, err := v.Service.TestEndpoint(v, v.caller, v.app.ID, v.endpointID())
	if err != nil {
		return err
	}
	return v.redirect(v.endpointPath() + "?test=" + result.EventID.String())
}

func (v *visit) switchEndpoint() error {
	status := models.EndpointStatus(v.form.Get("status"))
	if status == "" {
		return models.Invalid("status", "is required")
	}
	endpoint, err := v.Service.UpdateEndpoint(v, v.caller, v.app.ID, v.endpointID(), models.EndpointChange{Status: status})
	if err != nil {
		return err
	}
	if endpoint.Status == models.Active {
		return v.done(nil, v.endpointPath(), turnedOn)
	}
	return v.done(nil, v.endpointPath(), turnedOff)
}

func (v *visit) rotateSecret() error {
	overlap, err := v.number("overlap_seconds")
	if err != nil {
		return err
	}
	secret, err := v.Service.RotateSecret(v, v.caller, v.app.ID, v.endpointID(), models.Rotation{OverlapSeconds: overlap, Secret: v.importedSecret()})
	if err != nil {
		return err
	}
	v.reveal(secret.Secret)
	return v.endpoint()
}

func (v *visit) deleteEndpoint() error {
	return v.done(v.Service.DeleteEndpoint(v, v.caller, v.app.ID, v.endpointID()), v.appPath("endpoints"), deleted)
}

func endpointsAbout(app *models.App) string {
	if app.IsSystem() {
		return "Where Doorstep tells your product that a customer's endpoint was changed, is failing or was turned off."
	}
	return "The URLs that webhooks are sent to."
}
