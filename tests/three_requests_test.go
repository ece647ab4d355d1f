package tests

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	h "doorstep/tests/harness"
)

// A tlsSite is a server that trusts an authority, and a certificate from it for receivers on loopback.
type tlsSite struct {
	server      *h.Server
	authority   *h.Authority
	certificate h.Certificate
}

func newTLSSite(t *testing.T) tlsSite {
	t.Helper()
	authority := h.NewAuthority(t)
	return tlsSite{server: h.Serve(t, authority.Trusted()), authority: authority, certificate: authority.Issue("127.0.0.1")}
}

// endpoint returns a function that makes one attempt, with no retry, to a new endpoint.
func (s tlsSite) endpoint(t *testing.T, url string) (attempt func(data string) h.LogEntry) {
	t.Helper()
	app := h.NewClient(t, s.server.URL, h.AdminKey).NewApp(h.RetriesWithTimeout(10), unthrottled)
	app.AddEndpoint(url)
	return func(data string) h.LogEntry { return app.WaitLog(app.Publish("invoice.paid", data), 1).Log[0] }
}

func (s tlsSite) nginx(t *testing.T, directives string) *h.Nginx {
	t.Helper()
	return h.StartNginx(t, h.NginxOptions{Certificate: s.certificate, Directives: directives})
}

// A frameAnswer answers one HTTP/2 request by hand.
type frameAnswer func(conn *tls.Conn, framer *http2.Framer, stream uint32)

func answerOK(_ *tls.Conn, framer *http2.Framer, stream uint32) {
	const status200 = 0x88 // in HPACK's static table
	_ = framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true,
	})
}

func resetStream(code http2.ErrCode) frameAnswer {
	return func(_ *tls.Conn, framer *http2.Framer, stream uint32) { _ = framer.WriteRSTStream(stream, code) }
}

func goAway(code http2.ErrCode) frameAnswer {
	return func(_ *tls.Conn, framer *http2.Framer, _ uint32) { _ = framer.WriteGoAway(0, code, nil) }
}

func closeConnection(conn *tls.Conn, _ *http2.Framer, _ uint32) { _ = conn.Close() }

// A frameReceiver follows a script over HTTP/2, whose last answer is for all the rest. Over HTTP/1.1 it answers 200.
type frameReceiver struct {
	url                  string
	script               []frameAnswer
	overHTTP2, overHTTP1 atomic.Int64
}

func (s tlsSite) frameReceiver(t *testing.T, script ...frameAnswer) *frameReceiver {
	receiver := &frameReceiver{script: script}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { receiver.overHTTP1.Add(1) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{s.certificate.TLS}, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": receiver.serve}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	receiver.url = server.URL
	return receiver
}

func (r *frameReceiver) serve(_ *http.Server, conn *tls.Conn, _ http.Handler) {
	framer := http2.NewFramer(conn, conn)
	_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))) // ReadFrame reports a failure.
	_ = framer.WriteSettings()
	for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
		if data, ok := frame.(*http2.DataFrame); ok && data.StreamEnded() {
			turn := min(int(r.overHTTP2.Add(1)), len(r.script))
			r.script[turn-1](conn, framer, data.StreamID)
		}
	}
}

