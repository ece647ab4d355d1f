package send

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/http2"
)

const (
	// maxRequests is the most that one attempt sends, whatever the receiver does.
	maxRequests = 3
	// maxHosts is for how many hosts a client remembers a TLS session, or the need for HTTP/1.1.
	maxHosts = 1024
)

// A client sends a request through its pool of connections, and repeats one that the receiver did not take.
type client struct {
	negotiating *http.Transport // HTTP/2 where it is offered
	http1       *http.Transport
	http1Hosts  *lru.Cache[string, struct{}] // those that offered HTTP/2 and then required HTTP/1.1
}

func newClient(d dialer, idle int) *client {
	http1Hosts, _ := lru.New[string, struct{}](maxHosts) // only a size below 1 fails
	few := max(idle/8, 1)                                // few receivers require HTTP/1.1
	return &client{negotiating: newTransport(d, true, idle-few), http1: newTransport(d, false, few), http1Hosts: http1Hosts}
}

// newTransport makes every transport that an attempt uses.
func newTransport(d dialer, offerHTTP2 bool, idle int) *http.Transport {
	return &http.Transport{
		DialContext: d.dial,
		TLSClientConfig: &tls.Config{
			MinVersion:         tls.VersionTLS12,
			ClientSessionCache: tls.NewLRUClientSessionCache(maxHosts),
			Renegotiation:      tls.RenegotiateFreelyAsClient, // IIS asks for it once it has seen a request's path
		},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   offerHTTP2,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:           15 * time.Second,
			PingTimeout:               5 * time.Second,
			MaxReceiveBufferPerStream: maxResponse,
		},
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxResponse,
		MaxIdleConns:           idle,
		MaxIdleConnsPerHost:    idle,
		IdleConnTimeout:        50 * time.Second, // just under the minute that many load balancers allow
	}
}

func (c *client) closeIdle() {
	c.negotiating.CloseIdleConnections()
	c.http1.CloseIdleConnections()
}

// do sends the request with the body, maxRequests times at most. The caller must end the request's context.
func (c *client) do(request *http.Request, body []byte) (*http.Response, error) {
	transport := c.negotiating
	if c.http1Hosts.Contains(request.URL.Host) {
		transport = c.http1
	}
	roundTrip := transport.RoundTrip
	for sent := 1; ; sent++ {
		progress := new(progress)
		response, err := roundTrip(progress.follow(request, body))
		if err == nil {
			return response, nil
		}
		if requiresHTTP1(err) {
			c.http1Hosts.Add(request.URL.Host, struct{}{})
			transport = c.http1
		}
		if sent == maxRequests || request.Context().Err() != nil || !mayRepeat(err, progress) {
			return nil, progress.explain(request.Context(), err)
		}
		roundTrip = onNewConnection(transport)
	}
}

// onNewConnection returns a way to send one request on a connection of its own, which ends with the request's context.
// There net/http replays nothing, and no other request can take the connection first.
func onNewConnection(transport *http.Transport) func(*http.Request) (*http.Response, error) {
	return func(request *http.Request) (*http.Response, error) {
		port := "443"
		if request.URL.Scheme == "http" {
			port = "80"
		}
		address := net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), port))
		conn, err := transport.NewClientConn(request.Context(), request.URL.Scheme, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(request.Context(), func() { _ = conn.Close() })
		return conn.RoundTrip(request)
	}
}

// mayRepeat reports whether a failure says that the receiver did not take the request, or that its connection was stale.
func mayRepeat(err error, progress *progress) bool {
	if errors.Is(err, errReplay) || requiresHTTP1(err) {
		return true
	}
	if reset, ok := errors.AsType[http2.StreamError](err); ok {
		return reset.Code == http2.ErrCodeRefusedStream
	}
	if strings.Contains(err.Error(), "graceful shutdown GOAWAY") {
		return true
	}
	return progress.reused.Load() && !progress.answered.Load()
}

// requiresHTTP1 reads the text, since the code comes in a stream's reset or in a GOAWAY, whose errors have no public type.
func requiresHTTP1(err error) bool {
	text, _, _ := strings.Cut(err.Error(), `"`) // what is quoted is the receiver's
	return strings.Contains(text, http2.ErrCodeHTTP11Required.String())
}

// isStreamReset reports whether an HTTP/2 receiver ended one request and kept the connection.
func isStreamReset(err error) bool {
	_, ok := errors.AsType[http2.StreamError](err)
	return ok
}
