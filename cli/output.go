package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// plain spells out the characters with which someone else's text could steer a terminal.
func plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintError writes an error, which may have several lines and quote anybody.
func PrintError(w io.Writer, err error) {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = plain(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(w, "doorstep:", strings.Join(lines, "\n"))
}

func (s *session) note(format string, args ...any) {
	fmt.Fprintln(s.notes, plain(fmt.Sprintf(format, args...)))
}

// result prints a value under --json, and else a line about it.
func (s *session) result(value any, format string, args ...any) error {
	if s.json {
		return s.printJSON(value)
	}
	_, err := fmt.Fprintln(s.out, plain(fmt.Sprintf(format, args...)))
	return err
}

func (s *session) printJSON(value any) error {
	encoder := json.NewEncoder(s.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			cell = at.UTC().Format(time.RFC3339)
		}
		texts[i] = plain(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}

// orDash is the cell for a value that may be null.
func orDash[T any](value *T) any {
	if value == nil {
		return "-"
	}
	return *value
}

// printList prints up to limit items, or all if limit is 0.
func printList[T any](s *session, items iter.Seq2[T, error], limit int, heading []any, cells func(T) []any) error {
	const rowsAtOnce = 1000 // a table holds its rows to line them up
	t, n := newTable(s.out), 0
	defer t.Flush()
	for item, err := range items {
		if err != nil {
			return err
		}
		if n == limit && limit > 0 {
			err := t.Flush()
			s.note("There are more; --limit 0 lists them all.")
			return err
		}
		if n++; s.json {
			err = s.printJSON(item)
		} else {
			if n%rowsAtOnce == 1 {
				err = t.Flush()
				t.row(heading...)
			}
			t.row(cells(item)...)
		}
		if err != nil {
			return err
		}
	}
	if n == 0 && !s.json {
		s.note("There are none.")
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress returns a bar that shows only on a terminal, and is a spinner if total is -1. The caller calls done.
func (s *session) progress(total int64) (bar *progressbar.ProgressBar, done func()) {
	visible := isTerminal(s.notes)
	bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(s.notes), progressbar.OptionSetVisibility(visible), progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionShowDescriptionAtLineEnd())
	return bar, func() {
		if visible {
			fmt.Fprint(s.notes, "\r\x1b[K")
		}
	}
}

// count words a number of things, such as "1 event" or "2 events".
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
