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
	// There is a client for each scheme, since the guard's rule depends on it.
	plain, secure *client
}

// New returns a sender whose connections all pass the guard. It keeps up to idle of them between attempts.
func New(guard models.Guard, headerPrefix string, idle int) *Sender {
	return &Sender{
		requests: models.NewRequestMaker(headerPrefix),
		plain:    newClient(dialer{guard: guard, plainHTTP: true}, idle/2),
		secure:   newClient(dialer{guard: guard}, idle/2),
	}
}

// Close ends the idle connections.
func (s *Sender) Close() {
	s.plain.closeIdle()
	s.secure.closeIdle()
}

// Send makes one attempt. A receiver's failure is an outcome, not an error.
func (s *Sender) Send(lease *models.Lease, credentials models.Credentials) *models.Report {
	message, form := lease.Message()
	report := &models.Report{Lease: lease, Kind: models.ReportFailed, At: time.Now(), Body: form}
	timeout := lease.Route.Retry.Timeout()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	response, err := s.post(ctx, models.Webhook{Message: message, Format: lease.Route.Format, Credentials: credentials, At: report.At})
	report.Duration = time.Since(report.At)
	if isShortage(err) {
		return lease.Fault("Doorstep is short of file descriptors")
	} else if err != nil {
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
	body := io.LimitReader(response.Body, maxResponse)
	if report.Kind == models.ReportFailed {
		report.Response = excerpt(body, response.Header)
	}
	_, _ = io.Copy(io.Discard, body) // so that the connection can be used again
	return report
}

func (s *Sender) post(ctx context.Context, webhook models.Webhook) (*http.Response, error) {
	request, err := s.requests.Make(ctx, webhook)
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme == "http" {
		return s.plain.do(request, webhook.Body)
	}
	return s.secure.do(request, webhook.Body)
}
