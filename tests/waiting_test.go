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

// A backlog has one attempt running and the rest waiting for its slot, in a worker that has read them.
type backlog struct {
	app      *h.App
	receiver *h.Receiver
	endpoint h.Endpoint
	waiting  []string
	release  func()
}

func TestAChangeReachesTheDeliveriesThatWait(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	api := deployment.Start(h.API)
	deployment.StopSweeping()
	deployment.Start(h.Worker)
	gather := func(t *testing.T) backlog {
		t.Helper()
		held, release := h.Gate(200)
		app, receiver := api.NewApp(h.Ceilings(1, 0), h.RetriesWithTimeout(60)), h.NewReceiver(t, held)
		b := backlog{app: app, receiver: receiver, endpoint: app.AddEndpoint(receiver.URL), release: release}
		app.Publish("invoice.paid", `{}`)
		receiver.Wait(1)
		b.waiting = app.PublishMany(3, "invoice.paid")
		requireThrottledOnce(t, app.WaitLog(b.waiting[2], 1), "max_in_flight")
		return b
	}

	t.Run("a new URL and secret", func(t *testing.T) {
		b, moved := gather(t), h.NewReceiver(t)
		b.app.UpdateEndpoint(b.endpoint, h.JSON{"url": moved.URL})
		secret := b.app.RotateSecret(b.endpoint, h.JSON{"overlap_seconds": 0})
		b.release()
		for _, request := range moved.Wait(3) {
			requireSigned(t, request, secret)
		}
		assert.Equal(t, 1, b.receiver.Count())
	})
	t.Run("erasing", func(t *testing.T) {
		b := gather(t)
		b.app.Delete("/events/" + b.waiting[0]).Expect(http.StatusNoContent)
		b.release()
		b.app.WaitSettled()
		assert.ElementsMatch(t, b.waiting[1:], b.receiver.EventIDs()[1:])
	})
	t.Run("turning off", func(t *testing.T) {
		b := gather(t)
		b.app.UpdateEndpoint(b.endpoint, turnOff)
		b.release()
		b.app.WaitSettled()
		assert.ElementsMatch(t, b.waiting, b.app.EventIDs("status=skipped"))
	})
	t.Run("a pause", func(t *testing.T) {
		b := gather(t)
		b.app.UpdateOrg(pause)
		b.release()
		h.Eventually(t, "the rest to be overdue", func() bool {
			usage := b.app.Org().Usage
			return usage.InFlight == 0 && usage.OldestDueSeconds >= 2
		})
		assert.Equal(t, 1, b.receiver.Count())
		b.app.UpdateOrg(resume)
		b.receiver.Wait(4)
	})
}

func TestRetryAfterRestsTheEndpoint(t *testing.T) {
	t.Parallel()
	// rest returns an app with one event that was asked to stay away, and a second that waits for that.
	rest := func(t *testing.T, code int, seconds string) (*h.App, h.Endpoint, *h.Receiver, []string) {
		t.Helper()
		t.Parallel()
		app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t, h.StatusWithHeader(code, "Retry-After", seconds), h.Status(200))
		endpoint := app.AddEndpoint(receiver.URL, filter("busy"))
		refused := app.Publish("busy", `1`)
		app.WaitLog(refused, 1)
		return app, endpoint, receiver, []string{refused, app.Publish("busy", `2`)}
	}

	t.Run("for as long as it asks", func(t *testing.T) {
		app, endpoint, receiver, ids := rest(t, 429, "4")
		requireThrottledOnce(t, app.WaitStatus(ids[1], "delivered").To(endpoint), "retry_after", "delivered")
		requests := receiver.Requests()
		assert.GreaterOrEqual(t, requests[1].At.Sub(requests[0].At), 4*time.Second)
	})
	t.Run("for five minutes at most, and no sibling", func(t *testing.T) {
		app, _, receiver, ids := rest(t, 503, "86400")
		delivery := app.WaitLog(ids[1], 1)
		requireThrottledOnce(t, delivery, "retry_after")
		assert.WithinDuration(t, receiver.Requests()[0].At.Add(5*time.Minute), *delivery.WaitingUntil, h.Patience)
		sibling := h.NewReceiver(t)
		app.AddEndpoint(sibling.URL, filter("invoice.*"))
		deliver(t, app, sibling)
		assert.Equal(t, 1, receiver.Count())
	})
	t.Run("until a test succeeds", func(t *testing.T) {
		app, endpoint, _, ids := rest(t, 429, "3600")
		require.True(t, h.Decode[h.TestResult](app.Post(endpoint.Path()+"/test", nil), http.StatusOK).OK)
		app.WaitStatus(ids[1], "delivered")
		assert.Equal(t, ids[:1], app.EventIDs("status=pending"), "the refused one keeps its own wait")
	})
	t.Run("until a new URL", func(t *testing.T) {
		app, endpoint, _, ids := rest(t, 429, "3600")
		app.UpdateEndpoint(endpoint, h.JSON{"url": h.NewReceiver(t).URL})
		app.WaitStatus(ids[1], "delivered")
	})
}

func TestALongHoldIsReleasedWhole(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp(pause)
	endpoint := app.AddEndpoint(h.NewDownReceiver(t).URL)
	app.PublishMany(3500, "campaign.sent")
	// As after an outage of hours: all have failed at one moment, and one in 500 was told to stay away.
	url, its := server.Deployment.Env["DATABASE_URL"], "(SELECT pk FROM doorstep.endpoints WHERE id = '"+endpoint.ID+"')"
	h.Exec(t, url, `UPDATE doorstep.endpoints SET probe_at = now() + interval '1 minute', failing_since = now() WHERE pk = `+its+`;
		UPDATE doorstep.backlog b SET attempts = 1, tried_at = now(), due_at = now() + interval '2 hours',
			not_before = CASE WHEN n % 500 = 0 THEN now() + interval '1 hour' END
		FROM (SELECT event_id, row_number() OVER () AS n FROM doorstep.backlog WHERE endpoint_pk = `+its+`) r WHERE b.event_id = r.event_id`)

	app.UpdateEndpoint(endpoint, h.JSON{"url": receiver.URL})
	h.Eventually(t, "the release to end", func() bool {
		return h.Query[bool](t, url, "SELECT release_from IS NULL FROM doorstep.endpoints WHERE pk = "+its)
	})
	assert.Equal(t, 3500-7, app.Org().Usage.Waiting)
	assert.Equal(t, 7, h.Query[int](t, url, "SELECT count(*) FROM doorstep.backlog WHERE due_at = not_before AND endpoint_pk = "+its))
}

func TestEveryEndpointOfALargeOrganisationHasItsTurn(t *testing.T) {
	t.Parallel()
	const endpoints = 250
	app := h.Shared(t).NewApp(h.JSON{"limits": h.JSON{"max_endpoints": endpoints, "per_minute": 0, "max_in_flight": 10}}, h.Retries(1))
	receiver := h.NewReceiver(t, append(slices.Repeat([]http.HandlerFunc{h.Status(500)}, endpoints), h.Status(200))...)
	for range endpoints {
		app.AddEndpoint(receiver.URL)
	}
	id := app.Publish("invoice.paid", `{}`)
	receiver.Wait(endpoints + 1)
	app.WaitSettled()
	for _, delivery := range app.Row(id).Deliveries {
		require.True(t, delivery.Status == "delivered" || delivery.Attempts == 2, "%+v", delivery)
	}
	assert.LessOrEqual(t, receiver.Peak(), 10)
}
