package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func withLogin(url, password string) string {
	return strings.Replace(url, "://", "://user:"+password+"@", 1)
}

func TestStoredValuesDoNotFollowAURLElsewhere(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	home := h.NewReceiver(t)
	stored := h.JSON{"X-Token": "stored token", "X-Team": "stored team"}
	endpoint := app.AddEndpoint(withLogin(home.URL, "stored"), h.JSON{"headers": stored})
	before := app.Endpoint(endpoint)

	for _, elsewhere := range []string{
		h.NewReceiver(t).URL,
		strings.Replace(home.URL, "127.0.0.1", "localhost", 1),
		strings.Replace(home.URL, "http:", "https:", 1),
	} {
		for _, c := range []struct {
			change       h.JSON
			field, names string
		}{
			{h.JSON{"url": withLogin(elsewhere, masked), "headers": h.JSON{}}, "url", "password"},
			{h.JSON{"url": withLogin(elsewhere, strings.Repeat("%2A", len(masked))), "headers": stored}, "url", "password"},
			{h.JSON{"url": elsewhere}, "headers", "X-Team, X-Token"},
			{h.JSON{"url": elsewhere, "headers": nil}, "headers", "X-Team, X-Token"},
			{h.JSON{"url": elsewhere, "headers": h.JSON{"x-token": " " + masked, "X-Team": "new"}}, "headers", "for X-Token,"},
		} {
			answer := app.Patch(endpoint.Path(), c.change)
			problem := h.Decode[struct{ Field, Detail string }](answer, http.StatusUnprocessableEntity)
			assert.Equal(t, c.field, problem.Field, c.change)
			assert.Contains(t, problem.Detail, c.names)
			assert.Contains(t, problem.Detail, "again, or remove")
		}
	}
	require.Equal(t, before, app.Endpoint(endpoint))

	app.UpdateEndpoint(endpoint, h.JSON{"url": withLogin(strings.ToUpper(home.URL), masked) + "/another/path?a=1"})
	sent := deliver(t, app, home).Header
	assert.Equal(t, "stored token", sent.Get("X-Token"))
	assert.Equal(t, "Basic dXNlcjpzdG9yZWQ=", sent.Get("Authorization"))
}

func TestAURLMovesOnceEachValueIsGivenAgainOrDropped(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	endpoint := app.AddEndpoint(withLogin(h.NewReceiver(t).URL, "stored"), h.JSON{"headers": h.JSON{"X-Token": "a", "X-Team": "b"}})

	second := h.NewReceiver(t)
	app.UpdateEndpoint(endpoint, h.JSON{"url": withLogin(second.URL, "stored"), "headers": h.JSON{"X-Token": "a"}})
	sent := deliver(t, app, second).Header
	assert.Equal(t, "Basic dXNlcjpzdG9yZWQ=", sent.Get("Authorization"))
	assert.Equal(t, "a", sent.Get("X-Token"))
	assert.NotContains(t, sent, "X-Team")

	third := h.NewReceiver(t)
	app.UpdateEndpoint(endpoint, h.JSON{"url": third.URL, "headers": h.JSON{}})
	sent = deliver(t, app, third).Header
	assert.NotContains(t, sent, "Authorization")
	assert.NotContains(t, sent, "X-Token")

	app.UpdateEndpoint(endpoint, h.JSON{"url": second.URL}) // nothing is stored now
}
