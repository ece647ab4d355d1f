package handlers

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"

	"doorstep/tracing"
)

// addTracing documents the trace header of a publish, and gives it a span if tracing is on.
// The span comes after the guard, so that no one without a key can fill the collector.
func (a *api) addTracing(operation *huma.Operation) {
	operation.Parameters = append(operation.Parameters, &huma.Param{
		Name: tracing.Header, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "The caller's W3C trace. If the server traces, the publish and its attempts are spans in it. " +
			"A malformed one is ignored.",
	})
	if a.ops != nil && a.ops.Tracer() != nil { // there is no service when only the document is wanted
		operation.Middlewares = append(operation.Middlewares, a.tracePublish)
	}
}

func (a *api) tracePublish(hc huma.Context, next func(huma.Context)) {
	c := humafiber.UnwrapV2(hc)
	ctx, end := a.ops.Tracer().StartPublish(hc.Context(), c.Get(tracing.Header), c.Context().Time())
	// After a panic the status stays as it is here, and the log finds the trace in the request.
	status := http.StatusInternalServerError
	defer func() { end(status) }()
	c.SetUserContext(ctx)
	next(huma.WithContext(hc, ctx))
	status = c.Response().StatusCode()
}
