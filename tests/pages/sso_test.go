package pages

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const (
	adminAddress   = "admin@example.com"
	supportAddress = "support@example.com"
)

// A company has a provider, and a server that signs people in through it.
type company struct {
	provider *h.IdentityProvider
	*h.Server
}

func newCompany(t *testing.T) company {
	provider := h.NewIdentityProvider(t)
	return company{provider, h.NewDeployment(t, provider.Env(), h.Env{
		"DOORSTEP_OIDC_ADMINS":  "Admin@Example.com, Platform Team",
		"DOORSTEP_OIDC_SUPPORT": supportAddress + ",helpdesk",
	}).Start(h.API)}
}

func withAddress(address string, more ...h.JSON) h.Person {
	return h.Person{Subject: h.NewID("sub"), Token: h.JSON{"email": address, "email_verified": true}.With(more...)}
}

// startSSO returns the provider's page.
func (v *visitor) startSSO(query string) *url.URL { return v.get("/dashboard/sso" + query).ok().url }

// callback signs in at the provider, and returns where that sends the browser, without going there.
func (c company) callback(t *testing.T, providerPage *url.URL, person h.Person) *url.URL {
	c.provider.QueueUser(person)
	v := newVisitor(t, "")
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	back, err := url.Parse(v.do(http.MethodPost, providerPage.String(), "").expect(http.StatusFound).header.Get("Location"))
	require.NoError(t, err)
	return back
}

func (c company) signIn(t *testing.T, person h.Person) *page {
	v := newVisitor(t, c.URL)
	return v.get(c.callback(t, v.startSSO(""), person).RequestURI())
}

// roleAt returns the visitor's role at a server, or "" if it is asked to sign in. Cookies take no notice of ports.
func (v *visitor) roleAt(base string) string {
	there := *v
	there.base = base
	return there.get("/dashboard").ok().Find(".account .chip").Text()
}

func withParameter(address *url.URL, name, value string) *url.URL {
	changed, query := *address, address.Query()
	query.Set(name, value)
	changed.RawQuery = query.Encode()
	return &changed
}

func TestSSO(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	// In turn, since the provider has one queue of people, and the last step stops it.
	c.testRoles(t)
	c.testTokens(t)
	c.testCallbacks(t)
	c.testAudit(t)
	c.testTwoProcesses(t)
	c.testChangedSettings(t)
	c.testInABrowser(t)
	c.testProviderDown(t)
	assert.NotContains(t, c.Output(), c.provider.ClientSecret)
}

func (c company) testRoles(t *testing.T) {
	const other = "other@example.com"
	verifiedAdmin := h.JSON{"email": adminAddress, "email_verified": true}
	for name, want := range map[string]struct {
		person h.Person
		role   string
	}{
		"an address in any case": {withAddress("ADMIN@example.com"), "admin"},
		"a support address":      {withAddress(supportAddress), "support"},
		"a group":                {withAddress(other, h.JSON{"groups": []string{"sales", "Platform Team"}}), "admin"},
		"one group, no address":  {h.Person{Subject: "1", Token: h.JSON{"groups": "helpdesk"}}, "support"},
		"both lists":             {withAddress(supportAddress, h.JSON{"groups": []string{"Platform Team"}}), "admin"},
		"true as a string":       {withAddress(adminAddress, h.JSON{"email_verified": "true"}), "admin"},
		"an address in UserInfo": {h.Person{Subject: "2", Info: verifiedAdmin}, "admin"},
		"a group in UserInfo":    {h.Person{Subject: "3", Info: h.JSON{"groups": []string{"helpdesk"}}}, "support"},

		"another group":          {withAddress(other, h.JSON{"groups": []string{"sales", "platform team"}}), ""},
		"an unverified address":  {withAddress(adminAddress, h.JSON{"email_verified": false}), ""},
		"false as a string":      {withAddress(adminAddress, h.JSON{"email_verified": "false"}), ""},
		"no word on the address": {withAddress(adminAddress, h.JSON{"email_verified": nil}), ""},
		"an address as a group":  {withAddress(other, h.JSON{"groups": []string{adminAddress}}), ""},
		"a group as an address":  {withAddress("helpdesk"), ""},
		"a letter that folds":    {withAddress("\u017fupport@example.com"), ""},
		"another's UserInfo":     {h.Person{Subject: "4", Info: verifiedAdmin.With(h.JSON{"sub": "5"})}, ""},
		"another verified address": {
			h.Person{Subject: "6", Token: h.JSON{"email": adminAddress}, Info: h.JSON{"email": other, "email_verified": true}}, "",
		},
	} {
		landed := c.signIn(t, want.person)
		assert.Equal(t, want.role, landed.visitor.roleAt(c.URL), name)
		if want.role == "" {
			landed.expect(http.StatusForbidden).says("neither a verified address nor a group")
		}
	}
	c.signIn(t, withAddress(supportAddress)).visitor.get("/dashboard/keys").expect(http.StatusForbidden).says("The role support may not")
}

