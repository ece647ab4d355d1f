package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestTheFormAsksForHeadersAgainWhenTheURLMoves(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, elsewhere := server.NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL, h.JSON{"headers": h.JSON{"X-Token": "stored"}})
	form := inPortal(t, server.URL, app).get("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID + "/edit").ok()

	refused := form.submit("/edit", "url", elsewhere.URL).expect(http.StatusUnprocessableEntity)
	require.Contains(t, refused.fault("headers"), "X-Token")
	require.Equal(t, endpoint.URL, app.Endpoint(endpoint).URL)

	refused.submit("/edit", "headers", "X-Token: new").ok()
	app.Publish("invoice.paid", `1`)
	require.Equal(t, "new", elsewhere.Wait(1)[0].Header.Get("X-Token"))
}
