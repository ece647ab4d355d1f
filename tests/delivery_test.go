package tests

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// Data that decoding and encoding again would change.
var awkwardData = []string{
	`{"z":1, "a":1152921506151679042, "c":1.10}`,
	`{"a":"x\u0000y"}`,
	`{"html":"<b>&</b>","escaped":"\u00e9\/\ud83d\ude00","raw":"é😀` + "\u2028" + `"}`,
	"{\n\t\"pretty\": [ 1,\r\n 2 ]\n}",
	`{"twice":1,"twice":2}`,
	`{"sql":"'); -- $1 ? \\x00"}`,
	`[1e999,-0,1E+2]`, `"text"`, `""`, `0`, `false`, `null`, `[]`,
	`"` + strings.Repeat("long ", 40_000) + `"`,
}

func TestDataArrivesUnchangedAndSigned(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(t *testing.T) *h.Server{
		"inline": func(t *testing.T) *h.Server { return h.Shared(t) },
		"queued": func(t *testing.T) *h.Server { return h.Serve(t, h.Env{"DOORSTEP_INLINE_MAX": "0"}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, receiver := serve(t).NewApp(), h.NewReceiver(t)
			endpoint := app.AddEndpoint(receiver.URL)
			sent := map[string]string{}
			var batch []string
			for _, data := range awkwardData {
				sent[app.Publish("sample.sent", data)] = data
				batch = append(batch, h.EventBody("sample.sent", data))
			}
			answer := app.Post("/events/batch", `{"events":[`+strings.Join(batch, ",")+`]}`)
			for i, item := range h.Decode[h.Page[h.Named]](answer, http.StatusAccepted).Data {
				sent[item.ID] = awkwardData[i]
			}

			bodies := map[string]string{}
			for _, request := range receiver.Wait(2 * len(awkwardData)) {
				requireSigned(t, request, endpoint.Secret)
				assert.Equal(t, sent[request.EventID()], string(request.Event(t).Data))
				bodies[request.EventID()] = string(request.Body)
			}
			app.WaitSettled()
			requireSameIDs(t, slices.Collect(maps.Keys(sent)), receiver.EventIDs())

			rows := app.Rows("")
			require.Len(t, rows, len(sent))
			for _, row := range rows {
				assert.Equal(t, bodies[row.EventID], row.Body)
			}
			feed := h.List[json.RawMessage](app.Client, "/events")
			assert.ElementsMatch(t, slices.Collect(maps.Values(bodies)), h.Map(feed, func(body json.RawMessage) string { return string(body) }))
		})
	}
}

func TestRequestForm(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `{"total": 42}`)
	request := receiver.Wait(1)[0]

	assert.Regexp(t, `^evt_[^.]+$`, id)
	assert.Regexp(t, `^ep_[^.]+$`, endpoint.ID)
	assert.Equal(t, http.MethodPost, request.Method)
	assert.Regexp(t, `^\{"id":"`+id+`","type":"invoice.paid","timestamp":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z",`+
		`"app_id":"`+app.ID+`","environment":"live","data":\{"total": 42\}\}$`, string(request.Body))
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Webhook-Id": id, "X-Doorstep-Event-Id": id, "X-Doorstep-Event-Type": "invoice.paid",
	} {
		assert.Equal(t, []string{value}, request.Header.Values(name), name)
	}
	assert.Regexp(t, `^t=`+request.Header.Get("Webhook-Timestamp")+`,v1=[0-9a-f]{64}$`, request.Header.Get("X-Doorstep-Signature"))

	row := app.WaitStatus(id, "delivered")
	assert.WithinDuration(t, request.Event(t).Timestamp, row.CreatedAt, time.Millisecond)
	assert.Equal(t, time.UTC, row.CreatedAt.Location())
	delivery := row.To(endpoint)
	assert.Equal(t, 1, delivery.Attempts)
	assert.Equal(t, http.StatusOK, delivery.LastStatusCode)
	assert.Nil(t, delivery.NextAttemptAt)
	require.Equal(t, []string{"delivered"}, delivery.Outcomes())
	assert.Equal(t, 1, delivery.Log[0].Attempt)
	assert.Equal(t, endpoint.URL, delivery.Log[0].URL)
}

func TestBodyIsTheSameForEveryEndpointRetryAndReplay(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.Retries(1))
	flaky, steady := h.NewReceiver(t, h.Status(500), h.Status(200)), h.NewReceiver(t)
	app.AddEndpoint(flaky.URL)
	app.AddEndpoint(steady.URL)
	id := app.Publish("invoice.paid", awkwardData[0])
	row := app.WaitStatus(id, "delivered")
	app.SendAgain(id).Expect(http.StatusAccepted)

	assert.Contains(t, row.Body, awkwardData[0])
	for _, request := range slices.Concat(flaky.Wait(3), steady.Wait(2)) {
		assert.Equal(t, row.Body, string(request.Body))
		assert.Equal(t, id, request.EventID())
	}
}

