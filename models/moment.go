package models

import (
	"fmt"
	"strings"
	"time"
)

// A Moment is a time that a caller gave, in RFC 3339 with any offset.
type Moment struct{ at time.Time }

// At returns t as a Moment.
func At(t time.Time) Moment { return Moment{t.UTC()} }

// Time returns the moment in UTC.
func (m Moment) Time() time.Time { return m.at }

// IsZero reports whether no time was given.
func (m Moment) IsZero() bool { return m.at.IsZero() }

// MarshalText implements encoding.TextMarshaler.
func (m Moment) MarshalText() ([]byte, error) { return m.at.MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(raw []byte) error {
	text := []byte(strings.ToUpper(strings.TrimSpace(string(raw))))
	if n := len(text); n >= len("2006-01-02T15:04:05Z") {
		if text[10] == ' ' {
			text[10] = 'T'
		}
		if text[n-6] == ' ' { // the + of an offset, not escaped in a query
			text[n-6] = '+'
		}
	}
	at, err := time.Parse(time.RFC3339, string(text))
	if err != nil || at.UTC().Year() > 9999 || at.UTC().Year() < 1 {
		return fmt.Errorf("%.40q is not an RFC 3339 time with an offset, such as 2027-01-02T10:00:00Z", raw)
	}
	*m = At(at)
	return nil
}
