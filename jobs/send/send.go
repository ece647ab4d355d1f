// Package send makes the HTTP request of an attempt.
package send

import (
	"context"
	"io"
	"net/http"
	"time"

	"doorstep/models"
)

// bodyTimeout bounds the wait for a response's body, which cannot change the outcome.
const bodyTimeout = time.Second

// A Sender signs and posts webhooks.
type Sender struct {
	requests models.RequestMaker
	dialer   dialer
	shared   *pool
	private  *privatePools
	tokens   tokens
}

// New returns a sender whose connections all pass the guard, and go through the proxy unless that is nil.
// It keeps up to idle of them between attempts, a quarter of those for endpoints with OAuth2 or TLS.
func New(guard models.Guard, proxy *Proxy, headerPrefix string, idle int) *Sender {
	d := dialer{guard: guard, proxy: proxy}
	return &Sender{
		requests: models.NewRequestMaker(headerPrefix),
		dialer:   d,
		shared:   newPool(d, poolOptions{tls: defaultTLS(), idle: idle - idle/4, hosts: maxHosts}),
		private:  newPrivatePools(d, idle/4),
		tokens:   newTokens(),
	}
}

// Close ends the idle connections.
func (s *Sender) Close() {
	s.shared.plain.closeIdle()
	s.shared.secure.closeIdle()
	s.private.close()
}

// Send makes one attempt. A receiver's failure is an outcome, not an error.
func (s *Sender) Send(lease *models.Lease, credentials models.Credentials) *models.Report {
	if credentials.OAuth2 == nil && credentials.TLS == nil {
		return s.send(lease, credentials, access{pool: s.shared})
	}
	own, err := s.private.acquire(lease.Route, credentials.TLS)
	if err != nil {
		return lease.Fault("Doorstep cannot read this endpoint's client certificate")
	}
	defer s.private.release(own)
	via := access{pool: own.pool}
	if credentials.OAuth2 != nil {
		via.bearer = &bearer{
			slot: s.tokens.slotOf(lease.Route), dialer: s.dialer, credentials: credentials, requestsLeft: maxTokenRequests,
		}
	}
	return s.send(lease, credentials, via)
}

// An access is how one attempt gets to its receiver. It has no bearer without OAuth2.
type access struct {
	pool   *pool
	bearer *bearer
}

func (s *Sender) send(lease *models.Lease, credentials models.Credentials, via access) *models.Report {
	message, form := lease.Message()
	report := &models.Report{Lease: lease, Kind: models.ReportFailed, At: time.Now(), Body: form}
	timeout := lease.Route.Retry.Timeout()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	response, err := s.post(ctx, via, models.Webhook{Message: message, Format: lease.Route.Format, Credentials: credentials, At: report.At})
	report.Duration = time.Since(report.At)
	if err != nil {
		if cause := ownFault(err); cause != "" {
			return lease.Fault(cause)
		}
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
		report.Error = describeStatus(receiver, response.StatusCode)
		report.RetryAfter = models.RetryAfter(response.StatusCode, response.Header.Get("Retry-After"), time.Now())
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return report // its body is the raw connection, which no timeout covers
	}
	body := io.LimitReader(response.Body, maxResponse)
	if report.Kind == models.ReportFailed {
		report.Response = excerpt(body, response.Header)
		if via.bearer != nil {
			report.Response = via.bearer.hide(report.Response)
		}
	}
	_, _ = io.Copy(io.Discard, body) // so that the connection can be used again
	return report
}

func (s *Sender) post(ctx context.Context, via access, webhook models.Webhook) (*http.Response, error) {
	request, err := s.requests.Make(ctx, webhook)
	if err != nil {
		return nil, err
	}
	client := via.pool.clientFor(request)
	if via.bearer != nil {
		return via.bearer.do(client, request, webhook.Body)
	}
	return client.do(request, webhook.Body)
}
