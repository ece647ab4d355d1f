package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestKeyLifecycle(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"name": "second admin", "role": "admin"}), http.StatusCreated)
	assert.Contains(t, h.List[h.Key](server.WithKey(key.Key), "/v1/keys"), h.Key{ID: key.ID})
	server.Delete("/v1/keys/" + key.ID).Expect(http.StatusNoContent)
	for _, wrong := range []string{key.Key, key.ID, "", h.AdminKey + "x"} {
		server.WithKey(wrong).Get("/v1/orgs").Problem(http.StatusUnauthorized)
	}
	for _, bad := range []h.JSON{{"role": "owner"}, {"role": "customer"}, {"role": "feed"}, {"role": "publisher", "environment": "staging"}} {
		server.Post("/v1/keys", bad).Problem(http.StatusUnprocessableEntity)
	}
}

func TestWhatEachRoleMay(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL)
	id := deliver(t, app, receiver).EventID()
	ownApp := h.JSON{"app_id": app.ID}
	keys := map[string]string{
		"admin": server.NewKey("admin"), "publisher": server.NewKey("publisher"), "support": server.NewKey("support"),
		"metrics": server.NewKey("metrics"), "customer": server.NewKey("customer", ownApp), "feed": server.NewKey("feed", ownApp),
	}
	for _, role := range []string{"publisher", "support", "metrics", "feed"} {
		app.As(keys[role]).Delete("/events/" + id).Problem(http.StatusForbidden)
	}
	org, base, event := "/v1/orgs/"+app.OrgID, "/v1/apps/"+app.ID, h.JSON{"type": "invoice.paid", "data": 1}
	for _, c := range []struct {
		method, path string
		body         any
		roles        string
	}{
		{"GET", "/v1/orgs", nil, "admin support"},
		{"GET", org + "/notifications", nil, "admin support"},
		{"POST", "/v1/orgs", h.JSON{}, "admin"},
		{"PATCH", org, unthrottled, "admin"},
		{"POST", org + "/apps", h.JSON{}, "admin"},
		{"PATCH", base, h.JSON{"name": "Shop"}, "admin"},
		{"GET", "/v1/keys", nil, "admin"},
		{"POST", "/v1/keys", h.JSON{"role": "metrics"}, "admin"},
		{"PUT", "/v1/event-types/role.checked", h.JSON{}, "admin"},
		{"POST", base + "/events", event, "admin publisher"},
		{"POST", base + "/events/batch", h.JSON{"events": []h.JSON{event}}, "admin publisher"},
		{"GET", base + "/events", nil, "admin support customer feed"},
		{"GET", base + "/webhook/deliveries", nil, "admin support customer"},
		{"GET", base + "/webhook/events/" + id, nil, "admin support customer"},
		{"GET", base + "/webhook-endpoints", nil, "admin support customer"},
		{"POST", base + "/webhook-endpoints", h.JSON{"url": receiver.URL}, "admin customer"},
		{"PATCH", base + endpoint.Path(), h.JSON{"description": "Billing"}, "admin customer"},
		{"POST", base + endpoint.Path() + "/rotate-secret", h.JSON{}, "admin customer"},
		{"POST", base + "/webhook/deliveries/" + id + "/retry", nil, "admin support customer"},
		{"POST", base + "/webhook/test", nil, "admin support customer"},
		{"POST", base + endpoint.Path() + "/recover", h.JSON{"since": time.Now().Add(-time.Hour)}, "admin support customer"},
		{"DELETE", base, nil, "admin"},
	} {
		// The admin goes last, since it may delete what the others try.
		for _, role := range []string{"publisher", "support", "metrics", "customer", "feed", "admin"} {
			status := server.WithKey(keys[role]).Do(c.method, c.path, c.body).Status
			if strings.Contains(c.roles, role) {
				assert.Less(t, status, 300, "%s: %s %s", role, c.method, c.path)
			} else {
				assert.Contains(t, []int{403, 404}, status, "%s: %s %s", role, c.method, c.path)
			}
		}
	}
}

func TestCustomerKeyIsConfinedToItsApp(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	other := app.NewSibling()
	theirs := other.AddEndpoint(receiver.URL)
	theirEvent := deliver(t, other, receiver).EventID()
	theirRecovery := other.StartRecovery(theirs)
	key := server.NewKey("customer", h.JSON{"app_id": app.ID})

	for _, path := range []string{"", "/events", "/webhook-endpoints", "/webhook/deliveries"} {
		other.As(key).Get(path).Problem(http.StatusNotFound)
	}
	for _, through := range []*h.App{other.As(key), app.As(key)} {
		through.Get(theirs.Path()).Problem(http.StatusNotFound)
		through.Delete(theirs.Path()).Problem(http.StatusNotFound)
		through.Post(theirs.Path()+"/test", nil).Problem(http.StatusNotFound)
		through.Get("/webhook/events/" + theirEvent).Problem(http.StatusNotFound)
		through.Get("/recoveries/" + theirRecovery.ID).Problem(http.StatusNotFound)
		through.SendAgain(theirEvent).Problem(http.StatusNotFound)
	}
	app.As(key).SendAgain(app.Publish("invoice.paid", `1`), theirs).Problem(http.StatusNotFound)
}

func TestKeyIsConfinedToItsEnvironment(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	live, test := app.AddEndpoint(receiver.URL), app.AddEndpoint(receiver.URL, inTest)
	liveEvent := app.Publish("invoice.paid", `1`)

	publisher := app.As(server.NewKey("publisher", inTest))
	testEvent := publisher.Publish("invoice.paid", `2`)
	assert.Equal(t, "test", app.Row(testEvent).Environment)
	publisher.Post("/events", h.EventBody("invoice.paid", `3`, h.JSON{"environment": "live"})).Problem(http.StatusForbidden)

	customer := app.As(server.NewKey("customer", inTest, h.JSON{"app_id": app.ID}))
	assert.Equal(t, []string{testEvent}, customer.EventIDs(""))
	assert.Equal(t, []string{testEvent}, feedIDs(customer, ""))
	assert.Equal(t, []h.Named{{ID: test.ID}}, h.List[h.Named](customer.Client, "/webhook-endpoints"))
	for _, answer := range []*h.Response{
		customer.Get(live.Path()),
		customer.Delete(live.Path()),
		customer.Post(live.Path()+"/rotate-secret", h.JSON{}),
		customer.Post(live.Path()+"/test", nil),
		customer.Get("/webhook/events/" + liveEvent),
		customer.SendAgain(liveEvent),
	} {
		answer.Problem(http.StatusNotFound)
	}
	customer.Get("/events?environment=live").Problem(http.StatusForbidden)
	customer.Post("/webhook-endpoints", h.JSON{"url": receiver.URL, "environment": "live"}).Problem(http.StatusForbidden)
	tested := h.Decode[h.TestResult](customer.Post("/webhook/test", nil), http.StatusOK)
	assert.Equal(t, "test", app.Row(tested.EventID).Environment)
}
