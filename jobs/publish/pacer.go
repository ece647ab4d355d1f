package publish

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	// Only organisations with pacedSlots or more are paced. With fewer, it is the ceiling that sets the rate.
	pacedSlots = 32
	// An app is paced for quickMemory after an inline attempt that took quickAttempt or less, and at first for firstGuess.
	quickAttempt = 25 * time.Millisecond
	quickMemory  = 500 * time.Millisecond
	firstGuess   = 100 * time.Millisecond
	// longestPause is the most that a publish is held back.
	longestPause = 250 * time.Millisecond
	// queuedStay is how long a delivery that is left to the queue counts as in flight, since its end is not seen here.
	queuedStay = 50 * time.Millisecond
	pacedApps  = 4096
)

// A pacer has one rule: while an app's receivers answer at once, a publish waits until its deliveries would
// find slots. Such a burst outruns the processor, not the receivers, and through the queue it would cost twice as much.
type pacer struct {
	mu   sync.Mutex
	apps *simplelru.LRU[string, *appLoad]
}

type appLoad struct {
	pk int64
	// inFlight also counts the deliveries of publishes that have been let through and not yet committed.
	inFlight, limit int
	// perEvent is how many deliveries an event had last.
	perEvent   int
	pacedUntil time.Time
	// eased, if a publish waits, is closed when there may be a place for it.
	eased chan struct{}
}

func newPacer() *pacer {
	apps, _ := simplelru.NewLRU[string, *appLoad](pacedApps, nil) // only a size below 1 fails
	return &pacer{apps: apps}
}

// wait holds back a publish if the rule says so. done must be called once it has committed or failed.
func (p *pacer) wait(ctx context.Context, appID string, events int) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	app, ok := p.apps.Get(appID)
	if !ok {
		return func() {}
	}
	deliveries, deadline := events*app.perEvent, time.Now().Add(longestPause)
	for app.inFlight > 0 && app.inFlight+deliveries > app.limit && ctx.Err() == nil {
		pause := min(time.Until(deadline), time.Until(app.pacedUntil))
		if pause <= 0 {
			break
		}
		if app.eased == nil {
			app.eased = make(chan struct{})
		}
		eased := app.eased
		p.mu.Unlock()
		bell.Sleep(eased, pause)
		p.mu.Lock()
	}
	app.inFlight += deliveries
	return func() { p.subtract(app, deliveries) }
}

// committed counts the deliveries of a commit.
func (p *pacer) committed(requests []*store.Publication, work store.Work) {
	p.mu.Lock()
	defer p.mu.Unlock()
	deliveries := map[int64]int{} // by the app's pk
	for _, lease := range work.Leases {
		if app := p.appOf(lease); app != nil {
			app.inFlight++
			deliveries[app.pk]++
		}
	}
	queued := map[int64]int{}
	for _, q := range work.Queued {
		queued[q.Route.AppPK] += q.Deliveries
	}
	events := map[*appLoad]int{}
	for _, request := range requests {
		if app, ok := p.apps.Peek(request.AppID); ok {
			events[app] += len(request.Events)
		}
	}
	for app, count := range events {
		app.perEvent = (deliveries[app.pk] + queued[app.pk] + count - 1) / count
		if left := queued[app.pk]; left > 0 && time.Now().Before(app.pacedUntil) {
			app.inFlight += left
			time.AfterFunc(queuedStay, func() { p.subtract(app, left) })
		}
	}
}

// appOf returns the load of a lease's app, or nil if that is not paced.
func (p *pacer) appOf(lease *models.Lease) *appLoad {
	slots := lease.Route.Limits.MaxInFlight
	if slots < pacedSlots {
		p.apps.Remove(lease.Event.AppID)
		return nil
	}
	app, ok := p.apps.Get(lease.Event.AppID)
	if !ok || app.pk != lease.Route.AppPK {
		app = &appLoad{pk: lease.Route.AppPK, pacedUntil: time.Now().Add(firstGuess)}
		p.apps.Add(lease.Event.AppID, app)
	}
	app.limit = slots * 7 / 8 // the rest is for the dispatcher
	return app
}

// attempted counts the end of an inline attempt.
func (p *pacer) attempted(report *models.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if app, ok := p.apps.Peek(report.Lease.Event.AppID); ok {
		if report.Kind == models.ReportDelivered && report.Duration <= quickAttempt {
			app.pacedUntil = time.Now().Add(quickMemory)
		}
		app.subtract(1)
	}
}

// leftToQueue counts a lease that was given back.
func (p *pacer) leftToQueue(appID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if app, ok := p.apps.Peek(appID); ok {
		time.AfterFunc(queuedStay, func() { p.subtract(app, 1) })
	}
}

func (p *pacer) subtract(app *appLoad, deliveries int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	app.subtract(deliveries)
}

func (a *appLoad) subtract(deliveries int) {
	a.inFlight = max(a.inFlight-deliveries, 0) // a send-again's attempts end here and were never counted
	if a.eased != nil && (a.inFlight == 0 || a.inFlight+a.perEvent <= a.limit) {
		close(a.eased)
		a.eased = nil
	}
}
