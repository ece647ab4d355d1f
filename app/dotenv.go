package app

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The libraries for this format change values: one cuts a password at a $, and another at a #.
var (
	assignmentStart = regexp.MustCompile(`^[\t\pZ]*(?:export[\t\pZ]+)?([\pL\pN_.]+)[\t\pZ]*[=:]`)
	quotedValue     = regexp.MustCompile(`^[\t\pZ]*(?:'([^']*)'|"((?s:\\.|[^"\\])*)")[\t\pZ]*(?:#.*)?(?:\n|$)`)
	trailingComment = regexp.MustCompile(`[\t\pZ]#.*`)

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	escapes  = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, `\n`, "\n", `\r`, "\r")

	errNotUTF8 = errors.New("it is not UTF-8; save the file as UTF-8")
)

// An assignment is a variable of a .env file.
type assignment struct {
	name, value string
	line        int
}

// readDotEnv returns a file's variables in order. Its errors give a line's number and none of its text.
func readDotEnv(file io.Reader) (assignments []assignment, err error) {
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	for text, line := lineEnds.Replace(string(content)), 1; text != ""; {
		next, rest, err := cutAssignment(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if next.name != "" {
			next.line = line
			assignments = append(assignments, next)
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return assignments, nil
}

// cutAssignment reads the first line of text, and more if a quoted value goes on. A comment gives no name.
func cutAssignment(text string) (a assignment, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if strings.ContainsRune(line, 0) { // UTF-16 with no mark, as PowerShell appends it
		return a, "", errNotUTF8
	}
	if bare := strings.TrimSpace(line); bare == "" || bare[0] == '#' {
		return a, rest, nil
	}
	start := assignmentStart.FindStringSubmatch(line)
	if start == nil {
		return a, "", errors.New("it must be NAME=value or a # comment")
	}
	a.name = start[1]
	a.value = strings.TrimSpace(trailingComment.ReplaceAllString(line[len(start[0]):], ""))
	switch first, _ := utf8.DecodeRuneInString(a.value); first {
	case '"', '\'':
		quoted := quotedValue.FindStringSubmatch(text[len(start[0]):])
		if quoted == nil {
			return a, "", errors.New("a value that starts with a quote must end with it, with only a # comment after it")
		}
		a.value = quoted[1] + escapes.Replace(quoted[2])
		rest = text[len(start[0])+len(quoted[0]):]
	case '“', '”', '‘', '’':
		return a, "", errors.New(`the value starts with a curly quote; use " or '`)
	}
	if !utf8.ValidString(a.value) {
		return a, "", errNotUTF8
	}
	return a, rest, nil
}
