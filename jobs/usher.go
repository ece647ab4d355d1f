package jobs

import (
	"cmp"
	"slices"
	"time"

	"doorstep/jobs/gate"
	"doorstep/models"
	"doorstep/models/store"
)

const (
	// A slot that another process frees rings no bell here, so the usher asks again at gaps in this range.
	minSlotPoll = 5 * time.Millisecond
	maxSlotPoll = 250 * time.Millisecond
	// budgetPoll catches budget that another process gave back.
	budgetPoll = 3 * time.Second
)

// An usher gives a lane's waiting tasks their slots: endpoints in turn, live before test.
type usher struct {
	*lane
	poll time.Duration
	// overShare are the lines that the gate will give no more until a slot is freed.
	overShare map[*line]bool
}

func (u *usher) run() {
	u.overShare = map[*line]bool{}
	for u.usherBell.Wait(u.ctx.Done(), u.admitAll()) {
		clear(u.overShare)
	}
}

// admitAll admits all the tickets that can go now, and returns how long to wait before trying again.
func (u *usher) admitAll() time.Duration {
	for u.ctx.Err() == nil {
		tickets, asks, pause := u.choose()
		if len(tickets) == 0 {
			return pause
		}
		answers, err := u.gate.Acquire(asks)
		if err != nil {
			u.Complain("ask Redis for a slot", err)
			answers = make([]gate.Answer, len(asks))
		}
		if full := u.admit(tickets, answers); err != nil {
			return time.Second
		} else if full {
			return u.backOff()
		}
	}
	return 0
}

func (u *usher) backOff() time.Duration {
	u.poll = min(max(2*u.poll, minSlotPoll), maxSlotPoll)
	return u.poll
}

// choose picks the tickets whose turn it is and reserves their room. If there are none, it says how long to wait.
func (u *usher) choose() (tickets []*ticket, asks []gate.Ask, pause time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	live, test, liveComing, pause := u.contenders(now)
	free := u.limits.MaxInFlight - u.holding
	switch {
	case len(live)+len(test) == 0:
		return nil, nil, pause
	case now.Before(u.budgetAt):
		u.markWaiting(gate.Answer{Reason: models.WaitPerMinute, Wait: u.budgetBack.Sub(now)})
		return nil, nil, u.budgetAt.Sub(now)
	case free <= 0:
		u.markWaiting(gate.Answer{Reason: models.WaitMaxInFlight})
		return nil, nil, pause
	case !u.canAttempt():
		return nil, nil, time.Second
	}
	if tickets = inTurn(nil, live, free); !liveComing {
		tickets = inTurn(tickets, test, free)
	}
	tickets = slices.DeleteFunc(tickets, func(t *ticket) bool { return !u.laneRoom.take(u.org, t.Size) })
	if len(tickets) == 0 {
		return nil, nil, u.backOff()
	}
	for _, t := range tickets {
		asks = append(asks, gate.Ask{
			Org: u.org, Endpoint: t.Endpoint, Limits: u.limits, Timeout: u.timeout,
			Failing: t.line.Failing, HasHealthyPeer: t.line.HasHealthyPeer,
		})
	}
	return tickets, asks, 0
}

// contenders returns the lines that have tickets to admit, whether more live tickets are on their
// way, and how soon a line that must wait could go.
func (u *usher) contenders(now time.Time) (live, test []*line, liveComing bool, pause time.Duration) {
	pause = time.Hour
	if len(u.overShare) > 0 {
		pause = u.backOff()
	}
	for _, ln := range u.lines {
		switch {
		case u.overShare[ln]:
		case now.Before(ln.restUntil):
			pause = min(pause, ln.restUntil.Sub(now))
			liveComing = liveComing || ln.Environment == models.Live
		case ln.Environment == models.Live:
			liveComing = liveComing || ln.queued > 0 || ln.more
			if len(ln.waiting) > 0 {
				live = append(live, ln)
			}
		case len(ln.waiting) > 0:
			test = append(test, ln)
		}
	}
	return live, test, liveComing, pause
}

// inTurn adds a ticket from each line, round after round, starting with the line served longest ago.
func inTurn(tickets []*ticket, lines []*line, limit int) []*ticket {
	slices.SortFunc(lines, func(a, b *line) int { return cmp.Compare(a.lastTurn, b.lastTurn) })
	for round := 0; len(lines) > 0 && len(tickets) < limit; round++ {
		lines = slices.DeleteFunc(lines, func(ln *line) bool { return len(ln.waiting) <= round })
		for _, ln := range lines[:min(len(lines), limit-len(tickets))] {
			tickets = append(tickets, ln.waiting[round])
		}
	}
	return tickets
}

// admit hands out the slots that were granted, and reports whether the organisation has none left.
func (u *usher) admit(tickets []*ticket, answers []gate.Answer) (full bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	var refusal gate.Answer
	for i, t := range tickets {
		answer := answers[i]
		if answer.Slot != nil && t.state == waiting {
			u.grant(t, answer.Slot)
			continue
		}
		u.laneRoom.give(u.org, t.Size)
		switch {
		case answer.Slot != nil: // dismissed meanwhile
			u.gate.Release(answer.Slot, time.Time{}, false)
		case answer.OverShare:
			u.overShare[t.line] = true
			u.mark(t.line, answer)
		default:
			refusal = answer
		}
	}
	if refusal.Reason != "" {
		now := time.Now()
		u.budgetBack, u.budgetAt = now.Add(refusal.Wait), now.Add(min(refusal.Wait, budgetPoll))
		u.markWaiting(refusal)
	}
	return refusal.Reason == models.WaitMaxInFlight
}

func (u *usher) grant(t *ticket, slot *gate.Slot) {
	ln := t.line
	place := slices.Index(ln.waiting, t)
	ln.waiting = slices.Delete(ln.waiting, place, place+1)
	ln.leasing++
	u.holding++
	u.turn++
	t.state, ln.lastTurn, u.poll = admitted, u.turn, 0
	t.slot <- slot
	if time.Until(ln.noBudgetUntil) > time.Second { // the limit was raised
		ln.noBudgetUntil = time.Time{}
		u.marks.Start(store.Mark{Endpoint: ln.PK, Reason: models.WaitPerMinute, For: new(time.Duration)})
	}
	if ln.more && ln.fed() <= ln.window/2 {
		u.feederBell.Ring()
	}
}

func (u *usher) markWaiting(refusal gate.Answer) {
	for _, ln := range u.lines {
		if len(ln.waiting) > 0 {
			u.mark(ln, refusal)
		}
	}
}

// mark tells Postgres that a line is waiting, if it does not know yet.
func (u *usher) mark(ln *line, refusal gate.Answer) {
	ln.refusedAt = time.Now()
	until := ln.refusedAt.Add(refusal.Wait)
	switch {
	case refusal.Reason == models.WaitMaxInFlight && !ln.lacksSlot:
		ln.lacksSlot = true
		u.marks.Start(store.Mark{Endpoint: ln.PK, Reason: refusal.Reason})
	case refusal.Reason == models.WaitPerMinute && until.Sub(ln.noBudgetUntil) > 100*time.Millisecond:
		ln.noBudgetUntil = until
		u.marks.Start(store.Mark{Endpoint: ln.PK, Reason: refusal.Reason, For: &refusal.Wait})
	}
}
