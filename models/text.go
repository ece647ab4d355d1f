package models

import (
	"crypto/rand"
	"strings"
	"unicode"
	"unicode/utf8"
)

// NewID generates an id with the given prefix, such as "ep_".
func NewID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:22]) }

// IsID reports whether text has the form of an id. What has not can match no row.
func IsID(text string) bool { return len(text) <= 64 && isWord(text) }

func isWord(text string) bool {
	for _, c := range []byte(text) {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && (c < '0' || c > '9') && c != '_' && c != '-' {
			return false
		}
	}
	return text != ""
}

// chosenID checks an id that the caller chose, or generates one.
func chosenID(id, prefix string) (string, error) {
	if id == "" {
		return NewID(prefix), nil
	}
	return id, checkID("id", id)
}

func checkID(field, id string) error {
	switch {
	case id == "":
		return Invalid(field, "is required")
	case !IsID(id):
		return Invalid(field, "must be 1 to 64 letters, digits, _ or -")
	}
	return nil
}

// CheckText refuses free text that is too long or that Postgres cannot store.
func CheckText(field, text string, limit int) error {
	switch {
	case !utf8.ValidString(text):
		return Invalid(field, "is not valid UTF-8")
	case strings.ContainsRune(text, 0):
		return Invalid(field, "must not hold a NUL character")
	case utf8.RuneCountInString(text) > limit:
		return Invalid(field, "is longer than the limit of %d characters", limit)
	}
	return nil
}

// CheckLine is CheckText for text that is compared, where an unseen character would be a trap.
func CheckLine(field, text string, limit int) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Invalid(field, "must not hold a control character, such as NUL or a line break")
	}
	return CheckText(field, text, limit)
}

// setText applies an optional change to a field of free text.
func setText(target *string, field string, change *string, limit int) error {
	if change == nil {
		return nil
	}
	*target = *change
	return CheckText(field, *change, limit)
}

// Readable returns bytes from outside as text that can be stored and shown.
func Readable(raw string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, raw)
}

func checkRange(field string, value, low, high int) error {
	if value < low || value > high {
		return Invalid(field, "must be from %d to %d", low, high)
	}
	return nil
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
