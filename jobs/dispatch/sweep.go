package dispatch

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
)

// A sweep runs every sweepEvery while it is cheap.
const sweepEvery = 2 * time.Second

// sweep puts whatever Postgres has due into the due set. That covers every way in which a wake is lost:
// a crash after a commit, a lease that ran out, an emptied Redis.
func (d *Dispatcher) sweep(ctx context.Context) {
	var timer scanTimer
	for pause := time.Duration(0); bell.Sleep(ctx.Done(), pause); {
		wakes, took, err := d.Store.Sweep()
		d.Observers.RanChore(models.ChoreSweep, err)
		if err != nil {
			d.Observers.Complain("sweep", err)
		}
		pause = timer.gap(took, sweepEvery, d.SweepInterval)
		for _, wake := range wakes {
			if wake.In < 2*pause && !d.postWake(wake) {
				d.due.Add(wake.Org, wake.In)
			}
		}
	}
}
