package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestTheInstallationsPauseStopsEveryProcess(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	api, other := deployment.Start(h.API), deployment.Start(h.All)
	receiver := h.NewReceiver(t)
	app, pausedItself := api.NewApp(), api.NewApp(h.JSON{"paused": true})
	endpoint := app.AddEndpoint(receiver.URL)
	pausedItself.AddEndpoint(receiver.URL)
	earlier := deliver(t, app, receiver).EventID()
	setPaused := func(paused bool) {
		api.Patch("/v1/installation", h.JSON{"paused": paused}).Expect(http.StatusOK)
		assert.Equal(t, paused, h.Get[struct{ Paused bool }](other.Client, "/v1/installation").Paused)
	}

	api.WithKey(api.NewKey("support")).Patch("/v1/installation", h.JSON{"paused": true}).Problem(http.StatusForbidden)
	api.Patch("/v1/installation", h.JSON{}).Problem(http.StatusUnprocessableEntity)
	setPaused(true)
	held := pausedItself.Publish("invoice.paid", `0`)
	app.SendAgain(earlier).Expect(http.StatusAccepted)
	waiting := []string{
		earlier, app.Publish("invoice.paid", `1`), app.Via(other).Publish("invoice.paid", `2`),
		h.Query[string](t, deployment.Env["DATABASE_URL"], "SELECT doorstep.publish($1, 'invoice.paid', '3')", app.ID),
	}
	assert.Equal(t, "paused", app.Post(endpoint.Path()+"/test", nil).Problem(http.StatusConflict).Code)
	h.Eventually(t, "the worker to have seen the work and left it", func() bool {
		return h.Query[int](t, deployment.Env["DATABASE_URL"], "SELECT count(*) FROM doorstep.outbox") == 0 &&
			strings.Contains(string(other.Get("/metrics").Body), "doorstep_lanes_open 0")
	})
	assert.Contains(t, string(api.Get("/metrics").Body), "doorstep_paused 1")
	for _, id := range waiting {
		assert.Equal(t, "paused", app.Row(id).Deliveries[0].WaitingFor)
	}
	assert.Equal(t, 1, receiver.Count())

	setPaused(false)
	app.WaitSettled()
	assert.ElementsMatch(t, waiting, receiver.EventIDs()[1:])
	assert.Equal(t, "paused", app.Row(waiting[1]).Deliveries[0].Log[0].Reason)
	assert.Equal(t, "pending", pausedItself.Row(held).Status)
}
