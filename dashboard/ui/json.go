package ui

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"
)

// maxSpans keeps a large or deep document from making a page that no browser can show.
const maxSpans = 6000

// A span is a run of a document's text, of one kind.
type span struct{ kind, text string }

// layOut indents JSON and undoes its escapes. Numbers keep their digits, and members their order.
func layOut(document string) (spans []span, whole bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(document), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for opened := false; len(spans) < maxSpans; {
		depth := decoder.StackDepth()
		within, position := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		if err != nil {
			return spans, true
		}
		kind, lead := token.Kind(), "\n"+strings.Repeat("  ", decoder.StackDepth())
		closes, isName := kind == '}' || kind == ']', within == '{' && position%2 == 0
		switch {
		case depth == 0 || (closes && opened):
			lead = ""
		case closes:
		case within == '{' && !isName:
			lead = ": "
		case opened:
			lead = "\n" + strings.Repeat("  ", depth)
		default:
			lead = ",\n" + strings.Repeat("  ", depth)
		}
		opened = kind == '{' || kind == '['
		spans = append(spans, span{"", lead}, spanOf(token, isName))
	}
	return spans, false
}

func spanOf(token jsontext.Token, isName bool) span {
	switch token.Kind() {
	case '{', '}', '[', ']':
		return span{"", token.String()}
	case '"':
		if isName {
			return span{"name", strconv.QuoteToGraphic(token.String())}
		}
		return span{"string", strconv.QuoteToGraphic(token.String())}
	default:
		return span{"literal", token.String()}
	}
}
