package publish

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

// The outbox is read every outboxEvery, or every outboxSoon if it was used within outboxMemory.
const (
	outboxEvery  = 200 * time.Millisecond
	outboxSoon   = 20 * time.Millisecond
	outboxMemory = 10 * time.Second
)

// WatchOutbox notices the events that were published from SQL, until ctx ends. It polls, since NOTIFY
// would serialise the product's commits and LISTEN does not work behind PgBouncer.
func (p *Publisher) WatchOutbox(ctx context.Context) {
	var usedAt time.Time
	for pause := outboxEvery; bell.Sleep(ctx.Done(), pause); {
		found, err := p.DrainOutbox()
		p.Observers.RanChore(models.ChoreOutbox, err)
		switch {
		case err != nil:
			p.Observers.Complain("read the outbox", err)
			pause = time.Second
		case found:
			usedAt = time.Now()
			pause = time.Millisecond
		case time.Since(usedAt) < outboxMemory:
			pause = outboxSoon
		default:
			pause = outboxEvery
		}
	}
}

// DrainOutbox puts some events that were published from SQL into the feed and on their way, and reports whether there were any.
func (p *Publisher) DrainOutbox() (found bool, err error) {
	orgs, err := p.Store.DrainOutbox()
	for _, org := range orgs {
		p.Wake(store.Wake{Org: org})
	}
	return len(orgs) > 0, err
}
