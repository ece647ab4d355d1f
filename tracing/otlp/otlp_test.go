package otlp

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
)

func parseVariables(text string) Variables {
	variables := Variables{}
	for assignment := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(assignment, "=")
		variables[variablePrefix+name] = value
	}
	return variables
}

// Resolving connects to nothing.
func TestWhatTheVariablesChoose(t *testing.T) {
	const endpoint, on = "EXPORTER_OTLP_ENDPOINT=http://c:1 ", "http://c:1 http/protobuf"
	for _, c := range []struct{ variables, chosen, warning string }{
		{"", "", ""},
		{"SERVICE_NAME=hooks", "", ""},
		{endpoint, on, ""},
		{endpoint + "EXPORTER_OTLP_TRACES_ENDPOINT=https://t/spans", "https://t/spans http/protobuf", ""},
		{"TRACES_EXPORTER=otlp", "http://localhost:4318 http/protobuf", ""},
		{"TRACES_EXPORTER=OTLP EXPORTER_OTLP_PROTOCOL=GRPC", "http://localhost:4317 grpc", ""},
		{endpoint + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=http/json", "http://c:1 http/json", ""},
		{endpoint + "SDK_DISABLED=TRUE", "", ""},
		{endpoint + "TRACES_EXPORTER=none", "", ""},
		{endpoint + "PROPAGATORS=tracecontext,baggage", on, ""},
		{endpoint + "SDK_DISABLED=1", on, "OTEL_SDK_DISABLED.*false is used"},
		{endpoint + "TRACES_EXPORTER=zipkin", "", "OTEL_TRACES_EXPORTER.*zipkin.*tracing is off"},
		{endpoint + "TRACES_EXPORTER=console,otlp", on, "OTEL_TRACES_EXPORTER.*console.*only otlp"},
		{endpoint + "EXPORTER_OTLP_PROTOCOL=thrift", on, "OTEL_EXPORTER_OTLP_PROTOCOL.*thrift.*http/protobuf is used"},
		{endpoint + "TRACES_SAMPLER=xray", on, "OTEL_TRACES_SAMPLER.*xray.*parentbased_always_on is used"},
		{endpoint + "TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=10", on, "OTEL_TRACES_SAMPLER_ARG.*1 is used"},
		{endpoint + "PROPAGATORS=b3", on, "OTEL_PROPAGATORS"},
		{endpoint + "CONFIG_FILE=otel.yaml", on, "OTEL_CONFIG_FILE"},
		{"EXPORTER_OTLP_ENDPOINT=u:sesame@c:4318", "", "OTEL_EXPORTER_OTLP_ENDPOINT.*tracing is off"},
		{"EXPORTER_OTLP_ENDPOINT=http://u:sesame@c", "http://u:sesame@c http/protobuf", "OTEL_EXPORTER_OTLP_HEADERS"},
	} {
		var log bytes.Buffer
		var chosen string
		s := settings{parseVariables(c.variables), slog.New(slog.NewTextHandler(&log, nil))}
		if collector, protocol := s.resolve(); collector != nil {
			chosen = collector.String() + " " + protocol
		}
		assert.Equal(t, c.chosen, chosen, c.variables)
		assert.Equal(t, c.warning == "", log.Len() == 0, "%s: %s", c.variables, &log)
		assert.Regexp(t, c.warning, log.String(), c.variables)
		assert.NotContains(t, log.String(), "sesame")
	}
}

// exportOneSpan starts with the variables, makes a span, stops, and returns the log.
func exportOneSpan(t *testing.T, variables string) string {
	t.Helper()
	unsetVariables := func() {
		for _, variable := range os.Environ() {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, variablePrefix) {
				require.NoError(t, os.Unsetenv(name))
			}
		}
	}
	unsetVariables()
	defer unsetVariables()
	var log bytes.Buffer
	// Only stopping sends the span.
	const patient = " BSP_SCHEDULE_DELAY=3600000 BSP_EXPORT_TIMEOUT=3600000 EXPORTER_OTLP_TIMEOUT=3600000"
	provider, err := Start(t.Context(), parseVariables(variables+patient), "1.2.3", slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	_, span := provider.Tracer("test").Start(t.Context(), "the-span")
	span.End()
	require.NoError(t, provider.Shutdown(t.Context()))
	return log.String()
}

func TestExportOverHTTP(t *testing.T) {
	exports := make(chan string, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exports <- r.URL.Path + " " + r.Header.Get("Content-Type") + " " + string(body)
	}))
	defer collector.Close()
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + collector.URL

	exportOneSpan(t, endpoint+" TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=0")
	require.Empty(t, exports)

	exportOneSpan(t, endpoint+" EXPORTER_OTLP_PROTOCOL=http/json RESOURCE_ATTRIBUTES=service.name=hooks")
	require.Len(t, exports, 1)
	assert.Regexp(t, `^/v1/traces application/json .*"hooks".*"1\.2\.3".*"the-span"`, <-exports)

	log := exportOneSpan(t, endpoint+" EXPORTER_OTLP_HEADERS=sesame EXPORTER_OTLP_COMPRESSION=zstd")
	require.Len(t, exports, 1)
	assert.Regexp(t, `(?s)^/v1/traces application/x-protobuf .*the-span`, <-exports)
	assert.Regexp(t, `level=WARN.*OTEL_EXPORTER_OTLP_HEADERS`, log)
	assert.Regexp(t, `level=WARN.*OTEL_EXPORTER_OTLP_COMPRESSION`, log)
	assert.NotContains(t, log, "sesame")
}

type grpcCollector struct {
	collectorpb.UnimplementedTraceServiceServer
	exports chan string
}

func (c grpcCollector) Export(_ context.Context, r *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.exports <- r.String()
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func TestExportOverGRPC(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	collector, server := grpcCollector{exports: make(chan string, 10)}, grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, collector)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	exportOneSpan(t, "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_ENDPOINT=http://"+listener.Addr().String())
	require.Len(t, collector.exports, 1)
	assert.Contains(t, <-collector.exports, "the-span")
}
