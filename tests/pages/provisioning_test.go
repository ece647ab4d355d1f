package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestAnEndpointsFormsAreRefusedOnceItsIdHasGoneToAnother(t *testing.T) {
	t.Parallel()
	server, url := h.Shared(t), h.NewReceiver(t).URL
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	list := "/dashboard/apps/" + app.ID + "/endpoints"
	// This id is also the path of the form.
	created := admin.get(list+"/new").submit("/new", "url", url, "id", "new").ok()
	assert.Contains(t, admin.get(list+"/new").submit("/new", "url", url, "id", "new").fault("id"), "exists already")
	path := admin.get(list).Find("a.row-link").AttrOr("href", "")
	shown, edit := admin.get(path).ok().says("Send a test"), admin.get(path+"/edit").ok()

	app.Delete("/webhook-endpoints/new").Expect(http.StatusNoContent)
	successor := app.AddEndpoint(url, h.JSON{"id": "new"})
	for _, refused := range []*page{created.submit("/delete"), shown.submit("/rotate-secret"), edit.submit("/edit", "description", "x")} {
		refused.expect(http.StatusConflict).says("the endpoint on that page has been deleted")
	}
	admin.get(path).submit("/status").ok()
	assert.Equal(t, "disabled", app.Endpoint(successor).Status)
}

func TestEditingMetadataKeepsItsOtherEntries(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	stored := map[string]string{"crm:id": " two\nlines", "quote": `"<b>"`, "plain": "it's: `so`", "empty": ""}
	app, admin := server.NewApp(h.JSON{"metadata": h.JSON{"risk": "churning"}}), signedIn(t, server.URL, h.AdminKey)
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL, h.JSON{"metadata": stored})
	portal := inPortal(t, server.URL, app)
	form := portal.get("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID + "/edit")
	saved := form.submit("/edit", "metadata", form.Find("#metadata").Text()+"plan: pro").ok().says(`"<b>"`)
	assert.NotContains(t, saved.body, "churning")
	stored["plan"] = "pro"
	assert.Equal(t, stored, h.Get[struct{ Metadata map[string]string }](app.Client, endpoint.Path()).Metadata)

	form = admin.get("/dashboard/orgs/" + app.OrgID + "/edit")
	assert.Contains(t, form.submit("/edit", "metadata", "no colon").fault("metadata"), "one entry a line")
	form.submit("/edit", "name", "Acme").ok().says("churning")
}

func TestASessionEndsWhenItsKeyExpires(t *testing.T) {
	t.Parallel()
	server, name := h.Shared(t), h.NewID("key")
	admin := signedIn(t, server.URL, h.AdminKey)
	key := admin.get("/dashboard/keys").submit("/keys", "name", name, "role", "support", "expires_at", "2200-01-02T10:00").ok().secret()
	admin.get("/dashboard/keys?search="+name).says("expires 2 Jan 2200 10:00 UTC", "No use recorded")
	support := signedIn(t, server.URL, key)
	_, err := server.Deployment.Postgres().Exec(t.Context(), "UPDATE doorstep.keys SET expires_at = now() WHERE name = $1", name)
	require.NoError(t, err)
	assert.Equal(t, "/dashboard/sign-in", support.get("/dashboard").url.Path)
	admin.get("/dashboard/keys?search=" + name).says("Expired")
	assert.Contains(t, support.signIn(server.NewKey("provisioner")).fault("key"), "takes an admin or support key")
}

func TestSearchingAnEndpointIdThatSeveralAppsUseAsksWhich(t *testing.T) {
	t.Parallel()
	server, id := h.Shared(t), h.NewID("billing")
	one, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	two := one.NewSibling()
	for _, app := range []*h.App{one, two} {
		app.AddEndpoint(h.NewReceiver(t).URL, h.JSON{"id": id})
	}
	for query, want := range map[string]string{"q=": "/endpoints/" + id, "endpoint_id=": "/deliveries?endpoint_id=" + id} {
		links := admin.get("/dashboard/deliveries?" + query + id).ok().says("Which endpoint?").Find("a.url")
		assert.Equal(t, "/dashboard/apps/"+one.ID+want, links.First().AttrOr("href", ""))
		assert.Equal(t, "/dashboard/apps/"+two.ID+want, links.Last().AttrOr("href", ""))
	}
	one.Delete("/webhook-endpoints/" + id).Expect(http.StatusNoContent)
	assert.Equal(t, "/dashboard/apps/"+two.ID+"/endpoints/"+id, admin.get("/dashboard/deliveries?q="+id).ok().url.Path)
}
