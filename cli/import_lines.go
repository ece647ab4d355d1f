package cli

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

// importBatchLines is under the server's limit, since a batch holds its endpoints' locks, which attempts can wait for.
const importBatchLines = models.MaxImportLines / 2

// An importLine is an endpoint of the input. Only the server knows all its fields, so it goes as it was written.
// The exported fields are those that a spool keeps.
type importLine struct {
	Number int
	Text   []byte
	Names  importNames

	// fault says why the line is bad, if it is.
	fault  string
	result doorstep.ImportResult
}

// importNames are the fields in which one line can contradict another.
type importNames struct {
	Org     string  `json:"org"`
	OrgName *string `json:"org_name"`
	App     string  `json:"app"`
	ID      string  `json:"id"`
}

func (n importNames) endpoint() models.EndpointName {
	return models.EndpointName{App: cmp.Or(n.App, n.Org), ID: n.ID}
}

// importBatches yields lines for one call at a time, and reads the next meanwhile. It ends with ctx, even while a
// pipe is silent.
func importBatches(ctx context.Context, in *input) iter.Seq2[[]importLine, error] {
	type batch struct {
		lines []importLine
		err   error
	}
	next := make(chan batch, 1)
	read := func() {
		lines, err := readImportBatch(in)
		next <- batch{lines, err}
	}
	return func(yield func([]importLine, error) bool) {
		go read()
		for {
			var b batch
			select {
			case b = <-next:
			case <-ctx.Done():
				b.err = ctx.Err()
			}
			if b.err != nil {
				yield(nil, b.err)
			}
			if len(b.lines) == 0 {
				return
			}
			go read()
			if !yield(b.lines, nil) {
				return
			}
		}
	}
}

func readImportBatch(in *input) (lines []importLine, err error) {
	for size := 0; len(lines) < importBatchLines && size < batchBytes; {
		text, number, err := in.nextValue()
		line := importLine{Number: number}
		switch _, isSyntax := errors.AsType[*jsontext.SyntacticError](err); {
		case err == io.EOF: //nolint:errorlint // Only a bare EOF is a clean end.
			return lines, nil
		case errors.Is(err, errEventTooLong):
			line.fault = "it does not end within 4 MiB"
			in.skipLine()
		case isSyntax:
			line.fault = causeOf(err)
			in.skipLine()
		case err != nil:
			return nil, fmt.Errorf("read the input: %w", err)
		default:
			line.setText(text)
		}
		lines = append(lines, line)
		size += len(line.Text)
	}
	return lines, nil
}

func (l *importLine) setText(text jsontext.Value) {
	switch {
	case len(text) > maxEventText:
		l.fault = "it is longer than 4 MiB"
	case !utf8.Valid(text):
		l.fault = errNotUTF8.Error()
	case text.Kind() != '{':
		l.fault = `an endpoint must be an object, such as {"org": "acme", "id": "billing", "url": "https://example.com/webhooks"}`
	default:
		l.Text = text
		if json.Unmarshal(text, &l.Names, anyJSON) != nil {
			l.Names = importNames{} // the server says which field is of the wrong type
		}
	}
}
