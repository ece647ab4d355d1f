package dispatch

import (
	"cmp"
	"math"
	"slices"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

const (
	// The head of an endpoint's backlog is read a window at a time: a few times its organisation's slots,
	// and a share of pageWindow among its neighbours.
	minWindow  = 4
	maxWindow  = 256
	pageWindow = 1024
	// A survey reads from a floor just below what it saw last. Every deepEvery at most, it reads from the
	// start, for leases that have run out and for what committed late.
	floorSlack = time.Second
	deepEvery  = 500 * time.Millisecond
	// The rest after a survey grows with the endpoints that it read, which bounds what an organisation costs Postgres.
	restPerSurvey   = time.Millisecond
	restPerEndpoint = 200 * time.Microsecond
)

// A page is a range of an organisation's endpoints, which one survey reads.
type page struct {
	after, through int64
	endpoints      map[int64]*endpoint
	// readAt is when it is next worth reading, or zero.
	readAt time.Time
	floor  time.Time
	deepAt time.Time
	depth  scanTimer
}

// lastPage returns the page of all the endpoints after one, to be read at once.
func lastPage(after int64, now time.Time) *page {
	return &page{after: after, through: math.MaxInt64, endpoints: map[int64]*endpoint{}, readAt: now}
}

// bookkeeping is what is kept about an endpoint that does not decide who goes next.
type bookkeeping struct {
	page  *page
	floor time.Time
	// probe is the delivery that has been chosen as the probe, until it starts.
	probe models.DeliveryID
	// What Postgres has been told of its waits.
	lacksSlot                       bool
	noBudgetUntil, noOwnBudgetUntil time.Time
}

// wake has an endpoint's page, or with 0 every page, read at a time.
func (o *org) wake(pk int64, at time.Time) {
	for _, p := range o.pages {
		if pk != 0 && (pk <= p.after || pk > p.through) {
			continue
		}
		// One that is working through a backlog is read when its window runs out.
		if e := p.endpoints[pk]; e == nil || !e.more || len(e.due) == 0 || !e.isOpen(at) || e.budgetAt.After(at) {
			p.readAt = earlier(p.readAt, at)
		}
	}
}

// nextPage returns the page to read next and when, or nil.
func (o *org) nextPage() (*page, time.Time) {
	var next *page
	for _, p := range o.pages {
		if !p.readAt.IsZero() && (next == nil || p.readAt.Before(next.readAt)) {
			next = p
		}
	}
	switch {
	case next == nil:
		return nil, time.Time{}
	case next.readAt.Before(o.surveyAt):
		return next, o.surveyAt
	}
	return next, next.readAt
}

// survey reads a page into the state. It reports false if the organisation is deleted.
func (o *org) survey(p *page) (exists bool, err error) {
	window := min(4*o.limits.MaxInFlight, maxWindow, pageWindow/max(len(p.endpoints), 1))
	request := store.SurveyRequest{Org: o.pk, After: p.after, Through: p.through, Want: max(window, minWindow)}
	deep := !time.Now().Before(p.deepAt)
	if !deep {
		request.Floor = p.floor
		request.Floors = make(map[int64]time.Time, len(p.endpoints))
		for pk, e := range p.endpoints {
			request.Floors[pk] = e.floor
		}
	}
	survey, err := o.surveys.Do(request)
	if err != nil || survey == nil {
		return err != nil, err
	}

	now := time.Now()
	o.surveyAt = now.Add(restPerSurvey + time.Duration(survey.Scanned)*restPerEndpoint)
	p.floor = survey.At.Add(-floorSlack)
	p.readAt = p.deepAt
	if deep {
		p.deepAt = now.Add(p.depth.gap(survey.Took, deepEvery, o.SweepInterval))
		p.readAt = time.Time{}
	}
	o.unread = slices.ContainsFunc(o.pages, func(other *page) bool { return other.deepAt.IsZero() })
	if survey.Scanned == store.SurveyPage && p.through == math.MaxInt64 {
		p.through = survey.Last
		o.pages = append(o.pages, lastPage(survey.Last, now))
		o.unread = true
	}
	o.takeOrg(survey)
	o.takeEndpoints(p, survey, request.Want, now)
	return true, nil
}

func (o *org) takeOrg(survey *store.Survey) {
	if o.queue == nil || o.shownPaused != survey.Paused {
		o.shownPaused = survey.Paused
		o.queue = o.Redis.Queue(survey.OrgID)
		_ = o.queue.ShowPaused(o.ctx, survey.Paused) // only for show, and put right by housekeeping
	}
	if o.limits != survey.Limits {
		o.askAt = time.Time{}
	}
	o.paused = survey.Paused || survey.AllPaused
	o.limits = survey.Limits
	o.timeout = survey.Timeout
}

func (o *org) takeEndpoints(p *page, survey *store.Survey, want int, now time.Time) {
	local := func(at time.Time) time.Time { return now.Add(at.Sub(survey.At)) }
	// Those that are new take their turns after the others, the longest due first.
	slices.SortStableFunc(survey.Endpoints, func(a, b store.EndpointWork) int {
		return cmp.Or(a.OldestDue, &survey.At).Compare(*cmp.Or(b.OldestDue, &survey.At))
	})
	gone := p.endpoints
	p.endpoints = make(map[int64]*endpoint, len(survey.Endpoints))
	for _, work := range survey.Endpoints {
		e := gone[work.PK]
		if e == nil {
			e = &endpoint{pk: work.PK, id: work.ID, environment: work.Environment}
			e.page = p
			e.lacksSlot = work.LacksSlot
			o.endpoints = append(o.endpoints, e)
		}
		delete(gone, work.PK)
		p.endpoints[work.PK] = e

		e.status = work.Status
		e.failing = work.Failing
		e.hasHealthyPeer = work.HasHealthyPeer
		e.releasing = work.Releasing
		e.unsorted = work.Unsorted
		if e.perMinute != work.OwnPerMinute {
			e.perMinute = work.OwnPerMinute
			e.budgetAt = time.Time{}
		}
		e.noOwnBudgetUntil = local(work.NoOwnBudgetUntil)
		e.restUntil = local(work.RestUntil)
		e.noBudgetUntil = local(work.NoBudgetUntil)
		e.probeAt = time.Time{}
		if work.ProbeAt != nil {
			e.probeAt = local(*work.ProbeAt)
		}
		e.floor = cmp.Or(work.OldestDue, &survey.At).Add(-floorSlack)
		e.more = len(work.Due) >= want
		o.takeDeliveries(e, work)
		if work.NextDue != nil && !o.paused {
			o.wake(e.pk, local(*work.NextDue))
		}
		o.refill(e, now)
	}
	if len(gone) > 0 {
		o.endpoints = slices.DeleteFunc(o.endpoints, func(e *endpoint) bool { return gone[e.pk] == e })
	}
	for _, e := range gone {
		o.noteCaughtUp(e)
	}
}

// takeDeliveries replaces an endpoint's window, leaving out those that have been started and have no lease yet.
func (o *org) takeDeliveries(e *endpoint, work store.EndpointWork) {
	isStarted := func(delivery store.DueDelivery) bool {
		_, started := o.relisted[delivery.DeliveryID]
		if started {
			o.relisted[delivery.DeliveryID] = true
		}
		return started
	}
	probe := slices.IndexFunc(e.urgent, func(d store.DueDelivery) bool { return d.DeliveryID == e.probe })
	if probe >= 0 && !slices.Contains(work.Urgent, e.urgent[probe]) {
		work.Urgent = append(work.Urgent, e.urgent[probe])
	}
	e.urgent = slices.DeleteFunc(work.Urgent, isStarted)
	e.due = slices.DeleteFunc(work.Due, func(delivery store.DueDelivery) bool {
		isUrgent := func(urgent store.DueDelivery) bool { return urgent.DeliveryID == delivery.DeliveryID }
		return isStarted(delivery) || slices.ContainsFunc(e.urgent, isUrgent)
	})
}

// takeProbe lets a delivery pass its endpoint's hold, unless it has been started and only has no lease yet.
func (o *org) takeProbe(e *endpoint, delivery store.DueDelivery) {
	if _, started := o.relisted[delivery.DeliveryID]; started {
		return
	}
	e.probe = delivery.DeliveryID
	e.due = slices.DeleteFunc(e.due, func(d store.DueDelivery) bool { return d.DeliveryID == e.probe })
	e.urgent = append(e.urgent, delivery)
}

// refill has an endpoint's page read if its window has run out, and else notes if it has caught up.
func (o *org) refill(e *endpoint, now time.Time) {
	switch {
	case len(e.due)+len(e.urgent) > 0 && e.isOpen(now):
	case len(e.due) == 0 && e.more:
		e.page.readAt = earlier(e.page.readAt, now)
	default:
		o.noteCaughtUp(e)
	}
}
