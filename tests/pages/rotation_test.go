package pages

import (
	"net/http"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestTheEndpointPageSaysWhichEarlierSecretsSign(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	shown := signedIn(t, server.URL, h.AdminKey).get("/dashboard/apps/" + app.ID + "/endpoints/" + endpoint.ID).ok()
	times := func(p *page) []string {
		return p.Find(".overlap time").Map(func(_ int, at *goquery.Selection) string { return at.AttrOr("datetime", "") })
	}
	for _, seconds := range []string{"604800", "3600", "86400", "3600", "86400"} {
		shown = shown.submit("/rotate-secret", "overlap_seconds", seconds).ok()
	}
	promised := h.Get[struct {
		Times []string `json:"overlaps_until"`
	}](app.Client, endpoint.Path()).Times
	require.Equal(t, promised, times(shown.says("The oldest of 5 earlier secrets also signs until", "That is the limit")))

	refused := shown.submit("/rotate-secret").expect(http.StatusConflict).says("earlier secrets still sign")
	require.Empty(t, refused.secret())
	require.Equal(t, promised, times(refused))
	require.Empty(t, times(refused.submit("/rotate-secret", "overlap_seconds", "0").ok()))
}
