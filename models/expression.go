package models

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"

	"doorstep/internal/expression"
)

// Expressions are an endpoint's filter and transform.
type Expressions struct {
	Filter    *string `json:"filter" doc:"A CEL expression over data, type, id and tags. An event for which it is not true ends filtered."`
	Transform *string `json:"transform" doc:"A CEL expression whose value, as JSON, is the body."`
}

// An ExpressionsChange sets or removes either.
type ExpressionsChange struct {
	Filter    nullable.Nullable[string] `json:"filter,omitzero" nullable:"true" doc:"A CEL expression over data, type, id and tags, of up to 4,096 characters; null is none." example:"data.region == \"eu\""`
	Transform nullable.Nullable[string] `json:"transform,omitzero" nullable:"true" doc:"A CEL expression whose value, as JSON, is the body; null is none." example:"{\"text\": \"Paid: \" + data.number}"`
}

// Apply checks a change and makes it.
func (e *Expressions) Apply(change ExpressionsChange) error {
	return cmp.Or(
		setExpression(&e.Filter, "filter", change.Filter, expression.CheckFilter),
		setExpression(&e.Transform, "transform", change.Transform, expression.CheckTransform))
}

func setExpression(stored **string, field string, given nullable.Nullable[string], check func(string) error) error {
	if !given.IsSpecified() {
		return nil
	}
	source, _ := given.Get() // null is empty
	if strings.TrimSpace(source) == "" {
		*stored = nil
		return nil
	}
	if strings.ContainsRune(source, 0) {
		return Invalid(field, "must not hold a NUL character")
	}
	if err := check(source); err != nil {
		return Invalid(field, "has a fault %s", Readable(err.Error()))
	}
	*stored = &source
	return nil
}

// Pair returns them for an evaluation.
func (e Expressions) Pair() expression.Pair {
	return expression.Pair{Filter: valueOr(e.Filter, ""), Transform: valueOr(e.Transform, "")}
}

// Variables returns what expressions can read of the event.
func (e *Event) Variables() expression.Event {
	return expression.Event{ID: e.PublicID(), Type: e.Type, Tags: e.Tags, Data: e.Data}
}

// Stopped returns the report of a delivery that its endpoint's expressions keep from being sent, or nil.
func (l *Lease) Stopped(result expression.Result) *Report {
	if result.Matches && result.Err == nil {
		return nil
	}
	report := &Report{Lease: l, Kind: ReportExpressionFailed, At: time.Now(), Error: "not sent: " + causeOf(result)}
	if !result.Matches && !errors.Is(result.Err, expression.ErrCutOff) {
		report.Kind = ReportFiltered
	} else if wait, ok := l.Route.Retry.WaitAfter(l.Attempt, 0); ok && result.Matches {
		report.Wait = &wait // the customer may mend the transform meanwhile
	}
	return report
}

func causeOf(result expression.Result) string {
	switch {
	case result.Err == nil:
		return "the filter is false for this event"
	case result.Matches:
		return "the transform failed: " + Readable(result.Err.Error())
	case errors.Is(result.Err, expression.ErrCutOff):
		return "the filter failed: " + result.Err.Error()
	}
	return "the filter does not fit this event: " + Readable(result.Err.Error())
}

// A PreviewRequest tries expressions on an event. One that is left out is the endpoint's own.
type PreviewRequest struct {
	ExpressionsChange
	EventID string         `json:"event_id,omitempty" doc:"A stored event. Give this or data."`
	Data    jsontext.Value `json:"data,omitzero" doc:"The data of a made-up event."`
	Type    string         `json:"type,omitempty" doc:"With data, the event's type; webhook.test by default."`
	Tags    []string       `json:"tags,omitempty" maxItems:"5" nullable:"false" doc:"With data, the event's tags."`
}

// Check refuses a request that does not name one event.
func (r PreviewRequest) Check() error {
	switch {
	case r.EventID == "" && r.Data == nil:
		return Invalid("event_id", "or data is required")
	case r.EventID != "" && (r.Data != nil || r.Type != "" || r.Tags != nil):
		return Invalid("event_id", "cannot be given with data, type or tags")
	}
	return nil
}

// MadeUp returns the event that the request describes.
func (r PreviewRequest) MadeUp(appID string, environment Environment) (*Event, error) {
	n := NewEvent{Type: cmp.Or(r.Type, TestEventType), Data: r.Data, Tags: r.Tags}
	if err := n.Check(); err != nil {
		return nil, err
	}
	return &Event{ID: NewEventID(), AppID: appID, Environment: environment, Type: n.Type, Tags: n.Tags, Data: n.Data}, nil
}

// A Preview is what would come of an event.
type Preview struct {
	Matches bool    `json:"matches" doc:"Whether the filter takes the event."`
	Body    *string `json:"body" doc:"The exact bytes that would be sent, or null if none would."`
	Error   *string `json:"error" doc:"Why an expression gave no result for this event."`
}

// NewPreview describes a result. untransformed is the body that the endpoint's format gives.
func NewPreview(result expression.Result, untransformed []byte) *Preview {
	preview := &Preview{Matches: result.Matches}
	switch {
	case result.Err != nil:
		preview.Error = new(causeOf(result))
	case result.Body != nil:
		preview.Body = new(string(result.Body))
	case result.Matches:
		preview.Body = new(string(untransformed))
	}
	return preview
}
