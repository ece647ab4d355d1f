package models

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"doorstep/sdk/webhook"
)

// UserAgent names Doorstep to receivers and token servers.
const UserAgent = "Doorstep/1"

// A Webhook is all that decides one request to a receiver.
type Webhook struct {
	// Message has the body that the format asks for, and the URL with any password masked.
	webhook.Message
	Format *Format
	Credentials
	At time.Time
}

// Message returns the event on its way to a URL.
func (e *Event) Message(url string, form BodyForm) webhook.Message {
	message := webhook.Message{ID: e.PublicID(), Type: e.Type, App: e.AppID, URL: url, Body: e.Data}
	if form == EnvelopeBody {
		message.Body = e.Body()
	}
	return message
}

// A RequestMaker turns webhooks into signed requests: for attempts, for a format's preview, and for doorstep listen.
type RequestMaker struct{ own []*webhook.Signer }

// NewRequestMaker returns one whose own headers have the prefix.
func NewRequestMaker(headerPrefix string) RequestMaker {
	return RequestMaker{own: webhook.OwnSigners(headerPrefix)}
}

// Make returns the request for a webhook.
func (m RequestMaker) Make(ctx context.Context, w Webhook) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(w.Body))
	if err != nil {
		return nil, err
	}
	request.Header = make(http.Header, 10+len(w.Headers))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "*/*") // some firewalls refuse a request that has none
	request.Header.Set("User-Agent", UserAgent)
	if user := request.URL.User; user != nil {
		request.SetBasicAuth(user.Username(), w.Password)
		request.URL.User = nil
		w.URL = request.URL.String()
	}
	for name, value := range w.Headers {
		request.Header.Set(name, value)
	}
	w.Format.signer.Sign(request.Header, w.Message, w.At, w.Secrets...)
	for _, signer := range m.own {
		signer.Sign(request.Header, w.Message, w.At, w.Secrets...)
	}
	return request, nil
}

// isOwnHeader reports whether Doorstep sets a header, named in lower case, to identify and sign every request.
func isOwnHeader(name, prefix string) bool {
	return slices.Contains([]string{
		"webhook-id", "webhook-timestamp", "webhook-signature", prefix + "-signature", prefix + "-event-id", prefix + "-event-type",
	}, name)
}

// isConnectionHeader reports whether a header, named in lower case, describes the connection or the body.
func isConnectionHeader(name string) bool {
	return strings.HasPrefix(name, "content-") || slices.Contains([]string{
		"host", "connection", "keep-alive", "proxy-connection", "transfer-encoding", "te", "trailer", "upgrade", "expect",
	}, name)
}