func (c company) testTokens(t *testing.T) {
	for cause, claims := range map[string]h.JSON{
		"nonce is not":       {"nonce": "another"},
		"expected audience":  {"aud": "another"},
		"another client":     {"aud": []string{c.provider.ClientID, "another"}, "azp": "another"},
		"different provider": {"iss": c.provider.Issuer() + "/another"},
		"token is expired":   {"exp": 1},
		"no subject":         {"sub": ""},
	} {
		refused := c.signIn(t, withAddress(adminAddress, claims)).expect(http.StatusUnauthorized).says("could not be confirmed")
		assert.False(t, refused.visitor.isSignedIn(), cause)
		c.WaitOutput(cause)
	}
}

func (c company) testCallbacks(t *testing.T) {
	v, other := newVisitor(t, c.URL), newVisitor(t, c.URL)
	firstTab, secondTab := v.startSSO("?next=/dashboard/orgs"), v.startSSO("?next=/healthz")
	require.Equal(t, "S256", firstTab.Query().Get("code_challenge_method"))
	require.Equal(t, "openid email profile groups", firstTab.Query().Get("scope"))
	back := c.callback(t, firstTab, withAddress(adminAddress))

	other.get(back.RequestURI()).expect(http.StatusBadRequest).says("not started in this browser")
	othersState := other.startSSO("").Query().Get("state")
	for _, state := range []string{"", "wrong", othersState, back.Query().Get("state") + "A"} {
		v.get(withParameter(back, "state", state).RequestURI()).expect(http.StatusBadRequest)
	}
	spare := c.callback(t, firstTab, withAddress(adminAddress))
	other.get(withParameter(spare, "state", othersState).RequestURI()).expect(http.StatusUnauthorized)
	c.WaitOutput("invalid_grant") // PKCE: the code is not for that state's verifier
	denied := v.get(withParameter(back, "error", "<i>denied</i>").RequestURI()).expect(http.StatusForbidden).says("<i>denied</i>")
	assert.Equal(t, "/dashboard/orgs", denied.value("next"))
	require.False(t, v.isSignedIn() || other.isSignedIn())

	assert.Equal(t, "/dashboard/orgs", v.get(back.RequestURI()).ok().url.Path)
	v.get(back.RequestURI()).expect(http.StatusUnauthorized) // a code works once
	assert.Equal(t, "/dashboard", v.get(c.callback(t, secondTab, withAddress(adminAddress)).RequestURI()).ok().url.Path)
}

func (c company) testAudit(t *testing.T) {
	person, app := withAddress(adminAddress), c.NewApp()
	v := c.signIn(t, person).visitor
	v.get("/dashboard/apps/"+app.ID+"/settings").submit("/settings", "name", "Renamed").ok()
	v.get("/dashboard/audit").says(adminAddress).submit("/sign-out")
	assert.False(t, v.isSignedIn())
	entries := c.Audit("actor=" + person.Subject)
	require.Equal(t, []string{"session.signed_out", "app.updated", "session.signed_in"}, h.Actions(entries))
	for _, entry := range entries {
		assert.Equal(t, []string{"person", adminAddress, "127.0.0.1"}, []string{entry.Actor.Kind, entry.Actor.Name, entry.IP})
	}
	assert.NotContains(t, inPortal(t, c.URL, app).get("/portal/apps/"+app.ID+"/audit").says("app.updated").body, adminAddress)

	posing := withAddress(adminAddress, h.JSON{"email_verified": false, "groups": "helpdesk"})
	c.signIn(t, posing).ok()
	assert.Equal(t, adminAddress+" (unverified)", c.Audit("actor=" + posing.Subject)[0].Actor.Name)
}

