package models

import (
	"time"

	"doorstep/internal/parse"
)

// A Moment is a time that a caller gave, in any form that parse.Time reads.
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
func (m *Moment) UnmarshalText(text []byte) (err error) {
	m.at, err = parse.Time(string(text))
	return err
}
