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
	pacedApps    = 4096
)

// A pacer has one rule: while an app's receivers answer at once, a publish waits until its deliveries would
// find slots. Such a burst outruns the processor, not the receivers, and through the queue it would cost twice as much.
type pacer struct {
	mu   sync.Mutex
	apps *simplelru.LRU[string, *appLoad]
}

type appLoad struct {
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
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		app.subtract(deliveries)
	}
}

// committed counts the inline attempts of a commit.
func (p *pacer) committed(requests []*store.Publication, leases []*models.Lease) {
	events := map[string]int{}
	for _, request := range requests {
		events[request.AppID] += len(request.Events)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	deliveries := map[string]int{}
	for _, lease := range leases {
		if app := p.appOf(lease); app != nil {
			appID := lease.Event.AppID
			deliveries[appID]++
			app.inFlight++
			app.perEvent = (deliveries[appID] + events[appID] - 1) / events[appID]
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
	if !ok {
		app = &appLoad{pacedUntil: time.Now().Add(firstGuess)}
		p.apps.Add(lease.Event.AppID, app)
	}
	app.limit = slots * 7 / 8 // the rest is for the dispatcher
	return app
}

// ended counts the end of an inline lease, used or not.
func (p *pacer) ended(report *models.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if app, ok := p.apps.Peek(report.Lease.Event.AppID); ok {
		if report.Kind == models.ReportDelivered && report.Lease.Evaluation+report.Duration <= quickAttempt {
			app.pacedUntil = time.Now().Add(quickMemory)
		}
		app.subtract(1)
	}
}

func (a *appLoad) subtract(deliveries int) {
	a.inFlight = max(a.inFlight-deliveries, 0) // a send-again's attempts end here and were never counted
	if a.eased != nil && (a.inFlight == 0 || a.inFlight+a.perEvent <= a.limit) {
		close(a.eased)
		a.eased = nil
	}
}
