package models

import (
	"cmp"
	_ "embed" // for the built-in formats
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/oapi-codegen/nullable"
	"golang.org/x/net/http/httpguts"

	"doorstep/sdk/webhook"
)

// A BodyForm says what a request's body is.
type BodyForm string

// The forms of a body.
const (
	EnvelopeBody BodyForm = "envelope"
	DataBody     BodyForm = "data"
	// TransformedBody is in the log alone: no format has it.
	TransformedBody BodyForm = "transform"
)

const (
	// PlainFormat is the one that adds nothing.
	PlainFormat = "doorstep"
	// MaxFormats is how many an installation can have besides the built-in ones.
	MaxFormats        = 1000
	maxTemplateLength = 1024
)

// A FormatSpec chooses a request's body, and adds headers to Doorstep's own.
type FormatSpec struct {
	Body      BodyForm           `json:"body,omitempty" enum:"envelope,data" doc:"envelope, the default, or the event's data alone, byte for byte."`
	Headers   map[string]string  `json:"headers,omitzero" doc:"Up to 20. Values may hold {id}, {type}, {app}, {timestamp}, {timestamp_ms}, {timestamp_iso} and {url}."`
	Signature *webhook.Signature `json:"signature,omitempty"`
}

// A Format lets receivers that were written for another sender go on unchanged.
type Format struct {
	Name string `json:"name" example:"acme"`
	FormatSpec
	BuiltIn bool `json:"built_in" doc:"A built-in format cannot be changed or deleted."`

	signer *webhook.Signer
}

//go:embed formats.json
var builtInSpecs []byte

// BuiltInFormats are by name.
var BuiltInFormats = func() map[string]*Format {
	var specs map[string]FormatSpec
	if err := json.Unmarshal(builtInSpecs, &specs); err != nil {
		panic(err)
	}
	formats := map[string]*Format{}
	for name, spec := range specs {
		format, err := NewFormat(name, spec)
		if err != nil {
			panic(err)
		}
		format.BuiltIn = true
		formats[name] = format
	}
	return formats
}()

// NewFormat checks a format, fills in its defaults, and makes it ready to sign.
func NewFormat(name string, spec FormatSpec) (*Format, error) {
	if !IsID(name) {
		return nil, Invalid("name", "must be 1 to 64 letters, digits, _ or -")
	}
	f := &Format{Name: name, Body: cmp.Or(spec.Body, EnvelopeBody), Headers: map[string]string{}}
	if f.Body != EnvelopeBody && f.Body != DataBody {
		return nil, Invalid("body", "must be envelope or data")
	}
	maps.Copy(f.Headers, spec.Headers)
	if spec.Signature != nil {
		f.Signature = new(spec.Signature.WithDefaults())
	}
	if err := cmp.Or(f.checkHeaderNames(), f.checkTemplates()); err != nil {
		return nil, err
	}
	var err error
	f.signer, err = webhook.NewSigner(f.Headers, f.Signature)
	if wrong, ok := errors.AsType[*webhook.FormatError](err); ok {
		return nil, Invalid(wrong.Field, "%s", wrong.Err)
	}
	return f, err
}

// A formatHeader is a header that a format sets, and the field that names it.
type formatHeader struct{ field, name string }

func (f *Format) headersSet() (headers []formatHeader) {
	for _, name := range slices.Sorted(maps.Keys(f.Headers)) {
		headers = append(headers, formatHeader{"headers", name})
	}
	if f.Signature != nil {
		headers = append(headers, formatHeader{"signature.header", f.Signature.Header})
	}
	return headers
}

func (f *Format) checkHeaderNames() error {
	if len(f.Headers) > maxHeaders {
		return Invalid("headers", "lists more than the limit of %d headers", maxHeaders)
	}
	seen := map[string]bool{}
	for _, header := range f.headersSet() {
		lower := strings.ToLower(header.name)
		switch {
		case lower == "" && header.field != "headers":
			return Invalid(header.field, "is required")
		case !httpguts.ValidHeaderFieldName(lower) || len(lower) > maxNameLength:
			return Invalid(header.field, "holds %.80q, which is not a valid header name", header.name)
		case isConnectionHeader(lower):
			return Invalid(header.field, "cannot set %s: that header belongs to the connection", header.name)
		case seen[lower]:
			return Invalid(header.field, "sets %s a second time", header.name)
		}
		seen[lower] = true
	}
	return nil
}

func (f *Format) checkTemplates() (err error) {
	for _, name := range slices.Sorted(maps.Keys(f.Headers)) {
		err = cmp.Or(err, CheckLine("headers."+name, f.Headers[name], maxTemplateLength))
	}
	if s := f.Signature; s != nil {
		err = cmp.Or(err,
			CheckText("signature.content", s.Content, maxTemplateLength), // it is in no header, so it may have lines
			CheckLine("signature.prefix", s.Prefix, maxTemplateLength),
			CheckLine("signature.each", s.Each, maxTemplateLength),
			CheckLine("signature.separator", s.Separator, maxTemplateLength))
	}
	return err
}

// CheckPrefix refuses a format that sets one of the headers that Doorstep sets under this prefix.
func (f *Format) CheckPrefix(prefix string) error {
	for _, header := range f.headersSet() {
		if isOwnHeader(strings.ToLower(header.name), prefix) {
			return Invalid(header.field, "cannot set %s: Doorstep sends that header itself", header.name)
		}
	}
	return nil
}

// SignsOnce reports whether its header has room for one signature only.
func (f *Format) SignsOnce() bool { return f.Signature != nil && f.Signature.Separator == "" }

// AddsNothing reports whether its requests are Doorstep's plain ones.
func (f *Format) AddsNothing() bool { return f.Body == EnvelopeBody && len(f.headersSet()) == 0 }

// ErrNoSuchFormat refuses an endpoint or an organisation whose format does not exist.
var ErrNoSuchFormat = Invalid("format", "must name a format that exists, or be null; there is no such format")

// setFormat applies an optional change to a field that names a format. The store checks that it exists.
func setFormat(target **string, change nullable.Nullable[string]) error {
	if change.IsNull() {
		*target = nil
	} else if name, err := change.Get(); err == nil {
		if !IsID(name) {
			return ErrNoSuchFormat
		}
		*target = &name
	}
	return nil
}
