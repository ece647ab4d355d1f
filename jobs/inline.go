package jobs

import (
	"context"
	"encoding/json"
	"time"

	"doorstep/jobs/gate"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

// startInline attempts leased deliveries in the background, as far as room and the ceilings allow,
// and gives the rest back to the backlog.
func (e *Engine) startInline(leases []*models.Lease) {
	in, out := e.foyer.enter(leases, time.Now())
	if len(in)+len(out) < len(leases) {
		e.watchFoyer()
	}
	e.turnAway(out)
	if len(in) > 0 {
		e.inline.Go(func() { e.runInline(in) })
	}
}

// watchFoyer sees to it that nothing waits in the foyer for long.
func (e *Engine) watchFoyer() {
	if e.foyerWatched.Swap(true) {
		return
	}
	e.inline.Go(func() {
		time.Sleep(foyerPatience / 10)
		e.foyerWatched.Store(false)
		out, more := e.foyer.expire(time.Now())
		if e.turnAway(out); more {
			e.watchFoyer()
		}
	})
}

// runInline attempts guests that have room, and then those that get it after them.
func (e *Engine) runInline(guests []guest) {
	for len(guests) > 0 {
		asks := make([]gate.Ask, len(guests))
		for i, g := range guests {
			route := g.Route
			asks[i] = gate.Ask{
				Org: route.OrgPK, Endpoint: route.EndpointPK, Limits: route.Limits, Timeout: route.Retry.Timeout(),
				Failing: route.Failing, HasHealthyPeer: route.HasHealthyPeer, UnlessChanged: g.queued,
			}
		}
		answers, err := e.gate.Acquire(asks)
		if err != nil {
			e.Complain("ask Redis for a slot", err)
			answers = make([]gate.Answer, len(asks))
		}
		for i, g := range guests[1:] {
			e.inline.Go(func() { e.runInline(e.attemptInline(g, answers[i+1])) })
		}
		guests = e.attemptInline(guests[0], answers[0])
	}
}

// attemptInline returns the guests that get the room afterwards.
func (e *Engine) attemptInline(g guest, answer gate.Answer) []guest {
	delivered := false
	switch {
	case answer.Slot != nil:
		report := e.attempt(g.Lease, answer.Slot, func() { e.lanes.slotFreed(g.org()) })
		e.park(report)
		delivered = report.Kind == models.ReportDelivered
	case answer.Reason != "":
		_, _ = e.marks.Do(store.Mark{Endpoint: g.Route.EndpointPK, Reason: answer.Reason, For: &answer.Wait}) // the lane marks it too
		e.giveBack(g.Lease)
	default:
		e.turnAway([]guest{g})
	}
	// Only a lane knows of turns, budgets and the outage hold.
	if !delivered {
		e.turnAway(e.foyer.evict(g.org(), time.Now()))
	}
	return e.foyer.leave(g, time.Now())
}

// turnAway gives guests back to the backlog, after noting any wait for a slot.
func (e *Engine) turnAway(guests []guest) {
	for _, g := range guests {
		if g.Waited != "" {
			e.marks.Start(store.Mark{Endpoint: g.Route.EndpointPK, Reason: g.Waited, For: new(time.Duration)})
		}
	}
	if len(guests) > 0 {
		e.inline.Go(func() {
			e.marks.Flush()
			for _, g := range guests {
				e.giveBack(g.Lease)
			}
		})
	}
}

// lendsRoom reports whether an organisation with nothing in the inline room may use the lanes' room when
// that is full. This process would give it that room a moment later anyway, by way of its queue.
func (e *Engine) lendsRoom() bool { return e.InlineMax > 0 && e.working.Load() }

// offer says how many more inline attempts would fit, if none of their events were larger than bytes.
func (e *Engine) offer(bytes int) store.InlineOffer {
	offer := e.inlineRoom.offer(bytes)
	if spare := e.foyer.spare(bytes, time.Now()); spare > 0 {
		offer.Room, offer.BusyRoom = offer.Room+spare, max(offer.BusyRoom, 0)+spare
		offer.Rounds, offer.RoundsFrom = foyerRounds, foyerSlots
	}
	if e.lendsRoom() {
		offer.Room = max(offer.Room, e.laneRoom.spare(bytes))
	}
	return offer
}

// house reserves room for an inline attempt and returns where, or nil.
func (e *Engine) house(org int64, bytes int) *room {
	switch {
	case e.inlineRoom.take(org, bytes):
		return e.inlineRoom
	case e.lendsRoom() && !e.inlineRoom.holds(org) && e.laneRoom.take(org, bytes):
		return e.laneRoom
	}
	return nil
}

// park gives a failed inline attempt the task that waits for its retry.
func (e *Engine) park(report *models.Report) {
	if report.Wait == nil || !e.Redis.Up() {
		return
	}
	route := report.Lease.Route
	task := queue.Task{EventID: report.Lease.Event.ID, EndpointID: route.EndpointID}
	if err := e.Redis.Queue(route.OrgID).Park(task, *report.Wait); err != nil {
		e.Log.Debug("a retry has no task until it is due", "event", task.EventID, "error", err)
	}
}

// Resend sends an event again, to the endpoint if it is not nil. See store.Resend.
func (e *Engine) Resend(ctx context.Context, scope store.Scope, id models.EventID, endpoint *models.Endpoint) error {
	due, err := e.Store.Resend(ctx, scope, id, endpoint)
	if err != nil {
		return err
	}
	defer e.Wake(scope.App.OrgPK) // for whatever does not go inline
	if !e.canAttempt() || len(due) == 0 {
		return nil
	}
	if fit := e.offer(due[0].Size).Room; fit > 0 {
		leases, err := e.Store.Lease(due[:min(fit, len(due))])
		if err != nil {
			e.Complain("lease deliveries", err)
			return nil
		}
		var taken []*models.Lease
		for _, lease := range leases {
			if lease != nil {
				taken = append(taken, lease)
			}
		}
		e.startInline(taken)
	}
	return nil
}

// Test sends a test event to an endpoint now, outside the ceilings, and returns what came of its first attempt.
func (e *Engine) Test(app *models.App, endpoint *models.Endpoint) (*models.TestResult, error) {
	if !e.CanRecord() {
		return nil, models.Unavailable("unavailable", "the database cannot store results just now; try again shortly")
	}
	data, err := json.Marshal(map[string]string{"message": "This is a test event.", "endpoint_id": endpoint.ID})
	if err != nil {
		return nil, err
	}
	event := models.NewEvent{Type: models.TestEventType, Environment: endpoint.Environment, Data: data}
	publication := &store.Publication{AppID: app.ID, Events: []models.NewEvent{event}, TestEndpoint: endpoint.PK, LockWait: keyPatience}
	receipts, work, err := e.Store.Publish([]*store.Publication{publication}, store.InlineOffer{Room: 1, BusyRoom: 1})
	switch {
	case err != nil:
		return nil, err
	case receipts[0].Refusal != nil:
		return nil, receipts[0].Refusal
	case len(work.Leases) == 0:
		return nil, models.Conflict("not_sent", "the endpoint was deleted or its organisation paused during the test")
	}
	report := e.attempt(work.Leases[0], nil, func() {})
	e.park(report)
	result := &models.TestResult{OK: report.Kind == models.ReportDelivered, DurationMS: report.Duration.Round(time.Millisecond).Milliseconds(), EventID: receipts[0].IDs[0]}
	if report.StatusCode != 0 {
		result.StatusCode = &report.StatusCode
	}
	if report.Error != "" {
		result.Error = &report.Error
	}
	return result, nil
}
