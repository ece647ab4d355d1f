package tracing

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"doorstep/models"
)

// StartPublish starts the span of a request to publish, in the caller's trace or else a new one.
// end takes the status of the answer.
func (t *Tracer) StartPublish(ctx context.Context, traceparent string, arrived time.Time) (_ context.Context, end func(status int)) {
	if t == nil {
		return ctx, func(int) {}
	}
	ctx, span := t.spans.Start(withParent(ctx, traceparent), "publish",
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(arrived))
	return ctx, func(status int) {
		span.SetAttributes(statusCodeKey.Int(status))
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(status))
		}
		span.End()
	}
}

// Published notes on the span of a publish what was accepted. A batch's ids are left to the spans of its attempts.
func (t *Tracer) Published(ctx context.Context, appID string, events []models.NewEvent, accepted []models.Accepted) {
	if t == nil {
		return
	}
	repeats := 0
	for _, event := range accepted {
		if event.Repeat {
			repeats++
		}
	}
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(appKey.String(appID), eventsKey.Int(len(accepted)), repeatsKey.Int(repeats))
	if len(accepted) == 1 {
		span.SetAttributes(eventKey.String(accepted[0].ID), eventTypeKey.String(events[0].Type),
			environmentKey.String(string(events[0].Environment)))
	}
}
