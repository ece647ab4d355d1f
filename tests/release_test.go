package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestRecoverReleasesPendingDeliveriesAfresh(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(500))
	app := server.NewApp(h.Retries(3600, 86400))
	endpoint := app.AddEndpoint(receiver.URL)
	earlier := app.Publish("invoice.paid", `1`)
	untouched := app.WaitLog(earlier, 1)
	since := time.Now()
	id := app.Publish("invoice.paid", `2`)
	app.WaitLog(id, 1)

	recovery := app.WaitRecovery(app.StartRecovery(endpoint, h.JSON{"since": since}))
	assert.Zero(t, recovery.Queued)
	assert.Equal(t, 1, recovery.Released)
	delivery := app.WaitLog(id, 2)
	assert.Equal(t, 1, delivery.Attempts)
	assert.WithinDuration(t, time.Now().Add(time.Hour), *delivery.NextAttemptAt, 5*time.Minute)
	assert.Equal(t, untouched, app.Row(earlier).To(endpoint))

	receiver.Answer()
	assert.Equal(t, 2, app.WaitRecovery(h.Decode[h.Recovery](app.Post(endpoint.Path()+"/recover", nil), http.StatusAccepted)).Released)
	app.WaitSettled()
	assert.Len(t, app.EventIDs("status=delivered"), 2)
}

func TestRecoverKeepsRetryAfter(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.Retries(86400))
	endpoint := app.AddEndpoint(h.NewReceiver(t, h.StatusWithHeader(429, "Retry-After", "1800")).URL)
	id := app.Publish("invoice.paid", `1`)
	failedAt := app.WaitLog(id, 1).Log[0].At
	app.WaitRecovery(app.StartRecovery(endpoint))
	assert.WithinDuration(t, failedAt.Add(30*time.Minute), *app.Row(id).To(endpoint).NextAttemptAt, time.Minute)
}

func TestRecoverDuringAnAttempt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		org            h.JSON
		status, copies int
	}{
		"that succeeds":              {status: 200, copies: 1},
		"that fails":                 {org: h.Retries(3600), status: 500, copies: 2},
		"that fails and is the last": {org: noRetry, status: 500, copies: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answer, open := h.Gate(c.status)
			app, receiver := h.Shared(t).NewApp(c.org), h.NewReceiver(t, answer, h.Status(200))
			endpoint := app.AddEndpoint(receiver.URL)
			id := app.Publish("invoice.paid", `1`)
			receiver.Wait(1)
			assert.Equal(t, 1, app.WaitRecovery(app.StartRecovery(endpoint)).Released)
			open()
			app.WaitStatus(id, "delivered")
			assert.Equal(t, c.copies, receiver.Count())
			assert.Equal(t, 1, receiver.Peak())
		})
	}
}

func TestRecoverDuringAnAttemptKeepsItsRetryAfter(t *testing.T) {
	t.Parallel()
	answer, open := h.Gate(http.StatusTooManyRequests)
	app, receiver := h.Shared(t).NewApp(h.Retries(86400)), h.NewReceiver(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "1800")
		answer(w, r)
	})
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	receiver.Wait(1)
	app.WaitRecovery(app.StartRecovery(endpoint))
	open()
	assert.WithinDuration(t, time.Now().Add(30*time.Minute), *app.WaitLog(id, 1).NextAttemptAt, time.Minute)
}

func TestRecoverProbesAHeldEndpointAtOnce(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(500))
	app := server.NewApp(unthrottled, h.Retries(3600))
	endpoint := app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(50, "invoice.paid")
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held })
	_, err := server.Deployment.Postgres().Exec(t.Context(),
		"UPDATE doorstep.endpoints SET probe_at = now() + interval '1 hour' WHERE id = $1", endpoint.ID)
	require.NoError(t, err)
	receiver.Answer()
	assert.Equal(t, len(ids), app.WaitRecovery(app.StartRecovery(endpoint)).Released)
	app.WaitSettled()
	requireSameIDs(t, ids, receiver.EventIDs()[len(ids):])
}

func TestRecoverGoesOnPastADeliveryThatWasLocked(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(500))
	app := server.NewApp(h.Retries(3600))
	endpoint := app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(3, "invoice.paid")
	for _, id := range ids {
		app.WaitRow(id, "a failure", func(row h.Row) bool { return row.To(endpoint).Attempts == 1 })
	}
	tx, err := server.Deployment.Postgres().Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), "SELECT FROM doorstep.backlog WHERE event_id = substr($1, 5)::uuid FOR UPDATE", ids[1])
	require.NoError(t, err)

	receiver.Answer()
	recovery := app.StartRecovery(endpoint)
	assert.Equal(t, h.Recovery{ID: recovery.ID, Status: "running", Released: 1}, recovery)
	require.NoError(t, tx.Rollback(t.Context()))
	assert.Equal(t, 3, app.WaitRecovery(recovery).Released)
	app.WaitSettled()
}
