package tests

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestEndpointLifecycle(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	created := app.AddEndpoint(receiver.URL+"/hook", h.JSON{"description": "Billing"})
	want := h.Endpoint{
		ID: created.ID, URL: receiver.URL + "/hook", Environment: "live", EventTypes: []string{"*"},
		Headers: map[string]string{}, Description: "Billing", Status: "active",
	}
	assert.Equal(t, []h.Endpoint{want}, h.List[h.Endpoint](app.Client, "/webhook-endpoints"))

	want.EventTypes, want.Status = []string{"invoice.*"}, "disabled"
	app.UpdateEndpoint(created, filter("invoice.*").With(turnOff))
	got := app.Endpoint(created)
	want.DisabledReason = got.DisabledReason
	assert.Equal(t, want, got)

	app.NewSibling().Get(created.Path()).Problem(http.StatusNotFound)
	app.Delete(created.Path()).Expect(http.StatusNoContent)
	app.Get(created.Path()).Problem(http.StatusNotFound)
	assert.Empty(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"))
}

func manyHeaders(n int) h.JSON {
	headers := h.JSON{}
	for i := range n {
		headers[fmt.Sprint("X-Header-", i)] = "value"
	}
	return h.JSON{"headers": headers}
}

func TestBadEndpointsAreRefused(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	urlOf := func(length int) h.JSON {
		return h.JSON{"url": (receiver.URL + "/" + strings.Repeat("p", length))[:length]}
	}
	header := func(name, value string) h.JSON { return h.JSON{"headers": h.JSON{name: value}} }
	endpoint := app.AddEndpoint("", urlOf(2048), manyHeaders(20))

	for _, c := range []struct {
		fields h.JSON
		names  string
	}{
		{h.JSON{"url": ""}, "url"},
		{h.JSON{"url": "not a url"}, "url"},
		{h.JSON{"url": strings.Replace(receiver.URL, "http", "ftp", 1)}, "url"},
		{urlOf(2049), "2,?048"},
		{manyHeaders(21), "20"},
		{header("Webhook-Id", "x"), "webhook-id"},
		{header("WEBHOOK-SIGNATURE", "x"), "webhook-signature"},
		{header("X-Doorstep-Event-Type", "x"), "x-doorstep-event-type"},
		{header("Host", "x"), "host"},
		{header("Content-Encoding", "x"), "content-encoding"},
		{header("Two Words", "x"), "header"},
		{header("X-Lines", "one\r\nX-Other: two"), "header"},
		{filter("invoice.*.paid"), "event_types"},
		{filter("inv*"), "event_types"},
		{h.JSON{"environment": "staging"}, "environment"},
		{h.JSON{"status": "auto_disabled"}, "status"},
		{h.JSON{"description": "a\x00b"}, "description"},
	} {
		for _, answer := range []*h.Response{
			app.Post("/webhook-endpoints", h.JSON{"url": receiver.URL}.With(c.fields)),
			app.Patch(endpoint.Path(), c.fields),
		} {
			assert.Regexp(t, "(?i)"+c.names, answer.Problem(http.StatusUnprocessableEntity).Detail)
		}
	}
	assert.Len(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"), 1)
}

func TestURLKeepsItsLoginPathAndQuery(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	const uri = "/h/?sp=%2Fa&b=1&b=2"
	host := strings.TrimPrefix(receiver.URL, "http://")
	endpoint := app.AddEndpoint("http://u:p%40ss@" + host + uri)
	assert.Equal(t, "http://u:"+masked+"@"+host+uri, endpoint.URL)

	// A form sends back what it was shown.
	app.UpdateEndpoint(endpoint, h.JSON{"url": endpoint.URL})
	request := deliver(t, app, receiver)
	assert.Equal(t, uri, request.URI)
	assert.Equal(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("u:p@ss")), request.Header.Get("Authorization"))
}

func TestPastedURLsAreTidied(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	for pasted, uri := range map[string]string{
		"  " + receiver.URL + "/hook \n":        "/hook",
		strings.ToUpper(receiver.URL) + "/Hook": "/Hook",
		receiver.URL + "?a=1":                   "/?a=1",
		receiver.URL + "/a b/é?q=a b#fragment":  "/a%20b/%C3%A9?q=a%20b",
		receiver.URL + "/a/../b/./c":            "/b/c",
		receiver.URL + `\a\b`:                   "/a/b",
		receiver.URL + "/a%2Fb//c":              "/a%2Fb//c",
	} {
		app.UpdateEndpoint(endpoint, h.JSON{"url": pasted})
		assert.Equal(t, uri, deliver(t, app, receiver).URI, pasted)
	}
	for _, odd := range []string{"/100%", "/%zz?%", "/a|b^c?{d}", "/\x01\x7f", "/a\x00b"} {
		if answer := app.Patch(endpoint.Path(), h.JSON{"url": receiver.URL + odd}); answer.Status == http.StatusOK {
			deliver(t, app, receiver)
		} else {
			answer.Problem(http.StatusUnprocessableEntity)
		}
	}
}

func TestCustomHeaders(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"headers": h.JSON{"user-agent": "mine/1", "AUTHORIZATION": "Bearer token"}})
	shown := app.Endpoint(endpoint).Headers
	assert.Equal(t, []string{masked, masked}, slices.Collect(maps.Values(shown)))

	shown["X-Added"] = "later"
	app.UpdateEndpoint(endpoint, h.JSON{"headers": shown})
	sent := deliver(t, app, receiver).Header
	assert.Equal(t, []string{"mine/1"}, sent.Values("User-Agent"))
	assert.Equal(t, []string{"Bearer token"}, sent.Values("Authorization"))
	assert.Equal(t, "later", sent.Get("X-Added"))

	app.UpdateEndpoint(endpoint, h.JSON{"headers": h.JSON{}})
	assert.Empty(t, deliver(t, app, receiver).Header.Get("Authorization"))
}

func TestAddressGuard(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	port := receiver.URL[strings.LastIndex(receiver.URL, ":"):]
	lenient := deployment.Start(h.API)
	app := lenient.NewApp(noRetry)
	app.AddEndpoint(receiver.URL)
	app.AddEndpoint("https://127.0.0.1" + port)
	lenient.Stop()

	app = app.Via(deployment.Start(h.All, h.Env{"DOORSTEP_ALLOW_NETWORKS": ""}))
	for _, host := range []string{"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]", "127.1", "2130706433", "0x7f.0.0.1"} {
		answer := app.Post("/webhook-endpoints", h.JSON{"url": "https://" + host + port}.With(turnOff))
		assert.Contains(t, answer.Problem(http.StatusUnprocessableEntity).Detail, "not a public address", host)
	}
	app.Post("/webhook-endpoints", h.JSON{"url": "http://localhost" + port}).Problem(http.StatusUnprocessableEntity)
	app.AddEndpoint("https://localhost" + port)

	row := app.WaitStatus(app.Publish("invoice.paid", `1`), "failed")
	require.Len(t, row.Deliveries, 3)
	for _, delivery := range row.Deliveries {
		assert.Contains(t, delivery.LastError, "refused: not a public address")
	}
	assert.Contains(t, h.Decode[h.TestResult](app.Post("/webhook/test", nil), http.StatusOK).Error, "refused: not a public address")
	assert.Zero(t, receiver.Connections())
}
