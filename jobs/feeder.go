package jobs

import (
	"sync"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	// An endpoint's window doubles while it drains within fastRefill, up to maxWindow or its share of laneWindow.
	maxWindow  = 256
	laneWindow = 1024
	fastRefill = 200 * time.Millisecond
	// surveyEvery is the longest that an open lane goes without noticing a change.
	surveyEvery = 3 * time.Second
	// fullSurveyEvery is how often, at most, a busy lane also looks below its floors, for what committed late.
	fullSurveyEvery = 500 * time.Millisecond
	floorSlack      = time.Second
	// taskPatience is how long a task may take to reach the lane before it counts as lost.
	taskPatience = 2 * time.Second
	linger       = time.Second
	never        = time.Duration(1<<63 - 1)
)

// A feeder tops up a lane's queue from the backlog in Postgres.
type feeder struct {
	*lane
	server      *queue.Server
	pushing     sync.WaitGroup
	fullSurveys pacer
	nextFullAt  time.Time
	busyAt      time.Time
	shownPaused *bool
}

// A plan is what a survey leaves the feeder to do.
type plan struct {
	push        []*ticket
	probe, skip []*line
	// next is the time until there is more work, and recheck until the lane should look again regardless.
	next, recheck time.Duration
	busy          bool
}

// run feeds the lane until it is closed or has been idle for a while. It returns the time until the
// organisation's next work, if it knows of any.
func (f *feeder) run() *time.Duration {
	for {
		// An idle lane needs a full survey to close.
		full := !time.Now().Before(f.nextFullAt) || time.Since(f.busyAt) >= linger
		p, err := f.pass(full)
		if err != nil {
			f.Complain("feed a lane", err)
		}
		if err != nil || !f.canAttempt() {
			if !bell.Sleep(f.ctx.Done(), time.Second) {
				return nil
			}
			continue
		}
		if p.busy {
			f.busyAt = time.Now()
		} else if idle := time.Since(f.busyAt); idle < linger || p.next < linger || !full {
			p.recheck = min(p.recheck, linger)
		} else if f.lanes.retire(f.lane) {
			if p.next == never {
				return nil
			}
			return &p.next
		}
		if !full {
			p.recheck = min(p.recheck, time.Until(f.nextFullAt))
		}
		if !f.feederBell.Wait(f.ctx.Done(), min(p.next, p.recheck)) {
			return nil
		}
	}
}

func (f *feeder) pass(full bool) (plan, error) {
	p := plan{next: never, recheck: surveyEvery}
	if !f.canAttempt() {
		return p, nil
	}
	request := f.request(full)
	survey, err := f.surveys.Do(request)
	if err != nil {
		return p, err
	}
	if survey == nil {
		f.close()
		return p, nil
	}
	if full {
		f.nextFullAt = time.Now().Add(f.fullSurveys.gap(survey.Took, fullSurveyEvery, f.SweepInterval))
	}
	f.digest(survey, request, &p)
	if f.shownPaused == nil || *f.shownPaused != survey.Paused {
		if err := f.queue.ShowPaused(f.ctx, survey.Paused); err != nil {
			return p, err
		}
		f.shownPaused = &survey.Paused
	}
	for _, ln := range p.probe {
		due, err := f.Store.ClaimProbe(f.ctx, ln.PK)
		if err != nil {
			return p, err
		}
		f.mu.Lock()
		for _, request := range due {
			ln.probe = f.issue(ln, request, &p)
		}
		f.mu.Unlock()
		p.recheck = min(p.recheck, fastRefill)
	}
	if err := f.push(p.push); err != nil {
		return p, err
	}
	for _, ln := range p.skip {
		found, err := f.Store.SkipDeliveries(f.ctx, ln.PK)
		if err != nil {
			return p, err
		}
		if found {
			p.busy, p.next = true, 0
		}
	}
	return p, nil
}

func (f *feeder) request(full bool) store.SurveyRequest {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, t := range f.finished {
		f.forget(t)
	}
	f.finished = nil
	request := store.SurveyRequest{OrgPK: f.org}
	widest := min(max(laneWindow/max(len(f.lines), 1), store.FirstWindow), maxWindow)
	for _, ln := range f.lines {
		if ln.more && ln.fed() <= ln.window/2 {
			if time.Since(ln.fedAt) < fastRefill {
				ln.window *= 2
			} else {
				ln.window /= 2
			}
		}
		ln.window = max(min(ln.window, widest), store.FirstWindow)
		// Deliveries with a ticket and no lease come back too, and one extra shows whether there are more.
		window := store.Window{Endpoint: ln.PK, Want: max(ln.window, ln.fed()) + ln.leasing + 1}
		if !full {
			window.Floor = ln.floor
		}
		request.Windows = append(request.Windows, window)
	}
	return request
}

