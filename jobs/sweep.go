package jobs

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
)

const (
	// A sweep runs every sweepEvery while it is cheap.
	sweepEvery = 2 * time.Second
	// The outbox is read every outboxEvery, or every outboxSoon if it was used within outboxMemory.
	outboxEvery  = 200 * time.Millisecond
	outboxSoon   = 20 * time.Millisecond
	outboxMemory = 10 * time.Second
)

// sweep posts whatever Postgres has due. That covers every way in which a prompt is lost: a crash
// after a commit, a lease that ran out, an emptied Redis.
func (e *Engine) sweep(ctx context.Context) {
	var pace pacer
	for pause := time.Duration(0); bell.Sleep(ctx.Done(), pause); {
		wakes, took, err := e.Store.Sweep()
		e.RanChore(models.ChoreSweep, err)
		if pause = min(sweepEvery, e.SweepInterval); err != nil {
			e.Complain("sweep", err)
			continue
		}
		pause = pace.gap(took, sweepEvery, e.SweepInterval)
		for _, wake := range wakes {
			if wake.In < 2*pause {
				e.wake(wake.OrgPK, wake.In)
			}
		}
	}
}

// watchOutbox notices the events that were published from SQL. It polls, since NOTIFY would serialise
// the product's commits and LISTEN does not work behind PgBouncer.
func (e *Engine) watchOutbox(ctx context.Context) {
	var usedAt time.Time
	for pause := outboxEvery; bell.Sleep(ctx.Done(), pause); {
		found, err := e.DrainOutbox()
		e.RanChore(models.ChoreOutbox, err)
		switch {
		case err != nil:
			e.Complain("read the outbox", err)
			pause = time.Second
		case found:
			pause, usedAt = time.Millisecond, time.Now()
		case time.Since(usedAt) < outboxMemory:
			pause = outboxSoon
		default:
			pause = outboxEvery
		}
	}
}

// DrainOutbox puts some events that were published from SQL into the feed and on their way, and reports whether there were any.
func (e *Engine) DrainOutbox() (found bool, err error) {
	orgs, err := e.Store.DrainOutbox()
	for _, org := range orgs {
		e.Wake(org)
	}
	return len(orgs) > 0, err
}
