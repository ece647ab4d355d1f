package models

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// The sizes of a page of a list.
const (
	DefaultPageSize = 50
	MaxPageSize     = 200
	// MaxPageBytes is the amount of event data after which a page ends early.
	MaxPageBytes = 4 << 20
)

// A PageRequest asks for one page of a list.
type PageRequest struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200" doc:"The most items to return."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

// A Page is part of a list.
type Page[T any] struct {
	Data       []T     `json:"data" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Pass it as cursor for the next page; null on the last."`
}

// Size returns the number of items to give.
func (p PageRequest) Size() int {
	if p.Limit < 1 {
		return DefaultPageSize
	}
	return min(p.Limit, MaxPageSize)
}

// ErrBadCursor refuses a cursor that the list did not give out.
var ErrBadCursor = &Error{Status: 422, Code: "invalid_cursor", Field: "cursor", Detail: "cursor is not one that this list returned; pass next_cursor unchanged"}

// NewCursor wraps a position in the named list. The name keeps one list's cursor out of another.
func NewCursor(list, position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(list + ":" + position))
}

// Position returns what NewCursor wrapped, or "" for the first page.
func (p PageRequest) Position(list string) (string, error) {
	if p.Cursor == "" {
		return "", nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	position, ok := strings.CutPrefix(string(raw), list+":")
	if err != nil || !ok || position == "" || CheckLine("cursor", position, 255) != nil {
		return "", ErrBadCursor
	}
	return position, nil
}

// Number is Position for a list that is ordered by a number. It is 0 for the first page.
func (p PageRequest) Number(list string) (int64, error) {
	position, err := p.Position(list)
	if err != nil || position == "" {
		return 0, err
	}
	n, err := strconv.ParseInt(position, 10, 64)
	if err != nil || n < 0 {
		return 0, ErrBadCursor
	}
	return n, nil
}

// NewPage makes a page from up to size+1 items; the extra one shows that there are more.
func NewPage[T any](items []T, size int, list string, position func(T) string) Page[T] {
	if len(items) <= size {
		return Page[T]{Data: items}
	}
	return Page[T]{Data: items[:size], NextCursor: new(NewCursor(list, position(items[size-1])))}
}
