package pages

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestAnOrganisationsKeyIsForOneOfItsOwnApps(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	first, other, admin := server.NewApp(), server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	second := first.NewSibling()
	follow := func() *page {
		return admin.get(admin.get("/dashboard/orgs/"+first.OrgID).Find(`a:contains("Create a key")`).AttrOr("href", "")).ok()
	}
	older := follow()
	first.Delete("").Expect(http.StatusNoContent)
	server.Post("/v1/orgs/"+other.OrgID+"/apps", h.JSON{"id": first.ID}).Expect(http.StatusCreated)
	require.Contains(t, older.submit("/keys").expect(http.StatusUnprocessableEntity).fault("app_id"), "this organisation's apps")

	form := follow()
	offered := form.Find("#app_id option").Map(func(_ int, option *goquery.Selection) string { return option.AttrOr("value", "") })
	require.Equal(t, []string{second.ID}, offered)
	second.As(form.submit("/keys").ok().secret()).Get("/webhook-endpoints").Expect(http.StatusOK)

	second.Delete("").Expect(http.StatusNoContent)
	follow().says("it has none")
}

func TestAKeyIsFoundAmongSixty(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin, word := server.NewApp(), signedIn(t, server.URL, h.AdminKey), h.NewID("w")
	for i := range 60 {
		server.NewKey("feed", h.JSON{"app_id": app.ID, "name": fmt.Sprintf("%s Key %02d", word, i)})
	}
	keys := admin.get("/dashboard/keys").submit("/keys", "name", word+" newest").ok().says(word + " newest")
	search := func(text string) *page { return admin.get("/dashboard/keys?search=" + text).ok() }
	require.Equal(t, 1, keys.Find(`form[role=search][action="/dashboard/keys"]`).Length())
	require.Equal(t, 1, search(word+"+KEY+00").says(word+" Key 00").Find("tbody tr").Length())
	admin.get(search(app.ID).says(word+" Key 59").Find("a[rel=next]").AttrOr("href", "")).says(word + " Key 00")
	search("%25").says("No key matches")
	admin.get("/dashboard/orgs/"+app.OrgID).says(word+" Key 59", "See all the keys")
}

func TestRevokingLinksOffersToRevokeTheKeysMadeThroughThem(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	path, settings := "/apps/"+app.ID+"/feed-keys", "/dashboard/apps/"+app.ID+"/settings"
	customer := inPortal(t, server.URL, app)
	theirs := customer.get("/portal"+path).submit("/feed-keys", "name", "their laptop").ok().secret()
	ours := admin.get("/dashboard"+path).submit("/feed-keys", "name", "our archive").ok().secret()
	earlier := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "feed", "app_id": app.ID, "name": "an earlier key"}), http.StatusCreated)
	_, err := server.Deployment.Postgres().Exec(t.Context(), "UPDATE doorstep.keys SET made_by = DEFAULT WHERE id = $1", earlier.ID)
	require.NoError(t, err)

	listed := customer.get("/portal" + path)
	require.Equal(t, 1, listed.Find(`form[action$="/delete"]`).Length())
	for _, name := range []string{"our archive", "an earlier key"} {
		id := listed.Find(`td:contains("` + name + `") small`).Text()
		customer.do(http.MethodPost, "/portal"+path+"/"+id+"/delete", "").expect(http.StatusForbidden)
	}

	offer := admin.get(settings).says("Also revoke the 1 feed key", "their laptop", "so they stay: an earlier key")
	require.NotContains(t, offer.text(), "our archive")
	offer = offer.submit("/portal-links/delete").ok().says("No feed key was")
	app.As(theirs).Get("/events").Expect(http.StatusOK)
	offer.submit("/portal-links/delete", "keys", "revoke").ok().says("so are the feed keys")
	app.As(theirs).Get("/events").Expect(http.StatusUnauthorized)
	app.As(ours).Get("/events").Expect(http.StatusOK)
	app.As(earlier.Key).Get("/events").Expect(http.StatusOK)
	offer.submit("/portal-links/delete", "keys", "revoke").ok().says("No feed key was")
}
