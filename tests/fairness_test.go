package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestHangingOrganisationsDoNotHoldUpAQuietOne(t *testing.T) {
	t.Parallel()
	const orgs = 20
	server := h.Serve(t, h.Env{"DOORSTEP_INLINE_MAX": "16"})
	hanging, healthy := h.NewReceiver(t, h.Hang), h.NewReceiver(t)
	for range orgs {
		app := server.NewApp(h.RetriesWithTimeout(60))
		app.AddEndpoint(hanging.URL)
		app.PublishMany(30, "campaign.sent")
	}
	hanging.Wait(3 * orgs)

	quiet := server.NewApp()
	endpoint := quiet.AddEndpoint(healthy.URL)
	for _, inline := range []bool{true, false} {
		id := quiet.Publish("invoice.paid", `1`, h.JSON{"inline": inline})
		assert.Equal(t, []string{"delivered"}, quiet.WaitStatus(id, "delivered").To(endpoint).Outcomes())
	}
	assert.Equal(t, 3*orgs, hanging.Count())
}

func TestHealthyEndpointFindsASlotBesideAHangingOne(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.RetriesWithTimeout(60))
	hanging, healthy := h.NewReceiver(t, h.Hang), h.NewReceiver(t)
	app.AddEndpoint(hanging.URL, filter("campaign.*"))
	app.AddEndpoint(healthy.URL, filter("invoice.*"))
	app.PublishMany(100, "campaign.sent")
	hanging.Wait(2)
	for range 5 {
		deliver(t, app, healthy)
	}
	assert.Equal(t, 2, hanging.Count())
}

func TestFailingEndpointsTogetherLeaveASlot(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.RetriesWithTimeout(60))
	failing, healthy := h.NewReceiver(t, h.Status(500)), h.NewReceiver(t)
	app.AddEndpoint(healthy.URL, filter("invoice.*"))
	var endpoints []h.Endpoint
	for range 4 {
		endpoints = append(endpoints, app.AddEndpoint(failing.URL, filter("campaign.*")))
	}
	app.WaitStatus(app.Publish("campaign.sent", `1`), "failed")
	for _, endpoint := range endpoints {
		h.Eventually(t, "the endpoint to be failing", func() bool { return app.Endpoint(endpoint).FailingSince != nil })
	}

	failing.Answer(h.Hang)
	app.PublishMany(10, "campaign.sent")
	failing.Wait(4 + 2)
	deliver(t, app, healthy)
	assert.Equal(t, 4+2, failing.Count())
}

func TestEndpointsTakeTurnsLiveBeforeTest(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(1, 0)), h.NewReceiver(t, h.Slow(20*time.Millisecond))
	app.AddEndpoint(receiver.URL+"/test", inTest)
	app.AddEndpoint(receiver.URL+"/busy", filter("busy"))
	app.AddEndpoint(receiver.URL+"/calm", filter("calm"))
	app.UpdateOrg(pause)
	app.PublishMany(5, "trial", inTest)
	app.PublishMany(60, "busy")
	app.PublishMany(5, "calm")
	app.UpdateOrg(resume)

	order := h.Map(receiver.Wait(70), func(request h.Request) string { return request.URI })
	assert.NotContains(t, order[15:], "/calm", "five turns each come early, however long the other's backlog")
	assert.NotContains(t, order[:65], "/test")
}

// startOutage publishes a backlog to a receiver that fails, and returns once its endpoint is held.
func startOutage(t *testing.T, backlog int, script ...http.HandlerFunc) (*h.App, h.Endpoint, *h.Receiver, []string) {
	t.Helper()
	app := h.Shared(t).NewApp(h.Ceilings(8, 0), h.Retries(3600, 3600))
	receiver := h.NewReceiver(t, append(script, h.Status(500))...)
	endpoint := app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(backlog, "campaign.sent")
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held && app.Org().Usage.InFlight == 0 })
	return app, endpoint, receiver, ids
}

