package models

import (
	"context"
	"encoding/json/jsontext"
	"strings"
	"time"
)

// A Sample is an event and a secret to try a format on.
type Sample struct{ Type, Data, Secret string }

const (
	sampleApp = "acme"
	sampleURL = "https://example.com/webhooks"
)

// Request returns what a receiver would get now, as HTTP/1.1.
func (s Sample) Request(ctx context.Context, format *Format, headerPrefix string) (string, error) {
	if err := CheckEventType("sample.type", s.Type); err != nil {
		return "", err
	}
	if !jsontext.Value(s.Data).IsValid(jsontext.AllowDuplicateNames(true)) {
		return "", Invalid("sample.data", "is not valid JSON")
	}
	if s.Secret == "" {
		return "", Invalid("sample.secret", "is required")
	}
	event := &Event{ID: NewEventID(), AppID: sampleApp, Environment: Live, Type: s.Type, Data: []byte(s.Data)}
	request, err := NewRequestMaker(headerPrefix).Make(ctx, Webhook{
		Message: event.Message(sampleURL, format.Body),
		Format:  format,
		Secrets: []string{s.Secret},
		At:      time.Now(),
	})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = request.Write(&text)
	return text.String(), err
}
