package publish

import (
	"doorstep/jobs/limiter"
	"doorstep/jobs/queue"
	"doorstep/models"
)

// mostInline returns how many of an organisation's new deliveries are worth leasing.
func (p *Publisher) mostInline() int {
	if !p.Attempts.CanStart() {
		return 0
	}
	return max(p.InlineMax-p.InFlight(), 0)
}

// startInline attempts leased deliveries in the background. None waits: it has capacity and a slot now, or
// its lease is given back, which leaves it to the dispatcher.
func (p *Publisher) startInline(leases []*models.Lease) {
	var taken []*models.Lease
	var asks []limiter.Ask
	for _, lease := range leases {
		if !p.take(lease) {
			p.giveBack(lease, "")
			continue
		}
		route := lease.Route
		taken = append(taken, lease)
		asks = append(asks, limiter.Ask{
			Org: route.OrgPK, Endpoint: route.EndpointPK, Limits: route.Limits, Timeout: route.Retry.Timeout(), OwnPerMinute: route.OwnPerMinute,
			Failing: route.Failing, HasHealthyPeer: route.HasHealthyPeer,
		})
	}
	if len(taken) == 0 {
		return
	}
	p.running.Go(func() {
		answers, err := p.Attempts.Limiter.Acquire(asks)
		if err != nil {
			p.Observers.Complain("ask Redis for a slot", err)
		}
		for i, lease := range taken {
			if slot := answers[i].Slot; slot != nil {
				p.running.Go(func() { p.attemptInline(lease, slot) })
			} else {
				p.release(lease)
				p.giveBack(lease, answers[i].Reason)
			}
		}
	})
}

func (p *Publisher) attemptInline(lease *models.Lease, slot *limiter.Slot) {
	report := p.Attempts.Run(lease, slot)
	p.release(lease)
	p.pacer.ended(report)
	p.SlotFreed(lease.Route.OrgPK)
	p.park(report)
}

func (p *Publisher) take(lease *models.Lease) bool {
	if p.inFlight.Add(1) <= int64(p.InlineMax) && p.Capacity.TryTake(lease.Route.OrgPK, len(lease.Event.Data)) {
		return true
	}
	p.inFlight.Add(-1)
	return false
}

func (p *Publisher) release(lease *models.Lease) {
	p.Capacity.Release(lease.Route.OrgPK, len(lease.Event.Data))
	p.inFlight.Add(-1)
}

func (p *Publisher) giveBack(lease *models.Lease, refusal models.WaitReason) {
	report := lease.Unused(refusal)
	p.pacer.ended(report)
	p.Attempts.Recorder.Record(report) // which wakes the dispatcher
}

// park gives a failed inline attempt the task that waits for its retry.
func (p *Publisher) park(report *models.Report) {
	if report.Wait == nil || !p.Redis.Up() {
		return
	}
	route := report.Lease.Route
	task := queue.Task{EventID: report.Lease.Event.ID, EndpointID: route.EndpointID}
	if err := p.Redis.Queue(route.OrgID).Park(task, *report.Wait); err != nil {
		p.Observers.Log.DebugContext(p.Observers.Tracer.ContextOf(report.Lease), "a retry has no task until it is due",
			"event", report.Lease.Event.PublicID(), "error", err)
	}
}

// InFlight returns how many inline attempts are running.
func (p *Publisher) InFlight() int { return int(p.inFlight.Load()) }

// Wait waits for the inline attempts. Publishing must have ended.
func (p *Publisher) Wait() { p.running.Wait() }
