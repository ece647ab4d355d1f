package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func (p *page) entries() int { return p.Find(".audit tbody tr").Length() }

func TestThePortalShowsItsOwnEntriesAndNoStaff(t *testing.T) {
	t.Parallel()
	server, url := h.Shared(t), h.NewReceiver(t).URL
	earlier := server.NewApp()
	earlier.RotateSecret(earlier.AddEndpoint(url, h.JSON{"id": "billing"}))
	server.Delete("/v1/orgs/" + earlier.OrgID).Expect(http.StatusNoContent)

	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "admin", "name": "<b>night shift</b>"}), http.StatusCreated)
	app := server.WithKey(key.Key).NewApp(h.JSON{"id": earlier.ID})
	app.AddEndpoint(url, h.JSON{"id": "billing"})
	customer := inPortal(t, server.URL, app)
	endpoint := customer.get("/portal/apps/" + app.ID + "/endpoints/billing").submit("/status").ok()
	log := customer.get("/portal/apps/" + app.ID + "/audit").ok().says("session.signed_in")
	assert.Equal(t, 2, endpoint.entries())
	assert.Equal(t, 5, log.entries())
	for _, p := range []*page{endpoint, log} {
		p.says("endpoint.created", "Operator", "endpoint.updated", "Portal user")
		assert.Equal(t, "status", p.Find(".audit small").Text())
		assert.NotRegexp(t, "night shift|from 127|secret_rotated|"+key.ID, p.body)
	}

	admin := signedIn(t, server.URL, key.Key)
	found := admin.get("/dashboard/audit").submit("/audit", "app", app.ID, "actor", key.ID).ok().says("<b>night shift</b>", "from 127.0.0.1")
	assert.Equal(t, 3, found.entries())
	assert.NotEmpty(t, found.submit("/audit", "action", "key.*").expect(http.StatusUnprocessableEntity).fault("action"))
	assert.Equal(t, "session.signed_in", server.Audit("actor=" + key.ID)[0].Action)

	support := signedIn(t, server.URL, server.NewKey("support"))
	assert.Zero(t, support.get("/dashboard/apps/"+app.ID+"/endpoints/billing").ok().entries())
}

func TestOnlyAdminsMeetTheSystemApp(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{"DOORSTEP_WARN_AFTER": "1ms", "DOORSTEP_HEALTH_INTERVAL": "1s"})
	admin, support := signedIn(t, server.URL, h.AdminKey), signedIn(t, server.URL, server.NewKey("support"))
	const endpoints = "/dashboard/apps/" + h.SystemApp + "/endpoints"
	failing := h.NewReceiver(t, h.Status(http.StatusBadGateway))
	admin.get(endpoints+"/new").ok().says("endpoint.secret_rotated", "delivery.failed").
		submit("/new", "url", failing.URL, "id", "own", "catalogue", "endpoint.created").ok()
	server.NewApp().AddEndpoint(h.NewReceiver(t).URL)
	admin.await("/dashboard", "A webhook is failing").says(failing.URL, "oldest:")
	admin.get("/dashboard/deliveries?q=own").ok().says(failing.URL, "System events")

	overview := support.get("/dashboard").ok().says("nothing is pending")
	for _, p := range []*page{overview, support.get("/dashboard/deliveries?q=own").ok()} {
		assert.NotRegexp(t, `doorstep\.system|System events|`+failing.URL, p.body)
	}
	support.get(endpoints).expect(http.StatusNotFound)
	for _, query := range []string{"", "?search=doorstep", "?search=" + h.SystemApp, "?search=system"} {
		assert.Zero(t, admin.get("/dashboard/orgs"+query).ok().Find(`main a[href*="`+h.SystemApp+`"]`).Length(), query)
	}
	admin.do(http.MethodPost, "/dashboard/apps/"+h.SystemApp+"/feed-keys", "").expect(http.StatusForbidden)

	const counted = "SELECT count(*) FROM doorstep.rollups WHERE endpoint_pk IS "
	database := server.Deployment.Env["DATABASE_URL"]
	h.Eventually(t, "the attempt to be counted", func() bool { return h.Query[int](t, database, counted+"NOT NULL") > 0 })
	assert.Zero(t, h.Query[int](t, database, counted+"NULL"), "the chart of all organisations")
}
