package tests

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestEntriesSayWhoChangedWhatAndOutliveIt(t *testing.T) {
	t.Parallel()
	server, target := h.Shared(t), h.NewReceiver(t).URL
	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "admin", "name": "deploys"}), http.StatusCreated)
	app := server.NewApp()
	endpoint := app.AddEndpoint(target)
	app.As(key.Key).UpdateEndpoint(endpoint, turnOff.With(h.JSON{"url": target, "headers": h.JSON{"A": "b"}}))
	app.RotateSecret(endpoint)
	app.Patch(endpoint.Path(), h.JSON{"status": "unheard of"}).Expect(http.StatusUnprocessableEntity)
	app.UpdateOrg(h.Ceilings(7, 7).With(h.JSON{"name": "Renamed"}))
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)

	entries := server.Audit("limit=3&org=" + app.OrgID)
	require.Equal(t, []string{
		"org.deleted", "app.deleted", "endpoint.deleted", "org.updated", "app.updated",
		"endpoint.secret_rotated", "endpoint.updated", "endpoint.created", "org.created",
	}, h.Actions(entries))
	assert.Equal(t, []string{"limits", "name"}, entries[3].Fields)
	assert.Equal(t, []string{"secret"}, entries[5].Fields)
	edit := entries[6]
	assert.Equal(t, []string{"headers", "status"}, edit.Fields)
	assert.Equal(t, []string{"key", key.ID, "deploys"}, []string{edit.Actor.Kind, edit.Actor.ID, edit.Actor.Name})
	assert.Equal(t, []string{app.OrgID, app.ID, endpoint.ID}, []string{edit.OrgID, edit.AppID, edit.Target})

	at := url.QueryEscape(edit.At.Format(time.RFC3339Nano))
	assert.Equal(t, []h.AuditEntry{edit}, server.Audit("actor="+key.ID+"&since="+at))
	assert.Equal(t, []h.AuditEntry{edit}, server.Audit("app="+app.ID+"&action=endpoint.updated"))
	assert.Empty(t, server.Audit("actor="+key.ID+"&until="+at))
	for _, query := range []string{"action=endpoint.*", "org=%00", "cursor=x", "target=a"} {
		server.Get("/v1/audit?" + query).Problem(http.StatusUnprocessableEntity)
	}
}

func TestARepeatThatChangesNothingLeavesNothing(t *testing.T) {
	t.Parallel()
	server, target, id := h.Shared(t), h.NewReceiver(t).URL, h.NewID("org")
	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "admin"}), http.StatusCreated)
	client := server.WithKey(key.Key)
	for range 2 {
		for _, answer := range []*h.Response{
			client.Put("/v1/orgs/"+id, h.JSON{"name": "Acme", "metadata": h.JSON{"a": "b"}}),
			client.Put("/v1/apps/"+id+"/webhook-endpoints/a", h.JSON{"url": target, "headers": h.JSON{"A": "b"}}),
			client.WithHeader("Idempotency-Key", "once").Post("/v1/apps/"+id+"/webhook-endpoints", h.JSON{"url": target}),
			client.Put("/v1/import", h.JSON{"lines": []h.JSON{{"org": id, "app": id + "-2", "id": "b", "url": target}}}),
			client.Put("/v1/import", h.JSON{"lines": []h.JSON{{"org": id, "id": "c", "url": target}}, "dry_run": true}),
			client.Put("/v1/formats/"+id, h.JSON{"body": "data"}),
			client.Put("/v1/event-types/"+id, h.JSON{"description": "A type."}),
			client.Patch("/v1/apps/"+id, h.JSON{"name": "Acme"}),
		} {
			require.Less(t, answer.Status, http.StatusMultipleChoices, "%s", answer.Body)
		}
		assert.Equal(t, []string{
			"event_type.created", "format.created", "endpoint.created", "app.created", "endpoint.created", "endpoint.created", "org.created",
		}, h.Actions(server.Audit("actor="+key.ID)))
	}
	assert.Len(t, server.SystemEvents(id), 2)
}

func TestForwardedForIsBelievedOnlyFromTrustedProxies(t *testing.T) {
	t.Parallel()
	ipOf := func(server *h.Server, forwardedFor string) string {
		return server.Audit("org=" + server.WithHeader("X-Forwarded-For", forwardedFor).NewApp().OrgID)[0].IP
	}
	assert.Equal(t, "127.0.0.1", ipOf(h.Shared(t), "203.0.113.7"))
	behindProxies := h.Serve(t, h.Env{"DOORSTEP_TRUSTED_PROXIES": "127.0.0.1, 192.0.2.0/24"})
	for forwardedFor, want := range map[string]string{
		"":                                       "127.0.0.1",
		"203.0.113.7":                            "203.0.113.7",
		"198.51.100.1, 203.0.113.7, 192.0.2.9":   "203.0.113.7",
		"[2001:db8::1]:443,::ffff:192.0.2.9":     "2001:db8::1",
		"203.0.113.7, not an address, 192.0.2.9": "192.0.2.9",
	} {
		assert.Equal(t, want, ipOf(behindProxies, forwardedFor), forwardedFor)
	}
}

func TestOldEntriesExpire(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_RETENTION": "1s"})
	for org, days := range map[string]int{"kept": 399, "expired": 401} {
		server.NewApp(h.JSON{"id": org})
		_, err := server.Deployment.Postgres().Exec(t.Context(),
			"UPDATE doorstep.audit_log SET id = rpad(lpad(to_hex($1::bigint), 12, '0'), 32, '7')::uuid WHERE org_id = $2",
			time.Now().AddDate(0, 0, -days).UnixMilli(), org)
		require.NoError(t, err)
	}
	h.Eventually(t, "the entry to expire", func() bool { return len(server.Audit("org=expired")) == 0 })
	assert.Len(t, server.Audit("org=kept"), 1)
}