func (c company) testTwoProcesses(t *testing.T) {
	// It also has a wrong client secret, which only the end of a sign-in needs.
	starter := c.Deployment.Start(h.API, h.Env{"DOORSTEP_PUBLIC_URL": c.URL, "DOORSTEP_OIDC_CLIENT_SECRET": "mistyped-secret"})
	v := newVisitor(t, starter.URL)
	assert.Equal(t, c.URL+"/dashboard/sso", v.get("/dashboard").Find("a.button").AttrOr("href", ""))
	back := c.callback(t, v.startSSO(""), withAddress(adminAddress))
	require.True(t, strings.HasPrefix(back.String(), c.URL+"/dashboard/sso/callback?"), back)

	v.get(back.RequestURI()).expect(http.StatusUnauthorized)
	starter.WaitOutput("invalid_client")
	assert.NotContains(t, starter.Output(), "mistyped-secret", "the provider repeats it in its answer")

	v.base = c.URL
	v.get(back.RequestURI()).ok()
	assert.Equal(t, "admin", v.roleAt(starter.URL))
}

func (c company) testChangedSettings(t *testing.T) {
	moved := c.signIn(t, withAddress(adminAddress)).visitor
	removed := c.signIn(t, withAddress(supportAddress)).visitor
	kept := c.signIn(t, h.Person{Subject: "7", Token: h.JSON{"groups": "Platform Team"}}).visitor
	relisted := c.Deployment.Start(h.API, h.Env{"DOORSTEP_OIDC_ADMINS": "Platform Team", "DOORSTEP_OIDC_SUPPORT": adminAddress})
	assert.Equal(t, "support", moved.roleAt(relisted.URL))
	assert.Empty(t, removed.roleAt(relisted.URL))
	assert.Equal(t, "admin", kept.roleAt(relisted.URL))

	off := h.Env{"DOORSTEP_OIDC_ADMINS": "", "DOORSTEP_OIDC_SUPPORT": ""}
	for name := range c.provider.Env() {
		off[name] = ""
	}
	for _, change := range []h.Env{off, {"DOORSTEP_OIDC_CLIENT_ID": "another"}, {"DOORSTEP_ADMIN_KEY": h.AdminKey + "-changed"}} {
		assert.Empty(t, kept.roleAt(c.Deployment.Start(h.API, change).URL), change)
	}
}

func (c company) testInABrowser(t *testing.T) {
	// Unlike newBrowser's, this one may visit the provider.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	require.NoError(t, chromedp.Listen(ctx, func(any) {}), "start Chromium; make test installs it")
	b := &browser{t: t, ctx: ctx, base: c.URL}
	signInAs := func(address string) {
		b.press("Sign in with single sign-on")
		b.until(`location.hostname === "localhost"`)
		c.provider.QueueUser(withAddress(address))
		b.press("Continue")
	}
	b.open("/dashboard/orgs?search=a")
	signInAs("other@example.com")
	b.sees("You are signed in at the provider as other@example.com")
	signInAs(adminAddress)
	b.sees("Sign out")
	assert.Equal(t, c.URL+"/dashboard/orgs?search=a", b.read("location.href"))
}

func (c company) testProviderDown(t *testing.T) {
	earlier := c.signIn(t, withAddress(adminAddress)).visitor
	v := newVisitor(t, c.URL)
	back := c.callback(t, v.startSSO(""), withAddress(adminAddress))
	require.NoError(t, c.provider.Server.Close())
	v.get(back.RequestURI()).expect(http.StatusServiceUnavailable).says("The provider is not available")

	server := c.Deployment.Start(h.API)
	server.WaitOutput(`"check":"Single sign-on"`)
	assert.Equal(t, "admin", earlier.roleAt(server.URL))
	down := newVisitor(t, server.URL).get("/dashboard/sso").expect(http.StatusServiceUnavailable).says("or use a key")
	assert.Equal(t, "/dashboard", down.submit("/sign-in", "key", h.AdminKey).ok().url.Path)
}

func TestWithoutSSOTheSignInPageOffersNone(t *testing.T) {
	t.Parallel()
	v := newVisitor(t, h.Shared(t).URL)
	assert.NotContains(t, v.get("/dashboard").ok().body, "/sso")
	v.get("/dashboard/sso").expect(http.StatusNotFound).says("Single sign-on is not set up")
}
