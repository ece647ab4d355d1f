package pages

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func nameOf(server *h.Server, path string) string {
	return h.Get[struct{ Name string }](server.Client, path).Name
}

func TestAnOlderTabChangesOnlyWhatWasEditedOfAnOrganisation(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(h.Retries(5)), signedIn(t, server.URL, h.AdminKey)
	older := admin.get("/dashboard/orgs/" + app.OrgID + "/edit")
	newer := app.UpdateOrg(h.Ceilings(7, 70).With(h.Retries(1, 2), h.JSON{"name": "Newer", "admin_emails": []string{"a@example.com"}}))

	older.submit("/edit").ok().says("Nothing was edited")
	require.Equal(t, newer.Limits, app.Org().Limits)

	refused := older.submit("/edit", "retry.timeout_seconds", "99", "limits.per_minute", "80").expect(http.StatusUnprocessableEntity)
	refused.submit("/edit", "retry.timeout_seconds", "9").ok().says("Saved.", "Newer", "a@example.com", "0 of 80", "0 of 7", "each with 9 s")
	require.Equal(t, []float64{1, 2}, app.Org().Retry.DelaysSeconds)

	older.submit("/edit", "retry.delays_seconds", "7s").ok().says("2 attempts", "+7 s", "each with 9 s")
}

func TestAnOlderTabChangesOnlyWhatWasEditedOfAnEndpoint(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL + "/old")
	older := inPortal(t, server.URL, app).get("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID + "/edit")
	app.UpdateEndpoint(endpoint, h.JSON{"url": receiver.URL + "/new", "event_types": []string{"a.*"}, "headers": h.JSON{"X-Token": "kept"}})

	older.submit("/edit", "description", "edited").ok().says("Saved.", "edited", receiver.URL+"/new")
	require.Equal(t, []string{"a.*"}, app.Endpoint(endpoint).EventTypes)
	app.Publish("a.b", `{}`)
	require.Equal(t, "kept", receiver.Wait(1)[0].Header.Get("X-Token"))
}

func TestAnOlderTabChangesOnlyWhatWasEditedOfAnAppOrAnEventType(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	settings := admin.get("/dashboard/apps/" + app.ID + "/settings")
	app.Patch("", h.JSON{"name": "Newer"}).Expect(http.StatusOK)
	settings.submit("/settings").ok().says("Nothing was edited", "Newer")

	eventType := h.NewID("type")
	server.Put("/v1/event-types/"+eventType, h.JSON{"description": "first"})
	path := "/dashboard/catalogue/edit?type=" + eventType
	older := admin.get(path)
	server.Put("/v1/event-types/"+eventType, `{"description":"newer"}`)
	refused := older.submit("/edit", "example", "{").expect(http.StatusUnprocessableEntity).says("Edit " + eventType)
	refused.submit("/edit", "example", "[1]").ok()
	admin.get(path).says("newer", "[1]")
}

func TestInABrowserLineEndsAreNoEdit(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL, h.JSON{"description": "two\nlines", "headers": h.JSON{"A": "1", "B": "2"}})
	app.Publish("invoice.paid", `1`) // for the form to offer as a sample
	b := newBrowser(t, server.URL)
	b.open(portalLink(app))
	b.open("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID + "/edit")
	b.press("Save")
	b.sees("Nothing was edited")
	require.Equal(t, "two\nlines", h.Get[struct{ Description string }](app.Client, endpoint.Path()).Description)
}

func TestTheFirstAppFollowsItsOrganisationsNameUnlessNamedApart(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, second := server.NewApp(h.JSON{"name": "Old"}), h.NewID("app")
	server.Post("/v1/orgs/"+app.OrgID+"/apps", h.JSON{"id": second, "name": "Old"}).Expect(http.StatusCreated)
	signedIn(t, server.URL, h.AdminKey).get("/dashboard/orgs/"+app.OrgID+"/edit").submit("/edit", "name", "New").ok()
	require.Equal(t, "New", inPortal(t, server.URL, app).get("/portal").Find(".who").Text())
	require.Equal(t, "Old", nameOf(server, "/v1/apps/"+second))

	app.Patch("", h.JSON{"name": "Shop"}).Expect(http.StatusOK)
	app.UpdateOrg(h.JSON{"name": "Newest"})
	require.Equal(t, "Shop", nameOf(server, "/v1/apps/"+app.ID))
}

func TestAFormIsEmptyAgainAfterItsSecretIsShown(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	const own = "a secret of my very own"
	created := inPortal(t, server.URL, app).get("/portal/apps/"+app.ID+"/endpoints/new").
		submit("/new", "url", h.NewReceiver(t).URL, "secret", own+" at first").ok()
	require.Empty(t, created.value("secret"))
	rotated := created.submit("/rotate-secret", "secret", own, "overlap_seconds", "0").ok()
	require.Equal(t, own, rotated.secret())
	require.Empty(t, rotated.value("secret"))
	require.True(t, strings.HasPrefix(rotated.submit("/rotate-secret").ok().says("also signs until").secret(), "whsec_"))
}

func TestErrorsAreInTheFormsWords(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(h.JSON{"limits": h.JSON{"max_endpoints": 1}}), signedIn(t, server.URL, h.AdminKey)
	url := h.NewReceiver(t).URL
	org, endpoints := "/orgs/"+app.OrgID, "/apps/"+app.ID+"/endpoints"
	off := endpoints + "/" + app.AddEndpoint(url, h.JSON{"status": "disabled"}).ID
	for _, c := range []struct {
		page, form  string
		sent        []string
		field, want string
	}{
		{"/new-org", "/new-org", nil, "name", "“Name” is required."},
		{org, "/apps", nil, "name", "“Name” is required."},
		{org + "/edit", "/edit", []string{"name", " "}, "name", "“Name” is required."},
		{org + "/edit", "/edit", []string{"limits.max_in_flight", "0"}, "limits.max_in_flight", "“Attempts in flight” must be from 1 to"},
		{org + "/edit", "/edit", []string{"admin_emails", "nobody"}, "admin_emails", `“Admins' addresses” holds "nobody"`},
		{org + "/edit", "/edit", []string{"retry.preset", "own", "retry.delays_seconds", "800h"}, "retry.delays_seconds", "“Its own waits” must be from 0 s to 30 days"},
		{"/keys", "/keys", []string{"role", "feed"}, "app_id", "“App id” is required"},
		{off + "/edit", "/edit", []string{"headers", "Host: a"}, "headers", "“Custom headers” cannot set Host"},
		{off + "/edit", "/edit", []string{"event_types", "a..b"}, "event_types", `“Types or prefixes” holds "a..b"`},
		{off, "/rotate-secret", []string{"secret", strings.Repeat("x", 257)}, "secret", "“Your own secret” is longer"},
		{off, "/recover", nil, "", "turn it on first"},
		{endpoints + "/new", "/new", []string{"url", url}, "", "its limit of 1 endpoints."},
	} {
		refused := admin.get("/dashboard"+c.page).submit(c.form, c.sent...)
		require.Contains(t, refused.Find(".notice.bad").Text(), c.want)
		require.Equal(t, c.field, refused.Find("[aria-invalid]").AttrOr("name", ""), c.want)
	}
}

func TestTheRootLeadsToTheDashboard(t *testing.T) {
	t.Parallel()
	require.Equal(t, "/dashboard", signedIn(t, h.Shared(t).URL, h.AdminKey).get("/").ok().url.Path)
}
