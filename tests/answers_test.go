package tests

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var largeData = `"` + strings.Repeat("x", 900_000) + `"`

func TestRequestsAcceptAnything(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	assert.Equal(t, []string{"*/*"}, deliver(t, app, receiver).Header.Values("Accept"))
	app.UpdateEndpoint(endpoint, h.JSON{"headers": h.JSON{"accept": "text/plain"}})
	assert.Equal(t, []string{"text/plain"}, deliver(t, app, receiver).Header.Values("Accept"))
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.String()
}

func TestAnErrorsBodyIsLoggedAsItsText(t *testing.T) {
	t.Parallel()
	const latin1 = "text/plain; charset=ISO-8859-1"
	for name, c := range map[string]struct{ contentType, contentEncoding, body, want string }{
		"Latin-1":             {latin1, "", "Zugriff f\xfcr Sie", "Zugriff für Sie"},
		"undeclared Latin-1":  {"text/plain", "", "acc\xe8s refus\xe9", "accès refusé"},
		"undeclared UTF-8":    {"application/json", "", "refusé", "refusé"},
		"declared in HTML":    {"text/html", "", "<meta charset=koi8-r>\xce\xc5\xd4", "<meta charset=koi8-r>нет"},
		"Shift JIS":           {"text/plain; charset=Shift_JIS", "", "\x8b\x91\x94\xdb", "拒否"},
		"UTF-16":              {"text/plain", "", "\xff\xfe" + strings.Repeat("n\x00", 2000), strings.Repeat("n", 1024)},
		"grows as UTF-8":      {latin1, "", "a" + strings.Repeat("\xe9", 1000), "a" + strings.Repeat("é", 511)},
		"cut in a character":  {"text/plain", "", strings.Repeat("拒", 2000), strings.Repeat("拒", 341)},
		"gzipped Latin-1":     {latin1, "gzip", gzipped(t, "f\xfcr"), "für"},
		"gzipped and cut off": {latin1, "GZIP", strings.TrimSuffix(gzipped(t, "no"), "\x00\x00\x00"), "no"},
		"gzipped and huge":    {latin1, "gzip", gzipped(t, strings.Repeat("z", 8<<20)), strings.Repeat("z", 1024)},
	} {
		receiver := h.NewReceiver(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.Header().Set("Content-Encoding", c.contentEncoding)
			h.Reply(http.StatusForbidden, c.body)(w, r)
		})
		assert.Equal(t, c.want, attemptOnce(t, receiver.URL, "failed", 30).Log[0].Response, name)
	}
}

// answerEarly answers each request once it has the headers, and closes with the body unread, which resets the connection.
func answerEarly(t *testing.T, config *tls.Config) (addr string) {
	t.Helper()
	// With a real network's small segments, the sender's buffer does not take the whole body at once.
	smallSegments := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400) })
	}}
	listener, err := smallSegments.Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.1 413 Content Too Large\r\nContent-Length: 9\r\n\r\ntoo large")
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAnAnswerBeforeTheBodyIsReadIsRecorded(t *testing.T) {
	t.Parallel()
	site := newTLSSite(t)
	const limit = "client_max_body_size 1k; lingering_close off; location / { return 204; }"
	for name, url := range map[string]string{
		"HTTP":           "http://" + answerEarly(t, nil),
		"HTTPS":          "https://" + answerEarly(t, &tls.Config{Certificates: []tls.Certificate{site.certificate.TLS}}),
		"nginx":          h.StartNginx(t, h.NginxOptions{Certificate: site.certificate, Directives: limit, HTTP1: true}).URL,
		"nginx's HTTP/2": site.nginx(t, limit).URL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			attempt := site.endpoint(t, url)
			for range 10 {
				entry := attempt(largeData)
				require.Equal(t, http.StatusRequestEntityTooLarge, entry.StatusCode, entry.Error)
				require.Regexp(t, "(?i)too large", entry.Response)
			}
		})
	}
}
