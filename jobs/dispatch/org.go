package dispatch

import (
	"context"
	"fmt"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/queue"
	"doorstep/models"
)

// turn is how long an idle organisation stays, in case more comes, and how long a busy one does while others wait.
const turn = time.Second

// An org is an organisation that this worker serves. One goroutine owns it; others reach it through its mailbox.
type org struct {
	*Dispatcher
	state
	pk   int64
	ctx  context.Context
	mail *mailbox
	// opened tells the dispatcher that its first attempt has begun, or that none is about to.
	opened func()

	queue       *queue.Queue
	shownPaused bool
	timeout     time.Duration
	pages       []*page
	// relisted has the deliveries that are running, and whether a survey has since found each one due.
	relisted map[models.DeliveryID]bool

	// surveyAt is the earliest time for a survey, and budgetAt when the budget is expected back.
	surveyAt, budgetAt time.Time
	poll               time.Duration
	cameAt, busyAt     time.Time
}

// serve works through the organisation's backlog until it is idle, gives way, or is taken by another worker.
// It also ends if Postgres fails this worker, since another may still reach it.
func (o *org) serve() {
	defer o.opened()
	for o.ctx.Err() == nil && o.Attempts.Recorder.Up() {
		o.readMail()
		if !o.Redis.Up() {
			o.opened()
			bell.Sleep(o.ctx.Done(), turn/4)
			continue
		}
		next, busy, err := o.pass()
		if err != nil {
			o.Observers.Complain("serve an organisation", err)
			o.postgresFailed.Store(true)
			o.leave(o.pk, time.Now().Add(turn))
			return
		}
		if o.running == 0 {
			o.opened()
		}
		if o.mayLeave(next, busy) {
			o.leave(o.pk, next) // if it waits only for its own attempts, the end of one brings it back
			return
		}
		if wait := time.Until(earlier(next, time.Now().Add(turn))); wait > 0 {
			o.mail.bell.Wait(o.ctx.Done(), wait)
		}
	}
	o.leave(o.pk, time.Now()) // for another worker to go on with
}

// pass reads what is due, picks, and acts. It returns when to go on, unless mail comes first, and whether
// anything is running or waiting for a ceiling.
func (o *org) pass() (next time.Time, busy bool, err error) {
	if p, at := o.nextPage(); p != nil && !time.Now().Before(at) {
		exists, err := o.survey(p)
		if err != nil {
			return next, false, fmt.Errorf("read what is due: %w", err)
		} else if !exists {
			o.state = state{}
			o.pages = nil
		}
	}
	now := time.Now()
	p := pick(&o.state, now)
	if p.reason != "" {
		for _, e := range p.waiting {
			o.noteWait(e, p.reason)
		}
	}
	if len(p.start) > 0 {
		o.start(p.start)
	}
	if err := o.tend(p); err != nil {
		return next, false, err
	}
	_, readAt := o.nextPage()
	next = earlier(p.next, readAt)
	if len(p.start)+len(p.probe)+len(p.skip)+len(p.release)+len(p.sort) > 0 {
		next = now
	}
	return next, o.running > 0 || len(p.waiting) > 0, nil
}

// tend does a piece of the work in Postgres that a plan asks for.
func (o *org) tend(p plan) error {
	for _, e := range p.probe {
		probe, err := o.Store.ClaimProbe(o.ctx, e.pk)
		if err != nil {
			return fmt.Errorf("choose a probe: %w", err)
		}
		for _, delivery := range probe {
			o.takeProbe(e, delivery)
		}
		e.probeAt = time.Now().Add(turn) // until the survey gives the next
		e.page.readAt = time.Now()
	}
	for _, e := range p.skip {
		found, err := o.Store.SkipDeliveries(o.ctx, e.pk)
		if err != nil {
			return fmt.Errorf("skip deliveries: %w", err)
		}
		if !found {
			e.backoffUntil = time.Now().Add(turn / 4)
			e.page.readAt = time.Now()
		}
	}
	for _, e := range p.release {
		if err := o.Store.ReleaseRetries(o.ctx, e.pk); err != nil {
			return fmt.Errorf("release retries: %w", err)
		}
		e.releasing = false // the survey says whether there are more
		e.page.readAt = time.Now()
	}
	for _, e := range p.sort {
		if err := o.Store.SortBacklog(o.ctx, e.pk); err != nil {
			return fmt.Errorf("sort a backlog: %w", err)
		}
		e.unsorted = false // the survey says whether there is more
		e.page.readAt = time.Now()
	}
	return nil
}

func (o *org) readMail() {
	now := time.Now()
	mail := o.collect(o.mail)
	for _, end := range mail.outcomes {
		o.takeOutcome(end, now)
	}
	for endpoint, at := range mail.wakes {
		o.wake(endpoint, at)
	}
	if mail.slotFreed {
		if o.refusal != models.WaitPerMinute {
			o.askAt = time.Time{}
		}
		for _, e := range o.endpoints {
			e.shareAt = time.Time{}
		}
	}
}

// mayLeave reports whether the organisation should stop being served.
func (o *org) mayLeave(next time.Time, busy bool) bool {
	now := time.Now()
	othersWait, full := o.demand()
	idle := !busy && (next.IsZero() || next.Sub(now) > turn)
	if !idle {
		o.busyAt = now
		return full && now.Sub(o.cameAt) >= turn
	}
	return othersWait || now.Sub(o.busyAt) >= turn
}
