// Package jobs wires together everything that sends. docs/architecture.md follows an event through it.
package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"doorstep/internal/descriptors"
	"doorstep/internal/expression"
	"doorstep/jobs/attempt"
	"doorstep/jobs/capacity"
	"doorstep/jobs/dispatch"
	"doorstep/jobs/limiter"
	"doorstep/jobs/observe"
	"doorstep/jobs/publish"
	"doorstep/jobs/queue"
	"doorstep/jobs/send"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/tracing"
)

// capacityBytes is how much event data a process holds in attempts at once.
const capacityBytes = 80 << 20

// Options are an Engine's parts and settings.
type Options struct {
	Store         *store.Store
	Redis         *queue.Redis
	Rules         models.EndpointRules
	EgressProxy   *send.Proxy // nil for none
	Log           *slog.Logger
	Tracer        *tracing.Tracer // nil for none
	InlineMax     int
	SweepInterval time.Duration
}

// An Engine publishes events and makes their attempts.
type Engine struct {
	Options
	Observers *observe.Observers
	Evaluator *expression.Evaluator
	Publisher *publish.Publisher

	attempts   *attempt.Runner
	dispatcher *dispatch.Dispatcher
}

// New returns an engine that can publish and attempt inline. Work makes it a worker too.
func New(options Options) *Engine {
	shares := descriptors.Share()
	held := capacity.New(shares.Attempts, capacityBytes)
	e := &Engine{Options: options, Observers: observe.New(options.Log), Evaluator: expression.NewEvaluator()}
	e.Observers.Tracer = options.Tracer
	e.attempts = &attempt.Runner{
		Rules:     e.Rules,
		Evaluator: e.Evaluator,
		Sender:    send.New(e.Rules.Guard, e.EgressProxy, e.Rules.HeaderPrefix, shares.Idle),
		Limiter:   limiter.New(e.Redis),
		Observers: e.Observers,
	}
	e.dispatcher = dispatch.New(dispatch.Options{
		Store: e.Store, Redis: e.Redis, Attempts: e.attempts, Capacity: held, Observers: e.Observers,
		MostTasks: shares.Attempts, SweepInterval: e.SweepInterval,
	})
	e.attempts.Recorder = attempt.NewRecorder(e.Store, e.Observers, e.dispatcher.Wake)
	e.Publisher = publish.New(publish.Options{
		Store: e.Store, Redis: e.Redis, Attempts: e.attempts, Capacity: held, Observers: e.Observers,
		Wake: e.dispatcher.Wake, SlotFreed: e.dispatcher.SlotFreed, Lease: e.dispatcher.Lease, InlineMax: e.InlineMax,
	})
	return e
}

// Work serves organisations and reads the outbox until ctx ends, and then waits for the queued attempts.
func (e *Engine) Work(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var outbox sync.WaitGroup
	defer outbox.Wait()
	defer cancel()
	outbox.Go(func() { e.Publisher.WatchOutbox(ctx) })
	return e.dispatcher.Run(ctx)
}

// Stop says that the process is stopping, so that results do not wait for Postgres for ever.
func (e *Engine) Stop() { e.attempts.Recorder.Stop() }

// Close waits for the inline attempts to be made and recorded. Publishing and Work must have ended.
func (e *Engine) Close() {
	e.Publisher.Wait()
	e.attempts.Recorder.Flush()
	e.dispatcher.Flush()
	e.attempts.Sender.Close()
}

// Wake has a worker look at an organisation now: it has work, or something about it has changed.
func (e *Engine) Wake(org int64) { e.dispatcher.Wake(store.Wake{Org: org}) }

// WakeAll has workers look at every organisation that has something due.
func (e *Engine) WakeAll() { e.dispatcher.SweepOnce() }

// CanRecord reports whether the results of attempts can be stored.
func (e *Engine) CanRecord() bool { return e.attempts.Recorder.Up() }

// Usage returns how much of its ceilings an organisation is using.
func (e *Engine) Usage(ctx context.Context, org *models.Org) (*models.Usage, error) {
	usage, err := e.Store.Backlog(ctx, org)
	if err == nil && e.Redis.Up() {
		if inFlight, started, err := e.attempts.Limiter.Usage(ctx, org.PK); err == nil {
			usage.InFlight = &inFlight
			usage.StartedThisMinute = &started
		}
	}
	return usage, err
}

// InFlight returns how many attempts this process holds, inline and queued, and how many organisations it serves.
func (e *Engine) InFlight() (inline, queued, orgs int) {
	queued, orgs = e.dispatcher.InFlight()
	return e.Publisher.InFlight(), queued, orgs
}
