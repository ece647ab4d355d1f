package dispatch

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

// A sweep runs every sweepEvery while it is cheap.
const sweepEvery = 2 * time.Second

// sweep puts whatever Postgres has due into the due set. That covers every way in which a wake is lost:
// a crash after a commit, a lease that ran out, an emptied Redis.
func (d *Dispatcher) sweep(ctx context.Context) {
	var timer scanTimer
	for pause := time.Duration(0); bell.Sleep(ctx.Done(), pause); {
		wakes, took := d.findDue()
		pause = timer.gap(took, sweepEvery, d.SweepInterval)
		d.wakeWithin(2*pause, wakes)
	}
}

// SweepOnce is for a change that frees the deliveries of any number of organisations.
func (d *Dispatcher) SweepOnce() {
	wakes, _ := d.findDue()
	d.wakeWithin(2*d.SweepInterval, wakes)
}

func (d *Dispatcher) findDue() ([]store.Wake, time.Duration) {
	wakes, took, err := d.Store.Sweep()
	d.Observers.RanChore(models.ChoreSweep, err)
	if err != nil {
		d.Observers.Complain("sweep", err)
	}
	return wakes, took
}

func (d *Dispatcher) wakeWithin(horizon time.Duration, wakes []store.Wake) {
	for _, wake := range wakes {
		if wake.In < horizon && !d.postWake(wake) {
			d.due.Add(wake.Org, wake.In)
		}
	}
}
