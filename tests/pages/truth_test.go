package pages

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func eventPath(app *h.App, id string) string { return "/portal/apps/" + app.ID + "/events/" + id }

func TestAHoldAndTheWaitForTheBudgetAfterItAreEachShown(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t, h.Status(http.StatusBadGateway))
	api := deployment.Start(h.API)
	deployment.Start(h.Worker)
	app := api.NewApp(h.Ceilings(3, 50), h.JSON{"name": "Thrifty"})
	endpoint := app.AddEndpoint(receiver.URL)
	failedOnce := app.PublishMany(50, "invoice.paid")[0]
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held })
	v, operator := inPortal(t, api.URL, app), signedIn(t, api.URL, h.AdminKey)

	shown := v.get(eventPath(app, failedOnce)).says("Held, because the endpoint seems to be down")
	assert.NotContains(t, shown.text(), "is due at")
	v.await(eventPath(app, failedOnce), "The next probe, which may be another delivery, goes at the earliest at")
	delivery := app.Row(failedOnce).To(endpoint)
	assert.Equal(t, "endpoint_down", delivery.WaitingFor)
	assert.Equal(t, 1, delivery.Attempts)

	app.Publish("invoice.held", `{}`)
	api.Age(app, 30*time.Second)
	held := app.EventIDs("type=invoice.held")[0]
	receiver.Answer()
	require.True(t, h.Decode[h.TestResult](app.Post(endpoint.Path()+"/test", nil), http.StatusOK).OK)
	shown = v.await(eventPath(app, held), "Sending carries on, oldest first, at the earliest at")
	shown.says("Waiting for the rate limit", "for the endpoint to come back")
	assert.NotContains(t, shown.text(), "Waiting for the endpoint")
	assert.Contains(t, operator.await("/dashboard", "Budget spent").Find("#attention").Text(), "Thrifty")
	assert.Contains(t, string(api.Get("/metrics").Body), `doorstep_waiting_endpoints{waiting_for="per_minute"} 1`)

	app.WaitRow(held, "a wait that is worth an entry", func(row h.Row) bool {
		log := row.To(endpoint).Log
		return len(log) == 2 && time.Since(log[1].At) > 2*time.Second
	})
	app.UpdateOrg(h.Ceilings(50, 0))
	log := app.WaitStatus(held, "delivered").To(endpoint).Log
	require.Equal(t, []string{"endpoint_down", "per_minute", ""}, h.Map(log, func(entry h.LogEntry) string { return entry.Reason }))
	assert.GreaterOrEqual(t, log[1].At.Sub(log[0].At), 30*time.Second)
	assert.Regexp(t, `Waited \d\d s for the endpoint to come back.*Waited \d+ s for the rate limit`, v.get(eventPath(app, held)).text())
}

func TestAPauseIsInTheTimelineAndPromisesNothingFalse(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	older := app.AddEndpoint(receiver.URL)
	app.UpdateOrg(h.JSON{"paused": true})
	newer := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `{}`)
	v := inPortal(t, server.URL, app)
	v.get(eventPath(app, id)).says("Deliveries are paused", "Waiting for the pause to end")
	resent := v.get(eventPath(app, app.Publish("invoice.sent", `{}`))).submit("/retry").ok()
	assert.NotContains(t, resent.says("nothing is sent while deliveries are paused").text(), "on its way")

	app.UpdateOrg(h.JSON{"paused": false})
	row := app.WaitStatus(id, "delivered")
	for _, endpoint := range []h.Endpoint{older, newer} {
		require.Equal(t, []string{"throttled", "delivered"}, row.To(endpoint).Outcomes())
		assert.Equal(t, "paused", row.To(endpoint).Log[0].Reason)
	}
	assert.Regexp(t, `Waited \d+ s for the pause to end`, v.get(eventPath(app, id)).text())

	o := newOutage(t, server)
	o.publish(1)
	o.app.UpdateOrg(h.JSON{"paused": true})
	o.app.UpdateEndpoint(o.endpoint, h.JSON{"status": "disabled"})
	off := inPortal(t, server.URL, o.app).get(eventPath(o.app, o.app.EventIDs("")[0]))
	assert.NotContains(t, off.says("The endpoint is off", "will be skipped", "turn the endpoint on by").text(), "resumed")
}

func TestAnEventSaysThatItsEndpointWasDeleted(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	untaken := app.Publish("invoice.paid", `{}`)
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	id := app.Publish("invoice.paid", `{}`)
	app.WaitSettled()
	v := inPortal(t, server.URL, app)
	app.Delete(endpoint.Path()).Expect(http.StatusNoContent)
	v.get(eventPath(app, id)).says("Its endpoint has been deleted")

	db := server.Deployment.Postgres()
	h.Eventually(t, "the purge", func() (purged bool) {
		query := "SELECT NOT EXISTS (SELECT FROM doorstep.endpoints WHERE id = $1)"
		require.NoError(t, db.QueryRow(t.Context(), query, endpoint.ID).Scan(&purged))
		return purged
	})
	assert.NotContains(t, v.get(eventPath(app, id)).says("Its endpoint has been deleted").text(), "No endpoint took")
	v.get("/portal/apps/"+app.ID+"/deliveries").says("Its endpoint has been deleted", "No endpoint took it")
	v.get(eventPath(app, untaken)).says("No endpoint took this event")
}

func TestAnEndpointThatWasOffIsShownAsHavingMissedTheEvent(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	app.AddEndpoint(h.NewReceiver(t).URL)
	off := app.AddEndpoint(receiver.URL, h.JSON{"status": "disabled"})
	id := app.Publish("invoice.paid", `{}`)
	app.WaitSettled()
	v := inPortal(t, server.URL, app)
	v.get("/portal/apps/" + app.ID + "/deliveries").says("1 of 2 delivered, 1 missed")
	signedIn(t, server.URL, h.AdminKey).get("/dashboard/apps/" + app.ID + "/deliveries?endpoint_id=" + off.ID).says("Missed: the endpoint was off")
	v.get(eventPath(app, id)).submit("/retry").ok().says("but not for the endpoints that are off")

	b := newBrowser(t, server.URL)
	b.open(portalLink(app))
	b.open(eventPath(app, id))
	b.sees("Missed by 1")
	if *screenshots != "" {
		photograph(b, "missed-event")
	}
	b.press("Turn it on and send this event")
	assert.Equal(t, id, receiver.Wait(1)[0].EventID())
	assert.NotContains(t, v.get(eventPath(app, id)).text(), "Missed")
}

func TestAListFilteredByAnEndpointShowsItsOwnResults(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp(h.Retries(), h.JSON{"limits": h.JSON{"max_endpoints": 201}})
	healthy := app.AddEndpoint(h.NewReceiver(t).URL)
	app.AddEndpoint(h.NewReceiver(t, h.Status(http.StatusBadGateway)).URL)
	app.WaitStatus(app.Publish("invoice.paid", `{}`), "failed")
	v, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/deliveries"
	rows := v.get(path + "?endpoint_id=" + healthy.ID).Find("#rows").Text()
	assert.Contains(t, rows, "Delivered")
	assert.Contains(t, rows, "HTTP 200")
	assert.NotContains(t, rows, "Failed")

	for range 199 {
		app.AddEndpoint(healthy.URL)
	}
	assert.Equal(t, 1, v.get(path).says("too many endpoints to list").Find("input#endpoint_id").Length())
}
