// Package attempt makes one attempt of a delivery, whether inline, from a task, again or as a test:
// it prepares the request, sends it, and records what came of it.
package attempt

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"doorstep/internal/expression"
	"doorstep/jobs/limiter"
	"doorstep/jobs/observe"
	"doorstep/jobs/send"
	"doorstep/models"
)

// recordTime is the part of a lease that is kept for recording the attempt.
const recordTime = 3 * time.Second

// A Runner makes attempts.
type Runner struct {
	Rules     models.EndpointRules
	Evaluator *expression.Evaluator
	Sender    *send.Sender
	Limiter   *limiter.Limiter
	Recorder  *Recorder
	Observers *observe.Observers
}

// CanStart reports whether an attempt may start. It needs a slot from Redis, and one whose result is lost is made again.
func (r *Runner) CanStart() bool { return r.Limiter.Up() && r.Recorder.Up() }

// Run makes an attempt, ends its lease and frees its slot. Only a test has no slot.
func (r *Runner) Run(lease *models.Lease, slot *limiter.Slot) *models.Report {
	report := r.prepareAndSend(lease, slot)
	report.Lease = lease.WithoutData()
	if report.Kind != models.ReportUnused {
		r.Observers.Reported.Tell(report)
		r.log(r.Observers.Tracer.Attempted(report), report)
	}
	// A failure keeps its slot until it is recorded, so that attempts cannot run ahead of a hold or a rest.
	// Nothing follows from a success but its record, so only a test's caller waits for that.
	if wait := r.Recorder.Record(report); report.Kind != models.ReportDelivered || slot == nil {
		wait()
	}
	switch {
	case slot == nil:
	case report.Sent():
		r.Limiter.Release(slot, report.At, report.Kind == models.ReportFailed)
	default:
		r.Limiter.Refund(slot)
	}
	return report
}

func (r *Runner) prepareAndSend(lease *models.Lease, slot *limiter.Slot) (report *models.Report) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Observers.Log.ErrorContext(r.Observers.Tracer.ContextOf(lease), "panic in an attempt",
				"event", lease.Event.PublicID(), "cause", cause, "stack", string(debug.Stack()))
			report = lease.Fault("Doorstep met a fault of its own, which its log describes")
		}
	}()
	if stopped := r.evaluate(lease); stopped != nil {
		return stopped
	}
	if !r.Recorder.Up() || !r.Recorder.stillPending(lease) || !hasTime(lease, slot) {
		return lease.Unused("")
	}
	credentials, err := r.Rules.Open(lease.Route)
	if err != nil {
		return lease.Fault("Doorstep cannot decrypt this endpoint's secret with its encryption key")
	}
	if lease.Route.Format == nil {
		return lease.Fault("Doorstep cannot read this endpoint's format")
	}
	report = r.Sender.Send(lease, credentials)
	if report.Kind == models.ReportFailed {
		if wait, ok := lease.Route.Retry.WaitAfter(lease.Attempt, report.RetryAfter); ok {
			report.Wait = &wait
		}
	}
	return report
}

// hasTime reports whether the lease and the slot will outlast the attempt. After a stall they might not.
func hasTime(lease *models.Lease, slot *limiter.Slot) bool {
	timeout := lease.Route.Retry.Timeout()
	end := time.Now().Add(timeout + recordTime)
	return end.Before(lease.AskedAt.Add(timeout+models.LeaseMargin)) && (slot == nil || end.Before(slot.Until()))
}

var logLevels = map[models.ReportKind]slog.Level{
	models.ReportDelivered: slog.LevelDebug,
	models.ReportFailed:    slog.LevelInfo,
	models.ReportFault:     slog.LevelError,
	// These two can quote the event's data.
	models.ReportFiltered:         slog.LevelDebug,
	models.ReportExpressionFailed: slog.LevelDebug,
}

func (r *Runner) log(ctx context.Context, report *models.Report) {
	level, lease := logLevels[report.Kind], report.Lease
	if r.Observers.Log.Enabled(ctx, level) {
		r.Observers.Log.Log(ctx, level, "attempt", "outcome", report.Kind, "org", lease.Route.OrgID, "app", lease.Event.AppID,
			"endpoint", lease.Route.EndpointID, "event", lease.Event.PublicID(), "attempt", lease.Attempt,
			"status_code", report.StatusCode, "duration_ms", report.Duration.Milliseconds(), "error", report.Error)
	}
}
