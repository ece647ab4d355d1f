package dashboard

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// A deliveryList is a page of one app's events, or of all apps'.
type deliveryList struct {
	models.Page[*models.Row]
	path   string
	filter models.EventFilter
	// endpoints are the first page of the app's.
	endpoints models.Page[*models.Endpoint]
}

func (v *visit) appHome() error { return v.redirect(v.appPath("deliveries")) }

func (v *visit) deliveries() error {
	v.form.Values = filledFields(v.http)
	list := deliveryList{path: v.path("deliveries")}
	if v.app != nil {
		list.path = v.appPath("deliveries")
		endpoints, err := v.Service.Endpoints(v, v.caller, v.app.ID, "", models.PageRequest{Limit: models.MaxPageSize})
		if err != nil {
			return err
		}
		list.endpoints = endpoints
	}
	if text := v.form.Get("q"); text != "" {
		return v.search(list, text)
	}
	if endpointID := v.form.Get("endpoint_id"); len(v.form.Values["endpoint_id"]) == 1 && v.app == nil {
		link := func(appID string) string {
			query := maps.Clone(v.form.Values)
			query.Del("org")
			query.Del("app")
			return v.path("apps", appID, "deliveries") + "?" + query.Encode()
		}
		if appID := v.form.Get("app"); models.IsID(appID) {
			return v.redirect(link(appID))
		}
		return v.goToEndpoint(endpointID, link)
	}
	err := v.findRows(&list)
	if refusal, ok := errors.AsType[*models.Error](err); ok && refusal.Field != "" {
		v.refuse(refusal)
	} else if err != nil {
		return err
	}
	return v.render(deliveriesPage(v, list))
}

func (v *visit) findRows(list *deliveryList) (err error) {
	var query struct {
		models.EventFilter
		models.PageRequest
	}
	if err := v.readQuery(&query, "since", "until"); err != nil {
		return err
	}
	list.filter = query.EventFilter
	switch {
	case v.app == nil:
		list.Page, err = v.Service.RowsAcrossApps(v, v.caller, list.filter, query.PageRequest)
	case query.Org != "":
		return models.Invalid("org", "is a filter only of the list across apps")
	case query.App != "":
		return models.Invalid("app", "is a filter only of the list across apps")
	default:
		list.Page, err = v.Service.Rows(v, v.caller, v.app.ID, list.filter.RowFilter, query.PageRequest)
	}
	if list.filter.EndpointID != "" {
		for _, row := range list.Data {
			onlyTo(list.filter.EndpointID, row)
		}
	}
	return err
}

// search goes to the event with that id, or lists those of several apps that have it.
// Failing that it goes to the endpoint with that id, or else to the events with that tag.
func (v *visit) search(list deliveryList, text string) (err error) {
	if list.Page, err = v.eventsWithID(text); err != nil {
		return err
	}
	if len(list.Data) == 1 && list.NextCursor == nil && v.form.Get("cursor") == "" {
		return v.redirect(v.path("apps", list.Data[0].AppID, "events", list.Data[0].EventID))
	} else if len(list.Data) > 0 {
		return v.render(deliveriesPage(v, list))
	}
	link := func(appID string) string { return v.path("apps", appID, "endpoints", text) }
	if v.app == nil {
		err = v.goToEndpoint(text, link)
	} else if _, err = v.Service.Endpoint(v, v.caller, v.app.ID, text); err == nil {
		err = v.redirect(link(v.app.ID))
	}
	if models.IsNotFound(err) {
		return v.redirect(list.path + "?tag=" + url.QueryEscape(text))
	}
	return err
}

func (v *visit) eventsWithID(id string) (models.Page[*models.Row], error) {
	if v.app == nil {
		return v.Service.RowsWithID(v, v.caller, id, v.pageRequest())
	}
	row, err := v.Service.Row(v, v.caller, v.app.ID, id)
	if models.IsNotFound(err) {
		return models.Page[*models.Row]{}, nil
	}
	return models.Page[*models.Row]{Data: []*models.Row{row}}, err
}

