package pages

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestACustomerFiltersAnEndpointAndRecoversWhatItLeftOut(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := server.NewApp(), h.NewReceiver(t)
	server.Put("/v1/event-types/"+app.ID, h.JSON{"example": h.JSON{"region": "<b>eu</b>"}}).Expect(http.StatusOK)
	customer, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID
	form := customer.get(path + "/endpoints/new").ok()
	form.submit("/new", "url", receiver.URL, "filter", "data.region =").says("has a fault at line 1, column 13")
	preview := customer.do(http.MethodPost, path+"/endpoints/new", "preview=true&transform=data.region&sample=example+"+app.ID).ok()
	assert.Contains(t, preview.Find("#preview").Text(), `"<b>eu</b>"`)

	form.submit("/new", "url", receiver.URL, "filter", `data.region == "eu"`, "id", "e").ok().says(`data.region == "eu"`)
	id := app.Publish("invoice.paid", `{"region":"us"}`)
	app.WaitStatus(id, "filtered")
	customer.get(path+"/events/"+id).says("Filtered", "the filter is false")
	customer.get(path+"/endpoints/e/edit").submit("/edit", "filter", "").ok().says("Also what was filtered")
	customer.do(http.MethodPost, path+"/endpoints/e/recover", "include_filtered=true").ok()
	app.WaitStatus(id, "delivered")
}

func TestInABrowserEachStartingPointIsPreviewedAndOneIsSaved(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := server.NewApp(), h.NewReceiver(t)
	app.Publish("invoice.paid", `{}`)
	b := newBrowser(t, server.URL)
	b.signIn(h.AdminKey)
	b.open("/dashboard/apps/" + app.ID + "/endpoints/new")
	b.fill("url", receiver.URL)
	b.press("More options")
	for _, starter := range [][2]string{{"Discord", "allowed_mentions"}, {"Microsoft Teams", "AdaptiveCard"}, {"Slack", "invoice.paid evt_"}} {
		b.press(starter[0])
		b.until(`document.getElementById("preview").textContent.includes("` + starter[1] + `")`)
	}
	b.press("Create the endpoint")
	b.sees("whsec_")
	id := app.Publish("invoice.paid", `{}`)
	var message struct{ Text string }
	require.NoError(t, json.Unmarshal(receiver.Wait(1)[0].Body, &message))
	assert.Equal(t, "invoice.paid "+id, message.Text)
}
