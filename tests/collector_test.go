package tests

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	h "doorstep/tests/harness"
)

// A collector takes spans over OTLP/HTTP.
type collector struct {
	*h.Receiver
	t *testing.T
}

type span struct {
	name, trace, id, parent string
	start, end              uint64
	// failure is the description of an error status.
	failure string
	// attributes include those of the process.
	attributes map[string]string
}

func (c collector) env() h.Env {
	return h.Env{"OTEL_EXPORTER_OTLP_ENDPOINT": c.URL, "OTEL_BSP_SCHEDULE_DELAY": "20"}
}

func (c collector) spans() (spans []span) {
	for _, request := range c.Requests() {
		var export tracepb.TracesData // which is encoded as a request is
		require.NoError(c.t, proto.Unmarshal(request.Body, &export))
		for _, process := range export.GetResourceSpans() {
			for _, scope := range process.GetScopeSpans() {
				for _, s := range scope.GetSpans() {
					spans = append(spans, spanOf(s, process.GetResource().GetAttributes()))
				}
			}
		}
	}
	return spans
}

func spanOf(s *tracepb.Span, ofProcess []*commonpb.KeyValue) span {
	attributes := map[string]string{}
	for _, attribute := range slices.Concat(ofProcess, s.GetAttributes()) {
		value := attribute.GetValue().ProtoReflect()
		attributes[attribute.GetKey()] = value.Get(value.WhichOneof(value.Descriptor().Oneofs().Get(0))).String()
	}
	return span{
		name: s.GetName(), trace: hex.EncodeToString(s.GetTraceId()),
		id: hex.EncodeToString(s.GetSpanId()), parent: hex.EncodeToString(s.GetParentSpanId()),
		start: s.GetStartTimeUnixNano(), end: s.GetEndTimeUnixNano(),
		failure: s.GetStatus().GetMessage(), attributes: attributes,
	}
}

// wait returns the spans that match, by their start, once there are n. It fails if there are more.
func (c collector) wait(n int, name string, matches func(span) bool) (found []span) {
	c.t.Helper()
	h.Eventually(c.t, fmt.Sprint(n, " spans named ", name), func() bool {
		found = slices.DeleteFunc(c.spans(), func(s span) bool { return s.name != name || !matches(s) })
		return len(found) >= n
	})
	require.Len(c.t, found, n)
	slices.SortFunc(found, func(a, b span) int { return int(a.start - b.start) })
	return found
}

func inTrace(id string) func(span) bool { return func(s span) bool { return s.trace == id } }

func ofEvent(id string) func(span) bool {
	return func(s span) bool { return s.attributes["doorstep.event.id"] == id }
}
