package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestAFormatIsMadeFromACopyAndPreviewed(t *testing.T) {
	t.Parallel()
	server, name := h.Shared(t), h.NewID("format")
	admin := signedIn(t, server.URL, h.AdminKey)
	admin.get("/dashboard/formats").ok().says("github", "built in")
	form := admin.get("/dashboard/new-format?from=svix").ok()

	refused := form.submit("/new-format", "name", name, "signature.content", "{time}.{body}").expect(http.StatusUnprocessableEntity)
	assert.Contains(t, refused.fault("signature.content"), `"{time}" at character 1`)
	assert.Contains(t, form.submit("/new-format", "name", "svix").fault("name"), "taken")
	saved := form.submit("/new-format", "name", name, "signature.prefix", "Signed ").ok().says("Created.")
	type format struct {
		Headers   map[string]string
		Signature struct{ Prefix, Separator string }
	}
	stored := h.Get[format](server.Client, "/v1/formats/"+name)
	assert.Equal(t, "Signed ", stored.Signature.Prefix)
	assert.Equal(t, " ", stored.Signature.Separator)

	server.Put("/v1/formats/"+name, h.JSON{"headers": h.JSON{"X-Other": "tab"}}).Expect(http.StatusOK)
	saved.submit("/formats/"+name, "body", "envelope").ok()
	assert.Equal(t, map[string]string{"X-Other": "tab"}, h.Get[format](server.Client, "/v1/formats/"+name).Headers)

	// The signature is that of `openssl dgst -sha256 -hmac Jefe`.
	const query = "preview=yes&sample.secret=Jefe&sample.data=%22what+do+ya+want+for+nothing%3F%22"
	preview := admin.do(http.MethodPost, "/dashboard/formats/github", query).ok().Find("#request").Text()
	assert.Contains(t, preview, "X-Hub-Signature-256: sha256=6e5c2a18febccaca669ac5f4415342714850e76ba86824a3371270e6dd69956f\r\n")
	assert.Contains(t, preview, "\r\n\r\n\"what do ya want for nothing?\"")
	saved.submit("/delete").ok().says("Deleted.")
}

func TestPagesSayWhatAFormatSends(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	bare, plain := app.AddEndpoint(h.NewReceiver(t).URL), app.AddEndpoint(h.NewReceiver(t).URL)
	admin, customer := signedIn(t, server.URL, h.AdminKey), inPortal(t, server.URL, app)
	endpoints := "/apps/" + app.ID + "/endpoints/"
	admin.get("/dashboard"+endpoints+bare.ID+"/edit").submit("/edit", "format", "github").ok().says("github")
	assert.Zero(t, customer.get("/portal"+endpoints+bare.ID+"/edit").ok().Find("[name=format]").Length())
	customer.get("/portal/verify").ok().says("the format github", "X-Hub-Signature-256: sha256={hex}", "accept both secrets")

	id := app.Publish("invoice.paid", `{"total": 42}`)
	app.WaitStatus(id, "delivered")
	app.UpdateEndpoint(bare, h.JSON{"format": nil}) // what was sent stays as it was
	path := "/portal/apps/" + app.ID + "/events/" + id
	event := customer.get(path).ok()
	sentTo := func(endpoint h.Endpoint) string {
		card := event.Find(`section:has(a[href$="` + endpoint.ID + `"])`)
		return event.Find(card.Find(".timeline a").AttrOr("href", "none")).Text()
	}
	assert.Equal(t, `{"total": 42}`, sentTo(bare))
	assert.Equal(t, app.Row(id).Body, sentTo(plain))
	assert.Equal(t, sentTo(bare), customer.get(path+"/data").ok().body)

	admin.get("/dashboard/orgs/"+app.OrgID+"/edit").submit("/edit", "format", "shopify").ok()
	customer.get("/portal"+endpoints+plain.ID).submit("/rotate-secret").ok().says("X-Shopify-Hmac-Sha256", "accept both secrets")
}
