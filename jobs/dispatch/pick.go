package dispatch

import (
	"slices"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// A state is all that decides which of an organisation's deliveries go next.
type state struct {
	paused bool
	limits models.Limits
	// endpoints are those that have work, the one whose turn is next first.
	endpoints []*endpoint
	// unread is whether some endpoints have not been read yet.
	unread bool
	// running counts the attempts that this worker has started for it.
	running int
	// refusal is why the limiter or the capacity last said no, and askAt when to ask again.
	refusal models.WaitReason
	askAt   time.Time
}

// An endpoint is one endpoint's part of a state.
type endpoint struct {
	pk                      int64
	id                      string
	environment             models.Environment
	status                  models.EndpointStatus
	failing, hasHealthyPeer bool

	// due is the head of its backlog, oldest first, and more whether there are others behind those.
	// If the endpoint is ordered, it has only the first of each ordering key.
	due  []store.DueDelivery
	more bool
	// urgent are those sent again, and the probe. They go first, and pass a hold and a rest.
	urgent []store.DueDelivery
	// probeAt is set while it is held.
	probeAt time.Time
	// restUntil is the end of the wait that its receiver asked for.
	restUntil time.Time
	// releasing is whether a hold has ended whose retries are not all due yet.
	releasing bool
	// unsorted is whether deliveries that are behind others in its order still stand among the due ones.
	unsorted bool
	// perMinute is its own budget, or 0.
	perMinute int
	// shareAt is when to ask again for a slot that the limiter kept for its siblings, and budgetAt for its own budget.
	shareAt, budgetAt time.Time
	// backoffUntil keeps it from spinning on deliveries that cannot be leased or sent.
	backoffUntil time.Time

	bookkeeping
}

// A choice is a delivery whose turn it is.
type choice struct {
	store.DueDelivery
	endpoint *endpoint
}

// A plan is what to do now.
type plan struct {
	// start is in the order in which to ask for slots.
	start []choice
	// waiting have deliveries that are free to go and were not chosen, for the ceiling in reason if there is one.
	waiting []*endpoint
	reason  models.WaitReason
	// These endpoints need a probe chosen, deliveries skipped, retries released, or their backlog sorted.
	probe, skip, release, sort []*endpoint
	// next is when the plan would change by time alone, or zero.
	next time.Time
}

// mostAtOnce bounds one request to the limiter.
const mostAtOnce = 512

// pick is the one place that decides who goes next. It changes nothing and reads no clock.
func pick(s *state, now time.Time) plan {
	var p plan
	var live, test []*endpoint
	liveComing := s.unread
	for _, e := range s.endpoints {
		switch {
		case !p.consider(s, e, now):
		case e.environment == models.Live:
			live = append(live, e)
		default:
			test = append(test, e)
		}
		liveComing = liveComing || (e.environment == models.Live && e.isOpen(now) && e.more && !now.Before(e.askAt()))
	}

	free := min(s.limits.MaxInFlight-s.running, mostAtOnce)
	switch {
	case len(live)+len(test) == 0:
		return p
	case now.Before(s.askAt):
		free = 0
		p.reason = s.refusal
		p.lookAgain(s.askAt)
	case free <= 0:
		p.reason = models.WaitMaxInFlight
	}
	p.takeTurns(live, free, now)
	if liveComing {
		free = 0
	}
	p.takeTurns(test, free, now)
	return p
}

// isOpen reports whether an endpoint's ordinary deliveries may go.
func (e *endpoint) isOpen(now time.Time) bool {
	return e.status == models.Active && e.probeAt.IsZero() && !now.Before(e.restUntil)
}

// askAt returns when the limiter may next have a slot for the endpoint itself.
func (e *endpoint) askAt() time.Time {
	if e.budgetAt.After(e.shareAt) {
		return e.budgetAt
	}
	return e.shareAt
}

// consider plans what an endpoint needs besides slots, and reports whether it wants one.
func (p *plan) consider(s *state, e *endpoint, now time.Time) (wantsSlot bool) {
	hasDue := len(e.due)+len(e.urgent) > 0
	switch {
	case now.Before(e.backoffUntil):
		p.lookAgain(e.backoffUntil)
		return false
	case e.status == models.AutoDisabled || (e.status != models.Active && hasDue):
		p.skip = append(p.skip, e)
		return false
	case e.releasing:
		p.release = append(p.release, e)
	case e.unsorted:
		p.sort = append(p.sort, e)
	}
	switch {
	case s.paused || e.status != models.Active || !hasDue:
		return false
	case now.Before(e.askAt()):
		p.lookAgain(e.askAt())
		return false
	case len(e.urgent) > 0 || e.isOpen(now):
		return true
	case now.Before(e.restUntil):
		p.lookAgain(e.restUntil)
	case now.Before(e.probeAt):
		p.lookAgain(e.probeAt)
	default:
		p.probe = append(p.probe, e)
	}
	return false
}

// takeTurns chooses a delivery from each endpoint, round after round, until so many are chosen in all.
func (p *plan) takeTurns(endpoints []*endpoint, free int, now time.Time) {
	for round := 0; len(endpoints) > 0; round++ {
		var left []*endpoint
		for _, e := range endpoints {
			delivery, ok := e.nth(round, now)
			switch {
			case !ok:
			case len(p.start) < free:
				p.start = append(p.start, choice{delivery, e})
				left = append(left, e)
			default:
				p.waiting = append(p.waiting, e)
			}
		}
		endpoints = left
	}
}

// nth returns the delivery that an endpoint would send after n others.
func (e *endpoint) nth(n int, now time.Time) (delivery store.DueDelivery, ok bool) {
	if n < len(e.urgent) {
		return e.urgent[n], true
	}
	if n -= len(e.urgent); n < len(e.due) && e.isOpen(now) {
		return e.due[n], true
	}
	return delivery, false
}

func (p *plan) lookAgain(at time.Time) { p.next = earlier(p.next, at) }

// earlier returns the earlier of two times, of which zero is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// started takes choices out of the state, and moves their endpoints to the back, in the order of their last turns.
func (s *state) started(choices []choice) {
	lastTurn := make(map[*endpoint]int, len(choices))
	for i, c := range choices {
		c.endpoint.remove(c.DueDelivery)
		lastTurn[c.endpoint] = i
	}
	s.running += len(choices)
	s.endpoints = slices.DeleteFunc(s.endpoints, func(e *endpoint) bool {
		_, served := lastTurn[e]
		return served
	})
	for i, c := range choices {
		if lastTurn[c.endpoint] == i {
			s.endpoints = append(s.endpoints, c.endpoint)
		}
	}
}

func (e *endpoint) remove(delivery store.DueDelivery) {
	list := &e.due
	if delivery.Urgent {
		list = &e.urgent
	}
	if place := slices.Index(*list, delivery); place == 0 {
		*list = (*list)[1:]
	} else {
		*list = slices.Delete(*list, place, place+1)
	}
}
