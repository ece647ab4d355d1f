package handlers

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/oapi-codegen/nullable"

	"doorstep/models"
)

// maxListItems is past every list's own limit. It stops a body of tiny items from taking many times its size in memory.
const maxListItems = 1001

// Data may repeat a name, or escape half a surrogate pair, as JavaScript does to a cut emoji. UTF-8 itself is checked by decode.
var (
	anyJSON       = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	encodeOptions = json.JoinOptions(anyJSON, jsontext.PreserveRawStrings(true), json.Deterministic(true))
	decodeOptions = json.JoinOptions(anyJSON, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(decodeList[models.NewEvent]), json.UnmarshalFromFunc(decodeList[string]), json.UnmarshalFromFunc(decodeList[int]),
		json.UnmarshalFromFunc(decodeList[ImportLine]),
		json.UnmarshalFromFunc(decodeNullable[models.OAuth2]), json.UnmarshalFromFunc(decodeNullable[models.TLS]))))
)

var errListTooLong = errors.New("list too long")

// decode reads a request's JSON. An empty body is an empty object.
func decode(body []byte, target any) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if !utf8.Valid(body) {
		return models.Refuse(http.StatusBadRequest, "invalid_json", "the body is not valid UTF-8")
	}
	if err := json.Unmarshal(body, target, decodeOptions); err != nil {
		return explainJSON(err)
	}
	return nil
}

func decodeList[T any](decoder *jsontext.Decoder, list *[]T) error {
	if decoder.PeekKind() != '[' {
		return errors.ErrUnsupported // the library deals with null and wrong types
	}
	_, err := decoder.ReadToken()
	for *list = []T{}; err == nil && decoder.PeekKind() != ']'; {
		if len(*list) == maxListItems {
			return errListTooLong
		}
		*list = append(*list, *new(T))
		err = json.UnmarshalDecode(decoder, &(*list)[len(*list)-1])
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// decodeNullable keeps this decoder's rules within an object that can be null. Nullable's own ignores unknown fields.
func decodeNullable[T any](decoder *jsontext.Decoder, field *nullable.Nullable[T]) error {
	var value *T
	if err := json.UnmarshalDecode(decoder, &value); err != nil {
		return err
	}
	if field.SetNull(); value != nil {
		field.Set(*value)
	}
	return nil
}

func explainJSON(err error) error {
	if refusal, ok := errors.AsType[*models.Error](err); ok {
		return refusal
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if strings.Count(string(syntax.JSONPointer), "/") > models.MaxDataDepth {
			return models.ErrTooDeep("data")
		}
		cause := syntax.Err.Error()
		if errors.Is(syntax.Err, io.ErrUnexpectedEOF) {
			cause = "it ends too soon"
		}
		return models.Refuse(http.StatusBadRequest, "invalid_json", "the body is not valid JSON at byte %d: %.200s", syntax.ByteOffset, cause)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return models.Refuse(http.StatusBadRequest, "invalid_json", "the body is not valid JSON: %.200s", err)
	}
	field := cmp.Or(fieldName(meaning.JSONPointer), "the body")
	switch {
	case errors.Is(err, errListTooLong) && strings.HasPrefix(field, "events") && !strings.Contains(field, "."):
		return models.ErrBatchTooLong
	case errors.Is(err, errListTooLong):
		return models.Invalid(field, "is far past the limit of its list")
	case meaning.GoType == reflect.TypeFor[models.Moment]() && meaning.JSONKind == '"':
		return models.Invalid(field, "%s", meaning.Err)
	case errors.Is(err, json.ErrUnknownName):
		return models.Invalid(field, "is not a known field")
	}
	return models.Invalid(field, "must be %s", kindOf(meaning.GoType))
}

// fieldName turns /events/3/type into events[3].type.
func fieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			name.WriteString("." + token)
		}
	}
	return models.Readable(strings.TrimPrefix(name.String()[:min(name.Len(), 200)], "."))
}

func kindOf(t reflect.Type) string {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == nil:
		return "of another type"
	case t == reflect.TypeFor[models.Moment]():
		return "an RFC 3339 time with an offset, such as 2027-01-02T10:00:00Z"
	case t.Kind() == reflect.String, t == optionalString:
		return "a string"
	case t.Kind() == reflect.Bool, t == optionalBool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Int, t == optionalInt:
		return "a whole number"
	}
	return "an object"
}

// encode writes a response.
func encode(w io.Writer, value any) error {
	if page, ok := value.(models.FeedPage); ok {
		return encodeFeed(w, page)
	}
	return json.MarshalWrite(w, value, encodeOptions)
}

// encodeFeed writes the bodies itself, because an encoder would drop their white space.
func encodeFeed(w io.Writer, page models.FeedPage) error {
	parts := [][]byte{[]byte(`{"data":[`)}
	for i, body := range page.Data {
		if i > 0 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, body)
	}
	parts = append(parts, []byte(`],"next_cursor":"`+page.NextCursor+`","has_more":`+strconv.FormatBool(page.HasMore)+`}`))
	_, err := w.Write(bytes.Join(parts, nil))
	return err
}
