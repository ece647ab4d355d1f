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
	// maxHosts is for how many hosts a shared client remembers a TLS session, or the need for HTTP/1.1.
	maxHosts = 1024
)

// A pool has a client for each scheme, since the guard's rule depends on it.
type pool struct{ plain, secure *client }

type poolOptions struct {
	tls *tls.Config
	// idle is how many connections are kept between attempts, and hosts how many hosts are remembered.
	idle, hosts int
}

func newPool(d dialer, options poolOptions) *pool {
	options.idle /= 2
	return &pool{plain: newClient(d.forScheme("http"), options), secure: newClient(d.forScheme("https"), options)}
}

func (p *pool) clientFor(request *http.Request) *client {
	if request.URL.Scheme == "http" {
		return p.plain
	}
	return p.secure
}

// A client sends a request through its pool of connections, and repeats one that the receiver did not take.
type client struct {
	negotiating *http.Transport // HTTP/2 where it is offered
	http1       *http.Transport
	http1Hosts  *lru.Cache[string, struct{}] // those that offered HTTP/2 and then required HTTP/1.1
}

func newClient(d dialer, options poolOptions) *client {
	http1Hosts, _ := lru.New[string, struct{}](options.hosts) // only a size below 1 fails
	few := max(options.idle/8, 1)                             // few receivers require HTTP/1.1
	transport := func(offerHTTP2 bool, idle int) *http.Transport {
		config := options.tls.Clone() // net/http changes it
		config.ClientSessionCache = tls.NewLRUClientSessionCache(options.hosts)
		return newTransport(d, config, offerHTTP2, idle)
	}
	return &client{negotiating: transport(true, max(options.idle-few, 1)), http1: transport(false, few), http1Hosts: http1Hosts}
}

// newTransport makes every transport that an attempt uses.
func newTransport(d dialer, config *tls.Config, offerHTTP2 bool, idle int) *http.Transport {
	return &http.Transport{
		DialContext:         d.dial,
		TLSClientConfig:     config,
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
	left := maxRequests
	return c.doWithin(&left, request, body)
}

// doWithin is do for an attempt that has some requests left, which it counts down.
func (c *client) doWithin(left *int, request *http.Request, body []byte) (*http.Response, error) {
	transport := c.negotiating
	if c.http1Hosts.Contains(request.URL.Host) {
		transport = c.http1
	}
	roundTrip := transport.RoundTrip
	for {
		*left--
		progress := new(progress)
		response, err := roundTrip(progress.follow(request, body))
		if err == nil {
			return response, nil
		}
		if requiresHTTP1(err) {
			c.http1Hosts.Add(request.URL.Host, struct{}{})
			transport = c.http1
		}
		if *left == 0 || request.Context().Err() != nil || !mayRepeat(err, progress) {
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
