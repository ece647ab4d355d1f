package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestACustomerOrdersAnEndpointAndPassesOverAnEvent(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := server.NewApp(), h.NewReceiver(t, h.Status(http.StatusInternalServerError), h.Status(http.StatusOK))
	customer, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID
	form := customer.get(path + "/endpoints/new").ok()
	assert.Equal(t, 1, form.Find("details.more:not([open]) [name=ordered]").Length(), "the plain form stays plain")
	form.submit("/new", "url", receiver.URL, "ordered", "true", "per_minute", "1,200").ok().says("One at a time", "1,200 a minute")

	first, second := app.Publish("invoice.paid", `1`), app.Publish("invoice.paid", `2`)
	app.WaitLog(first, 1)
	customer.await(path+"/events/"+second, "ahead of it is "+first).submit("/skip").ok().says("holds up no other", "Skipped")
	app.WaitStatus(second, "delivered")
	customer.get(path + "/events/" + second).says("for an earlier event")
}
