package tests

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

const billing = "/webhook-endpoints/billing"

type described struct {
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata"`
}

func requireOneCreated(t *testing.T, put func() *h.Response) {
	t.Helper()
	statuses := h.Concurrently(t, 6, func(int) int { return put().Status })
	require.Equal(t, []int{200, 200, 200, 200, 200, 201}, slices.Sorted(slices.Values(statuses)))
}

func TestPutOrg(t *testing.T) {
	t.Parallel()
	server, id := h.Shared(t), h.NewID("org")
	path, plan := "/v1/orgs/"+id, map[string]string{"plan": `it's "pro" \ ?0`}
	requireOneCreated(t, func() *h.Response { return server.Put(path, h.JSON{"name": "Acme", "metadata": plan}) })
	changed := h.Decode[described](server.Put(path, h.JSON{"id": id, "name": "Acme Ltd"}), http.StatusOK)
	assert.Equal(t, described{"Acme Ltd", plan}, changed)
	assert.Equal(t, changed, h.Get[described](server.Client, path))
	assert.Equal(t, "Acme Ltd", h.Get[h.Named](server.Client, "/v1/apps/"+id).Name)
	server.Put(path, h.JSON{"metadata": h.JSON{}}).Expect(http.StatusOK)
	assert.Equal(t, map[string]string{}, h.Get[described](server.Client, path).Metadata)

	server.Put(path, h.JSON{"id": "other"}).Problem(http.StatusUnprocessableEntity)
	server.Put("/v1/orgs/a.b", h.JSON{}).Problem(http.StatusUnprocessableEntity)
	taken := server.Put("/v1/orgs/"+server.App(id, id).NewSibling().ID, h.JSON{}).Problem(http.StatusConflict)
	assert.Contains(t, taken.Detail, "an app with the id")

	tooMany := h.JSON{}
	for i := range 21 {
		tooMany[strconv.Itoa(i)] = ""
	}
	for _, bad := range []h.JSON{tooMany, {"": "x"}, {"n": 1}, {"n": "\x00"}, {"n": strings.Repeat("x", 1001)}} {
		assert.Contains(t, server.Put(path, h.JSON{"metadata": bad}).Problem(http.StatusUnprocessableEntity).Detail, "metadata")
	}
}

func TestPutEndpointUndoesNothing(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp(h.JSON{"limits": h.JSON{"max_endpoints": 1}})
	app.Put(billing, h.JSON{}).Problem(http.StatusUnprocessableEntity)
	const imported = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	body := h.JSON{"url": receiver.URL, "secret": imported, "status": "active", "metadata": h.JSON{"team": "money"}}
	requireOneCreated(t, func() *h.Response { return app.Put(billing, body) })
	requireSigned(t, deliver(t, app, receiver), imported)
	endpoint := h.Endpoint{ID: "billing"}

	rotated := app.RotateSecret(endpoint, h.JSON{"overlap_seconds": 0})
	repeated := h.Decode[h.Endpoint](app.Put(billing, body.With(h.JSON{"description": "Billing"})), http.StatusOK)
	assert.Empty(t, repeated.Secret)
	assert.Equal(t, "Billing", app.Endpoint(endpoint).Description)
	assert.Equal(t, map[string]string{"team": "money"}, h.Get[described](app.Client, billing).Metadata)
	requireSigned(t, deliver(t, app, receiver), rotated)

	_, err := server.Deployment.Postgres().Exec(t.Context(), `UPDATE doorstep.endpoints SET status = 'auto_disabled'
		WHERE app_pk = (SELECT pk FROM doorstep.apps WHERE id = $1)`, app.ID)
	require.NoError(t, err)
	assert.Equal(t, "auto_disabled", h.Decode[h.Endpoint](app.Put(billing, body), http.StatusOK).Status)

	assert.Equal(t, "already_exists", app.Post("/webhook-endpoints", body.With(h.JSON{"id": "billing"})).Problem(http.StatusConflict).Code)
	assert.Equal(t, "endpoint_limit", app.Put("/webhook-endpoints/other", body).Problem(http.StatusConflict).Code)
	app.Put(billing, inTest).Problem(http.StatusUnprocessableEntity)
	app.Put("/webhook-endpoints/"+strings.Repeat("x", 65), body).Problem(http.StatusUnprocessableEntity)
	app.As(server.NewKey("customer", inTest, h.JSON{"app_id": app.ID})).Put(billing, body).Problem(http.StatusConflict)
}

