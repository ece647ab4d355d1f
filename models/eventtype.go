package models

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"
)

const (
	maxTypeLength        = 255
	maxFilterPatterns    = 500
	maxDescriptionLength = 2000
)

// CheckEventType refuses anything but dotted words.
func CheckEventType(field, eventType string) error {
	if eventType == "" {
		return Invalid(field, "is required")
	}
	if len(eventType) > maxTypeLength {
		return Invalid(field, "is longer than the limit of %d characters", maxTypeLength)
	}
	for word := range strings.SplitSeq(eventType, ".") {
		if !isWord(strings.Map(asWordCharacter, word)) {
			return Invalid(field, "must be dotted words of letters, digits, _, -, : and /, such as invoice.paid; got %q", eventType)
		}
	}
	return nil
}

// asWordCharacter lets the words of a type hold : and /, as other senders' types do.
func asWordCharacter(r rune) rune {
	if r == ':' || r == '/' {
		return '_'
	}
	return r
}

// CheckPattern refuses anything but an exact type, a prefix such as invoice.* or *.
func CheckPattern(field, pattern string) error {
	if pattern != "*" && CheckEventType(field, strings.TrimSuffix(pattern, ".*")) != nil {
		return Invalid(field, "holds %.80q, which is not an event type, a prefix such as invoice.* or *", pattern)
	}
	return nil
}

// PatternTakes reports whether a pattern of a filter takes a type.
func PatternTakes(pattern, eventType string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(eventType, prefix)
	}
	return pattern == eventType
}

// newFilter checks and tidies an endpoint's patterns. With none, it takes everything.
func newFilter(patterns []string) ([]string, error) {
	if len(patterns) > maxFilterPatterns {
		return nil, Invalid("event_types", "lists more than the limit of %d", maxFilterPatterns)
	}
	var filter []string
	for _, pattern := range patterns {
		pattern = strings.TrimSpace(pattern)
		if err := CheckPattern("event_types", pattern); err != nil {
			return nil, err
		}
		if !slices.Contains(filter, pattern) {
			filter = append(filter, pattern)
		}
	}
	if filter == nil {
		return []string{"*"}, nil
	}
	return filter, nil
}

// An EventType is an entry of the catalogue that customers pick from.
type EventType struct {
	Type string `json:"type" example:"invoice.paid"`
	EventTypeInfo
	UpdatedAt time.Time `json:"updated_at"`
}

// EventTypeInfo describes a type of event.
type EventTypeInfo struct {
	Description string         `json:"description" required:"false" maxLength:"2000" example:"An invoice was paid in full."`
	Example     jsontext.Value `json:"example,omitzero" doc:"A sample of the event's data."`
}

// Check refuses an entry that breaks a rule.
func (t *EventType) Check() error {
	return cmp.Or(CheckEventType("type", t.Type), CheckText("description", t.Description, maxDescriptionLength), checkData("example", t.Example))
}
