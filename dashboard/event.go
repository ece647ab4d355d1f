package dashboard

import (
	"slices"
	"strings"

	"doorstep/handlers"
	"doorstep/models"
)

// An eventView is an event with what explains its deliveries.
type eventView struct {
	*models.Row
	path         string
	destinations map[string]*models.Endpoint
	terms        models.Terms
}

var (
	bodyAnchors = map[models.BodyForm]string{models.EnvelopeBody: "body", models.DataBody: "data"}
	bodySent    = map[models.BodyForm]string{models.EnvelopeBody: "with the envelope", models.DataBody: "with the data alone"}
)

// sent reports whether any attempt had this form of body.
func (e eventView) sent(form models.BodyForm) bool {
	return slices.ContainsFunc(e.Deliveries, func(d models.Delivery) bool {
		return slices.ContainsFunc(d.Log, func(entry models.LogEntry) bool { return entry.Body != nil && *entry.Body == form })
	})
}

func (v *visit) eventID() string { return handlers.Unescape(v.http.Params("event")) }

func (v *visit) event() (err error) {
	var e eventView
	if e.Row, err = v.Service.Row(v, v.caller, v.app.ID, v.eventID()); err != nil {
		return err
	}
	if e.destinations, err = v.Service.Destinations(v, v.caller, e.Row); err != nil {
		return err
	}
	if e.terms, err = v.Service.Terms(v, v.caller, v.app.ID); err != nil {
		return err
	}
	e.path = v.appPath("events", e.EventID)
	return v.render(eventPage(v, e))
}

func (v *visit) eventBody() error {
	return v.download(func(row *models.Row) string { return row.Body })
}

func (v *visit) eventData() error { return v.download((*models.Row).Data) }

func (v *visit) download(part func(*models.Row) string) error {
	row, err := v.Service.Row(v, v.caller, v.app.ID, v.eventID())
	if err != nil {
		return err
	}
	v.http.Attachment(strings.ReplaceAll(row.EventID, ":", "_") + ".json")
	return v.http.SendString(part(row))
}

func (v *visit) sendAgain() error {
	id, endpointID := v.eventID(), v.form.Get("endpoint_id")
	if err := v.turnOnIfAsked(endpointID); err != nil {
		return err
	}
	if err := v.Service.SendAgain(v, v.caller, v.app.ID, id, endpointID); err != nil {
		return err
	}
	row, err := v.Service.Row(v, v.caller, v.app.ID, id)
	if err != nil {
		return err
	}
	if endpointID != "" {
		row = onlyTo(endpointID, row)
	}
	destinations, err := v.Service.Destinations(v, v.caller, row)
	return v.done(err, v.appPath("events", id), resendOutcome(row, destinations))
}

// resendOutcome says what became of an event that has just been sent again.
func resendOutcome(row *models.Row, destinations map[string]*models.Endpoint) outcome {
	waitsFor := func(reason models.WaitReason) bool {
		return slices.ContainsFunc(row.Deliveries, func(d models.Delivery) bool { return waitingFor(d) == reason })
	}
	leftOut := len(row.MissedBy) > 0
	for _, endpoint := range destinations {
		leftOut = leftOut || endpoint.Status != models.Active
	}
	switch {
	case waitsFor(models.WaitPaused):
		return resentPaused
	case leftOut:
		return resentToSome
	case slices.ContainsFunc(models.ThrottleReasons, waitsFor):
		return resentWaiting
	}
	return resent
}

func (v *visit) eraseEvent() error {
	return v.done(v.Service.EraseEvent(v, v.caller, v.app.ID, v.eventID()), v.appPath("deliveries"), deleted)
}