func TestFanOutFollowsFilterEnvironmentAndStatus(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	app.NewSibling().AddEndpoint(receiver.URL + "/sibling")
	for path, fields := range map[string]h.JSON{
		"/default": {}, "/star": filter("*"), "/exact": filter("invoice.paid", "a_b.c"),
		"/prefix": filter("invoice.*", "a_b.*"), "/both": filter("invoice.*", "invoice.paid"), "/test": inTest, "/off": turnOff,
	} {
		app.AddEndpoint(receiver.URL+path, fields)
	}
	want := map[string][]string{
		app.Publish("invoice.paid", `1`):         {"/default", "/star", "/exact", "/prefix", "/both"},
		app.Publish("invoice.line.added", `1`):   {"/default", "/star", "/prefix", "/both"},
		app.Publish("invoice", `1`):              {"/default", "/star"},
		app.Publish("invoices.paid", `1`):        {"/default", "/star"},
		app.Publish("Invoice.Paid", `1`):         {"/default", "/star"},
		app.Publish("aXb.c", `1`):                {"/default", "/star"},
		app.Publish("invoice.paid", `1`, inTest): {"/test"},
	}
	app.WaitSettled()

	got := map[string][]string{}
	for _, request := range receiver.Requests() {
		got[request.EventID()] = append(got[request.EventID()], request.URI)
	}
	for id, paths := range want {
		row := app.Row(id)
		assert.ElementsMatch(t, paths, got[id], "%s in %s", row.Type, row.Environment)
		assert.Len(t, row.Deliveries, len(paths))
	}
}

func TestFirstAttemptIsInlineUnlessLeftToTheQueue(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	app, receiver := deployment.Start(h.API).NewApp(), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL)
	deliver(t, app, receiver)

	other, otherReceiver := app.NewSibling(), h.NewReceiver(t)
	other.AddEndpoint(otherReceiver.URL)
	queued := other.Publish("invoice.paid", `1`, h.JSON{"inline": false})
	deliver(t, app, receiver)
	noRoom := app.Via(deployment.Start(h.API, h.Env{"DOORSTEP_INLINE_MAX": "0"})).Publish("invoice.paid", `2`)
	assert.Equal(t, "pending", other.Row(queued).Status)
	assert.Equal(t, "pending", app.Row(noRoom).Status)
	assert.Zero(t, otherReceiver.Count())

	started := time.Now()
	deployment.Start(h.Worker)
	assert.Greater(t, receiver.Wait(3)[2].At, started)
	app.WaitStatus(noRoom, "delivered")
	other.WaitStatus(queued, "delivered")
}

func TestFailedDeliveryWaitsAsATaskOfIDsOnly(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := server.NewApp(), h.NewReceiver(t, h.Status(500))
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `"confidential"`)
	due := app.WaitLog(id, 1).NextAttemptAt

	inspector := asynq.NewInspectorFromRedisClient(server.Deployment.Redis())
	var tasks []*asynq.TaskInfo
	h.Eventually(t, "a task that waits for the retry", func() bool {
		// The queue does not exist until it has had a task.
		retries, _ := inspector.ListRetryTasks("org:" + app.OrgID)
		scheduled, _ := inspector.ListScheduledTasks("org:" + app.OrgID)
		tasks = slices.Concat(retries, scheduled)
		return len(tasks) > 0
	})
	require.Len(t, tasks, 1)
	assert.JSONEq(t, fmt.Sprintf(`{"event_id":%q,"endpoint_id":%q}`, id, endpoint.ID), string(tasks[0].Payload))
	assert.WithinDuration(t, *due, tasks[0].NextProcessAt, 8*time.Second)
}

func TestConnectionsAreReused(t *testing.T) {
	t.Parallel()
	const endpoints, inFlight, events = 10, 50, 500
	server, receiver := h.Serve(t), h.NewReceiver(t)
	app := server.NewApp(h.Ceilings(inFlight, 0))
	for i := range endpoints {
		app.AddEndpoint(fmt.Sprint(receiver.URL, "/", i))
	}
	app.PublishMany(events, "campaign.sent")
	receiver.Wait(events * endpoints)
	app.WaitSettled()

	assert.Equal(t, events*endpoints, receiver.Count())
	assert.LessOrEqual(t, receiver.Peak(), inFlight)
	// A request that dials may be given another's connection first, which leaves a few spare.
	assert.LessOrEqual(t, receiver.Connections(), 2*inFlight)
	assert.Less(t, gauge(t, server, "process_open_fds"), 250)
	assert.Less(t, gauge(t, server, "go_goroutines"), 600)
}

func gauge(t *testing.T, server *h.Server, name string) int {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindSubmatch(server.Get("/metrics").Expect(http.StatusOK).Body)
	require.NotNil(t, match, "no metric %s", name)
	value, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return value
}
