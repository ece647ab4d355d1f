package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

// maxEventText is far past the largest event. It bounds the memory that a quote left open can take.
const maxEventText = 4 * models.MaxDataBytes

var (
	// As on the server, data may repeat a name or escape half a surrogate pair.
	anyJSON     = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	knownFields = json.JoinOptions(anyJSON, json.RejectUnknownMembers(true))

	errEventTooLong = errors.New("the event does not end within 4 MiB; the limit for data is 1 MiB")
)

// An entry is an event of the input.
type entry struct {
	event doorstep.NewEvent
	// text is the event as it was written, less any carriage returns.
	text []byte
	line int
}

// An input reads events from JSON lines or a JSON array, one at a time.
type input struct {
	// bytesRead is how much of the source has been read. Other goroutines may look at it.
	bytesRead atomic.Int64

	decoder *jsontext.Decoder
	// lines is how many line ends the decoder has been given, and pending how many bytes since the last event.
	lines, pending int
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func newInput(source io.Reader) *input {
	in := &input{}
	text := transform.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		in.bytesRead.Add(int64(n))
		return n, err
	}), unicode.BOMOverride(transform.Nop))
	in.decoder = jsontext.NewDecoder(readerFunc(func(p []byte) (int, error) {
		if in.pending > maxEventText {
			return 0, errEventTooLong
		}
		n, err := text.Read(p)
		in.lines, in.pending = in.lines+bytes.Count(p[:n], []byte("\n")), in.pending+n
		return n, err
	}), anyJSON)
	return in
}

// next returns the next event, or io.EOF. Any other error names a line.
func (in *input) next() (entry, error) {
	kind := in.decoder.PeekKind()
	for ; kind == '[' && in.decoder.StackDepth() == 0 || kind == ']' && in.decoder.StackDepth() == 1; kind = in.decoder.PeekKind() {
		if _, err := in.decoder.ReadToken(); err != nil {
			return entry{}, badLine(in.line(), err)
		}
	}
	e := entry{line: in.line()}
	value, err := in.decoder.ReadValue()
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return e, io.EOF
	}
	if err == nil {
		// JSON can hold a carriage return only as white space.
		e.text, in.pending = bytes.ReplaceAll(value, []byte("\r"), nil), 0
		e.event, err = parseEvent(e.text)
	}
	if err != nil {
		return e, badLine(e.line, err)
	}
	return e, nil
}

// line returns the line on which the next value starts.
func (in *input) line() int {
	return 1 + in.lines - bytes.Count(bytes.TrimLeft(in.decoder.UnreadBuffer(), " \t\r\n,"), []byte("\n"))
}

// parseEvent makes the server's checks, so that a batch is not refused for one line.
func parseEvent(text jsontext.Value) (doorstep.NewEvent, error) {
	var event models.NewEvent
	switch {
	case !utf8.Valid(text):
		return doorstep.NewEvent{}, errors.New("it is not UTF-8; save the file as UTF-8")
	case text.Kind() != '{':
		return doorstep.NewEvent{}, errors.New(`an event must be an object, such as {"type": "invoice.paid", "data": {}}`)
	}
	err := cmp.Or(json.Unmarshal(text, &event, knownFields), event.Check())
	return doorstep.NewEvent{
		Type: event.Type, Data: []byte(event.Data), Environment: doorstep.Environment(event.Environment),
		IdempotencyKey: event.IdempotencyKey, Tags: event.Tags, Inline: event.Inline,
	}, err
}

func badLine(line int, err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	meaning, isMeaning := errors.AsType[*json.SemanticError](err)
	cause := err.Error()
	switch {
	case errors.Is(err, errEventTooLong):
		cause = errEventTooLong.Error()
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "it is not valid JSON: the input ends too soon"
	case isSyntax:
		cause = "it is not valid JSON: " + syntax.Err.Error()
	case errors.Is(err, json.ErrUnknownName):
		cause = fmt.Sprintf("%.80q is not a field of an event, which has type, data, environment, idempotency_key, tags and inline", meaning.JSONPointer.LastToken())
	case isMeaning:
		field, _, _ := strings.Cut(strings.TrimPrefix(string(meaning.JSONPointer), "/"), "/")
		cause = field + " must be " + cmp.Or(map[string]string{"tags": "an array of strings", "inline": "true or false"}[field], "a string")
	}
	return Usagef("line %d: %s", line, cause)
}
