package jobs

import (
	"context"
	"time"

	"doorstep/internal/bell"
)

const (
	// A sweep runs every sweepEvery, or less often if it would take more than 1/sweepRest of the time.
	// A stall looks like cost, and is just when leases are left behind, so the gap stays within sweepAtLeast.
	sweepEvery   = 2 * time.Second
	sweepAtLeast = 8 * time.Second
	sweepRest    = 50
	// The outbox is read every outboxEvery, or every outboxSoon if it was used within outboxMemory.
	outboxEvery  = 200 * time.Millisecond
	outboxSoon   = 20 * time.Millisecond
	outboxMemory = 10 * time.Second
)

// sweep posts whatever Postgres has due. That covers every way in which a prompt is lost: a crash
// after a commit, a lease that ran out, an emptied Redis.
func (e *Engine) sweep(ctx context.Context) {
	for pause := time.Duration(0); bell.Sleep(ctx.Done(), pause); {
		start := time.Now()
		wakes, err := e.Store.Sweep()
		if pause = min(sweepEvery, e.SweepInterval); err != nil {
			e.Complain("sweep", err)
			continue
		}
		pause = min(max(pause, sweepRest*time.Since(start)), sweepAtLeast, e.SweepInterval)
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
		switch found, err := e.DrainOutbox(); {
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
