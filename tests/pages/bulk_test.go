package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func (p *page) follow(label string) *page {
	return p.visitor.get(p.Find(`main a:contains("`+label+`")`).First().AttrOr("href", "/no-such-link")).ok()
}

func TestActOnAllThatMatch(t *testing.T) {
	t.Parallel()
	server := h.NewDeployment(t).Start(h.API) // with no worker, a job stays at its first piece
	app := server.NewApp()
	app.PublishMany(1001, "bad")
	good := app.Publish("good", `1`)
	list := "/dashboard/apps/" + app.ID + "/deliveries?type=bad"
	admin, support := signedIn(t, server.URL, h.AdminKey), signedIn(t, server.URL, server.NewKey("support"))

	preview := admin.get(list).follow("Act on all that match").says("No event matches").follow("Cancel")
	preview.says("1,001 events match", "app: "+app.ID, "type: bad")
	assert.Len(t, preview.events(), 10)
	assert.Contains(t, preview.submit("/new-job", "confirm", "yes").expect(http.StatusUnprocessableEntity).fault("confirm"), "cancel")
	assert.Empty(t, app.EventIDs("status=cancelled"))
	running := preview.submit("/new-job", "confirm", "cancel").ok().says("Running", "1,000 of 1,001 events")
	assert.Zero(t, support.get(running.url.Path).ok().Find(`form[action$="/stop"]`).Length())
	running.submit("/stop").ok().says("Stopped").follow("All jobs").says("Cancel", "1,000 of 1,001 events")

	offered := support.get("/dashboard/deliveries?status=cancelled").follow("Act on all that match")
	assert.Equal(t, 2, offered.Find(".segments a").Length())
	offered.follow("Send again").says("1,000 events match").submit("/new-job").ok().says("Done")
	assert.NotContains(t, inPortal(t, server.URL, app).get("/portal/apps/"+app.ID+"/deliveries?type=bad").ok().text(), "Act on all")

	event := "/dashboard/apps/" + app.ID + "/events/" + good
	assert.Zero(t, support.get(event).ok().Find(`form[action$="/cancel"]`).Length())
	admin.get(event).submit("/cancel").ok().says("The event is cancelled", "Only Send again sends it")
}
