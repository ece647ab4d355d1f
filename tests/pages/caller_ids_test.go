package pages

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestPagesKnowAnEventByItsCallersID(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, other := server.NewApp(), server.NewApp()
	app.AddEndpoint(receiver.URL)
	id := app.Publish("orders/create", `1`, h.JSON{"id": app.ID + ":1", "ordering_key": "<b>order 7</b>"})
	app.WaitStatus(id, "delivered")
	admin, customer := signedIn(t, server.URL, h.AdminKey), inPortal(t, server.URL, app)
	query, path := "/deliveries?q="+url.QueryEscape(id), "/apps/"+app.ID+"/events/"

	list := admin.get("/dashboard/apps/" + app.ID + "/deliveries").ok().says("Ordering key: <b>order 7</b>")
	assert.Equal(t, []string{id}, list.events())
	assert.Equal(t, "/dashboard"+path+id, list.Find(".row-link").AttrOr("href", ""))
	assert.Equal(t, "/dashboard"+path+id, admin.get("/dashboard"+query).ok().url.Path)
	assert.Regexp(t, "^"+viewPath+path+id+"$", customer.get("/portal/apps/"+app.ID+query).ok().url.Path)
	assert.Equal(t, app.Row(id).Body, admin.get("/dashboard"+path+id+"/body").ok().body)

	other.Publish("a", `2`, h.JSON{"id": id})
	assert.Equal(t, []string{id, id}, admin.get("/dashboard"+query).ok().says(app.ID, other.ID).events())
	first := admin.get("/dashboard" + query + "&limit=1").ok()
	second := admin.get(first.Find(`a[href*="cursor="]`).AttrOr("href", "")).ok()
	assert.Contains(t, second.Find(".row-link").AttrOr("href", ""), other.ID)

	event := admin.get("/dashboard"+path+url.QueryEscape(id)).ok().says(id, "<b>order 7</b>")
	assert.NotContains(t, event.body, "evt_")
	event.submit("/retry").ok()
	assert.Equal(t, id, receiver.Wait(2)[1].EventID())
	event.submit("/delete").ok()
	assert.Empty(t, app.Rows(""))
	assert.Len(t, other.Rows(""), 1)
}

func TestTheCatalogueTakesATypeWithASlash(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	admin, eventType := signedIn(t, server.URL, h.AdminKey), h.NewID("shop")+":orders/create"
	admin.get("/dashboard/catalogue/edit").submit("/catalogue/edit", "type", eventType, "description", "Made.").ok()
	admin.get("/dashboard/catalogue/edit?type=" + eventType).ok().says("Edit " + eventType).submit("/catalogue/delete").ok()
	assert.NotContains(t, admin.get("/dashboard/catalogue").ok().text(), eventType)
}
