// Package tracing makes the spans of publishes, waits and attempts. They hold ids, and nothing that is sent or received.
// The package otlp exports them.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Header is the header of W3C Trace Context that names the caller's trace.
const Header = "traceparent"

// The attributes of spans.
const (
	orgKey         = attribute.Key("doorstep.org.id")
	appKey         = attribute.Key("doorstep.app.id")
	endpointKey    = attribute.Key("doorstep.endpoint.id")
	eventKey       = attribute.Key("doorstep.event.id")
	eventTypeKey   = attribute.Key("doorstep.event.type")
	environmentKey = attribute.Key("doorstep.environment")
	eventsKey      = attribute.Key("doorstep.events")
	repeatsKey     = attribute.Key("doorstep.repeats")
	attemptKey     = attribute.Key("doorstep.attempt")
	outcomeKey     = attribute.Key("doorstep.outcome")
	retryInKey     = attribute.Key("doorstep.retry_in_seconds")
	statusCodeKey  = attribute.Key("http.response.status_code")
)

// A Tracer makes spans. A nil one stands for tracing that is off, and does nothing.
type Tracer struct{ spans trace.Tracer }

// New returns a tracer whose spans go to the provider.
func New(provider trace.TracerProvider) *Tracer { return &Tracer{spans: provider.Tracer("doorstep")} }

// Traceparent returns what to store with the events that are published under ctx, or "".
// A trace that is not sampled is stored too, so that its attempts follow that decision.
func (t *Tracer) Traceparent(ctx context.Context) string {
	if t == nil {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// withParent makes the span that traceparent names the parent of the next. It ignores a malformed one.
func withParent(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: traceparent})
}