func TestAnAttemptIsThreeRequestsAtMost(t *testing.T) {
	t.Parallel()
	site := newTLSSite(t)
	refuse := resetStream(http2.ErrCodeRefusedStream)
	needHTTP1 := resetStream(http2.ErrCodeHTTP11Required)
	leave := goAway(http2.ErrCodeNo)

	for name, c := range map[string]struct {
		script  []frameAnswer
		outcome string
		atMost  int
	}{
		"protocol errors":            {[]frameAnswer{resetStream(http2.ErrCodeProtocol)}, "failed", 2},
		"an internal error":          {[]frameAnswer{resetStream(http2.ErrCodeInternal)}, "failed", 1},
		"always refuses":             {[]frameAnswer{refuse}, "failed", 3},
		"always goes away":           {[]frameAnswer{leave}, "failed", 3},
		"refuses twice":              {[]frameAnswer{refuse, refuse, answerOK}, "delivered", 3},
		"goes away once":             {[]frameAnswer{leave, answerOK}, "delivered", 2},
		"requires HTTP/1.1":          {[]frameAnswer{needHTTP1}, "delivered", 2},
		"goes away for HTTP/1.1":     {[]frameAnswer{goAway(http2.ErrCodeHTTP11Required)}, "delivered", 3},
		"requires HTTP/1.1 too late": {[]frameAnswer{refuse, leave, needHTTP1}, "failed", 3},
		"closes, then goes away":     {[]frameAnswer{closeConnection, leave}, "failed", 3},
	} {
		for connection, earlier := range map[string][]frameAnswer{"new": nil, "reused": {answerOK}} {
			t.Run(name+" on a "+connection+" connection", func(t *testing.T) {
				t.Parallel()
				receiver := site.frameReceiver(t, slices.Concat(earlier, c.script)...)
				attempt := site.endpoint(t, receiver.url)
				for range earlier {
					require.Equal(t, "delivered", attempt(`1`).Outcome)
				}
				entry := attempt(`1`)
				requests := int(receiver.overHTTP2.Load()+receiver.overHTTP1.Load()) - len(earlier)
				assert.LessOrEqual(t, requests, c.atMost)
				assert.Equal(t, c.outcome, entry.Outcome, entry.Error)
				if c.outcome == "failed" {
					assert.Regexp(t, "^the receiver (ended|closed) .* before answering$", entry.Error)
				}
			})
		}
	}

	t.Run("nginx returns 444", func(t *testing.T) {
		t.Parallel()
		nginx := site.nginx(t, "return 444;")
		entry := site.endpoint(t, nginx.URL)(`1`)
		assert.Equal(t, "the receiver ended the HTTP/2 connection or stream before answering", entry.Error)
		assert.Contains(t, []int{1, 2, 3}, len(nginx.Requests()))
	})

	t.Run("a host that required HTTP/1.1 gets it at once", func(t *testing.T) {
		t.Parallel()
		receiver := site.frameReceiver(t, needHTTP1)
		attempt := site.endpoint(t, receiver.url)
		for range 3 {
			assert.Equal(t, "delivered", attempt(`1`).Outcome)
		}
		assert.EqualValues(t, 1, receiver.overHTTP2.Load())
		assert.EqualValues(t, 3, receiver.overHTTP1.Load())
	})

	t.Run("nginx ends its connections under load", func(t *testing.T) {
		t.Parallel()
		nginx := site.nginx(t, "keepalive_requests 5; http2_max_concurrent_streams 4; return 204;")
		app := h.NewClient(t, site.server.URL, h.AdminKey).NewApp(noRetry, unthrottled)
		app.AddEndpoint(nginx.URL)
		app.PublishMany(200, "invoice.paid")
		app.WaitSettled()
		for _, row := range app.Rows("status=failed") {
			assert.Fail(t, "a delivery failed", row.Deliveries[0].LastError)
		}
		assert.Len(t, nginx.Requests(), 200)
	})
}

// net/http would replay a request that has this header on each idle connection in turn.
func TestIdleConnectionsThatCloseAreNotAllTried(t *testing.T) {
	t.Parallel()
	const idle = 8
	answer, open := h.Gate(http.StatusOK)
	receiver := h.NewReceiver(t, answer)
	app := h.Shared(t).NewApp(noRetry, unthrottled)
	app.AddEndpoint(receiver.URL, h.JSON{"headers": h.JSON{"Idempotency-Key": "fixed"}})
	app.PublishMany(idle, "invoice.paid")
	receiver.Wait(idle)
	open()
	app.WaitSettled()

	receiver.Answer(h.HangUp)
	row := app.WaitStatus(app.Publish("invoice.paid", `1`), "failed")
	assert.Equal(t, "the receiver closed the connection before answering", row.Deliveries[0].LastError)
	assert.Equal(t, idle+2, receiver.Count())
}
