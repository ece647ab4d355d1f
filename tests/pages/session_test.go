package pages

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func (v *visitor) isSignedIn() bool { return v.get("/dashboard").url.Path == "/dashboard" }

func TestSigningIn(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	v := newVisitor(t, server.URL)
	refused := v.signIn("not-a-key-at-all").expect(http.StatusUnauthorized)
	require.Contains(t, refused.fault("key"), "not valid")
	require.NotContains(t, refused.body, "not-a-key-at-all")
	require.Contains(t, v.signIn(server.NewKey("publisher")).expect(http.StatusForbidden).fault("key"), "admin or support")
	require.Contains(t, v.signIn(server.NewKey("support", h.JSON{"environment": "test"})).fault("key"), "confined")
	require.False(t, v.isSignedIn())

	require.Equal(t, "/dashboard/orgs?search=a", v.get("/dashboard/orgs?search=a").submit("/sign-in", "key", h.AdminKey).ok().url.RequestURI())
	for _, elsewhere := range []string{"/healthz", "/dashboardx", "//" + strings.TrimPrefix(server.URL, "http://") + "/healthz"} {
		require.Equal(t, "/dashboard", v.get("/dashboard/sign-in").submit("/sign-in", "key", h.AdminKey, "next", elsewhere).url.Path)
	}

	copied, home := newVisitor(t, server.URL), v.get("/dashboard")
	copied.client.Jar.SetCookies(home.url, v.client.Jar.Cookies(home.url))
	require.True(t, copied.isSignedIn())
	home.submit("/sign-out")
	require.False(t, copied.isSignedIn(), "signing out ends the session itself")
}

func TestASessionEndsWithItsKeyLinkOrApp(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "support"}), http.StatusCreated)
	support := signedIn(t, server.URL, key.Key)
	server.Delete("/v1/keys/" + key.ID).Expect(http.StatusNoContent)
	require.False(t, support.isSignedIn())

	app := server.NewApp()
	link := strings.TrimPrefix(portalLink(app), server.URL)
	first, second := newVisitor(t, server.URL), newVisitor(t, server.URL)
	require.Regexp(t, "^"+viewPath+"$", first.get(link).ok().url.RequestURI())
	second.get(link).ok()
	second.get(strings.Replace(link, "/portal", "/dashboard", 1))
	require.False(t, second.isSignedIn(), "a portal link does not open the dashboard")
	signedIn(t, server.URL, h.AdminKey).get("/dashboard/apps/" + app.ID + "/settings").says("Links that still work: 1").submit("/portal-links/delete").ok()
	first.get("/portal").expect(http.StatusUnauthorized).says("This link has expired")
	second.get(link).expect(http.StatusUnauthorized)

	customer := inPortal(t, server.URL, app)
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	app = server.NewApp(h.JSON{"id": app.OrgID})
	customer.get("/portal").expect(http.StatusUnauthorized)

	require.Contains(t, app.Post("/portal-links", h.JSON{"expires_in_seconds": 0}).Problem(http.StatusUnprocessableEntity).Detail, "expires_in_seconds")
	link = strings.TrimPrefix(portalLink(app, h.JSON{"expires_in_seconds": 1}), server.URL)
	customer.get(link)
	h.Eventually(t, "the link to expire", func() bool { return newVisitor(t, server.URL).get(link).status == http.StatusUnauthorized })
	customer.get("/portal").expect(http.StatusUnauthorized)
}

func TestSettingsShapeTheCookiesAndThePortal(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_BRAND_NAME": "Ledgerly", "DOORSTEP_BRAND_COLOR": "ffd400", "DOORSTEP_HEADER_PREFIX": "x-ledgerly", "DOORSTEP_LOG_LEVEL": "debug"})
	server := deployment.Start(h.API)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	link := portalLink(app)
	customer := newVisitor(t, server.URL)
	home := customer.get(strings.TrimPrefix(link, server.URL)).says("Ledgerly")
	require.NotContains(t, home.body, "/dashboard")
	require.Contains(t, customer.get(home.Find("link[rel=stylesheet]").AttrOr("href", "")).ok().body, "--brand: #ffd400; --on-brand: #000")
	require.NotContains(t, strings.ToLower(customer.get("/portal/verify").says("x-ledgerly-signature").body), "doorstep")
	require.NotContains(t, server.Output(), link[strings.Index(link, "=")+1:])

	const newKey = "another-admin-key-for-this-test"
	proxied := deployment.Start(h.API, h.Env{"DOORSTEP_ADMIN_KEY": newKey, "DOORSTEP_PUBLIC_URL": "https://webhooks.example.com"})
	admin.base = proxied.URL
	require.False(t, admin.isSignedIn(), "a session ends with DOORSTEP_ADMIN_KEY")
	admin.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	admin.header.Set("Origin", "https://webhooks.example.com")
	cookie, err := http.ParseSetCookie(admin.do(http.MethodPost, "/dashboard/sign-in", "key="+newKey).expect(http.StatusSeeOther).header.Get("Set-Cookie"))
	require.NoError(t, err)
	require.True(t, cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteLaxMode && !cookie.Expires.IsZero(), cookie.Raw)
}

func TestAnotherSiteCanChangeNothing(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	for name, value := range map[string]string{"Origin": "https://elsewhere.example", "Sec-Fetch-Site": "same-site"} {
		admin, customer := signedIn(t, server.URL, h.AdminKey), inPortal(t, server.URL, app)
		admin.header.Set(name, value)
		customer.header.Set(name, value)
		admin.do(http.MethodPost, "/dashboard/orgs/"+app.OrgID+"/pause", "").expect(http.StatusForbidden)
		admin.do(http.MethodPost, queuePath(app)+":pause", "").expect(http.StatusForbidden)
		admin.do(http.MethodPost, "/dashboard/sign-in", "key="+h.AdminKey).expect(http.StatusForbidden)
		customer.do(http.MethodPost, "/portal/apps/"+app.ID+"/endpoints/"+endpoint.ID+"/delete", "").expect(http.StatusForbidden)
		for _, p := range []*page{admin.get("/dashboard"), admin.get("/dashboard/queues"), customer.get("/portal")} {
			require.Contains(t, p.ok().header.Get("Content-Security-Policy"), "default-src 'none'")
		}
	}
	require.False(t, app.Org().Paused)
	require.Equal(t, "active", app.Endpoint(endpoint).Status)
}
