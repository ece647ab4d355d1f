package dispatch

import (
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// noteWait tells Postgres that an endpoint is waiting for a ceiling, if it does not know yet.
func (o *org) noteWait(e *endpoint, reason models.WaitReason) {
	note := store.WaitNote{Endpoint: e.pk, Reason: reason}
	switch {
	case reason == models.WaitMaxInFlight && !e.lacksSlot:
		e.lacksSlot = true
	case reason == models.WaitPerMinute && o.budgetAt.Sub(e.noBudgetUntil) > 100*time.Millisecond:
		e.noBudgetUntil = o.budgetAt
		note.For = new(time.Until(o.budgetAt))
	default:
		return
	}
	o.Observers.Throttled.Tell(reason)
	o.notes.Start(note)
}

// noteStarted ends a wait for budget that has come sooner than was noted, as when the limit is raised.
func (o *org) noteStarted(e *endpoint) {
	if time.Until(e.noBudgetUntil) > time.Second {
		e.noBudgetUntil = time.Time{}
		o.notes.Start(store.WaitNote{Endpoint: e.pk, Reason: models.WaitPerMinute, For: new(time.Duration)})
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
