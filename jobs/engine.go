// Package jobs is everything that sends: the grouped commit, the attempt, and the lanes that work
// through each organisation's backlog. docs/architecture.md follows an event through it.
package jobs

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"doorstep/internal/batch"
	"doorstep/jobs/gate"
	"doorstep/jobs/queue"
	"doorstep/jobs/send"
	"doorstep/models"
	"doorstep/models/store"
)

// What a process holds in attempts at once, besides the operator's count of inline ones.
const (
	inlineBytes = 16 << 20
	laneRoom    = 4096
	laneBytes   = 64 << 20
)

// Options are an Engine's parts and settings.
type Options struct {
	Store         *store.Store
	Redis         *queue.Redis
	Rules         models.EndpointRules
	Log           *slog.Logger
	InlineMax     int
	SweepInterval time.Duration
	Observers     Observers
}

// Observers are told what the engine does. They must not block.
type Observers struct {
	// Published gets the number of new events of each request.
	Published []func(events int)
	// Reported gets what came of each lease that was used.
	Reported []func(*models.Report)
	// Throttled gets the reason each time that an endpoint is made to wait.
	Throttled []func(models.WaitReason)
	// Chore gets the end of each run of a chore.
	Chore []func(ChoreRun)
}

// A ChoreRun is how one run of a chore ended.
type ChoreRun struct {
	Chore models.Chore
	Err   error
}

// RanChore tells the observers of a run.
func (e *Engine) RanChore(chore models.Chore, err error) {
	tell(e.Observers.Chore, ChoreRun{chore, err})
}

func tell[T any](observers []func(T), news T) {
	for _, observe := range observers {
		observe(news)
	}
}

// An Engine publishes events and makes their attempts.
type Engine struct {
	Options
	gate   *gate.Gate
	board  *queue.Board
	sender *send.Sender
	lanes  *dispatcher

	inlineRoom, laneRoom      *room
	foyer                     *foyer
	foyerWatched              atomic.Bool
	largeCommits, loneCommits *turns
	inline                    sync.WaitGroup
	working                   atomic.Bool
	complaints                rate.Sometimes
	// resultsWaiting is whether Postgres has refused results that are still held, and stoppedAt when Stop was called.
	resultsWaiting atomic.Bool
	stoppedAt      atomic.Pointer[time.Time]

	commits batch.Group[*store.Publication, commitResult]
	leases  batch.Group[store.LeaseRequest, *models.Lease]
	reports batch.Group[*models.Report, struct{}]
	marks   batch.Group[store.Mark, struct{}]
	surveys batch.Group[store.SurveyRequest, *store.Survey]
}

// New returns an engine that can publish and attempt inline. Work makes it a worker too.
func New(options Options) *Engine {
	e := &Engine{
		Options:      options,
		gate:         gate.New(options.Redis.Client),
		board:        options.Redis.NewBoard(),
		sender:       send.New(options.Rules.Guard, options.Rules.HeaderPrefix),
		inlineRoom:   newRoom(options.InlineMax, inlineBytes, false),
		laneRoom:     newRoom(laneRoom, laneBytes, true),
		largeCommits: newTurns(commitsAlone),
		loneCommits:  newTurns(commitsAlone),
		complaints:   rate.Sometimes{Interval: 5 * time.Second},
	}
	e.foyer = newFoyer(e.inlineRoom, runtime.GOMAXPROCS(0), e.house)
	e.lanes = &dispatcher{Engine: e, open: map[int64]*lane{}}
	e.commits.Run, e.commits.Weight, e.commits.Limit = e.commitGroup, publicationWeight, groupWeight
	e.leases.Run, e.leases.Limit = e.Store.Lease, groupWeight
	e.leases.Weight = func(r store.LeaseRequest) int { return rowWeight + r.Size }
	e.reports.Run, e.reports.Limit = e.record, 1000
	e.marks.Run, e.marks.Limit = e.storeMarks, 1000
	e.surveys.Run, e.surveys.Limit = e.Store.Survey, 200
	e.surveys.Weight = func(r store.SurveyRequest) int { return 1 + len(r.Windows) }
	// Commits take no rest: publishers wait for them, and the processor would stand idle.
	e.reports.Rest, e.leases.Rest, e.surveys.Rest = 10*time.Millisecond, 4*time.Millisecond, 8*time.Millisecond
	return e
}

// Work runs the lanes, the sweep and the outbox until ctx ends, and then waits for the lanes' attempts.
func (e *Engine) Work(ctx context.Context) {
	e.working.Store(true)
	defer e.working.Store(false)
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){e.lanes.run, e.sweep, e.watchOutbox} {
		loops.Go(func() { loop(ctx) })
	}
	loops.Wait()
}

// Stop says that the process is stopping, so that results do not wait for Postgres for ever.
func (e *Engine) Stop() { e.stoppedAt.Store(new(time.Now())) }

// CanRecord reports whether the results of attempts can be stored.
func (e *Engine) CanRecord() bool { return !e.resultsWaiting.Load() && !e.Store.Pools().DiskFull() }

// canAttempt reports whether an attempt may start. It needs a slot from Redis, and one whose result is lost is made again.
func (e *Engine) canAttempt() bool { return e.Redis.Up() && e.CanRecord() }

// Close waits for the inline attempts to be made and recorded. Publishing and Work must have ended.
func (e *Engine) Close() {
	e.inline.Wait()
	e.reports.Flush()
	if e.Redis.Up() {
		_ = e.gate.Flush() // slots that are not freed now run out by themselves
		e.board.Flush()
	}
	e.sender.Close()
}

// Wake has a worker look at an organisation now: it has work, or something about it has changed.
func (e *Engine) Wake(org int64) { e.wake(org, 0) }

// Changed is Wake for after a change to an organisation, its endpoints or its events. No delivery that
// has been waiting in any process's foyer is then sent as it was read before.
func (e *Engine) Changed(ctx context.Context, org int64) {
	if e.Redis.Up() {
		if err := e.gate.NoteChange(context.WithoutCancel(ctx), org); err != nil {
			e.Complain("note a change in Redis", err)
		}
	}
	e.Wake(org)
}

func (e *Engine) wake(org int64, in time.Duration) {
	if in > 0 || !e.lanes.ring(org) {
		e.board.Post(org, in)
	}
}

// Usage returns how much of its ceilings an organisation is using.
func (e *Engine) Usage(ctx context.Context, org *models.Org) (*models.Usage, error) {
	usage, err := e.Store.Backlog(ctx, org)
	if err == nil && e.Redis.Up() {
		if inFlight, started, err := e.gate.Usage(ctx, org.PK); err == nil {
			usage.InFlight, usage.StartedThisMinute = &inFlight, &started
		}
	}
	return usage, err
}

// InFlight returns how many attempts this process holds, inline and in lanes, and how many lanes it has open.
func (e *Engine) InFlight() (inline, queued, lanes int) {
	return e.inlineRoom.inUse(), e.laneRoom.inUse(), len(e.lanes.orgs())
}

// Complain logs a failure that will be tried again. In an outage they come by the thousand, so most are dropped.
func (e *Engine) Complain(what string, err error) {
	e.complaints.Do(func() { e.Log.Error("could not "+what, "error", err) })
}
