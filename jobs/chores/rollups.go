package chores

import (
	"context"
	"sync"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/observe"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	flushEvery       = 3 * time.Second
	tidyRollupsEvery = time.Minute
	// keepUnflushed bounds the memory that counts take while Postgres refuses them.
	keepUnflushed = 10 * time.Minute
)

// Rollups count this process's attempts in memory, and add them to Postgres every few seconds for the charts.
type Rollups struct {
	store     *store.Store
	observers *observe.Observers

	mu      sync.Mutex
	tallies map[models.Minute]*models.Tally
}

// NewRollups returns roll-ups that observe the engine, which must not have started.
func NewRollups(db *store.Store, observers *observe.Observers) *Rollups {
	r := &Rollups{store: db, observers: observers, tallies: map[models.Minute]*models.Tally{}}
	observers.Reported.Add(r.count)
	return r
}

func (r *Rollups) count(report *models.Report) {
	if !report.Sent() {
		return
	}
	unix := report.At.Unix()
	route := report.Lease.Route
	r.mu.Lock()
	tallyOf(r.tallies, models.Minute{Endpoint: route.EndpointPK, Unix: unix - unix%60, OfSystem: route.OrgID == models.SystemApp}).Count(report)
	r.mu.Unlock()
}

func tallyOf(tallies map[models.Minute]*models.Tally, minute models.Minute) *models.Tally {
	tally := tallies[minute]
	if tally == nil {
		tally = &models.Tally{}
		tallies[minute] = tally
	}
	return tally
}

// Flush stores the counts every few seconds, and once more when ctx ends.
func (r *Rollups) Flush(ctx context.Context) {
	for bell.Sleep(ctx.Done(), flushEvery) {
		r.flush()
	}
	r.flush()
}

func (r *Rollups) flush() {
	r.mu.Lock()
	counted := r.tallies
	r.tallies = make(map[models.Minute]*models.Tally, len(counted))
	r.mu.Unlock()
	if len(counted) == 0 {
		return
	}
	withTotals := make(map[models.Minute]*models.Tally, len(counted)+2)
	for minute, tally := range counted {
		withTotals[minute] = tally
		if !minute.OfSystem {
			tallyOf(withTotals, models.Minute{Unix: minute.Unix}).Add(tally)
		}
	}
	err := r.store.AddTallies(withTotals)
	r.observers.RanChore(models.ChoreRollups, err)
	if err == nil {
		return
	}
	r.observers.Complain("store the counts for the charts", err)
	oldest := time.Now().Add(-keepUnflushed).Unix()
	r.mu.Lock()
	defer r.mu.Unlock()
	for minute, tally := range counted {
		if minute.Unix >= oldest {
			tallyOf(r.tallies, minute).Add(tally)
		}
	}
}

// Tidy merges and expires the roll-ups, and expires links and sessions, until ctx ends.
func (r *Rollups) Tidy(ctx context.Context) {
	for {
		more, err := r.store.TidyPages(ctx)
		r.observers.RanChore(models.ChoreTidyRollups, err)
		if err != nil && ctx.Err() == nil {
			r.observers.Complain("tidy the roll-ups", err)
		}
		if (err != nil || !more) && !bell.Sleep(ctx.Done(), tidyRollupsEvery) {
			return
		}
	}
}
