package pages

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestMovingAnEndpointAsksForItsMaskedValuesAgain(t *testing.T) {
	t.Parallel()
	server, from, to := h.Shared(t), h.NewReceiver(t), h.NewReceiver(t)
	as := func(password, url string) string { return strings.Replace(url, "://", "://user:"+password+"@", 1) }
	app := server.NewApp()
	endpoint := app.AddEndpoint(as("first", from.URL), h.JSON{"headers": h.JSON{"X-Token": "first"}})
	form := inPortal(t, server.URL, app).get("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID + "/edit")

	form = form.submit("/edit", "url", as("********", to.URL)).expect(http.StatusUnprocessableEntity)
	require.Contains(t, form.fault("url"), "give the password again")
	form = form.submit("/edit", "url", as("second", to.URL)).expect(http.StatusUnprocessableEntity)
	require.Contains(t, form.fault("headers"), "X-Token")
	form.submit("/edit", "headers", "X-Token: second").ok().says("Saved.")
	app.Publish("invoice.paid", `{}`)
	require.Equal(t, "second", to.Wait(1)[0].Header.Get("X-Token"))
}
