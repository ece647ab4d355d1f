"""Passes on the caller's trace."""

import sys


def trace_headers() -> dict[str, str]:
    """The current span's traceparent and tracestate. A program that has not imported OpenTelemetry has no span."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        # Not the global propagator: the server reads only this form, and baggage is none of its business.
        TraceContextTextMapPropagator().inject(headers)
    return headers
