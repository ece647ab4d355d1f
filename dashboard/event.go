package dashboard

import (
	"fmt"
	"time"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// An eventView is an event with what explains its deliveries.
type eventView struct {
	*models.Row
	path         string
	destinations map[string]*models.Destination
	terms        models.Terms
}

func (v *visit) event() (err error) {
	var e eventView
	if e.Row, err = v.Service.Row(v, v.caller, v.app.ID, v.http.Params("event")); err != nil {
		return err
	}
	if e.destinations, err = v.Service.Destinations(v, v.caller, e.Row); err != nil {
		return err
	}
	if e.terms, err = v.Service.Terms(v, v.caller, v.app.ID); err != nil {
		return err
	}
	e.path = v.appPath("events", e.EventID.String())
	return v.render(eventPage(v, e))
}

func (v *visit) eventBody() error {
	row, err := v.Service.Row(v, v.caller, v.app.ID, v.http.Params("event"))
	if err != nil {
		return err
	}
	v.http.Attachment(row.EventID.String() + ".json")
	return v.http.SendString(row.Body)
}

func (v *visit) sendAgain() error {
	id := v.http.Params("event")
	return v.done(v.Service.SendAgain(v, v.caller, v.app.ID, id, v.form.Get("endpoint_id")), v.appPath("events", id), resent)
}

func (v *visit) eraseEvent() error {
	return v.done(v.Service.EraseEvent(v, v.caller, v.app.ID, v.http.Params("event")), v.appPath("deliveries"), deleted)
}

// A wait says why a delivery is pending. Its time, if it has one, ends the sentence.
type wait struct {
	title, detail string
	until         *time.Time
}

func (e eventView) waitOf(d models.Delivery, to *models.Destination) wait {
	reason, limits := lastWait(d), e.terms.Limits
	switch {
	case d.InFlight:
		return wait{title: "Being sent now", detail: "The endpoint has " + ui.Length(e.terms.Retry.Timeout()) + " to answer."}
	case e.terms.Paused:
		return wait{title: "Deliveries are paused", detail: "It will be sent once they are resumed. No attempt is lost."}
	case to.Status != models.Active:
		return wait{"The endpoint is off", "This will be skipped unless the endpoint is turned on by", d.NextAttemptAt}
	case d.NextAttemptAt != nil && d.NextAttemptAt.After(time.Now()):
		attempts := max(d.Attempts+1, len(e.terms.Retry.DelaysSeconds)+1)
		return wait{"Waiting to retry", fmt.Sprintf("The last try failed. Attempt %d of %d is due at", d.Attempts+1, attempts), d.NextAttemptAt}
	case !e.terms.QueuesUp:
		return wait{title: "Sending is interrupted", detail: "The fault is on the sending side. It will go by itself, and no attempt is lost."}
	case to.Held:
		return wait{"Held, because the endpoint seems to be down", "It has failed many times in a row, so one delivery at a time goes as a probe. " +
			"The first success, a test's too, releases them all. The next probe is due at", to.ProbeAt}
	case reason == models.WaitPerMinute:
		detail := "The limit of " + ui.Plural(limits.PerMinute, "attempt", "attempts") + " a minute has been reached. No attempt is lost."
		if to.BudgetAt != nil {
			detail += " Sending carries on, oldest first, at"
		}
		return wait{"Waiting for the rate limit", detail, to.BudgetAt}
	case reason == models.WaitMaxInFlight:
		return wait{title: "Waiting for a free slot", detail: "At most " + ui.Plural(limits.MaxInFlight, "request is", "requests are") +
			" sent at once. It goes when those ahead of it have been answered, and no attempt is lost."}
	}
	return wait{title: "Queued", detail: "It is due, and goes as soon as its turn comes."}
}

func lastWait(d models.Delivery) models.WaitReason {
	if n := len(d.Log); n > 0 && d.Log[n-1].Reason != nil {
		return *d.Log[n-1].Reason
	}
	return ""
}

var waitWords = map[models.WaitReason]string{
	models.WaitPerMinute:    "for the rate limit",
	models.WaitMaxInFlight:  "for a free slot",
	models.WaitEndpointDown: "for the endpoint to come back",
}

// describe words an entry of a log.
func describe(log []models.LogEntry, i int) (ui.Tone, string) {
	switch entry := log[i]; {
	case entry.Reason != nil && i == len(log)-1:
		return ui.Plain, "Waiting " + waitWords[*entry.Reason]
	case entry.Reason != nil:
		return ui.Plain, "Waited " + ui.Length(log[i+1].At.Sub(entry.At)) + " " + waitWords[*entry.Reason]
	case entry.Outcome == string(models.Skipped):
		return ui.Plain, "Skipped, because the endpoint was off"
	case entry.Attempt == nil:
		return ui.Warn, "Not sent"
	case entry.Outcome == string(models.Delivered):
		return ui.Good, fmt.Sprintf("Attempt %d was delivered", *entry.Attempt)
	default:
		return ui.Bad, fmt.Sprintf("Attempt %d failed", *entry.Attempt)
	}
}
