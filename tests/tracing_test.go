package tests

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

const callersSpan = "00f067aa0ba902b7"

// inNewTrace returns the app as a caller reaches it from within a trace, which has these flags.
func inNewTrace(app *h.App, flags string) (_ *h.App, traceID string) {
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	traceID = hex.EncodeToString(id)
	return withTraceparent(app, "00-"+traceID+"-"+callersSpan+"-"+flags), traceID
}

func withTraceparent(app *h.App, traceparent string) *h.App {
	traced := *app
	traced.Client = app.WithHeader("traceparent", traceparent)
	return &traced
}

func assertNoTraceHeaders(t *testing.T, requests []h.Request) {
	t.Helper()
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.NotRegexp(t, `(?i)traceparent|tracestate|baggage`, fmt.Sprint(request.Header))
	}
}

func TestOneTraceRunsFromTheSDKToARetryInAnotherProcess(t *testing.T) {
	t.Parallel()
	traces := collector{h.NewReceiver(t), t}
	deployment := h.NewDeployment(t, traces.env())
	api := deployment.Start(h.API)
	app := api.NewApp(h.Retries(1))
	tokens := h.NewReceiver(t, issueTokens(3600))
	receiver := h.NewReceiver(t, h.Reply(http.StatusInternalServerError, "private-answer"), h.Status(http.StatusOK))
	endpoint := app.AddEndpoint(receiver.URL+"/private-path?private-query", grant(tokens.URL+"/private-token-path"),
		h.JSON{"headers": h.JSON{"X-Key": "private-header"}})

	client := doorstep.NewClient(api.URL, h.AdminKey)
	client.InjectTrace = func(ctx context.Context, header http.Header) {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	}
	ctx, caller := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample())).Tracer("shop").Start(t.Context(), "checkout")
	defer caller.End()
	traceID := caller.SpanContext().TraceID().String()
	id, err := client.Publish(ctx, app.ID, doorstep.NewEvent{
		Type: "invoice.paid", Data: []byte(`"private-data"`),
		Tags: []string{"private-tag"}, IdempotencyKey: "private-key", OrderingKey: "private-order",
	})
	require.NoError(t, err)
	app.WaitLog(id, 1)
	worker := deployment.Start(h.Worker, h.Env{"OTEL_SERVICE_NAME": "hooks-worker", "DOORSTEP_LOG_LEVEL": "debug"})
	app.WaitStatus(id, "delivered")

	publish := traces.wait(1, "publish", inTrace(traceID))[0]
	assert.Equal(t, caller.SpanContext().SpanID().String(), publish.parent)
	assert.Subset(t, publish.attributes, map[string]string{
		"doorstep.app.id": app.ID, "doorstep.event.id": id, "http.response.status_code": "202",
	})
	waits, tries := traces.wait(2, "wait", inTrace(traceID)), traces.wait(2, "attempt", inTrace(traceID))
	for _, s := range slices.Concat(waits, tries) {
		assert.Equal(t, publish.id, s.parent)
		assert.LessOrEqual(t, publish.start, s.start)
		assert.Subset(t, s.attributes, map[string]string{
			"doorstep.org.id": app.OrgID, "doorstep.app.id": app.ID, "doorstep.endpoint.id": endpoint.ID, "doorstep.event.id": id,
		})
	}
	assert.Subset(t, tries[0].attributes, map[string]string{
		"service.name": "doorstep", "doorstep.attempt": "1", "doorstep.outcome": "failed", "http.response.status_code": "500",
	})
	assert.Equal(t, "the receiver answered 500 Internal Server Error", tries[0].failure)
	assert.Subset(t, tries[1].attributes, map[string]string{
		"service.name": "hooks-worker", "doorstep.attempt": "2", "doorstep.outcome": "delivered", "http.response.status_code": "200",
	})
	assert.Empty(t, tries[1].failure)
	assert.LessOrEqual(t, tries[0].end, waits[1].start)
	assert.Equal(t, tries[1].start, waits[1].end)
	assert.GreaterOrEqual(t, time.Duration(waits[1].end-waits[1].start), time.Second, "the wait covers the schedule's delay")

	api.WaitOutput(`"msg":"attempt".*"trace_id":"` + traceID + `","span_id":"` + tries[0].id)
	worker.WaitOutput(`"msg":"attempt".*"trace_id":"` + traceID + `","span_id":"` + tries[1].id)
	assertNoTraceHeaders(t, slices.Concat(receiver.Requests(), tokens.Requests()))
	for _, export := range traces.Requests() {
		for _, secret := range []string{"private-", "issued-token", clientSecret, endpoint.Secret, h.AdminKey} {
			assert.NotContains(t, string(export.Body), secret)
		}
	}
}

