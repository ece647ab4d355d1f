// Package otlp sets up the OpenTelemetry SDK from the standard variables, to send spans to a collector.
package otlp

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"golang.org/x/time/rate"
)

const (
	// complaintInterval is the least time between two lines about a collector that fails.
	complaintInterval = time.Minute
	// sdkWarnings is the verbosity at which the SDK logs its warnings.
	sdkWarnings = 1
)

// Start returns a provider that exports in the background, or nil if the variables do not turn tracing on.
// It does not wait for the collector, and drops the spans that find its queue full.
func Start(ctx context.Context, variables Variables, version string, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	checked := settings{Variables: Variables{}, log: log}
	maps.Copy(checked.Variables, variables)
	collector, protocol := checked.resolve()
	if collector == nil {
		return nil, nil
	}
	// The SDK reads only the process's environment, and these may come from a file.
	for name, value := range checked.Variables {
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("set %s: %w", name, err)
		}
	}
	warn := func(message string) { log.Warn("OpenTelemetry reports a problem", "problem", message) }
	otel.SetLogger(funcr.New(func(_, message string) { warn(message) }, funcr.Options{Verbosity: sdkWarnings}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { warn(err.Error()) }))

	exporter, err := newExporter(ctx, protocol)
	if err != nil {
		checked.warn("OTEL_EXPORTER_OTLP_*", err, "tracing is off")
		return nil, nil
	}
	process, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("doorstep"), semconv.ServiceVersion(version), semconv.ServiceInstanceID(rand.Text())),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil { // what could be read is still there
		warn("OTEL_RESOURCE_ATTRIBUTES or the host's name: " + err.Error())
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(process), sdktrace.WithBatcher(exporter))
	otel.SetErrorHandler(exportErrorHandler(log))
	log.Info("tracing", "collector", collector.Scheme+"://"+collector.Host, "protocol", protocol,
		"sampler", checked.Variables["OTEL_TRACES_SAMPLER"])
	return provider, nil
}

func newExporter(ctx context.Context, protocol string) (*otlptrace.Exporter, error) {
	if protocol == protocolGRPC {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

func exportErrorHandler(log *slog.Logger) otel.ErrorHandlerFunc {
	complaints := rate.Sometimes{Interval: complaintInterval}
	return func(err error) {
		// The error holds the collector's answer, which can be long.
		complaints.Do(func() { log.Warn("could not export spans; they are dropped", "error", fmt.Sprintf("%.300s", err)) })
	}
}
