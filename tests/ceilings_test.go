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

func requireThrottledOnce(t *testing.T, delivery h.Delivery, reason string, then ...string) {
	t.Helper()
	require.Equal(t, append([]string{"throttled"}, then...), delivery.Outcomes())
	require.Equal(t, reason, delivery.Log[0].Reason)
	require.Equal(t, len(then), delivery.Attempts)
}

func TestDefaultCeilingsAreExactAcrossProcesses(t *testing.T) {
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t, h.Slow(10*time.Millisecond))
	app := deployment.Start(h.All).NewApp()
	via := []*h.App{app, app.Via(deployment.Start(h.All))}
	endpoint := app.AddEndpoint(receiver.URL)
	began := time.Now()
	ids := slices.Concat(h.Concurrently(t, 40, func(i int) []string { return via[i%2].PublishMany(10, "campaign.sent") })...)

	receiver.Wait(240)
	h.Eventually(t, "the rest to wait for the budget", func() bool {
		usage := app.Org().Usage
		return usage.InFlight == 0 && usage.StartedThisMinute == 240 && usage.Waiting == 160 && usage.OldestDueSeconds > 0
	})
	waiting := app.EventIDs("status=pending")
	require.Len(t, waiting, 160)
	app.WaitRow(waiting[0], "the reason to show", func(row h.Row) bool {
		log := row.To(endpoint).Log
		return len(log) == 1 && log[0].Reason == "per_minute"
	})

	t.Parallel() // Only now, so that the minute passes while other tests run.
	h.EventuallyWithin(t, 90*time.Second, "the next minute", func() bool { return receiver.Count() > 240 })
	requests := receiver.Wait(400)
	app.WaitSettled()
	requireSameIDs(t, ids, receiver.EventIDs())
	assert.Less(t, requests[239].At.Sub(began), time.Minute)
	assert.GreaterOrEqual(t, requests[240].At.Sub(began), time.Minute)
	assert.Equal(t, 3, receiver.Peak())
	for _, id := range waiting {
		requireThrottledOnce(t, app.Row(id).To(endpoint), "per_minute", "delivered")
	}
}

func TestEndpointCapHoldsUnderConcurrentCreation(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	first := deployment.Start(h.API).NewApp()
	apps := []*h.App{first, first.NewSibling().Via(deployment.Start(h.API))}
	var created int
	for _, answer := range h.Concurrently(t, 130, func(i int) *h.Response { return apps[i%2].Post("/webhook-endpoints", h.JSON{"url": receiver.URL}) }) {
		if answer.Status == http.StatusCreated {
			created++
		} else {
			assert.Equal(t, "endpoint_limit", answer.Problem(http.StatusConflict).Code)
		}
	}
	assert.Equal(t, 100, created)

	first.Delete(h.List[h.Endpoint](first.Client, "/webhook-endpoints")[0].Path()).Expect(http.StatusNoContent)
	first.AddEndpoint(receiver.URL)
	first.Post("/webhook-endpoints", h.JSON{"url": receiver.URL}).Problem(http.StatusConflict)
}

func TestWaitForASlotIsLoggedOnceAndLimitsChangeLive(t *testing.T) {
	t.Parallel()
	held, release := h.Gate(200)
	app, receiver := h.Shared(t).NewApp(h.Ceilings(1, 0), h.RetriesWithTimeout(60)), h.NewReceiver(t, held)
	endpoint := app.AddEndpoint(receiver.URL)
	app.Publish("invoice.paid", `1`)
	receiver.Wait(1)
	waiting := app.PublishMany(9, "invoice.paid")
	for _, id := range waiting {
		requireThrottledOnce(t, app.WaitLog(id, 1), "max_in_flight")
	}
	usage := app.Org().Usage
	assert.Equal(t, 1, usage.InFlight)
	assert.Equal(t, 9, usage.Waiting)

	app.UpdateOrg(h.Ceilings(4, 0))
	receiver.Wait(4)
	assert.Equal(t, 4, app.Org().Usage.InFlight)
	release()
	app.WaitSettled()
	assert.Equal(t, 4, receiver.Peak())
	for _, id := range waiting {
		requireThrottledOnce(t, app.Row(id).To(endpoint), "max_in_flight", "delivered")
	}
}

func TestBudgetCountsRetriesAndAllOfAnOrganisationsApps(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(3, 3), h.Retries(0, 0)), h.NewReceiver(t, h.Status(500), h.Status(500), h.Status(200))
	sibling := app.NewSibling()
	app.AddEndpoint(receiver.URL)
	sibling.AddEndpoint(receiver.URL)
	deliver(t, app, receiver)
	id := sibling.Publish("invoice.paid", `1`)
	requireThrottledOnce(t, sibling.WaitLog(id, 1), "per_minute")

	app.UpdateOrg(h.Ceilings(3, 4))
	sibling.WaitStatus(id, "delivered")
}

func TestPausedOrganisationWaits(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL)
	require.True(t, app.UpdateOrg(pause).Paused)
	ids := app.PublishMany(3, "invoice.paid")
	h.Eventually(t, "the deliveries to be overdue", func() bool { return app.Org().Usage.OldestDueSeconds >= 2 })
	assert.Zero(t, receiver.Count())
	app.UpdateOrg(resume)
	app.WaitSettled()
	requireSameIDs(t, ids, receiver.EventIDs())
}

func TestKilledProcessGivesBackItsSlots(t *testing.T) {
	t.Parallel()
	const timeout = 5
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t, h.Hang, h.Hang, h.Hang, h.Status(200))
	doomed := deployment.Start(h.All)
	app := deployment.Start(h.API, h.Env{"DOORSTEP_INLINE_MAX": "0"}).NewApp(h.RetriesWithTimeout(timeout))
	app.AddEndpoint(receiver.URL)
	app.Via(doomed).PublishMany(6, "invoice.paid")
	receiver.Wait(3)
	doomed.Kill()

	deployment.Start(h.Worker)
	app.WaitSettled()
	assert.Len(t, app.Rows("status=delivered"), 6, "an attempt that the crash cut short is not used up")
	requests := receiver.Requests()
	require.Len(t, requests, 9)
	assert.GreaterOrEqual(t, requests[3].At.Sub(requests[0].At), timeout*time.Second, "the slots were held until the leases ended")
	h.Eventually(t, "every slot to be free", func() bool { return app.Org().Usage.InFlight == 0 })
}

func TestWaitForBudgetShowsOnAnEndpointThatJoinsIt(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(3, 1)), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL, filter("busy"))
	app.AddEndpoint(receiver.URL, filter("calm"))
	app.WaitStatus(app.Publish("busy", `1`), "delivered")
	app.WaitLog(app.Publish("busy", `2`, h.JSON{"inline": false}), 1)
	requireThrottledOnce(t, app.WaitLog(app.Publish("calm", `3`, h.JSON{"inline": false}), 1), "per_minute")
}
