package models

import (
	"database/sql/driver"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"
)

// An EventID is a version 7 UUID: it starts with the event's time, in milliseconds.
type EventID [16]byte

const eventIDPrefix = "evt_"

// NewEventID returns an id that sorts after all that this process has made.
// Stored ids, and FirstEventID, rely on how this library fills the bits after the milliseconds.
func NewEventID() EventID { return EventID(uuid.Must(uuid.NewV7())) }

// FirstEventID returns the lowest id that an event created at t or later can have. After the
// milliseconds and the version, an id has the rest of the time in units of 256 ns.
func FirstEventID(t time.Time) (id EventID) {
	millis, rest := min(max(t.UnixMilli(), 0), 1<<48-1), t.Nanosecond()%1e6
	binary.BigEndian.PutUint64(id[:], uint64(millis)<<16|0x7000|uint64(rest)>>8)
	return id
}

// ParseEventID reads the form that String gives.
func ParseEventID(text string) (id EventID, ok bool) {
	digits, ok := strings.CutPrefix(text, eventIDPrefix)
	if !ok || len(digits) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(digits))
	return id, err == nil
}

func (id EventID) String() string { return eventIDPrefix + hex.EncodeToString(id[:]) }

// Time returns when the event was created.
func (id EventID) Time() time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:]) >> 16)).UTC()
}

// MarshalText implements encoding.TextMarshaler.
func (id EventID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *EventID) UnmarshalText(text []byte) error {
	var ok bool
	if *id, ok = ParseEventID(string(text)); !ok {
		return NotFound("event", string(text))
	}
	return nil
}

// Value implements driver.Valuer.
func (id EventID) Value() (driver.Value, error) { return uuid.UUID(id).Value() }

// Scan implements sql.Scanner.
func (id *EventID) Scan(src any) error { return (*uuid.UUID)(id).Scan(src) }

const maxCallerIDLength = 128

// CheckCallerID refuses an id that a publisher may not give an event.
func CheckCallerID(id string) error {
	if len(id) > maxCallerIDLength || !isWord(strings.ReplaceAll(id, ":", "_")) {
		return Invalid("id", "must be 1 to %d letters, digits, _, - or :", maxCallerIDLength)
	}
	if _, isOurs := ParseEventID(id); isOurs {
		return Invalid("id", "must not have the form of Doorstep's own ids, evt_ and 32 hexadecimal digits")
	}
	return nil
}

// PublicID returns the id that everyone outside Doorstep knows the event by: its caller's id, if it has one.
func (id EventID) PublicID(callerID string) string {
	if callerID != "" {
		return callerID
	}
	return id.String()
}
