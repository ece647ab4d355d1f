package tests

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // A format can ask for it.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

const oldSecret = "the secret that is deployed already"

func hmacOf(algorithm func() hash.Hash, key, text string) []byte {
	mac := hmac.New(algorithm, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func TestAFormatChoosesTheBodyAndAddsHeaders(t *testing.T) {
	t.Parallel()
	const data = `{"z":1,  "line":"{id}\r\n"}`
	server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(500), h.Status(200))
	name := server.NewFormat(h.JSON{
		"body": "data",
		"headers": h.JSON{
			"X-Acme-About": `{"id":"{id}"} {type} {app} {url}`, "User-Agent": "Acme/2",
			"X-Acme-Time": "{timestamp} {timestamp_ms} {timestamp_iso}",
		},
		"signature": h.JSON{
			"header": "X-Acme-Signature", "algorithm": "sha512", "content": "{timestamp}\n{url}\n{body}.",
			"prefix": "t={timestamp};", "each": "s={base64}", "separator": ";",
		},
	})
	app := server.NewApp(h.Retries(0), h.JSON{"format": name})
	url := receiver.URL + "/hooks?a=1"
	app.AddEndpoint(strings.Replace(url, "://", "://user:password@", 1), h.JSON{
		"secret": oldSecret, "headers": h.JSON{"X-Acme-Signature": "the customer's"},
	})
	id := app.Publish("invoice.paid", data)

	for _, request := range receiver.Wait(2) { // inline, then through the queue
		assert.Equal(t, data, string(request.Body)) //nolint:testifylint // The bytes must be the same.
		assert.Equal(t, `{"id":"`+id+`"} invoice.paid `+app.ID+" "+url, request.Header.Get("X-Acme-About"))
		assert.Equal(t, "Acme/2", request.Header.Get("User-Agent"))
		times := strings.Fields(request.Header.Get("X-Acme-Time"))
		at, err := time.Parse(time.RFC3339, times[2])
		require.NoError(t, err)
		assert.Equal(t, []string{request.Header.Get("Webhook-Timestamp"), strconv.FormatInt(at.UnixMilli(), 10)}, times[:2])
		mac := hmacOf(sha512.New, oldSecret, times[0]+"\n"+url+"\n"+data+".")
		assert.Equal(t, []string{"t=" + times[0] + ";s=" + base64.StdEncoding.EncodeToString(mac)}, request.Header["X-Acme-Signature"])

		event, err := webhook.Verifier{Secrets: []string{oldSecret}, Bare: true}.ParseEvent(request.Body, request.Header)
		require.NoError(t, err, "Doorstep's own signature covers the body that was sent")
		assert.Equal(t, id, event.ID)
	}
}

func TestAnEndpointFollowsItsOrganisationAndThenTheDefault(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	first := deployment.Start(h.All)
	marked := func(mark string) h.JSON { return h.JSON{"headers": h.JSON{"X-Mark": mark}} }
	for _, name := range []string{"default", "org", "own"} {
		first.Put("/v1/formats/"+name, marked(name)).Expect(http.StatusOK)
	}
	first.Stop()
	server := deployment.Start(h.All, h.Env{"DOORSTEP_FORMAT": "default"})
	app, receiver := server.NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	mark := func() string { return deliver(t, app, receiver).Header.Get("X-Mark") }
	inUse := func(name string) {
		t.Helper()
		assert.Equal(t, "in_use", server.Delete("/v1/formats/"+name).Problem(http.StatusConflict).Code)
	}

	assert.Equal(t, "default", mark())
	inUse("default")
	app.UpdateOrg(h.JSON{"format": "org"})
	assert.Equal(t, "org", mark())
	inUse("org")
	app.UpdateEndpoint(endpoint, h.JSON{"format": "own"})
	server.Put("/v1/formats/own", marked("edited")).Expect(http.StatusOK)
	assert.Equal(t, "edited", mark())
	inUse("own")
	app.UpdateEndpoint(endpoint, h.JSON{"format": "doorstep"})
	assert.Empty(t, mark())
	app.UpdateEndpoint(endpoint, h.JSON{"format": nil})
	assert.Equal(t, "org", mark())
	server.Delete("/v1/formats/own").Expect(http.StatusNoContent)
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	server.Delete("/v1/formats/org").Expect(http.StatusNoContent)
	server.Get("/v1/formats/org").Problem(http.StatusNotFound)

	server.Put("/v1/formats/acme", h.JSON{"signature": h.JSON{"header": "X-Acme-Signature"}}).Expect(http.StatusOK)
	for setting, words := range map[string]string{
		"DOORSTEP_FORMAT=missing":       `there is no format "missing"`,
		"DOORSTEP_HEADER_PREFIX=svix":   "DOORSTEP_FORMAT=svix",
		"DOORSTEP_HEADER_PREFIX=x-acme": "DOORSTEP_FORMAT=acme",
	} {
		name, value, _ := strings.Cut(setting, "=")
		refused := h.Launch(t, h.Command{Args: []string{"serve"}, Env: deployment.Env.With(h.Env{name: value})})
		assert.NotZero(t, refused.ExitCode())
		assert.Contains(t, refused.Output(), words)
	}
}

func TestWithNoSeparatorTheOldestSecretSigns(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	name := server.NewFormat(h.JSON{"signature": h.JSON{"header": "X-Signature", "algorithm": "sha1"}})
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"secret": oldSecret, "format": name})
	signs := func(secret string) {
		t.Helper()
		request := deliver(t, app, receiver)
		assert.Equal(t, hex.EncodeToString(hmacOf(sha1.New, secret, string(request.Body))), request.Header.Get("X-Signature"))
	}
	type rotated struct {
		Secret, Notice string
		SwitchAt       *time.Time `json:"switch_at"`
	}
	rotate := func(overlap int) rotated {
		return h.Decode[rotated](app.Post(endpoint.Path()+"/rotate-secret", h.JSON{"overlap_seconds": overlap}), http.StatusOK)
	}

	rotate(7200)
	second := rotate(3600)
	signs(oldSecret)
	require.NotNil(t, second.SwitchAt)
	assert.WithinDuration(t, time.Now().Add(2*time.Hour), *second.SwitchAt, 10*time.Minute, "the last overlap to end")
	assert.Contains(t, second.Notice, "accept both")

	h.Exec(t, server.Deployment.Env["DATABASE_URL"],
		"UPDATE doorstep.endpoints SET overlaps_until = ARRAY[now(), now()] WHERE id = '"+endpoint.ID+"'")
	signs(second.Secret)
	atOnce := rotate(0)
	assert.Nil(t, atOnce.SwitchAt)
	signs(atOnce.Secret)
	app.UpdateEndpoint(endpoint, h.JSON{"format": "stripe"})
	assert.Empty(t, rotate(3600).Notice, "that header has room for both")
}

