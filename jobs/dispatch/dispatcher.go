// Package dispatch works through the backlog. A worker claims the organisations that have something due, and
// gives each a goroutine (org.go), which reads the head of its backlog (survey.go), decides who goes next
// (pick.go), and gives those a slot and an asynq task (start.go).
package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"doorstep/internal/batch"
	"doorstep/internal/bell"
	"doorstep/jobs/attempt"
	"doorstep/jobs/capacity"
	"doorstep/jobs/observe"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	// mostServed bounds a process's memory. Past it, organisations take turns.
	mostServed = 4096
	// claimLimit is how many are taken on at once.
	claimLimit = 128
	claimEvery = 200 * time.Millisecond
)

// Options are what a Dispatcher needs.
type Options struct {
	Store     *store.Store
	Redis     *queue.Redis
	Attempts  *attempt.Runner
	Capacity  *capacity.Capacity
	Observers *observe.Observers
	// MostTasks is the most that the capacity can let run.
	MostTasks     int
	SweepInterval time.Duration
}

// A Dispatcher passes wakes on in any process, and serves organisations in one that calls Run.
type Dispatcher struct {
	Options
	due   *queue.DueSet
	tasks *queue.Server

	// All organisations share these statements.
	surveys batch.Group[store.SurveyRequest, *store.Survey]
	leases  batch.Group[store.DueDelivery, *models.Lease]
	notes   batch.Group[store.WaitNote, struct{}]

	goroutines sync.WaitGroup
	inFlight   atomic.Int64
	othersWait atomic.Bool
	// postgresFailed keeps this worker from claiming what it could not serve.
	postgresFailed atomic.Bool

	mu     sync.Mutex
	served map[int64]*mailbox
}

// New returns a dispatcher.
func New(options Options) *Dispatcher {
	d := &Dispatcher{Options: options, due: options.Redis.NewDueSet(), served: map[int64]*mailbox{}}
	d.surveys = batch.Group[store.SurveyRequest, *store.Survey]{
		Run: d.Store.Survey, Limit: 200, Rest: 8 * time.Millisecond,
		Weight: func(request store.SurveyRequest) int { return 1 + len(request.Floors) },
	}
	d.leases = batch.Group[store.DueDelivery, *models.Lease]{Run: d.Store.Lease, Limit: 2 << 20, Weight: leaseWeight, Rest: 4 * time.Millisecond}
	d.notes = batch.Group[store.WaitNote, struct{}]{Run: d.storeNotes, Limit: 200, Rest: 10 * time.Millisecond}
	return d
}

// Run serves organisations until ctx ends, and then waits for their attempts.
func (d *Dispatcher) Run(ctx context.Context) (err error) {
	// Twice, since a task outlasts its attempt by a few round trips.
	if d.tasks, err = d.Redis.Serve(2 * d.MostTasks); err != nil {
		return err
	}
	news := bell.New()
	d.goroutines.Go(func() { d.due.Listen(ctx, news) })
	d.goroutines.Go(func() { d.sweep(ctx) })
	d.goroutines.Go(func() {
		for bell.Sleep(ctx.Done(), queue.ClaimLife/3) {
			d.renew(ctx)
		}
	})
	for news.Wait(ctx.Done(), claimEvery) {
		if d.Attempts.CanStart() && d.reachesPostgres() && d.claim(ctx) {
			news.Ring()
		}
	}
	d.goroutines.Wait()
	d.tasks.Stop()
	return nil
}

// reachesPostgres tries an empty survey if an organisation's work has failed since the last try.
func (d *Dispatcher) reachesPostgres() bool {
	if !d.postgresFailed.Load() {
		return true
	}
	_, err := d.surveys.Do(store.SurveyRequest{})
	d.postgresFailed.Store(err != nil)
	return err == nil
}

// claim starts serving organisations that are due, and reports whether to claim more at once.
func (d *Dispatcher) claim(ctx context.Context) (more bool) {
	limit := min(claimLimit, mostServed-d.servedCount())
	orgs, othersWait, err := d.due.Claim(ctx, max(limit, 0))
	if err != nil {
		d.Observers.Complain("claim organisations in Redis", err)
		return false
	}
	d.othersWait.Store(othersWait)
	var opening sync.WaitGroup
	for _, pk := range orgs {
		if !d.postWake(store.Wake{Org: pk}) {
			opening.Add(1)
			d.serve(ctx, pk, sync.OnceFunc(opening.Done))
		}
	}
	if !othersWait || limit <= 0 {
		return false
	}
	// In a wave, more are taken on only as fast as these get going and earlier ones are recorded.
	// The rest wait in Redis, where they take no memory and hold up no one.
	opening.Wait()
	d.Attempts.Recorder.Flush()
	return true
}

func (d *Dispatcher) serve(ctx context.Context, pk int64, opened func()) {
	ctx, stop := context.WithCancel(ctx)
	now := time.Now()
	o := &org{
		Dispatcher: d, pk: pk, ctx: ctx, mail: &mailbox{bell: bell.New(), stop: stop}, opened: opened,
		pages: []*page{lastPage(0, now)}, relisted: map[models.DeliveryID]bool{}, cameAt: now, busyAt: now,
	}
	d.mu.Lock()
	d.served[pk] = o.mail
	d.mu.Unlock()
	d.goroutines.Go(func() {
		defer stop()
		o.serve()
	})
}

// renew keeps this worker's claims, and lets go of the organisations that another took while it was away.
func (d *Dispatcher) renew(ctx context.Context) {
	if !d.Redis.Up() {
		return
	}
	if err := d.Attempts.Limiter.Flush(); err != nil { // sends the releases that an outage held back
		d.Observers.Complain("free slots in Redis", err)
	}
	served := d.mailboxes()
	for orgs := range slices.Chunk(slices.Collect(maps.Keys(served)), 500) {
		lost, err := d.due.Renew(ctx, orgs)
		if err != nil {
			d.Observers.Complain("renew claims in Redis", err)
			return
		}
		for _, pk := range lost {
			served[pk].stop()
		}
	}
}

// Lease takes the leases of those deliveries that are free to go, in the statement that all callers share.
func (d *Dispatcher) Lease(deliveries []store.DueDelivery) (leases []*models.Lease) {
	calls := make([]*batch.Call[store.DueDelivery, *models.Lease], len(deliveries))
	for i, delivery := range deliveries {
		calls[i] = d.leases.Start(delivery)
	}
	for _, call := range calls {
		if lease, err := call.Wait(); err != nil {
			d.Observers.Complain("lease deliveries", err)
		} else if lease != nil {
			leases = append(leases, lease)
		}
	}
	return leases
}

// demand reports whether other organisations wait to be served, and whether that is for want of places.
func (d *Dispatcher) demand() (othersWait, full bool) {
	othersWait = d.othersWait.Load()
	return othersWait, othersWait && d.servedCount() > mostServed-claimLimit
}

func (d *Dispatcher) mailboxes() map[int64]*mailbox {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.served)
}

func (d *Dispatcher) servedCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.served)
}

// InFlight returns how many queued attempts this process holds, and how many organisations it serves.
func (d *Dispatcher) InFlight() (attempts, orgs int) { return int(d.inFlight.Load()), d.servedCount() }

// Flush sends what is on its way to Postgres and Redis. Run and the attempts must have ended.
func (d *Dispatcher) Flush() {
	d.notes.Flush()
	if d.Redis.Up() {
		_ = d.Attempts.Limiter.Flush() // slots that are not freed now run out by themselves
		d.due.Flush()
	}
}
