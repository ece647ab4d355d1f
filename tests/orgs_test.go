package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestOrganisationLifecycle(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	org := h.Decode[h.Org](server.Post("/v1/orgs", h.JSON{}), http.StatusCreated)
	assert.Regexp(t, `^[A-Za-z0-9_-]{1,64}$`, org.ID)
	assert.Equal(t, h.Limits{MaxEndpoints: 100, PerMinute: 240, MaxInFlight: 3}, org.Limits)
	assert.Equal(t, h.Retry{Preset: "patient", DelaysSeconds: []float64{60, 300, 1800, 7200, 21600, 43200, 86400}, TimeoutSeconds: 10}, org.Retry)
	server.Get("/v1/apps/" + org.ID).Expect(http.StatusOK)
	server.Post("/v1/orgs", h.JSON{"id": org.ID}).Problem(http.StatusConflict)

	app := server.App(org.ID, org.ID)
	app.UpdateOrg(h.JSON{"name": "Acme", "admin_emails": []string{"ops@example.com"}, "limits": h.JSON{"per_minute": 0}})
	app.UpdateOrg(h.JSON{"retry": h.JSON{"preset": "brief"}, "limits": h.JSON{"max_in_flight": 9}})
	assert.Equal(t, h.Org{
		ID: org.ID, Name: "Acme", AdminEmails: []string{"ops@example.com"},
		Retry:  h.Retry{Preset: "brief", DelaysSeconds: []float64{10, 20, 40, 80}, TimeoutSeconds: 15},
		Limits: h.Limits{MaxEndpoints: 100, PerMinute: 0, MaxInFlight: 9},
	}, app.Org())
	assert.Contains(t, h.List[h.Named](server.Client, "/v1/orgs?limit=7"), h.Named{ID: org.ID, Name: "Acme"})
}

func TestAppLifecycle(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, other := server.NewApp(), server.NewApp()
	sibling, apps := app.NewSibling(), "/v1/orgs/"+app.OrgID+"/apps"
	sibling.Patch("", h.JSON{"name": "Shop"}).Expect(http.StatusOK)
	listed := h.List[h.Named](server.Client, apps+"?limit=1")
	assert.Len(t, listed, 2)
	assert.Contains(t, listed, h.Named{ID: sibling.ID, Name: "Shop"})

	server.Post(apps, h.JSON{"id": other.ID}).Problem(http.StatusConflict)
	server.Post("/v1/orgs", h.JSON{"id": sibling.ID}).Problem(http.StatusConflict)
	server.Get("/v1/orgs/" + sibling.ID).Problem(http.StatusNotFound)
	server.Post("/v1/orgs/absent/apps", h.JSON{}).Problem(http.StatusNotFound)
}

func TestBadOrganisationsAreRefused(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	for body, names := range map[string]string{
		`{"id":"with.dot"}`:                        "id",
		`{"id":"a\u0000b"}`:                        "id",
		`{"id":"` + strings.Repeat("x", 65) + `"}`: "id",
		`{"name":"a\u0000b"}`:                      "name",
		`{"admin_emails":["nobody"]}`:              "admin_emails",
		`{"retry":{"preset":"eager"}}`:             "preset",
		`{"retry":{"delays_seconds":[-1]}}`:        "delays_seconds",
		`{"retry":{"timeout_seconds":0}}`:          "timeout_seconds",
		`{"limits":{"max_in_flight":0}}`:           "max_in_flight",
		`{"limits":{"per_minute":-1}}`:             "per_minute",
		`{"limits":{"per_minute":99999999999}}`:    "per_minute",
	} {
		assert.Contains(t, server.Post("/v1/orgs", body).Problem(http.StatusUnprocessableEntity).Detail, names)
	}
	server.Post("/v1/orgs", `{"id":`).Problem(http.StatusBadRequest)
}

func TestEventTypeCatalogue(t *testing.T) {
	t.Parallel()
	type entry struct {
		Type        string          `json:"type"`
		Description string          `json:"description"`
		Example     json.RawMessage `json:"example"`
	}
	server, name := h.Shared(t), h.NewID("invoice")+".paid"
	path := "/v1/event-types/" + name
	assert.Less(t, server.Put(path, h.JSON{"description": "Draft"}).Status, 300)
	server.Put(path, `{"description":"Paid in full","example":{"n":1152921506151679042}}`).Expect(http.StatusOK)
	want := entry{Type: name, Description: "Paid in full", Example: json.RawMessage(`{"n":1152921506151679042}`)}

	customer := server.WithKey(server.NewKey("customer", h.JSON{"app_id": server.NewApp().ID}))
	assert.Contains(t, h.List[entry](customer, "/v1/event-types"), want)
	customer.Delete(path).Problem(http.StatusForbidden)
	server.Put("/v1/event-types/two..dots", h.JSON{}).Problem(http.StatusUnprocessableEntity)

	server.Delete(path).Expect(http.StatusNoContent)
	assert.NotContains(t, h.List[entry](server.Client, "/v1/event-types"), want)
}
