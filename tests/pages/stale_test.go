package pages

import (
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestAFormIsRefusedOnceItsIdHasGoneToAnother(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	orgPath, appPath := "/dashboard/orgs/"+app.OrgID, "/dashboard/apps/"+app.ID
	org, edit, keys := admin.get(orgPath), admin.get(orgPath+"/edit"), admin.get(orgPath+"/keys")
	settings, endpoint := admin.get(appPath+"/settings"), admin.get(appPath+"/endpoints/new")
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	successor := server.NewApp(h.JSON{"id": app.OrgID})
	before := successor.Org()

	for _, refused := range []*page{
		org.submit(app.OrgID + "/delete"), org.submit("/pause"), edit.submit("/edit", "limits.per_minute", "1"), keys.submit("/keys"),
		settings.submit(app.ID + "/delete"), settings.submit("/portal-links"), endpoint.submit("/new", "url", h.NewReceiver(t).URL),
	} {
		refused.expect(http.StatusConflict).says("Nothing was changed", "another now has its id")
	}
	require.Equal(t, before, successor.Org())
	successor.Get("").Expect(http.StatusOK)
}

func TestAFormSentAfterTheSessionEndedSaysSoAndLeadsBack(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	settings := "/dashboard/apps/" + app.ID + "/settings"
	for path, open := range map[string]*page{
		settings:                       admin.get(settings).submit("/portal-links"), // a page that answered a form
		"/dashboard/orgs/" + app.OrgID: admin.get("/dashboard/orgs/" + app.OrgID),
	} {
		open.submit("/sign-out")
		signIn := open.submit(app.ID+"/delete").ok().says("Nothing was done", "Your session had ended")
		require.Equal(t, path, signIn.submit("/sign-in", "key", h.AdminKey).ok().url.RequestURI())
	}

	open := inPortal(t, server.URL, app).get("/portal/apps/" + app.ID + "/feed-keys")
	open.submit("/sign-out")
	open.submit("/feed-keys").expect(http.StatusUnauthorized).says("Nothing was done")
}

func TestEveryFormSaysWhereItWasShown(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	org, inApp := "/orgs/"+app.OrgID, "/apps/"+app.ID
	endpoint := inApp + "/endpoints/" + app.AddEndpoint(h.NewReceiver(t).URL).ID
	for _, path := range []string{
		"/new-org", org, org + "/edit", org + "/keys", "/keys", "/catalogue/edit", inApp + "/settings", inApp + "/feed-keys",
		inApp + "/endpoints/new", endpoint, endpoint + "/edit", inApp + "/events/" + app.Publish("a.b", `{}`),
	} {
		forms := admin.get("/dashboard" + path).ok().Find("main form[method=post]")
		require.Positive(t, forms.Length(), path)
		forms.Each(func(_ int, form *goquery.Selection) {
			page := form.Find(`[name="source.page"]`).AttrOr("value", "")
			assert.Equal(t, path, strings.TrimPrefix(page, "/dashboard"), form.AttrOr("action", ""))
		})
	}
}
