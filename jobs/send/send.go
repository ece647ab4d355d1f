// Package send makes the HTTP request of an attempt.
package send

import (
	"context"
	"io"
	"net/http"
	"time"

	"doorstep/models"
	"doorstep/sdk/webhook"
)

const (
	// bodyTimeout bounds the wait for a response's body, which cannot change the outcome.
	bodyTimeout = time.Second
	userAgent   = "Doorstep/1"
)

// A Sender signs and posts webhooks.
type Sender struct {
	headerPrefix string
	// There is a client for each scheme, since the guard's rule depends on it.
	plain, secure *client
}

// New returns a sender whose connections all pass the guard. It keeps up to idle of them between attempts.
func New(guard models.Guard, headerPrefix string, idle int) *Sender {
	return &Sender{
		headerPrefix: http.CanonicalHeaderKey(headerPrefix),
		plain:        newClient(dialer{guard: guard, plainHTTP: true}, idle/2),
		secure:       newClient(dialer{guard: guard}, idle/2),
	}
}

// Close ends the idle connections.
func (s *Sender) Close() {
	s.plain.closeIdle()
	s.secure.closeIdle()
}

// Send makes one attempt. A receiver's failure is an outcome, not an error.
func (s *Sender) Send(lease *models.Lease, credentials models.Credentials) *models.Report {
	report := &models.Report{Lease: lease, Kind: models.ReportFailed, At: time.Now()}
	timeout := lease.Route.Retry.Timeout()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	response, err := s.post(ctx, lease, credentials, report.At)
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

func (s *Sender) post(
	ctx context.Context, lease *models.Lease, credentials models.Credentials, at time.Time,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, lease.Route.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header = make(http.Header, 10+len(credentials.Headers))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "*/*") // some firewalls refuse a request that has none
	request.Header.Set("User-Agent", userAgent)
	if user := request.URL.User; user != nil {
		request.SetBasicAuth(user.Username(), credentials.Password)
	}
	for name, value := range credentials.Headers {
		request.Header.Set(name, value)
	}
	body := lease.Event.Body()
	message := webhook.Message{ID: lease.Event.PublicID(), Type: lease.Event.Type, Body: body}
	webhook.Sign(request.Header, s.headerPrefix, message, at, credentials.Secrets...)

	if request.URL.Scheme == "http" {
		return s.plain.do(request, body)
	}
	return s.secure.do(request, body)
}
