package tests

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// This test is not parallel, so that the rest of the suite cannot make an attempt late.
func TestRetriesAreOnTimeAndUseTheEndpointAsItIsThen(t *testing.T) {
	deployment := h.NewDeployment(t)
	delays := []int{1, 2, 1}
	app := deployment.Start(h.API).NewApp(h.Retries(delays...))
	deployment.StopSweeping()
	deployment.Start(h.Worker)
	held, release := h.Gate(500)
	before, after := h.NewReceiver(t, h.Status(500), held), h.NewReceiver(t, h.Reply(503, "busy"))
	endpoint := app.AddEndpoint(before.URL)
	id := app.Publish("invoice.paid", `1`)

	before.Wait(2)
	moved := app.UpdateEndpoint(endpoint, h.JSON{"url": after.URL, "headers": h.JSON{"X-New": "yes"}})
	secret := app.RotateSecret(endpoint, h.JSON{"overlap_seconds": 0})
	release()
	delivery := app.WaitStatus(id, "failed").To(endpoint)

	requests := slices.Concat(before.Requests(), after.Requests())
	require.Len(t, requests, 4)
	require.Equal(t, []string{"failed", "failed", "failed", "failed"}, delivery.Outcomes())
	assert.Equal(t, 4, delivery.Attempts)
	assert.Equal(t, 503, delivery.LastStatusCode)
	assert.Nil(t, delivery.NextAttemptAt)
	for i, entry := range delivery.Log {
		assert.Equal(t, i+1, entry.Attempt)
		if i < 2 {
			requireSigned(t, requests[i], endpoint.Secret)
			assert.Equal(t, endpoint.URL, entry.URL)
		} else {
			requireSigned(t, requests[i], secret)
			assert.Equal(t, moved.URL, entry.URL)
			assert.Equal(t, "busy", entry.Response)
			assert.Equal(t, "yes", requests[i].Header.Get("X-New"))
		}
	}
	for i, delay := range delays {
		wait, gap := time.Duration(delay)*time.Second, requests[i+1].At.Sub(requests[i].At)
		took := time.Duration(delivery.Log[i].DurationMS) * time.Millisecond
		assert.GreaterOrEqual(t, gap, wait)
		assert.LessOrEqual(t, gap, took+wait+wait/10+2*time.Second)
		assert.Greater(t, requests[i+1].Header.Get("Webhook-Timestamp"), requests[i].Header.Get("Webhook-Timestamp"))
	}
}

func TestNextAttemptFollowsPolicyAndRetryAfter(t *testing.T) {
	t.Parallel()
	retryAfter := func(code int, value string) http.HandlerFunc { return h.StatusWithHeader(code, "Retry-After", value) }
	inAnHour := func(w http.ResponseWriter, r *http.Request) {
		retryAfter(503, time.Now().Add(time.Hour+time.Second).UTC().Format(http.TimeFormat))(w, r)
	}
	for name, c := range map[string]struct {
		policy h.JSON
		answer http.HandlerFunc
		wait   time.Duration
	}{
		"patient by default": {nil, h.Status(500), time.Minute},
		"brief":              {h.JSON{"retry": h.JSON{"preset": "brief"}}, h.Status(500), 10 * time.Second},
		"own waits":          {h.Retries(700), h.Status(500), 700 * time.Second},
		"429 lengthens":      {nil, retryAfter(429, "300"), 5 * time.Minute},
		"503 with a date":    {nil, inAnHour, time.Hour},
		"never shortens":     {nil, retryAfter(429, "1"), time.Minute},
		"a day at most":      {nil, retryAfter(503, "99999999999999999999"), 24 * time.Hour},
		"other statuses":     {nil, retryAfter(500, "300"), time.Minute},
		"malformed":          {nil, retryAfter(429, "soon"), time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			app, receiver := h.Shared(t).NewApp(c.policy), h.NewReceiver(t, c.answer)
			app.AddEndpoint(receiver.URL)
			delivery := app.WaitLog(app.Publish("invoice.paid", `1`), 1)
			assert.Equal(t, "pending", delivery.Status)
			require.NotNil(t, delivery.NextAttemptAt)
			earliest := receiver.Requests()[0].At.Add(c.wait).Truncate(time.Millisecond)
			assert.WithinRange(t, *delivery.NextAttemptAt, earliest, time.Now().Add(c.wait+min(c.wait/10, time.Minute)+2*time.Second))
		})
	}
}

func TestReceiverThatIsDownAtFirst(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Retries(slices.Repeat([]int{2}, 20)...)), h.NewDownReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	failed := app.WaitLog(id, 1)
	assert.Equal(t, "failed", failed.Log[0].Outcome)
	assert.Contains(t, failed.Log[0].Error, "refused")
	assert.NotNil(t, app.Endpoint(endpoint).FailingSince)

	receiver.Start()
	app.WaitStatus(id, "delivered")
	require.Equal(t, 1, receiver.Count())
	assert.GreaterOrEqual(t, receiver.Requests()[0].At, *failed.NextAttemptAt)
	h.Eventually(t, "the streak to end", func() bool { return app.Endpoint(endpoint).FailingSince == nil })
}

func TestDeliveryIsSkippedIfItsEndpointIsOffWhenDue(t *testing.T) {
	t.Parallel()
	held, release := h.Gate(500)
	app, receiver := h.Shared(t).NewApp(h.Retries(1)), h.NewReceiver(t, held)
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	receiver.Wait(1)
	app.UpdateEndpoint(endpoint, turnOff)
	release()
	assert.Equal(t, []string{"failed", "skipped"}, app.WaitStatus(id, "skipped").To(endpoint).Outcomes())
	assert.Equal(t, 1, receiver.Count())
}

func TestLeaseKeepsAttemptsFromOverlapping(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_SWEEP_INTERVAL": "100ms"})
	app, receiver := deployment.Start(h.All).NewApp(unthrottled), h.NewReceiver(t, h.Slow(3*time.Second))
	deployment.Start(h.Worker)
	app.AddEndpoint(receiver.URL)
	ids := slices.Concat(app.PublishMany(5, "sent.inline"), app.PublishMany(5, "sent.queued", h.JSON{"inline": false}))
	app.WaitSettled()
	requireSameIDs(t, ids, receiver.EventIDs())
}
