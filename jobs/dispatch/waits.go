package dispatch

import (
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// noteWait tells Postgres that an endpoint is waiting for one of its organisation's ceilings, if it does not know yet.
func (o *org) noteWait(e *endpoint, reason models.WaitReason) {
	switch {
	case reason == models.WaitMaxInFlight && !e.lacksSlot:
		e.lacksSlot = true
		o.Observers.Throttled.Tell(reason)
		o.notes.Start(store.WaitNote{Endpoint: e.pk, Reason: reason})
	case reason == models.WaitPerMinute:
		o.noteNoBudget(e, reason, o.budgetAt)
	}
}

// notedBudget returns until when Postgres has been told that the organisation's budget, or the endpoint's own, is spent.
func (e *endpoint) notedBudget(reason models.WaitReason) *time.Time {
	if reason == models.WaitOwnPerMinute {
		return &e.noOwnBudgetUntil
	}
	return &e.noBudgetUntil
}

func (o *org) noteNoBudget(e *endpoint, reason models.WaitReason, until time.Time) {
	if noted := e.notedBudget(reason); until.Sub(*noted) > 100*time.Millisecond {
		*noted = until
		o.Observers.Throttled.Tell(reason)
		o.notes.Start(store.WaitNote{Endpoint: e.pk, Reason: reason, For: new(time.Until(until))})
	}
}

// noteStarted ends a wait for budget that has come sooner than was noted, as when the limit is raised.
func (o *org) noteStarted(e *endpoint) {
	for _, reason := range []models.WaitReason{models.WaitPerMinute, models.WaitOwnPerMinute} {
		if noted := e.notedBudget(reason); time.Until(*noted) > time.Second {
			*noted = time.Time{}
			o.notes.Start(store.WaitNote{Endpoint: e.pk, Reason: reason, For: new(time.Duration)})
		}
	}
}

// noteCaughtUp ends a wait for a slot, so that the endpoint's new deliveries can go inline again.
func (o *org) noteCaughtUp(e *endpoint) {
	if e.lacksSlot {
		e.lacksSlot = false
		o.notes.Start(store.WaitNote{Endpoint: e.pk, Reason: store.WaitOver, For: new(time.Duration)})
	}
}

// storeNotes ends every organisation's turn if it fails. Each then reads anew what Postgres has been told.
func (d *Dispatcher) storeNotes(notes []store.WaitNote) ([]struct{}, error) {
	err := d.Store.NoteWaits(notes)
	if err != nil {
		d.Observers.Complain("note a wait", err)
		for _, box := range d.mailboxes() {
			box.stop()
		}
	}
	return nil, err
}