func TestEachWayOfPublishingIsTraced(t *testing.T) {
	t.Parallel()
	exports := h.NewReceiver(t)
	server := h.Serve(t, collector{exports, t}.env())
	run := func(name string, test func(t *testing.T, traces collector, app *h.App, endpoint h.Endpoint)) {
		t.Run(name, func(t *testing.T) {
			app := h.NewClient(t, server.URL, h.AdminKey).NewApp(noRetry)
			test(t, collector{exports, t}, app, app.AddEndpoint(h.NewReceiver(t).URL))
		})
	}

	run("a batch, through the queue", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		traced, traceID := inNewTrace(app, "01")
		ids := traced.PublishMany(3, "a", h.JSON{"inline": false})
		assert.Equal(t, "3", traces.wait(1, "publish", inTrace(traceID))[0].attributes["doorstep.events"])
		tries := traces.wait(3, "attempt", inTrace(traceID))
		assert.ElementsMatch(t, ids, h.Map(tries, func(s span) string { return s.attributes["doorstep.event.id"] }))
	})

	run("publishes that share a commit keep their own traces", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		type published struct{ event, trace string }
		for _, p := range h.Concurrently(t, 12, func(int) published {
			traced, traceID := inNewTrace(app, "01")
			return published{traced.Publish("a", `1`), traceID}
		}) {
			assert.Equal(t, p.trace, traces.wait(1, "attempt", ofEvent(p.event))[0].trace)
		}
	})

	run("a repeat and a send-again leave the event in its trace", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		first, firstTrace := inNewTrace(app, "01")
		second, secondTrace := inNewTrace(app, "01")
		id := first.Publish("a", `1`, h.JSON{"id": h.NewID("own")})
		second.Publish("a", `1`, h.JSON{"id": id})
		assert.Equal(t, "1", traces.wait(1, "publish", inTrace(secondTrace))[0].attributes["doorstep.repeats"])
		app.WaitStatus(id, "delivered")
		second.SendAgain(id).Expect(http.StatusAccepted)
		tries, waits := traces.wait(2, "attempt", inTrace(firstTrace)), traces.wait(2, "wait", inTrace(firstTrace))
		assert.LessOrEqual(t, tries[0].end, waits[1].start, "the second wait starts with the send-again")
	})

	run("a missing or malformed traceparent starts a trace", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
		for _, traceparent := range []string{
			"", "nonsense", strings.Repeat("é", 2000), "ff-" + traceID + "-" + callersSpan + "-01",
			"00-" + traceID + "-0000000000000000-01", "00-" + strings.ToUpper(traceID) + "-" + callersSpan + "-01",
		} {
			id := withTraceparent(app, traceparent).Publish("a", `1`)
			publish := traces.wait(1, "publish", ofEvent(id))[0]
			assert.Empty(t, publish.parent)
			assert.NotEqual(t, traceID, publish.trace)
			assert.Equal(t, publish.id, traces.wait(1, "attempt", ofEvent(id))[0].parent)
		}
	})

	run("no span is made of an unsampled trace, or without a key", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		unsampled, traceID := inNewTrace(app, "00")
		app.WaitStatus(unsampled.Publish("a", `1`, h.JSON{"inline": false}), "delivered")
		keyless, keylessTrace := inNewTrace(app.As("wrong"), "01")
		keyless.Post("/events", h.EventBody("a", `1`)).Expect(http.StatusUnauthorized)
		traces.wait(1, "attempt", ofEvent(app.Publish("a", `1`))) // spans are exported in order
		traces.wait(1, "attempt", func(s span) bool { return s.attributes["doorstep.app.id"] == app.ID })
		assert.False(t, slices.ContainsFunc(traces.spans(), func(s span) bool { return s.trace == traceID || s.trace == keylessTrace }))
	})

	run("an event from SQL has a trace for each attempt", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		id := h.Query[string](t, server.Deployment.Env["DATABASE_URL"], fmt.Sprintf(`SELECT doorstep.publish('%s', 'a', '1')`, app.ID))
		assert.Empty(t, traces.wait(1, "attempt", ofEvent(id))[0].parent)
	})

	run("an expression's failure does not quote the data", func(t *testing.T, traces collector, app *h.App, endpoint h.Endpoint) {
		app.UpdateEndpoint(endpoint, h.JSON{"transform": `data[data.key]`})
		id := app.Publish("a", `{"key": "private-data"}`)
		assert.Equal(t, "the endpoint's filter or transform failed", traces.wait(1, "attempt", ofEvent(id))[0].failure)
	})

	run("a refusal has its status, and a fault a line in the log", func(t *testing.T, traces collector, app *h.App, _ h.Endpoint) {
		refused, refusedTrace := inNewTrace(app, "01")
		refused.Post("/events", h.EventBody("not a type", `1`)).Expect(http.StatusUnprocessableEntity)
		publish := traces.wait(1, "publish", inTrace(refusedTrace))[0]
		assert.Equal(t, "422", publish.attributes["http.response.status_code"])
		assert.Empty(t, publish.failure)

		h.Exec(t, server.Deployment.Env["DATABASE_URL"], `ALTER TABLE doorstep.events ADD CHECK (type <> 'broken') NOT VALID`)
		failed, failedTrace := inNewTrace(app, "01")
		failed.Post("/events", h.EventBody("broken", `1`)).Expect(http.StatusInternalServerError)
		assert.Equal(t, "Internal Server Error", traces.wait(1, "publish", inTrace(failedTrace))[0].failure)
		server.WaitOutput(`"msg":"a request failed".*"trace_id":"` + failedTrace)
	})
}

func TestACollectorThatFailsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)

	// The queue is full after a few spans, and the export that hangs outlasts the test.
	hanging := collector{h.NewReceiver(t, h.Hang), t}
	server := deployment.Start(h.All, hanging.env(), h.Env{
		"OTEL_BSP_MAX_QUEUE_SIZE": "4", "OTEL_BSP_EXPORT_TIMEOUT": "3600000", "OTEL_EXPORTER_OTLP_TIMEOUT": "3600000",
	})
	app, receiver := server.NewApp(unthrottled), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL)
	app.Publish("a", `1`)
	hanging.Wait(1)
	app.PublishMany(30, "a")
	receiver.Wait(31)
	server.Stop()
	assert.Contains(t, server.Output(), "the collector did not take the last spans")

	// This one has its variables in .env.
	refusing := h.NewReceiver(t, h.Status(http.StatusUnauthorized))
	dir, addr := h.TempDir(t), h.FreeAddr()
	dotEnv := "OTEL_EXPORTER_OTLP_ENDPOINT=" + refusing.URL + "\nOTEL_EXPORTER_OTLP_HEADERS=x-key=private-key\nOTEL_BSP_MAX_EXPORT_BATCH_SIZE=1\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(dotEnv), 0o600))
	program := h.Launch(t, h.Command{Args: []string{"serve"}, Dir: dir, Env: deployment.Env.With(h.Env{"DOORSTEP_LISTEN": addr})})
	program.WaitReady(addr).App(app.OrgID, app.ID).PublishMany(10, "a")
	assert.Equal(t, "private-key", refusing.Wait(21)[0].Header.Get("X-Key"))
	program.Stop()
	// A second line is due after a minute.
	assert.Contains(t, []int{1, 2}, strings.Count(program.Output(), "could not export spans"))
	assert.NotContains(t, program.Output(), "private-key")
}

func TestWithTracingOffNoTraceIsStoredOrSent(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, _ := inNewTrace(server.NewApp(), "01")
	app.AddEndpoint(receiver.URL)
	id := app.Publish("a", `1`, h.JSON{"id": h.NewID("own")})
	assertNoTraceHeaders(t, receiver.Wait(1))
	query := fmt.Sprintf(`SELECT traceparent IS NULL FROM doorstep.events WHERE caller_id = '%s'`, id)
	assert.True(t, h.Query[bool](t, server.Deployment.Env["DATABASE_URL"], query))
}
