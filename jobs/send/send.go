// Package send makes the HTTP request of an attempt.
package send

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"doorstep/models"
	"doorstep/sdk/webhook"
)

const (
	connectTimeout = 5 * time.Second
	maxResponse    = 64 << 10
	keptResponse   = 1 << 10
	// bodyTimeout bounds the wait for a response's body, which cannot change the outcome.
	bodyTimeout = time.Second
	userAgent   = "Doorstep/1"
)

// transports are those for one scheme, since the guard's rule depends on it.
type transports struct{ pooled, fresh *http.Transport }

// A Sender signs and posts webhooks.
type Sender struct {
	headerPrefix  string
	plain, secure transports
}

// New returns a sender whose connections all pass the guard.
func New(guard models.Guard, headerPrefix string) *Sender {
	return &Sender{
		headerPrefix: http.CanonicalHeaderKey(headerPrefix),
		plain:        newTransports(guard, true),
		secure:       newTransports(guard, false),
	}
}

func newTransports(guard models.Guard, plainHTTP bool) transports {
	dialer := &net.Dialer{
		Timeout: connectTimeout,
		// Control sees the address after DNS, for each connection, so a name cannot change its answer in between.
		Control: func(_, address string, _ syscall.RawConn) error {
			resolved, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return guard.Check(resolved.Addr(), plainHTTP)
		},
	}
	pooled := &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(1024)},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 5 * time.Second, MaxReceiveBufferPerStream: maxResponse},
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxResponse,
		MaxIdleConns:           2048,
		MaxIdleConnsPerHost:    2048,
		IdleConnTimeout:        50 * time.Second, // just under the minute that many load balancers allow
	}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return transports{pooled, fresh}
}

// Close ends the idle connections.
func (s *Sender) Close() {
	s.plain.pooled.CloseIdleConnections()
	s.secure.pooled.CloseIdleConnections()
}

// Send makes one attempt. A receiver's failure is an outcome, not an error.
func (s *Sender) Send(lease *models.Lease, credentials models.Credentials) *models.Report {
	report := &models.Report{Lease: lease, Kind: models.ReportFailed, At: time.Now()}
	timeout := lease.Route.Retry.Timeout()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	response, err := s.post(ctx, lease, credentials, report.At)
	report.Duration = time.Since(report.At)
	if err != nil {
		report.Error = describe(ctx, err, timeout)
		return report
	}
	defer response.Body.Close()
	if response.ContentLength != 0 {
		defer time.AfterFunc(bodyTimeout, cancel).Stop()
	}
	report.StatusCode = response.StatusCode
	if response.StatusCode/100 == 2 {
		report.Kind = models.ReportDelivered
	} else {
		report.Error = describeStatus(response.StatusCode)
		report.RetryAfter = models.RetryAfter(response.StatusCode, response.Header.Get("Retry-After"), time.Now())
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return report // its body is the raw connection, which no timeout covers
	}
	if report.Kind == models.ReportFailed {
		report.Response, _ = io.ReadAll(io.LimitReader(response.Body, keptResponse)) // as much as came
	}
	_, _ = io.CopyN(io.Discard, response.Body, maxResponse-keptResponse) // so that the connection can be used again
	return report
}

// post sends the request, and once more on a new connection if a reused one closed before answering.
func (s *Sender) post(ctx context.Context, lease *models.Lease, credentials models.Credentials, at time.Time) (*http.Response, error) {
	var reused, answered atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:              func(info httptrace.GotConnInfo) { reused.Store(info.Reused) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})
	body := lease.Event.Body()
	request, err := http.NewRequestWithContext(traced, http.MethodPost, lease.Route.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = make(http.Header, 8+len(credentials.Headers))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", userAgent)
	if user := request.URL.User; user != nil {
		request.SetBasicAuth(user.Username(), credentials.Password)
	}
	for name, value := range credentials.Headers {
		request.Header.Set(name, value)
	}
	// net/http replays a request that has one of these on every idle connection; ours goes again once, below.
	if request.Header["Idempotency-Key"] != nil || request.Header["X-Idempotency-Key"] != nil {
		request.GetBody = nil
	}
	message := webhook.Message{ID: lease.Event.ID.String(), Type: lease.Event.Type, Body: body}
	webhook.Sign(request.Header, s.headerPrefix, message, at, credentials.Secrets...)

	via := s.secure
	if request.URL.Scheme == "http" {
		via = s.plain
	}
	response, err := via.pooled.RoundTrip(request)
	if err != nil && reused.Load() && !answered.Load() && ctx.Err() == nil && !isStreamReset(err) {
		again := request.Clone(ctx)
		again.Body = io.NopCloser(bytes.NewReader(body))
		return via.fresh.RoundTrip(again)
	}
	return response, err
}
