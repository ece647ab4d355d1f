package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"doorstep/models"
)

// ContextOf returns a context in the trace of a lease's event, if it has one.
func (t *Tracer) ContextOf(lease *models.Lease) context.Context {
	if t == nil || lease.Trace == nil {
		return context.Background()
	}
	return withParent(context.Background(), lease.Trace.Parent)
}

// Attempted makes the spans of an attempt that has ended and of the wait before it, and returns the attempt's context.
// They are made afterwards so that no request runs under a span, and none can pass it on to a receiver.
// If the event has no trace, the attempt is a trace of its own.
func (t *Tracer) Attempted(report *models.Report) context.Context {
	if t == nil {
		return context.Background()
	}
	lease := report.Lease
	ctx, ids := t.ContextOf(lease), trace.WithAttributes(idsOf(lease)...)
	began := report.At.Add(-lease.Evaluation)
	if lease.Trace != nil {
		waited := max(began.Sub(lease.Trace.WaitingSince), 0) // that time may be from another machine's clock
		_, wait := t.spans.Start(ctx, "wait", ids, trace.WithTimestamp(began.Add(-waited)))
		wait.End(trace.WithTimestamp(began))
	}
	ctx, attempt := t.spans.Start(ctx, "attempt", ids, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(began))
	noteOutcome(attempt, report)
	attempt.End(trace.WithTimestamp(report.At.Add(report.Duration)))
	return ctx
}

func idsOf(lease *models.Lease) []attribute.KeyValue {
	return []attribute.KeyValue{
		orgKey.String(lease.Route.OrgID),
		appKey.String(lease.Event.AppID),
		endpointKey.String(lease.Route.EndpointID),
		eventKey.String(lease.Event.PublicID()),
		eventTypeKey.String(lease.Event.Type),
		environmentKey.String(string(lease.Event.Environment)),
		attemptKey.Int(lease.Attempt),
	}
}

func noteOutcome(span trace.Span, report *models.Report) {
	span.SetAttributes(outcomeKey.String(string(report.Kind)))
	if report.StatusCode != 0 {
		span.SetAttributes(statusCodeKey.Int(report.StatusCode))
	}
	if report.Wait != nil {
		span.SetAttributes(retryInKey.Float64(report.Wait.Round(time.Millisecond).Seconds()))
	}
	switch report.Kind {
	case models.ReportFailed, models.ReportFault, models.ReportExpressionFailed:
		span.SetStatus(codes.Error, report.Summary())
	default:
	}
}
