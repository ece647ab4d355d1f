package pages

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var readOnly = h.JSON{"read_only": true}

func (p *page) link(label string) string {
	p.visitor.t.Helper()
	address, found := p.Find("a:contains('" + label + "')").Attr("href")
	require.True(p.visitor.t, found, "%s has no link %s", p.url, label)
	return address
}

func (p *page) press(label string) *page {
	p.visitor.t.Helper()
	return p.visitor.get(p.link(label)).ok()
}

func (p *page) reload() *page { return p.visitor.get(p.url.RequestURI()) }

func TestALinksBadFieldIsRefusedByName(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for field, values := range map[string][]any{
		"read_only":  {"yes"},
		"theme":      {"blue", 1},
		"return_url": {"javascript:alert(1)", "/settings", "//example.com", "https://", "https://example.com/\n", "https://example.com/" + strings.Repeat("a", 2048)},
		"actor":      {"me", h.JSON{}, h.JSON{"name": "No id"}, h.JSON{"id": "a\x00"}, h.JSON{"id": "a", "name": strings.Repeat("a", 256)}, h.JSON{"id": "a", "kind": "key"}},
	} {
		for _, value := range values {
			assert.Contains(t, app.Post("/portal-links", h.JSON{field: value}).Problem(http.StatusUnprocessableEntity).Detail, field, value)
		}
	}
}

func TestALinkBringsItsThemeItsWayBackAndItsActor(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, v := server.NewApp(), newVisitor(t, server.URL)
	const back, name = `https://app.example.com/settings?tab="hooks"&a=1`, "<b>Zoë</b>"
	home := v.follow(portalLink(app, h.JSON{"theme": "dark", "return_url": back, "actor": h.JSON{"id": app.ID + "-user", "name": name}}))
	assert.Equal(t, "dark", home.Find("html").AttrOr("data-theme", ""))
	assert.Equal(t, back, home.link("Back to your account"))

	plain := v.follow(portalLink(app))
	assert.Zero(t, plain.Find("[data-theme], .back").Length())
	home.press("Add an endpoint").submit("/new", "url", h.NewReceiver(t).URL).ok()
	plain.press("Audit log").says(name, "Portal user")
	assert.Equal(t, back, home.submit("/sign-out").says("You are signed out").link("Back to"))

	entries := server.Audit("actor=" + app.ID + "-user")
	require.Equal(t, []string{"session.signed_out", "endpoint.created", "session.signed_in"}, h.Actions(entries))
	for _, entry := range entries {
		assert.Equal(t, [2]string{"portal", name}, [2]string{entry.Actor.Kind, entry.Actor.Name})
	}
}

func TestTheDashboardMakesAReadOnlyLinkForSomeone(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	settings := signedIn(t, server.URL, h.AdminKey).get("/dashboard/apps/" + app.ID + "/settings")
	link := settings.submit("/portal-links", "read_only", "true", "actor.id", "the auditor").ok().secret()
	newVisitor(t, server.URL).follow(link).says("Read-only").press("Audit log").says("the auditor")
}

func TestPortalsWorkSideBySideInOneBrowser(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	first, second := server.NewApp(h.JSON{"name": "First"}), server.NewApp(h.JSON{"name": "Second"})
	v := newVisitor(t, server.URL)
	full := v.follow(portalLink(first))
	form := full.press("Add an endpoint")
	looking := v.follow(portalLink(first, readOnly))
	other := v.follow(portalLink(second))

	form.submit("/new", "url", receiver.URL+"/first").ok()
	other.press("Add an endpoint").submit("/new", "url", receiver.URL+"/second").ok()
	assert.NotContains(t, full.reload().says("/first", "Add an endpoint").text(), "/second")
	assert.NotContains(t, other.reload().says("/second").text(), "/first")
	assert.NotContains(t, looking.reload().says("/first", "Read-only").text(), "Add an endpoint")
	assert.Equal(t, "First", full.press("Event catalogue").Find(".who").Text())
	v.get(other.url.Path + "/apps/" + first.ID + "/endpoints").expect(http.StatusNotFound)

	// An address with no view follows the last link, of the app if it names one.
	v.get("/portal").says("/second")
	v.get("/portal/apps/"+first.ID+"/endpoints").says("/first", "Read-only")
	v.do(http.MethodPost, "/portal/apps/"+first.ID+"/endpoints/new", "url="+receiver.URL).expect(http.StatusForbidden).says("read-only link may not")

	// A view is only an address: with no cookie of its own, no other stands in.
	viewer := newVisitor(t, server.URL)
	viewer.follow(portalLink(first, readOnly))
	viewer.get(full.url.Path).expect(http.StatusUnauthorized)
	full = v.follow(portalLink(first))
	looking.submit("/sign-out").ok()
	looking.reload().expect(http.StatusUnauthorized)
	full.reload().ok()
	other.reload().ok()
}

func TestASessionThatHasOnlyTheWholePortalsCookieWorks(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	home := inPortal(t, server.URL, app).get("/portal")
	token := home.visitor.client.Jar.Cookies(home.url)[0].Value

	v := newVisitor(t, server.URL)                                                                             // as 0.1.0 left a browser
	v.client.Jar.SetCookies(home.url, []*http.Cookie{{Name: "portal_session", Value: token, Path: "/portal"}}) //nolint:gosec // It is plain HTTP.
	v.get("/portal").ok().press("Add an endpoint").submit("/new", "url", h.NewReceiver(t).URL).ok().submit("/sign-out").ok()
	home.reload().expect(http.StatusUnauthorized)
}

func TestAReadOnlyLinkShowsNoControlThatItCannotUse(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp(h.Retries(3600))
	app.AddEndpoint(h.NewReceiver(t, h.Status(http.StatusInternalServerError)).URL, h.JSON{"ordered": true})
	app.Patch(app.AddEndpoint(h.NewReceiver(t).URL).Path(), h.JSON{"status": "disabled"}).Expect(http.StatusOK)
	first, second := app.Publish("invoice.paid", `1`), app.Publish("invoice.paid", `2`)
	app.WaitLog(first, 1)
	v := newVisitor(t, server.URL)
	root := v.follow(portalLink(app, readOnly)).url.Path
	v.await(root+"/apps/"+app.ID+"/events/"+second, "ahead of it is "+first)

	var texts strings.Builder
	seen := map[string]bool{root: true}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		p := v.get(queue[0]).ok()
		texts.WriteString(p.text())
		assert.Zero(t, p.Find(`form[method=post]:not([action$="/sign-out"]), [popovertarget]`).Length(), queue[0])
		p.Find(`a[href^="/"]`).Each(func(_ int, a *goquery.Selection) {
			address, err := url.Parse(a.AttrOr("href", ""))
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(address.Path, root), "%s leaves its view for %s", queue[0], address)
			if !seen[address.Path] {
				seen[address.Path] = true
				queue = append(queue, address.String())
			}
		})
	}
	for _, place := range []string{"cannot recover them", "This endpoint was off", "ahead of it is", "session.signed_in"} {
		assert.Contains(t, texts.String(), place, "where a full link has controls")
	}
}