func TestAppsShareAnEndpointIDAndNothingElse(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	one := server.NewApp(unthrottled, h.Retries(0))
	apps := []*h.App{one, one.NewSibling(), server.NewApp(h.Retries(0))}
	var receivers []*h.Receiver
	var endpoints []h.Endpoint
	var events []string
	for i, app := range apps {
		receivers = append(receivers, h.NewReceiver(t, h.Status(500), h.Status(200)))
		endpoints = append(endpoints, app.AddEndpoint(receivers[i].URL, h.JSON{"id": "billing"}))
	}
	for _, app := range apps {
		events = append(events, app.Publish("invoice.paid", `{}`))
	}
	for i, app := range apps {
		app.WaitStatus(events[i], "delivered")
		assert.Equal(t, []string{events[i], events[i]}, receivers[i].EventIDs())
		requireSigned(t, receivers[i].Requests()[1], endpoints[i].Secret)
		assert.Equal(t, events[i:i+1], app.EventIDs("endpoint_id=billing"))
	}

	recovery := one.StartRecovery(endpoints[0])
	one.Delete(billing).Expect(http.StatusNoContent)
	successor := h.Decode[h.Endpoint](one.Put(billing, h.JSON{"url": receivers[0].URL}), http.StatusCreated)
	assert.Empty(t, one.EventIDs("endpoint_id=billing"))
	one.Get("/recoveries/" + recovery.ID).Problem(http.StatusNotFound)
	request := deliver(t, one, receivers[0])
	requireSigned(t, request, successor.Secret)
	requireNotSigned(t, request, endpoints[0].Secret)
	requireSigned(t, deliver(t, apps[1], receivers[1]), endpoints[1].Secret)

	var contexts int
	require.NoError(t, server.Deployment.Postgres().QueryRow(t.Context(), `
		SELECT count(DISTINCT sealed_for) FROM doorstep.endpoints e JOIN doorstep.apps a ON a.pk = e.app_pk
		WHERE a.id = ANY ($1) AND e.deleted_at IS NULL`, h.Map(apps, func(a *h.App) string { return a.ID })).Scan(&contexts))
	assert.Equal(t, len(apps), contexts, "what their secrets are sealed for")
}

func TestCreatingAnEndpointHonoursAnIdempotencyKey(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, body := server.NewApp(), h.JSON{"url": h.NewReceiver(t).URL}
	post := func(app *h.App, body h.JSON) *h.Response {
		return app.WithHeader("Idempotency-Key", "order 17").Post("/webhook-endpoints", body)
	}
	create := func(app *h.App) h.Endpoint { return h.Decode[h.Endpoint](post(app, body), http.StatusCreated) }
	answers := h.Concurrently(t, 4, func(int) h.Endpoint { return create(app) })
	first := answers[0]
	require.NotEmpty(t, first.Secret)
	assert.Equal(t, slices.Repeat(answers[:1], 4), answers)
	assert.Equal(t, "idempotency_conflict", post(app, body.With(inTest)).Problem(http.StatusConflict).Code)

	app.RotateSecret(first)
	assert.Equal(t, first.ID, create(app).ID)
	assert.Empty(t, create(app).Secret)
	assert.NotEqual(t, first.ID, create(app.As(server.NewKey("provisioner"))).ID)
	assert.NotEqual(t, first.ID, create(app.NewSibling()).ID)

	_, err := server.Deployment.Postgres().Exec(t.Context(), `UPDATE doorstep.endpoint_creations SET created_at = now() - interval '25 hours'
		WHERE endpoint_pk = (SELECT pk FROM doorstep.endpoints WHERE id = $1)`, first.ID)
	require.NoError(t, err)
	assert.NotEqual(t, first.ID, create(app).ID)
}

