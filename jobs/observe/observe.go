// Package observe is how the engine's parts say what they do: to the log, the traces, the metrics and the charts.
package observe

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"doorstep/models"
	"doorstep/tracing"
)

// An Event has observers, which are added before the engine starts and must not block.
type Event[T any] []func(T)

// Add adds an observer.
func (e *Event[T]) Add(observer func(T)) { *e = append(*e, observer) }

// Tell calls every observer.
func (e *Event[T]) Tell(news T) {
	for _, observer := range *e {
		observer(news)
	}
}

// A ChoreRun is how one run of a chore ended.
type ChoreRun struct {
	Chore models.Chore
	Err   error
}

// Observers are told what the engine does.
type Observers struct {
	Log *slog.Logger
	// Tracer is nil if tracing is off.
	Tracer *tracing.Tracer
	// Published has the number of new events of each request.
	Published Event[int]
	// Reported has what came of each lease that was used.
	Reported Event[*models.Report]
	// Throttled has the reason each time that an endpoint is made to wait.
	Throttled Event[models.WaitReason]
	ChoreRan  Event[ChoreRun]

	complaints rate.Sometimes
}

// New returns observers that only log.
func New(log *slog.Logger) *Observers {
	return &Observers{Log: log, complaints: rate.Sometimes{Interval: 5 * time.Second}}
}

// Complain logs a failure that will be tried again. In an outage they come by the thousand, so most are dropped.
func (o *Observers) Complain(what string, err error) {
	o.complaints.Do(func() { o.Log.Error("could not "+what, "error", err) })
}

// RanChore tells of the end of a run.
func (o *Observers) RanChore(chore models.Chore, err error) { o.ChoreRan.Tell(ChoreRun{chore, err}) }
