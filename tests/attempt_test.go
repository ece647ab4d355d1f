package tests

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// attemptOnce returns the delivery of one event, with no retry, to a URL.
func attemptOnce(t *testing.T, url, wantStatus string, timeoutSeconds int) h.Delivery {
	t.Helper()
	app := h.Shared(t).NewApp(h.RetriesWithTimeout(timeoutSeconds))
	endpoint := app.AddEndpoint(url)
	delivery := app.WaitStatus(app.Publish("invoice.paid", `1`), wantStatus).To(endpoint)
	require.Equal(t, []string{wantStatus}, delivery.Outcomes())
	return delivery
}

func TestOnlyA2xxSucceeds(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.Retries(0), unthrottled)
	endpoints := map[int]h.Endpoint{}
	for _, code := range []int{200, 202, 204, 299, 304, 400, 401, 404, 410, 429, 500, 503} {
		endpoints[code] = app.AddEndpoint(h.NewReceiver(t, h.Status(code)).URL)
	}
	row := app.WaitStatus(app.Publish("invoice.paid", `1`), "failed")
	for code, endpoint := range endpoints {
		want := []string{"failed", "failed"}
		if code < 300 {
			want = []string{"delivered"}
		}
		assert.Equal(t, want, row.To(endpoint).Outcomes(), code)
		assert.Equal(t, code, row.To(endpoint).LastStatusCode)
		assert.Equal(t, "active", app.Endpoint(endpoint).Status)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	page := h.NewReceiver(t)
	for _, code := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		receiver := h.NewReceiver(t, h.StatusWithHeader(code, "Location", page.URL))
		assert.Equal(t, code, attemptOnce(t, receiver.URL, "failed", 30).LastStatusCode)
	}
	assert.Zero(t, page.Connections())
}

func TestFailuresWithNoAnswerSayWhy(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(h.Status(200))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)

	assert.Regexp(t, "(?i)certificate", attemptOnce(t, untrusted.URL, "failed", 30).LastError)
	assert.Regexp(t, "(?i)time", attemptOnce(t, h.NewReceiver(t, h.Hang).URL, "failed", 1).LastError)
	rude := h.NewReceiver(t, h.HangUp)
	assert.NotEmpty(t, attemptOnce(t, rude.URL, "failed", 30).LastError)
	assert.Equal(t, 1, rude.Count(), "only a reused connection is tried again")
}

func TestHTTPSToATrustedReceiver(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE set the trusted roots")
	}
	receiver := httptest.NewTLSServer(h.Status(http.StatusNoContent))
	t.Cleanup(receiver.Close)
	roots := filepath.Join(t.TempDir(), "roots.pem")
	require.NoError(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw}), 0o600))

	app := h.Serve(t, h.Env{"SSL_CERT_FILE": roots}).NewApp(noRetry)
	endpoint := app.AddEndpoint(receiver.URL)
	assert.Equal(t, http.StatusNoContent, app.WaitStatus(app.Publish("invoice.paid", `1`), "delivered").To(endpoint).LastStatusCode)
}

func TestReusedConnectionThatClosesCostsNoAttempt(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(noRetry), h.NewReceiver(t, h.Status(200), h.HangUp, h.Status(200))
	endpoint := app.AddEndpoint(receiver.URL)
	deliver(t, app, receiver)
	id := deliver(t, app, receiver).EventID()
	assert.Equal(t, []string{"delivered"}, app.Row(id).To(endpoint).Outcomes())
	assert.Equal(t, 3, receiver.Count())
	assert.Equal(t, 2, receiver.Connections())
}

func TestBinaryResponsesAreLogged(t *testing.T) {
	t.Parallel()
	const binary = "a\x00\xff\x8bz"
	app, receiver := h.Shared(t).NewApp(h.Retries(0, 0)), h.NewReceiver(t, h.Reply(500, binary), h.Reply(200, binary))
	endpoint := app.AddEndpoint(receiver.URL)
	id := deliver(t, app, receiver).EventID()

	delivery := app.Row(id).To(endpoint)
	require.Equal(t, []string{"failed", "delivered"}, delivery.Outcomes())
	assert.Regexp(t, `^a.+z$`, delivery.Log[0].Response)
	assert.True(t, utf8.Valid(app.Get("/webhook/events/"+id).Body))
	next := deliver(t, app, receiver).EventID()
	assert.Equal(t, []string{id, id, next}, receiver.EventIDs())
}

func TestFailureKeepsTheFirstKiBOfTheResponse(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("0123456789", 1000)
	assert.Equal(t, body[:1024], attemptOnce(t, h.NewReceiver(t, h.Reply(500, body)).URL, "failed", 30).Log[0].Response)
}

func TestResponseBodyCannotUndoSuccess(t *testing.T) {
	t.Parallel()
	cutOff := make(chan bool, 1)
	huge := func(w http.ResponseWriter, _ *http.Request) {
		var err error
		for megabytes := 0; megabytes < 50 && err == nil; megabytes++ {
			_, err = w.Write(make([]byte, 1<<20))
		}
		cutOff <- err != nil
	}
	afterHeaders := func(rest http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			rest(w, r)
		}
	}
	for name, answer := range map[string]http.HandlerFunc{"huge": huge, "endless": afterHeaders(h.Hang), "broken": afterHeaders(h.HangUp)} {
		receiver := h.NewReceiver(t, answer)
		attemptOnce(t, receiver.URL, "delivered", 5)
		assert.Equal(t, 1, receiver.Count(), name)
	}
	assert.True(t, <-cutOff, "the 50 MB were read to the end")
}