func TestShopifysFormat(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.JSON{"format": "shopify"}), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL, h.JSON{"secret": oldSecret})
	id := app.Publish("orders/create", `{"id":1}`)
	header := receiver.Wait(1)[0].Header
	assert.Equal(t, base64.StdEncoding.EncodeToString(hmacOf(sha256.New, oldSecret, `{"id":1}`)), header.Get("X-Shopify-Hmac-Sha256"))
	assert.Equal(t, "orders/create", header.Get("X-Shopify-Topic"))
	assert.Equal(t, id, header.Get("X-Shopify-Webhook-Id"))
}

func TestAWrongFormatIsRefusedWithThePlace(t *testing.T) {
	t.Parallel()
	server, path := h.Shared(t), "/v1/formats/"+h.NewID("format")
	header := func(name, value string) h.JSON { return h.JSON{"headers": h.JSON{name: value}} }
	signature := func(field, value string) h.JSON { return h.JSON{"signature": h.JSON{"header": "X-Sig", field: value}} }
	for words, spec := range map[string]h.JSON{
		`body must be envelope or data`:                                  {"body": "raw"},
		`headers.X-A has the unknown placeholder "{ID}" at character 3`:  header("X-A", "é {ID}"),
		`headers.X-A has the unknown placeholder "{body}"`:               header("X-A", "{body}"),
		`headers.X-A has a { at character 1 that is not closed`:          header("X-A", "{id"),
		`headers.X-A must not hold a control character`:                  header("X-A", "a\r\nHost: b"),
		`headers.X-A is longer than the limit`:                           header("X-A", strings.Repeat("a", 1025)),
		`headers cannot set Content-Length`:                              header("Content-Length", "1"),
		`headers cannot set Webhook-Id`:                                  header("Webhook-Id", "1"),
		`headers holds "X A", which is not a valid header name`:          header("X A", "1"),
		`signature.header is required`:                                   signature("header", ""),
		`signature.header cannot set Host`:                               signature("header", "Host"),
		`signature.header cannot set x-doorstep-signature`:               signature("header", "x-doorstep-signature"),
		`signature.header sets X-Sig a second time`:                      header("x-sig", "1").With(signature("key", "text")),
		`signature.algorithm must be`:                                    signature("algorithm", "md5"),
		`signature.key must be`:                                          signature("key", "hex"),
		`signature.content must hold {body}`:                             signature("content", "{timestamp}"),
		`signature.content has the unknown placeholder "{time}" at char`: signature("content", "{time}.{body}"),
		`signature.prefix has the unknown placeholder "{hex}"`:           signature("prefix", "{hex}"),
		`signature.each must hold {hex} or {base64}`:                     signature("each", "sha256="),
		`signature.separator must not hold a control character`:          signature("separator", "\n"),
	} {
		assert.Contains(t, server.Put(path, spec).Problem(http.StatusUnprocessableEntity).Detail, words)
	}
	server.Get(path).Problem(http.StatusNotFound)
	assert.Equal(t, "built_in", server.Put("/v1/formats/svix", h.JSON{}).Problem(http.StatusConflict).Code)
	assert.Equal(t, "built_in", server.Delete("/v1/formats/data").Problem(http.StatusConflict).Code)
}

