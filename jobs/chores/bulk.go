package chores

import (
	"context"
	"errors"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
)

const (
	// Jobs are looked for every jobsEvery, or every jobsSoon while one cannot go on just now.
	jobsEvery = 200 * time.Millisecond
	jobsSoon  = 20 * time.Millisecond
	// wakeEvery spares a busy job's organisations a wake for each piece.
	wakeEvery = 250 * time.Millisecond
)

// A bulkWorker advances the bulk jobs, one piece at a time, so that they take one connection however many they are.
// It asks Postgres and needs no task, so a cancel starts at once and goes on without Redis.
type bulkWorker struct {
	*Runner
	toWake  map[int64]bool
	wokenAt time.Time
}

func (r *Runner) runBulkJobs(ctx context.Context) {
	w := &bulkWorker{Runner: r, toWake: map[int64]bool{}}
	defer w.wake()
	for pause := time.Duration(0); ctx.Err() == nil && (pause == 0 || bell.Sleep(ctx.Done(), pause)); {
		pause = w.round(ctx)
		if pause > 0 || time.Since(w.wokenAt) >= wakeEvery {
			w.wake()
		}
	}
}

// round gives each running job a piece, and returns how long to wait before the next round.
// While a cancel has work the others wait, since it is in a race with the deliveries.
func (w *bulkWorker) round(ctx context.Context) time.Duration {
	jobs, err := w.Store.RunningJobs(ctx)
	if err != nil {
		w.Log.Debug("could not look for bulk jobs", "error", err)
		return time.Second
	} else if len(jobs) == 0 {
		return jobsEvery
	}
	var advanced, cancelled bool
	for _, job := range jobs {
		if cancelled && job.Action != models.BulkCancel {
			break
		}
		progress, jobErr := w.Store.AdvanceJob(ctx, job.ID)
		err = errors.Join(err, jobErr)
		advanced = advanced || progress.Events > 0
		cancelled = cancelled || (progress.Events > 0 && job.Action == models.BulkCancel)
		for _, org := range progress.Orgs {
			w.toWake[org] = true
		}
	}
	if ctx.Err() != nil {
		return 0
	}
	w.Ran(models.ChoreBulk, err)
	if err != nil {
		w.Log.Error("a background task failed; it will run again", "task", models.ChoreBulk, "error", err)
	}
	switch {
	case advanced:
		return 0
	case err != nil:
		return time.Second
	}
	return jobsSoon
}

func (w *bulkWorker) wake() {
	for org := range w.toWake {
		w.Wake(org)
	}
	clear(w.toWake)
	w.wokenAt = time.Now()
}
