package pages

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestInABrowserAllOfALargeCatalogueCanBeChosen(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	for i := range 255 {
		server.Put(fmt.Sprintf("/v1/event-types/group%02d.type%03d", i/15, i), h.JSON{"description": fmt.Sprint("Number ", i)})
	}
	app, b := server.NewApp(), newBrowser(t, server.URL)
	count := func(selector string) string {
		return b.read(`String([...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).length)`)
	}
	b.open(portalLink(app))
	b.press("Add an endpoint")
	b.fill("url", h.NewReceiver(t).URL)
	require.Equal(t, "255", count("[name=catalogue]"))
	require.Equal(t, "17", count("legend"))

	const search = `document.querySelector(".picker [type=search]")`
	b.typeInto(search, "NUMBER 254\r")
	require.Equal(t, "1", count("[name=catalogue]"))
	require.Equal(t, "1", count("legend"))
	b.click(`document.querySelector("[value='group16.type254']")`)
	b.sees("1 chosen")
	b.typeInto(search, "nothing")
	b.sees("No type matches.")

	b.fill("event_types", "group01.*, gruop02.*, group03")
	b.sees("No type in the catalogue matches gruop02.*, group03.")
	b.press("Create the endpoint")
	b.sees("Copy the signing secret")
	b.sees("No type in the catalogue matches gruop02.*, group03.")
	require.Equal(t, []string{"group16.type254", "group01.*", "gruop02.*", "group03"}, h.List[h.Endpoint](app.Client, "/webhook-endpoints")[0].EventTypes)
}

func TestATickedTypeIsKeptThoughItLeavesTheCatalogue(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, eventType, other := server.NewApp(), h.NewID("type"), h.NewID("type")
	server.Put("/v1/event-types/"+eventType, h.JSON{})
	server.Put("/v1/event-types/"+other, h.JSON{})
	v, endpoints := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/endpoints"
	form := v.get(endpoints + "/new")
	server.Delete("/v1/event-types/" + eventType).Expect(http.StatusNoContent)

	refused := form.submit("/new", "url", "not a url", "catalogue", eventType).expect(http.StatusUnprocessableEntity)
	refused.says("No longer in the catalogue").submit("/new", "url", h.NewReceiver(t).URL).ok()
	endpoint := h.List[h.Endpoint](app.Client, "/webhook-endpoints")[0]
	require.Equal(t, []string{eventType}, endpoint.EventTypes)

	edit := v.get(endpoints + "/" + endpoint.ID + "/edit")
	require.Contains(t, edit.Find("#unmatched:not([hidden])").Text(), eventType)
	edit.submit("/edit", "catalogue", other).ok().says("No type in the catalogue matches " + eventType + ".")
	require.Equal(t, []string{other, eventType}, app.Endpoint(endpoint).EventTypes)
}
