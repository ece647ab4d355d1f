package tests

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func typesOf(events []h.SystemEvent) []string {
	return h.Map(events, func(event h.SystemEvent) string { return event.Type })
}

func TestSystemEventsFollowAnEndpointsLife(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_WARN_AFTER": "1h", "DOORSTEP_DISABLE_AFTER": "5h"})
	server.Deployment.StopSweeping()
	product, receiver := h.NewReceiver(t), h.NewReceiver(t, h.Status(http.StatusBadGateway))
	own := server.System().AddEndpoint(product.URL, filter("endpoint.*"))
	app := server.NewApp(noRetry)
	endpoint := app.AddEndpoint(receiver.URL, inTest)
	app.WaitStatus(app.Publish("invoice.paid", `{}`, inTest), "failed") // which no endpoint takes yet

	server.System().UpdateEndpoint(own, filter("*"))
	app.WaitStatus(app.Publish("invoice.paid", `{}`, inTest, h.JSON{"id": "in:1"}), "failed")
	for _, kind := range []string{"endpoint.failing", "endpoint.disabled"} {
		h.Exec(t, server.Deployment.Env["DATABASE_URL"], "UPDATE doorstep.endpoints SET failing_since = failing_since - interval '3 hours'")
		waitNotification(t, app, kind)
	}
	receiver.Answer()
	app.UpdateEndpoint(endpoint, turnOn)
	app.WaitStatus(app.Publish("invoice.paid", `{}`, inTest), "delivered")
	app.RotateSecret(endpoint)
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)

	events := server.SystemEvents(app.ID)
	require.Equal(t, []string{
		"endpoint.created", "delivery.failed", "endpoint.failing", "endpoint.disabled", "endpoint.updated",
		"endpoint.recovered", "endpoint.secret_rotated", "endpoint.deleted",
	}, typesOf(events))
	data := map[string]string{"org_id": app.OrgID, "app_id": app.ID, "endpoint_id": endpoint.ID, "environment": "test"}
	assert.Equal(t, data, events[0].Data)
	data["event_id"], data["reason"] = "in:1", "HTTP 502"
	assert.Equal(t, data, events[1].Data)
	assert.Contains(t, events[3].Data["reason"], "Every attempt has failed")
	assert.Equal(t, "system", server.Audit("action=endpoint.disabled")[0].Actor.Kind)

	server.System().WaitSettled()
	var received []h.SystemEvent
	for _, request := range product.Requests() {
		requireSigned(t, request, own.Secret)
		received = append(received, h.SystemEvent{})
		require.NoError(t, json.Unmarshal(request.Body, &received[len(received)-1]))
	}
	assert.ElementsMatch(t, events, received)

	server.System().Post(own.Path()+"/test", nil).Expect(http.StatusOK)
	server.System().Delete(own.Path()).Expect(http.StatusNoContent)
	assert.Empty(t, server.SystemEvents(h.SystemApp))
}

func TestTheSystemAppIsDoorstepsOwn(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	system, org := server.System(), "/v1/orgs/"+h.SystemApp
	event := h.JSON{"type": "endpoint.created", "data": 1}
	for status, answers := range map[int][]*h.Response{
		http.StatusNotFound: {
			system.Post("/events", event), system.Post("/events/batch", h.JSON{"events": []h.JSON{event}}),
			server.Get(org), server.Patch(org, pause), server.Delete(org), server.Get(org + "/apps"), server.Post(org+"/apps", h.JSON{}),
		},
		http.StatusForbidden: {system.Delete(""), system.Patch("", h.JSON{"name": "Mine"}), system.Post("/portal-links", h.JSON{})},
		http.StatusUnprocessableEntity: {
			server.Post("/v1/keys", h.JSON{"role": "feed", "app_id": h.SystemApp}), server.Put(org, pause),
		},
		http.StatusConflict: {server.Post("/dashboard/queues/api/queues/org:"+h.SystemApp+":pause", nil)},
	} {
		for _, answer := range answers {
			answer.Expect(status)
		}
	}
	line := h.JSON{"org": h.NewID("org"), "app": h.SystemApp, "id": "a", "url": h.NewReceiver(t).URL}
	assert.Contains(t, string(server.Put("/v1/import", h.JSON{"lines": []h.JSON{line}}).Body), `"refused"`)
	_, err := server.Deployment.Postgres().Exec(t.Context(), "SELECT doorstep.publish($1, 'a', '1'::text)", h.SystemApp)
	require.ErrorContains(t, err, "there is no app")
	assert.NotContains(t, h.List[h.Named](server.Client, "/v1/orgs?limit=200"), h.Named{ID: h.SystemApp})

	for _, role := range []string{"support", "provisioner"} {
		other := system.As(server.NewKey(role))
		other.Get("").Problem(http.StatusNotFound)
		other.Get("/webhook-endpoints").Problem(http.StatusNotFound)
	}
	system.As(server.NewKey("support")).Get("/events").Problem(http.StatusNotFound)
}

func TestAChangeStandsOrFallsWithItsRecords(t *testing.T) {
	t.Parallel()
	server, target := h.Serve(t), h.NewReceiver(t).URL
	database, app := server.Deployment.Env["DATABASE_URL"], server.NewApp()
	h.Exec(t, database, "ALTER TABLE doorstep.outbox ADD CONSTRAINT refused CHECK (false)")
	app.Post("/webhook-endpoints", h.JSON{"url": target}).Problem(http.StatusInternalServerError)
	h.Exec(t, database, "ALTER TABLE doorstep.outbox DROP CONSTRAINT refused")
	assert.Empty(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"))
	assert.Equal(t, []string{"org.created"}, h.Actions(server.Audit("org="+app.OrgID)))

	// A transaction that has published a system event, and is still open, holds up no one.
	app.AddEndpoint(target)
	_, err := begin(t, server.Deployment.Postgres()).Exec(t.Context(),
		"SELECT doorstep.publish_system_events('{endpoint.updated}', ARRAY[pk], NULL, NULL) FROM doorstep.endpoints")
	require.NoError(t, err)
	assert.Zero(t, h.Query[int](t, database, `SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE locktype = 'advisory' AND datname = current_database() AND query LIKE '%{endpoint.updated}%'`))
	app.AddEndpoint(target)
	app.WaitStatus(app.Publish("invoice.paid", `{}`), "delivered")
	assert.Equal(t, []string{"endpoint.created", "endpoint.created"}, typesOf(server.SystemEvents(app.ID)))
}