func TestWhoMayChooseAFormat(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, url := server.NewApp(), h.NewReceiver(t).URL
	endpoint := app.As(server.NewKey("provisioner")).AddEndpoint(url, h.JSON{"format": "github"})
	customerKey := server.NewKey("customer", h.JSON{"app_id": app.ID})
	customer := app.As(customerKey)

	customer.Post("/webhook-endpoints", h.JSON{"url": url, "format": "svix"}).Problem(http.StatusForbidden)
	customer.Patch(endpoint.Path(), h.JSON{"format": nil}).Problem(http.StatusForbidden)
	customer.Put(endpoint.Path(), h.JSON{"url": url, "format": "svix"}).Problem(http.StatusForbidden)
	server.WithKey(customerKey).Get("/v1/formats").Problem(http.StatusForbidden)
	changed := customer.Patch(endpoint.Path(), h.JSON{"description": "mine"})
	assert.Equal(t, "github", h.Decode[struct{ Format string }](changed, http.StatusOK).Format)

	missing := h.JSON{"url": url, "format": "missing"}
	for _, answer := range []*h.Response{
		app.Post("/webhook-endpoints", missing), app.Patch(endpoint.Path(), missing), app.Put("/webhook-endpoints/new", missing),
		server.Post("/v1/orgs", h.JSON{"format": "missing"}), server.Patch("/v1/orgs/"+app.OrgID, h.JSON{"format": "missing"}),
	} {
		assert.Contains(t, answer.Problem(http.StatusUnprocessableEntity).Detail, "no such format")
	}
}
