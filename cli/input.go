package cli

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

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
	errNotUTF8      = errors.New("it is not UTF-8; save the file as UTF-8")
)

// An entry is an event of the input.
type entry struct {
	event doorstep.NewEvent
	// text is the event as it was written, less any carriage returns.
	text []byte
	line int
}

// separators can stand between two values.
const separators = " \t\r\n,"

// An input reads values from JSON lines or a JSON array, one at a time.
type input struct {
	// bytesRead is how much of the source has been read. Other goroutines may look at it.
	bytesRead atomic.Int64

	text    io.Reader
	decoder *jsontext.Decoder
	// putBack is read before any more of text.
	putBack []byte
	// lines is how many line ends the decoder has been given, and pending how many bytes since the last value.
	lines, pending int
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func newInput(source io.Reader) *input {
	in := &input{}
	in.text = transform.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		in.bytesRead.Add(int64(n))
		return n, err
	}), unicode.BOMOverride(transform.Nop))
	in.decoder = jsontext.NewDecoder(readerFunc(in.read), anyJSON)
	return in
}

func (in *input) read(p []byte) (n int, err error) {
	switch {
	case in.pending > maxEventText:
		return 0, errEventTooLong
	case len(in.putBack) > 0:
		n = copy(p, in.putBack)
		in.putBack = in.putBack[n:]
	default:
		n, err = in.text.Read(p)
	}
	in.lines += bytes.Count(p[:n], []byte("\n"))
	in.pending += n
	return n, err
}

// next returns the next event, or io.EOF. Any other error names a line.
func (in *input) next() (e entry, err error) {
	e.text, e.line, err = in.nextValue()
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return e, io.EOF
	}
	if err == nil {
		e.event, err = parseEvent(e.text)
	}
	if err != nil {
		return e, Usagef("line %d: %s", e.line, causeOf(err))
	}
	return e, nil
}

// nextValue returns the next value, less any carriage returns, and the line on which it starts; or io.EOF.
func (in *input) nextValue() (text jsontext.Value, line int, err error) {
	kind := in.decoder.PeekKind()
	for ; kind == '[' && in.decoder.StackDepth() == 0 || kind == ']' && in.decoder.StackDepth() == 1; kind = in.decoder.PeekKind() {
		if _, err := in.decoder.ReadToken(); err != nil {
			return nil, in.line(), err
		}
	}
	line = in.line()
	value, err := in.decoder.ReadValue()
	if err != nil {
		return nil, line, err
	}
	in.pending = 0
	return bytes.ReplaceAll(value, []byte("\r"), nil), line, nil // JSON can hold one only as white space
}

// line returns the line on which the next value starts.
func (in *input) line() int {
	return 1 + in.lines - bytes.Count(bytes.TrimLeft(in.decoder.UnreadBuffer(), separators), []byte("\n"))
}

// skipLine goes on after text that is not JSON, from the next line that does not look like more of the same value.
func (in *input) skipLine() {
	inArray := in.decoder.StackDepth() > 0
	bad := bytes.TrimLeft(in.decoder.UnreadBuffer(), separators)
	in.lines -= bytes.Count(bad, []byte("\n"))
	in.putBack = slices.Concat(bad, in.putBack)
	defer in.decoder.Reset(readerFunc(in.read), anyJSON)

	var atStart, indented bool
	for next := make([]byte, 1); ; {
		in.pending = 0
		if _, err := io.ReadFull(readerFunc(in.read), next); err != nil {
			return // the decoder meets it next
		}
		switch c := next[0]; {
		case c == '\n':
			atStart = true
			indented = false
		case c == ' ' || c == '\t' || c == '\r':
			indented = true
		case atStart && inArray && c == '{':
			in.putBack = slices.Concat([]byte("[{"), in.putBack)
			return
		case atStart && !inArray && (c == '{' || !indented && c != '}'):
			in.putBack = slices.Concat(next, in.putBack)
			return
		default:
			atStart = false
		}
	}
}

// parseEvent makes the server's checks, so that a batch is not refused for one line.
func parseEvent(text jsontext.Value) (doorstep.NewEvent, error) {
	var event models.NewEvent
	switch {
	case !utf8.Valid(text):
		return doorstep.NewEvent{}, errNotUTF8
	case text.Kind() != '{':
		return doorstep.NewEvent{}, errors.New(`an event must be an object, such as {"type": "invoice.paid", "data": {}}`)
	}
	err := cmp.Or(json.Unmarshal(text, &event, knownFields), event.Check())
	return doorstep.NewEvent{
		Type: event.Type, Data: []byte(event.Data), Environment: doorstep.Environment(event.Environment),
		IdempotencyKey: event.IdempotencyKey, Tags: event.Tags, Inline: event.Inline,
		ID: event.CallerID(), OrderingKey: event.OrderingKey,
	}, err
}

// causeOf says what is wrong with a line.
func causeOf(err error) string {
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
		cause = fmt.Sprintf("%.80q is not a field of an event, which has type, data, environment, id, idempotency_key, ordering_key, tags and inline", meaning.JSONPointer.LastToken())
	case isMeaning:
		field, _, _ := strings.Cut(strings.TrimPrefix(string(meaning.JSONPointer), "/"), "/")
		cause = field + " must be " + cmp.Or(map[string]string{"tags": "an array of strings", "inline": "true or false"}[field], "a string")
	}
	return cause
}