// digest brings the lane up to date with a survey, and plans the feeder's work.
func (f *feeder) digest(survey *store.Survey, request store.SurveyRequest, p *plan) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.usherBell.Ring()
	now := time.Now()
	if f.queue == nil {
		f.queue = f.Redis.Queue(survey.OrgID)
	}
	if f.limits != survey.Limits {
		f.budgetAt = time.Time{}
	}
	f.limits, f.timeout = survey.Limits, survey.Timeout
	wants := make(map[int64]int, len(request.Windows))
	for _, window := range request.Windows {
		wants[window.Endpoint] = window.Want
	}
	for _, ln := range f.lines {
		ln.Due, ln.more, ln.floor = nil, false, survey.At.Add(-floorSlack)
	}
	for _, work := range survey.Endpoints {
		ln := f.lines[work.PK]
		if ln == nil {
			ln, wants[work.PK] = &line{window: store.FirstWindow}, store.FirstWindow
			f.lines[work.PK] = ln
		}
		ln.EndpointWork, ln.seenAt, ln.lacksSlot = work, now, work.LacksSlot
		ln.noBudgetUntil = now.Add(work.NoBudgetUntil.Sub(survey.At))
	}
	lost := false
	f.dismiss(func(t *ticket) bool {
		overdue := t.state == queued && now.Sub(t.fedAt) > taskPatience
		lost = lost || overdue
		return overdue || survey.Paused || t.line.Status != models.Active || (t.line.ProbeAt != nil && !t.Urgent)
	})
	if lost {
		f.shownPaused = nil // asynq's own flag may be what held them
	}
	for _, work := range survey.Endpoints {
		f.planLine(f.lines[work.PK], survey, wants[work.PK], p)
	}
	for pk, ln := range f.lines {
		if ln.queued > 0 {
			p.recheck = min(p.recheck, taskPatience)
		}
		if ln.fed()+ln.leasing == 0 && now.Sub(ln.seenAt) > surveyEvery {
			delete(f.lines, pk)
		}
	}
	p.busy = p.busy || len(f.tickets) > 0
}

func (f *feeder) planLine(ln *line, survey *store.Survey, want int, p *plan) {
	if ln.NextDue != nil && !survey.Paused {
		p.next = min(p.next, ln.NextDue.Sub(survey.At))
	}
	if ln.OldestDue != nil {
		ln.floor = ln.OldestDue.Add(-floorSlack)
	}
	rest := time.Until(ln.restUntil)
	if ln.Status == models.Active && !survey.Paused {
		for _, request := range ln.Urgent { // a send-again passes the window and the hold
			f.issue(ln, request, p)
		}
	}
	switch {
	case ln.Status == models.AutoDisabled || (ln.Status != models.Active && len(ln.Due) > 0):
		p.skip = append(p.skip, ln)
	case len(ln.Due) == 0 || survey.Paused:
	case ln.ProbeAt != nil && ln.ProbeAt.After(survey.At):
		p.next = min(p.next, ln.ProbeAt.Sub(survey.At))
	case ln.ProbeAt != nil:
		if p.busy = true; ln.probe == nil {
			p.probe = append(p.probe, ln)
		}
	case rest > 0:
		p.busy, p.next = true, min(p.next, rest)
	default:
		f.topUp(ln, want, p)
	}
	caughtUp := len(ln.waiting) == 0 && !ln.more && (ln.queued == 0 || time.Since(ln.refusedAt) > fastRefill)
	if ln.lacksSlot && caughtUp {
		ln.lacksSlot = false
		f.marks.Start(store.Mark{Endpoint: ln.PK, Reason: store.WaitOver, For: new(time.Duration)})
	}
}

func (f *feeder) topUp(ln *line, want int, p *plan) {
	ln.more = len(ln.Due) >= want
	for _, request := range ln.Due {
		if ln.fed() >= ln.window || len(f.tickets) >= queue.MaxTasks {
			ln.more = true
			break
		}
		if f.issue(ln, request, p) != nil {
			ln.fedAt = time.Now()
		}
	}
	if ln.more && ln.fed() <= ln.window/2 {
		p.recheck = min(p.recheck, 5*time.Millisecond) // no grant may come to ring for it
	}
}

// issue plans a task for a delivery, unless it has one. The caller holds mu.
func (f *feeder) issue(ln *line, request store.LeaseRequest, p *plan) *ticket {
	task := queue.Task{EventID: request.Event, EndpointID: ln.ID}
	payload := task.Payload()
	if existing := f.tickets[payload]; existing != nil {
		if existing.state == admitted { // it may be due again already, after a send-again or a wait of 0
			p.recheck = min(p.recheck, fastRefill)
		}
		return nil
	}
	t := newTicket(request, task, payload, ln)
	f.tickets[payload], p.push = t, append(p.push, t)
	ln.queued++
	return t
}

// push enqueues tasks, all at once so that they share a round trip. One that fails is found lost by a later survey.
func (f *feeder) push(tickets []*ticket) (err error) {
	if f.server == nil && len(tickets) > 0 {
		if f.server, err = f.queue.Serve(f.ctx, f.handle); err != nil {
			return err
		}
	}
	for _, t := range tickets {
		f.pushing.Go(func() {
			if err := f.server.Push(t.task); err != nil {
				f.Complain("enqueue a task", err)
			}
		})
	}
	return nil
}
