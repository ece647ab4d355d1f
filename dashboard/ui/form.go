package ui

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"doorstep/models"
)

// A Form is what a visitor sent, and why it was refused if it was.
type Form struct {
	Values  url.Values
	Refusal *models.Error
	// Editing has each field remember what it first showed, so that Edited can tell what the visitor changed.
	Editing bool
	// labels are those of the fields that have been rendered, by name.
	labels map[string]string
}

// A Field describes an input. Its name is the one that the API's errors use.
type Field struct {
	Name, Label, Hint, Placeholder string
	// Value is shown until the visitor has sent one.
	Value          string
	Type           string
	Required, Code bool
}

// An Option is a choice of a Select.
type Option struct{ Value, Label string }

// Get returns what was sent for a field, without the space around it.
func (f *Form) Get(name string) string { return strings.TrimSpace(f.Values.Get(name)) }

// Text is Get for a field of several lines, which it ends as they were typed and not as browsers send them.
func (f *Form) Text(name string) string { return lineEnds.Replace(f.Get(name)) }

// List returns the items of a field that are separated by commas or space.
func (f *Form) List(name string) []string {
	return strings.Fields(strings.ReplaceAll(f.Values.Get(name), ",", " "))
}

// Moment reads a time in RFC 3339, or as a date input sends it without JavaScript, which is taken as UTC.
func (f *Form) Moment(name string) (moment models.Moment, err error) {
	text := f.Get(name)
	for _, layout := range []string{inputLayout, "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return models.At(at), nil
		}
	}
	if text != "" && moment.UnmarshalText([]byte(text)) != nil {
		return moment, models.Invalid(name, "must be a date and time, such as 2027-01-02T10:00:00Z")
	}
	return moment, nil
}

const inputLayout = "2006-01-02T15:04:05"

func (f *Form) value(field Field) string {
	if !f.Values.Has(field.Name) {
		return field.Value
	}
	return f.Values.Get(field.Name)
}

// oneLine does what a browser does to an input's value, but keeps the words apart.
var oneLine = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ")

func (f *Form) timeValue(field Field, fallback time.Time) string {
	moment, _ := f.Moment(field.Name) // what cannot be read is reported beside the field
	if at := cmp.Or(moment.Time(), fallback); !at.IsZero() {
		return at.UTC().Format(inputLayout)
	}
	return ""
}

func (f *Form) attributes(ctx context.Context, field Field) map[string]any {
	attributes := map[string]any{"id": field.Name, "name": field.Name, "required": field.Required}
	if field.Hint != "" || f.fault(field) != "" {
		attributes["aria-describedby"] = field.Name + "-notes"
	}
	if field.Placeholder != "" {
		attributes["placeholder"] = field.Placeholder
	}
	if field.Code {
		attributes["class"], attributes["spellcheck"], attributes["autocapitalize"] = "code", "false", "off"
	}
	if f.fault(field) != "" {
		attributes["aria-invalid"], attributes[focusAttribute(ctx)] = "true", true
	}
	return attributes
}
