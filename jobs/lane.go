package jobs

import (
	"context"
	"slices"
	"sync"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/gate"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
)

// A lane works through one organisation's backlog for as long as anything is due. Its feeder keeps a
// window of each endpoint's deliveries in the organisation's queue; the queue's server hands each task
// to handle; and its usher gives the waiting tasks their slots, in turn.
type lane struct {
	*Engine
	org                   int64
	ctx                   context.Context
	close                 context.CancelFunc
	feederBell, usherBell bell.Bell

	mu      sync.Mutex
	queue   *queue.Queue
	limits  models.Limits
	timeout time.Duration
	lines   map[int64]*line
	tickets map[string]*ticket // by the task's payload
	// finished tickets stay in tickets until the next survey starts, since one under way may still list them as due.
	finished []*ticket
	holding  int   // slots
	turn     int64 // counts grants
	// budgetBack is when the budget is expected back, and budgetAt when the gate is next asked for it.
	budgetBack, budgetAt time.Time
}

// A line is one endpoint's part of a lane.
type line struct {
	store.EndpointWork // as last surveyed

	waiting  []*ticket // for a slot, oldest first
	queued   int       // tickets whose tasks have not reached handle
	leasing  int       // tickets with a slot and no lease yet
	more     bool      // the backlog has due deliveries beyond the window
	window   int
	floor    time.Time
	fedAt    time.Time
	seenAt   time.Time
	lastTurn int64
	// restUntil keeps a line whose deliveries cannot go from spinning.
	restUntil time.Time
	probe     *ticket

	// What Postgres has been told of the line's wait.
	lacksSlot     bool
	refusedAt     time.Time
	noBudgetUntil time.Time
}

func (ln *line) fed() int { return ln.queued + len(ln.waiting) }

type ticketState int

const (
	queued ticketState = iota
	waiting
	admitted
	dismissed
)

// A ticket is a delivery that the lane has a task for.
type ticket struct {
	store.LeaseRequest
	task    queue.Task
	payload string
	line    *line
	state   ticketState
	fedAt   time.Time
	slot    chan *gate.Slot // gets nil if the ticket is dismissed
}

func newTicket(request store.LeaseRequest, task queue.Task, payload string, ln *line) *ticket {
	return &ticket{LeaseRequest: request, task: task, payload: payload, line: ln, fedAt: time.Now(), slot: make(chan *gate.Slot, 1)}
}

func newLane(ctx context.Context, e *Engine, org int64) *lane {
	l := &lane{Engine: e, org: org, feederBell: bell.New(), usherBell: bell.New(), lines: map[int64]*line{}, tickets: map[string]*ticket{}}
	l.ctx, l.close = context.WithCancel(ctx)
	return l
}

// run serves the organisation until it has nothing due or the lane is closed, and then waits for its attempts.
func (l *lane) run() {
	var ushering sync.WaitGroup
	ushering.Go((&usher{lane: l}).run)
	f := &feeder{lane: l}
	next := f.run()

	l.close()
	l.lanes.retire(l)
	l.board.Leave(l.org)
	if next != nil {
		l.board.Post(l.org, *next)
	}
	ushering.Wait()
	l.mu.Lock()
	l.dismiss(func(*ticket) bool { return true })
	l.mu.Unlock()
	f.pushing.Wait()
	if f.server != nil {
		f.server.Wait()
	}
}

// dismiss leaves to the backlog those of the tickets that have no slot yet. The caller holds mu.
func (l *lane) dismiss(which func(*ticket) bool) {
	for _, t := range l.tickets {
		if t.state != admitted && which(t) {
			l.drop(t)
		}
	}
}

// drop dismisses a ticket that has no slot. The caller holds mu.
func (l *lane) drop(t *ticket) {
	switch t.state {
	case queued:
		t.line.queued--
	case waiting:
		t.line.waiting = slices.DeleteFunc(t.line.waiting, func(other *ticket) bool { return other == t })
		t.slot <- nil
	case admitted, dismissed:
		return
	}
	t.state = dismissed
	l.forget(t)
}

func (l *lane) forget(t *ticket) {
	delete(l.tickets, t.payload)
	if t.line.probe == t {
		t.line.probe = nil
	}
}

// handle runs a task: it waits for its turn, takes the lease and makes the attempt.
func (l *lane) handle(ctx context.Context, payload []byte) error {
	t := l.arrive(payload)
	if t == nil {
		// Postgres decides what is due: a task that the feeder did not ask for is only a prompt to look.
		l.feederBell.Ring()
		return nil
	}
	var slot *gate.Slot
	select {
	case slot = <-t.slot:
	case <-ctx.Done():
		l.mu.Lock()
		l.drop(t)
		l.mu.Unlock()
		slot = <-t.slot
	}
	if slot == nil {
		return nil
	}
	defer l.laneRoom.give(l.org, t.Size)

	lease, err := l.leases.Do(t.LeaseRequest)
	l.mu.Lock()
	t.line.leasing--
	l.mu.Unlock()
	if lease == nil {
		rest := 50 * time.Millisecond // the survey will say why
		if err != nil {
			l.Complain("lease deliveries", err)
			rest = time.Second
		}
		l.gate.Release(slot, time.Time{}, false)
		l.finish(t, rest)
		l.slotFreed()
		return nil
	}
	report := l.attempt(lease, slot, l.slotFreed)
	if report.Kind == models.ReportFault {
		l.finish(t, faultRest)
	} else {
		l.finish(t, 0)
	}
	if report.Wait != nil && l.queue.HasRoomToPark() {
		return queue.RetryError{Cause: report.Error, Wait: *report.Wait}
	}
	return nil
}

func (l *lane) arrive(payload []byte) *ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tickets[string(payload)]
	if t == nil || t.state != queued {
		return nil
	}
	place := len(t.line.waiting)
	if t.Urgent {
		place = 0
	}
	t.state, t.line.waiting = waiting, slices.Insert(t.line.waiting, place, t)
	t.line.queued--
	l.usherBell.Ring()
	return t
}

func (l *lane) slotFreed() {
	l.mu.Lock()
	l.holding--
	l.mu.Unlock()
	l.usherBell.Ring()
}

// finish ends an admitted ticket. With a rest, nothing was sent, and the line pauses for that long.
func (l *lane) finish(t *ticket, rest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = append(l.finished, t)
	if rest > 0 {
		t.line.restUntil, l.budgetAt = time.Now().Add(rest), time.Time{}
	}
	if rest > 0 || t.Urgent || (t.line.lacksSlot && t.line.fed() == 0) || len(l.tickets) == len(l.finished) {
		l.feederBell.Ring()
	}
}