func TestWhatAProvisionerMay(t *testing.T) {
	t.Parallel()
	server, receiver, id := h.Shared(t), h.NewReceiver(t), h.NewID("org")
	provisioner, org := server.WithKey(server.NewKey("provisioner")), "/v1/orgs/"+id
	provisioner.Put(org, h.JSON{"name": "Acme"}).Expect(http.StatusCreated)
	app := provisioner.App(id, id)
	app.NewSibling().Delete("").Expect(http.StatusNoContent)
	app.Post("/portal-links", nil).Expect(http.StatusCreated)
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"secret": "x"})
	event := app.Publish("invoice.paid", `{}`)
	request := receiver.Wait(1)[0]
	_, err := webhook.ParseEvent(request.Body, request.Header, "x")
	require.NoError(t, err)
	app.RotateSecret(endpoint, h.JSON{"secret": strings.Repeat("é", 256)})
	for _, bad := range []string{"", strings.Repeat("x", 257)} {
		app.Patch(endpoint.Path(), h.JSON{"secret": bad}).Problem(http.StatusUnprocessableEntity)
	}
	assert.Len(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"), 1)

	refused := []*h.Response{
		app.Get("/events"), app.Get("/webhook/deliveries"), app.Get("/webhook/events/" + event), app.Delete("/events/" + event),
		app.SendAgain(event), app.Post(endpoint.Path()+"/recover", nil),
		provisioner.Get("/v1/keys"), provisioner.Post("/v1/keys", h.JSON{"role": "metrics"}), provisioner.Put("/v1/event-types/a", nil),
		server.WithKey(server.NewKey("customer", h.JSON{"app_id": id})).Put("/v1/import", nil),
	}
	for _, field := range []h.JSON{unthrottled, noRetry, resume} {
		refused = append(refused, provisioner.Put(org, field), provisioner.Patch(org, field), provisioner.Post("/v1/orgs", field))
	}
	for _, answer := range refused {
		answer.Problem(http.StatusForbidden)
	}
	for _, confined := range []h.JSON{inTest, {"app_id": id}} {
		server.Post("/v1/keys", confined.With(h.JSON{"role": "provisioner"})).Problem(http.StatusUnprocessableEntity)
	}
	provisioner.Delete(org).Expect(http.StatusNoContent)
}

func TestKeysExpireAndShowTheirLastUse(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	type timedKey struct {
		h.Key
		ExpiresAt  *time.Time `json:"expires_at"`
		LastUsedAt *time.Time `json:"last_used_at"`
	}
	expiry := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	key := h.Decode[timedKey](server.Post("/v1/keys", h.JSON{"role": "feed", "app_id": app.ID, "expires_at": expiry}), http.StatusCreated)
	assert.Equal(t, &expiry, key.ExpiresAt)
	assert.Nil(t, key.LastUsedAt)
	server.Post("/v1/keys", h.JSON{"role": "admin", "expires_at": "2020-01-01"}).Problem(http.StatusUnprocessableEntity)

	poll := make(chan *h.Response, 1)
	go func() {
		answer, _ := app.As(key.Key.Key).Try(http.MethodGet, "/events?wait=60", nil) // nil if it fails
		poll <- answer
	}()
	h.Eventually(t, "the key's use to show", func() bool {
		return slices.ContainsFunc(h.List[timedKey](server.Client, "/v1/keys?limit=200"), func(k timedKey) bool {
			return k.ID == key.ID && k.LastUsedAt != nil
		})
	})
	_, err := db.Exec(t.Context(), "UPDATE doorstep.keys SET expires_at = now() WHERE id = $1", key.ID)
	require.NoError(t, err)
	answer := <-poll
	require.NotNil(t, answer)
	answer.Problem(http.StatusUnauthorized)
	app.As(key.Key.Key).Get("/events").Problem(http.StatusUnauthorized)

	// A key for any app is remembered for a second, but not past its time.
	publisher := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "publisher"}), http.StatusCreated)
	require.NoError(t, db.QueryRow(t.Context(),
		"UPDATE doorstep.keys SET expires_at = now() + interval '0.3 s' WHERE id = $1 RETURNING expires_at", publisher.ID).Scan(&expiry))
	h.Eventually(t, "the publisher's key to end", func() bool {
		expired := time.Now().After(expiry)
		status := app.As(publisher.Key).Post("/events", h.EventBody("a", "1")).Status
		require.True(t, !expired || status == http.StatusUnauthorized, "an expired key got %d", status)
		return expired
	})
}

func TestAnEndpointDoesNotInheritTheLogOfItsId(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"id": "billing"})
	event := deliver(t, app, receiver).EventID()
	// The purge waits for this lock, so the deleted endpoint's log is still there.
	tx, err := server.Deployment.Postgres().Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1685024626, -2)")
	require.NoError(t, err)

	app.Delete(billing).Expect(http.StatusNoContent)
	app.AddEndpoint(receiver.URL, h.JSON{"id": "billing"})
	app.SendAgain(event, endpoint).Expect(http.StatusAccepted)
	assert.Len(t, attempts(app.WaitStatus(event, "delivered").To(endpoint)), 1)
	require.NoError(t, tx.Rollback(t.Context()))
}
