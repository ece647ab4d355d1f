package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func sendTest(app *h.App, path string) h.TestResult {
	return h.Decode[h.TestResult](app.Post(path+"/test", nil), http.StatusOK)
}

func TestTestEventIgnoresFilterStatusAndCeilings(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(1, 1)), h.NewReceiver(t)
	assert.Equal(t, "no_webhook", app.Post("/webhook/test", nil).Problem(http.StatusConflict).Code)
	first := app.AddEndpoint(receiver.URL+"/first", filter("order.*"), turnOff)
	second := app.AddEndpoint(receiver.URL+"/second", inTest)
	hanging := h.NewReceiver(t, h.Hang)
	app.AddEndpoint(hanging.URL)
	app.Publish("invoice.paid", `1`)
	hanging.Wait(1)

	for path, endpoint := range map[string]h.Endpoint{"/webhook": first, second.Path(): second} {
		result := sendTest(app, path)
		require.True(t, result.OK, result.Error)
		assert.Equal(t, http.StatusOK, result.StatusCode)
		assert.NotNil(t, result.DurationMS)
		request := receiver.Requests()[receiver.Count()-1]
		requireSigned(t, request, endpoint.Secret)
		event := request.Event(t)
		assert.Equal(t, []string{result.EventID, "webhook.test", endpoint.Environment}, []string{event.ID, event.Type, event.Environment})
		assert.Len(t, app.WaitStatus(result.EventID, "delivered").Deliveries, 1)
	}
}

func TestFailedTestEventIsRetried(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Retries(1)), h.NewReceiver(t, h.Status(500), h.Status(200))
	endpoint := app.AddEndpoint(receiver.URL)
	result := sendTest(app, "/webhook")
	assert.False(t, result.OK)
	assert.Equal(t, 500, result.StatusCode)
	assert.Equal(t, []string{"failed", "delivered"}, app.WaitStatus(result.EventID, "delivered").To(endpoint).Outcomes())
}

func TestTwentyTestEventsAMinuteAcrossProcesses(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	app := deployment.Start(h.API).NewApp()
	via := []*h.App{app, app.Via(deployment.Start(h.API, h.Env{"DOORSTEP_INLINE_MAX": "0"}))}
	app.AddEndpoint(receiver.URL)
	var refused int
	for _, answer := range h.Concurrently(t, 30, func(i int) *h.Response { return via[i%2].Post("/webhook/test", nil) }) {
		if answer.Status != http.StatusOK {
			refused++
			answer.Problem(http.StatusTooManyRequests)
			assert.Regexp(t, `^([1-9]|[1-5]\d|60)$`, answer.Header.Get("Retry-After"))
		}
	}
	assert.Equal(t, 10, refused)
	assert.Equal(t, 20, receiver.Count())
	assert.Len(t, app.Rows(""), 20)

	sibling := app.NewSibling()
	sibling.AddEndpoint(receiver.URL)
	assert.True(t, sendTest(sibling, "/webhook").OK)
}