// narrowed reports whether any filter but the status is set.
func (l deliveryList) narrowed() bool {
	f := l.filter
	f.Statuses = nil
	return len(f.Query()) > 0
}

// bulkPath leads to a job on all that the list shows. It is empty if there is none to offer.
func (l deliveryList) bulkPath(v *visit) string {
	filter := l.filter
	actions := v.actions(filter)
	if len(actions) == 0 || len(filter.Query()) == 0 || v.form.Refusal != nil {
		return ""
	}
	if v.app != nil {
		filter.App = v.app.ID
	}
	return v.newJobPath(actions[0], filter)
}

// shows reports whether one of statusOptions is chosen.
func (l deliveryList) shows(status string) bool {
	if status == "" {
		return len(l.filter.Statuses) == 0
	}
	return slices.Contains(l.filter.Statuses, models.Status(status))
}

func (l deliveryList) endpointOptions() []ui.Option {
	options, listed := []ui.Option{{Label: "Any"}}, l.filter.EndpointID == ""
	for _, e := range l.endpoints.Data {
		options, listed = append(options, ui.Option{Value: e.ID, Label: e.URL}), listed || e.ID == l.filter.EndpointID
	}
	if !listed {
		options = append(options, ui.Option{Value: l.filter.EndpointID, Label: l.filter.EndpointID})
	}
	return options
}

var statusOptions = []ui.Option{
	{Label: "All"}, {Value: "failed", Label: "Failed"}, {Value: "pending", Label: "Pending"}, {Value: "delivered", Label: "Delivered"},
	{Value: "skipped", Label: "Skipped"}, {Value: "cancelled", Label: "Cancelled"}, {Value: "filtered", Label: "Filtered"},
}

func environmentOptions(both string) []ui.Option {
	return []ui.Option{{Label: both}, {Value: "live", Label: "Live"}, {Value: "test", Label: "Test"}}
}

// resultOf sums up an event's deliveries, with the last answer of the one that decides its status.
func resultOf(row *models.Row) (summary, answer string) {
	switch {
	case len(row.Deliveries) == 0 && row.CancelledAt != nil:
		return "Cancelled, with no delivery", ""
	case len(row.Deliveries) == 0 && len(row.MissedBy) > 0:
		return "Missed: the endpoint was off", ""
	case row.EndpointDeleted:
		return "Its endpoint has been deleted", ""
	case len(row.Deliveries) == 0:
		return "No endpoint took it", ""
	}
	var delivered int
	var deciding *models.Delivery
	for i, d := range row.Deliveries {
		if d.Status == models.Delivered {
			delivered++
		}
		if d.Status == row.Status && deciding == nil {
			deciding = &row.Deliveries[i]
		}
	}
	switch {
	case len(row.MissedBy) > 0:
		summary = fmt.Sprintf("%d of %d delivered, %d missed", delivered, len(row.Deliveries)+len(row.MissedBy), len(row.MissedBy))
	case len(row.Deliveries) > 1:
		summary = fmt.Sprintf("%d of %d delivered", delivered, len(row.Deliveries))
	case deciding.Status == models.Skipped:
		return "The endpoint was off, or it was passed over", ""
	case deciding.Status == models.Filtered:
		return "The endpoint's filter left it out", ""
	case deciding.Status == models.Cancelled && deciding.Attempts == 0:
		return "Cancelled while it waited", ""
	case slices.Contains(models.ThrottleReasons, waitingFor(*deciding)):
		summary = "Waiting " + waitWords[waitingFor(*deciding)]
	case deciding.Attempts == 0 && deciding.LastStatusCode == nil && deciding.LastError == nil:
		return "Not tried yet", ""
	case deciding.Attempts == 0:
		return "Queued again", ""
	default:
		summary = ui.Plural(deciding.Attempts, "attempt", "attempts")
	}
	return summary, answerOf(deciding.LastStatusCode, deciding.LastError)
}

// answerOf says what came back: the status if there was one, or else the error.
func answerOf(statusCode *int, failure *string) string {
	if statusCode != nil {
		return fmt.Sprintf("HTTP %d", *statusCode)
	}
	if failure != nil {
		return *failure
	}
	return ""
}
