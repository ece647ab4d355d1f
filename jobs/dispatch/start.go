package dispatch

import (
	"time"

	"doorstep/jobs/limiter"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	// What another process frees wakes nobody here, so a refused slot is asked for again at gaps in this range.
	minSlotPoll = 5 * time.Millisecond
	maxSlotPoll = 250 * time.Millisecond
	// budgetPoll catches budget that another process gave back.
	budgetPoll = 3 * time.Second
	// An endpoint backs off for so long when a delivery could not be leased or sent, so that its backlog does not spin.
	endpointBackoff = 50 * time.Millisecond
)

// start takes capacity and slots for the choices, and gives a task to each that gets both.
func (o *org) start(choices []choice) {
	if choices = o.takeCapacity(choices); len(choices) == 0 {
		o.refused("", o.nextPoll())
		return
	}
	asks := make([]limiter.Ask, len(choices))
	for i, c := range choices {
		asks[i] = limiter.Ask{
			Org: o.pk, Endpoint: c.Endpoint, Limits: o.limits, Timeout: o.timeout, OwnPerMinute: c.endpoint.perMinute,
			Failing: c.endpoint.failing, HasHealthyPeer: c.endpoint.hasHealthyPeer,
		}
	}
	answers, err := o.Attempts.Limiter.Acquire(asks)
	if err != nil {
		o.Observers.Complain("ask Redis for a slot", err)
		o.refused("", time.Second)
	}

	var granted []choice
	var jobs []*queue.Job
	now, poll := time.Now(), o.nextPoll()
	for i, c := range choices {
		switch answer := answers[i]; {
		case answer.Slot != nil:
			granted = append(granted, c)
			jobs = append(jobs, o.newJob(c, answer.Slot))
			o.relisted[c.DeliveryID] = false
			o.poll = 0
			continue
		case answer.OverShare:
			c.endpoint.shareAt = now.Add(poll)
			o.noteWait(c.endpoint, answer.Reason)
		case answer.Reason == models.WaitOwnPerMinute:
			c.endpoint.budgetAt = now.Add(min(answer.Wait, budgetPoll))
			o.noteNoBudget(c.endpoint, answer.Reason, now.Add(answer.Wait))
		case answer.Reason == models.WaitPerMinute:
			o.budgetAt = now.Add(answer.Wait)
			o.refused(answer.Reason, min(answer.Wait, budgetPoll))
		case answer.Reason == models.WaitMaxInFlight:
			o.refused(answer.Reason, poll)
		}
		o.Capacity.Release(o.pk, c.Size)
	}
	if len(granted) == 0 {
		return
	}
	o.started(granted)
	o.inFlight.Add(int64(len(granted)))
	o.tasks.Submit(o.queue, jobs)
	for _, c := range granted {
		o.noteStarted(c.endpoint)
		o.refill(c.endpoint, now)
	}
}

// takeCapacity returns the first of the choices, as many as the process can hold. With nothing running it
// waits its turn, or organisations that end an attempt would always be first to take the capacity again.
func (o *org) takeCapacity(choices []choice) []choice {
	for i, c := range choices {
		if o.Capacity.TryTake(o.pk, c.Size) {
			continue
		}
		if i > 0 || o.running > 0 {
			return choices[:i]
		}
		o.opened()
		if o.Capacity.Take(o.ctx, o.pk, c.Size) {
			return choices[:1]
		}
		return nil
	}
	return choices
}

func (o *org) refused(reason models.WaitReason, wait time.Duration) {
	o.refusal = reason
	o.askAt = time.Now().Add(wait)
}

func (o *org) nextPoll() time.Duration {
	o.poll = min(max(2*o.poll, minSlotPoll), maxSlotPoll)
	return o.poll
}

// newJob returns what a delivery's task does. It runs outside the organisation's goroutine, and touches none of its state.
func (o *org) newJob(c choice, slot *limiter.Slot) *queue.Job {
	d, orgPK, orgQueue, opened := o.Dispatcher, o.pk, o.queue, o.opened
	end := func(kind models.ReportKind) {
		d.Capacity.Release(orgPK, c.Size)
		d.inFlight.Add(-1)
		d.ended(orgPK, outcome{delivery: c.DeliveryID, kind: kind})
	}
	giveUp := func() {
		opened()
		d.Attempts.Limiter.Refund(slot)
		end(models.ReportUnused)
	}
	return &queue.Job{
		EventID: c.Event, EndpointID: c.endpoint.id,
		Lost: func(err error) {
			d.Observers.Complain("run a task", err)
			giveUp()
		},
		Run: func() error {
			// The lease is taken last, so the attempt has the endpoint as it is now, or does not start.
			leases := d.Lease([]store.DueDelivery{c.DueDelivery})
			if len(leases) == 0 {
				giveUp()
				return nil
			}
			opened()
			report := d.Attempts.Run(leases[0], slot)
			end(report.Kind)
			if report.Wait != nil && orgQueue.CanPark() {
				return queue.RetryError{Cause: report.Summary(), Wait: *report.Wait}
			}
			return nil
		},
	}
}

// An outcome is the end of a task. Its kind is ReportUnused if nothing was attempted.
type outcome struct {
	delivery models.DeliveryID
	kind     models.ReportKind
}

func (o *org) takeOutcome(end outcome, now time.Time) {
	relisted, ours := o.relisted[end.delivery]
	if ours {
		delete(o.relisted, end.delivery)
		o.running--
	}
	e := o.endpoint(end.delivery.Endpoint)
	switch {
	case e == nil:
	case end.kind == models.ReportDelivered || end.kind == models.ReportFailed:
		e.failing = end.kind == models.ReportFailed
	case end.kind == models.ReportFiltered || end.kind == models.ReportExpressionFailed:
		// Its budget has been given back.
		e.budgetAt = time.Time{}
		o.askAt = time.Time{}
	default: // the next survey will say why
		e.due = nil
		e.backoffUntil = now.Add(endpointBackoff)
	}
	if relisted || end.kind == models.ReportUnused || end.kind == models.ReportFault {
		o.wake(end.delivery.Endpoint, now)
	}
}

func (o *org) endpoint(pk int64) *endpoint {
	for _, p := range o.pages {
		if e := p.endpoints[pk]; e != nil {
			return e
		}
	}
	return nil
}

// leaseWeight lets a statement take on about 2 MB of data.
func leaseWeight(delivery store.DueDelivery) int { return 1<<10 + delivery.Size }
