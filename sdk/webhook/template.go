package webhook

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The placeholders that stand for more than a fact about the attempt.
const (
	bodyPlaceholder   = "{body}"
	hexPlaceholder    = "{hex}"
	base64Placeholder = "{base64}"
)

var attemptPlaceholders = []string{"{id}", "{type}", "{app}", "{timestamp}", "{timestamp_ms}", "{timestamp_iso}", "{url}"}

// A template is text in pieces, each a placeholder or plain.
type template []piece

type piece struct {
	text          string
	isPlaceholder bool
}

// parseTemplate allows the placeholders of an attempt, and the extra ones. A brace before a quote is JSON, and plain.
func parseTemplate(text string, extra ...string) (t template, err error) {
	known := slices.Concat(attemptPlaceholders, extra)
	plainFrom := 0
	for i := range len(text) {
		if text[i] != '{' || strings.HasPrefix(text[i:], `{"`) {
			continue
		}
		name, _, closed := strings.Cut(text[i:], "}")
		place := utf8.RuneCountInString(text[:i]) + 1
		if !closed {
			return nil, fmt.Errorf("has a { at character %d that is not closed", place)
		}
		if name += "}"; !slices.Contains(known, name) {
			return nil, fmt.Errorf("has the unknown placeholder %.40q at character %d; use %s", name, place, strings.Join(known, ", "))
		}
		t = append(t, piece{text: text[plainFrom:i]}, piece{text: name, isPlaceholder: true})
		plainFrom = i + len(name)
	}
	return append(t, piece{text: text[plainFrom:]}), nil
}

func (t template) count(placeholder string) (n int) {
	for _, p := range t {
		if p.isPlaceholder && p.text == placeholder {
			n++
		}
	}
	return n
}

// cut returns the parts before and after a placeholder that is there.
func (t template) cut(placeholder string) (before, after template) {
	place := slices.Index(t, piece{text: placeholder, isPlaceholder: true})
	return t[:place], t[place+1:]
}

// values are what the placeholders stand for.
type values struct {
	Message
	at  time.Time
	mac []byte
}

// appendTo writes each value once and as it is, so a value cannot be taken for a placeholder.
func (t template) appendTo(b []byte, v *values) []byte {
	for _, p := range t {
		if p.isPlaceholder {
			b = v.appendTo(b, p.text)
		} else {
			b = append(b, p.text...)
		}
	}
	return b
}

func (v *values) appendTo(b []byte, placeholder string) []byte {
	switch placeholder {
	case "{id}":
		return append(b, v.ID...)
	case "{type}":
		return append(b, v.Type...)
	case "{app}":
		return append(b, v.App...)
	case "{url}":
		return append(b, v.URL...)
	case "{timestamp}":
		return strconv.AppendInt(b, v.at.Unix(), 10)
	case "{timestamp_ms}":
		return strconv.AppendInt(b, v.at.UnixMilli(), 10)
	case "{timestamp_iso}":
		return v.at.UTC().AppendFormat(b, "2006-01-02T15:04:05.000Z")
	case hexPlaceholder:
		return hex.AppendEncode(b, v.mac)
	default:
		return base64.StdEncoding.AppendEncode(b, v.mac)
	}
}