func TestOutageHoldProbesThenReleasesTheBacklog(t *testing.T) {
	t.Parallel()
	app, endpoint, receiver, ids := startOutage(t, 1000)
	burst := receiver.Count()
	assert.GreaterOrEqual(t, burst, 50)
	newest := app.Publish("campaign.sent", `1`)
	requireThrottledOnce(t, app.WaitLog(newest, 1), "endpoint_down")

	probe := receiver.Wait(burst + 1)[burst]
	assert.NotContains(t, receiver.EventIDs()[:burst], probe.EventID(), "a probe is the delivery tried least recently")
	assert.GreaterOrEqual(t, probe.At.Sub(receiver.Requests()[49].At), 4*time.Second)
	receiver.Answer()
	failures := receiver.Count()
	assert.LessOrEqual(t, failures, 80)

	requests := receiver.Wait(failures + 1001)
	assert.GreaterOrEqual(t, requests[failures].At.Sub(probe.At), 9*time.Second, "the gap doubles")
	app.WaitSettled()
	requireSameIDs(t, append(ids, newest), receiver.EventIDs()[failures:])
	// The wait for a slot behind the rest has an entry of its own if it took long enough.
	reasons := h.Map(app.Row(newest).To(endpoint).Log, func(entry h.LogEntry) string { return entry.Reason })
	assert.Contains(t, [][]string{{"endpoint_down", ""}, {"endpoint_down", "max_in_flight", ""}}, reasons)
	assert.False(t, app.Endpoint(endpoint).Held)
}

func TestSuccessfulTestEndsTheHoldButNotRetryAfter(t *testing.T) {
	t.Parallel()
	// All 50 wait for a retry, so none is due and no probe can end the hold.
	script := append(slices.Repeat([]http.HandlerFunc{h.Status(500)}, 49), h.StatusWithHeader(429, "Retry-After", "7200"))
	app, endpoint, receiver, _ := startOutage(t, 50, script...)
	receiver.Answer()
	require.True(t, h.Decode[h.TestResult](app.Post(endpoint.Path()+"/test", nil), http.StatusOK).OK)

	h.Eventually(t, "the backlog to arrive", func() bool { return len(app.Rows("status=pending")) <= 1 })
	assert.Equal(t, receiver.EventIDs()[49:50], app.EventIDs("status=pending"))
	assert.False(t, app.Endpoint(endpoint).Held)
}

func TestNewURLEndsTheHold(t *testing.T) {
	t.Parallel()
	app, endpoint, _, ids := startOutage(t, 100)
	moved := h.NewReceiver(t)
	assert.False(t, app.UpdateEndpoint(endpoint, h.JSON{"url": moved.URL}).Held)
	app.WaitSettled()
	requireSameIDs(t, ids, moved.EventIDs())
}

func TestNewPasswordEndsTheHold(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(8, 0)), h.NewReceiver(t, h.Status(401))
	withPassword := func(password string) string { return strings.Replace(receiver.URL, "://", "://u:"+password+"@", 1) }
	endpoint := app.AddEndpoint(withPassword("wrong"))
	app.PublishMany(50, "campaign.sent")
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held })
	receiver.Answer()
	assert.True(t, app.UpdateEndpoint(endpoint, h.JSON{"url": withPassword("wrong")}).Held, "the same URL is no change")
	assert.False(t, app.UpdateEndpoint(endpoint, h.JSON{"url": withPassword("right")}).Held)
	app.WaitSettled()
}

func TestQueuedSendAgainPassesTheHoldAndTheBacklog(t *testing.T) {
	t.Parallel()
	app, receiver := h.Serve(t, h.Env{"DOORSTEP_INLINE_MAX": "0"}).NewApp(h.Ceilings(8, 0)), h.NewReceiver(t, h.Status(500))
	endpoint := app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(300, "campaign.sent")
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held })
	last := ids[len(ids)-1]
	app.SendAgain(last).Expect(http.StatusAccepted)
	h.Eventually(t, "the attempt", func() bool { return slices.Contains(receiver.EventIDs(), last) })
	assert.True(t, app.Endpoint(endpoint).Held)
	assert.Less(t, receiver.Count(), 80)
}
