package attempt

import (
	"sync/atomic"
	"time"

	"doorstep/internal/batch"
	"doorstep/jobs/observe"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/postgres"
)

// stopPatience is how long results wait for Postgres once the process is stopping.
const stopPatience = 30 * time.Second

// A Recorder stores the reports that end leases, many in one statement.
type Recorder struct {
	store     *store.Store
	observers *observe.Observers
	wake      func(store.Wake)
	reports   batch.Group[*models.Report, struct{}]
	checks    batch.Group[*models.Lease, bool]

	// refused is whether Postgres has refused reports that are still held.
	refused   atomic.Bool
	stoppedAt atomic.Pointer[time.Time]
}

// NewRecorder returns a recorder. wake is told when an endpoint next has work because of a report.
func NewRecorder(db *store.Store, observers *observe.Observers, wake func(store.Wake)) *Recorder {
	r := &Recorder{store: db, observers: observers, wake: wake}
	r.reports = batch.Group[*models.Report, struct{}]{Run: r.storeAll, Limit: 1000, Rest: 10 * time.Millisecond}
	r.checks = batch.Group[*models.Lease, bool]{Run: db.StillPending, Limit: 1000}
	return r
}

// stillPending reports whether an attempt may begin. Only one that is late has to ask; see models.StartWindow.
func (r *Recorder) stillPending(lease *models.Lease) bool {
	if time.Since(lease.AskedAt) < models.StartWindow {
		return true
	}
	pending, err := r.checks.Do(lease)
	if err != nil {
		r.observers.Complain("check a lease", err)
	}
	return pending && err == nil
}

// Up reports whether results can be stored.
func (r *Recorder) Up() bool { return !r.refused.Load() && !r.store.Pools().DiskFull() }

// Record starts storing a report, and returns a way to wait for that. If it fails, the lease runs out.
func (r *Recorder) Record(report *models.Report) (wait func()) {
	call := r.reports.Start(report)
	return func() { _, _ = call.Wait() } // storeAll logs a failure
}

// Flush waits for the reports that have been started.
func (r *Recorder) Flush() { r.reports.Flush() }

// Stop says that the process is stopping, so that reports do not wait for Postgres for ever.
func (r *Recorder) Stop() { r.stoppedAt.Store(new(time.Now())) }

// storeAll waits out an outage of Postgres, since a result that is lost means a duplicate.
// No attempt starts meanwhile, which bounds what waits.
func (r *Recorder) storeAll(reports []*models.Report) ([]struct{}, error) {
	defer r.refused.Store(false)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		wakes, err := r.store.Record(reports)
		if err == nil {
			for _, wake := range wakes {
				r.wake(wake)
			}
			return nil, nil
		}
		stoppedAt := r.stoppedAt.Load()
		if !postgres.IsUnavailable(err) || (stoppedAt != nil && time.Since(*stoppedAt) > stopPatience) {
			r.observers.Log.Error("could not record attempts; they will be made again", "attempts", len(reports), "error", err)
			return nil, err
		}
		r.refused.Store(true)
		r.observers.Complain("record attempts, so no new one starts", err)
		time.Sleep(pause)
	}
}
