package dispatch

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models/store"
)

// A mailbox holds the news for an organisation that is being served. The dispatcher's mutex guards it,
// so that news goes either to the organisation or, once that has left, to the due set.
type mailbox struct {
	mail
	bell bell.Bell
	stop context.CancelFunc
}

type mail struct {
	outcomes []outcome
	// wakes has when each endpoint has work. 0 stands for any.
	wakes     map[int64]time.Time
	slotFreed bool
}

// post adds to an organisation's mail, and reports false if this process does not serve it.
func (d *Dispatcher) post(org int64, add func(*mail)) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	box := d.served[org]
	if box != nil {
		add(&box.mail)
		box.bell.Ring()
	}
	return box != nil
}

func (d *Dispatcher) postWake(wake store.Wake) bool {
	return d.post(wake.Org, func(m *mail) {
		if m.wakes == nil {
			m.wakes = map[int64]time.Time{}
		}
		m.wakes[wake.Endpoint] = earlier(m.wakes[wake.Endpoint], time.Now().Add(wake.In))
	})
}

// Wake has a worker look at an organisation. It does not wait.
func (d *Dispatcher) Wake(wake store.Wake) {
	switch {
	case d.postWake(wake):
	case wake.In > 0:
		d.due.Add(wake.Org, wake.In)
	default:
		d.due.AddNew(wake.Org)
	}
}

// SlotFreed says that an attempt of the organisation's has ended in this process.
func (d *Dispatcher) SlotFreed(org int64) { d.post(org, func(m *mail) { m.slotFreed = true }) }

func (d *Dispatcher) ended(org int64, end outcome) {
	served := d.post(org, func(m *mail) {
		m.outcomes = append(m.outcomes, end)
		m.slotFreed = true
	})
	if !served {
		d.due.Add(org, 0)
	}
}

func (d *Dispatcher) collect(box *mailbox) mail {
	d.mu.Lock()
	defer d.mu.Unlock()
	collected := box.mail
	box.mail = mail{}
	return collected
}

// leave stops serving an organisation, which has work again at a time, or never if that is zero.
// Mail that it has not read brings it back at once.
func (d *Dispatcher) leave(org int64, next time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if box := d.served[org]; len(box.outcomes)+len(box.wakes) > 0 {
		next = time.Now()
	}
	delete(d.served, org)
	d.due.Release(org)
	if !next.IsZero() {
		d.due.Add(org, time.Until(next))
	}
}
