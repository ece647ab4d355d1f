package models

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// The limits of a publish.
const (
	MaxDataBytes   = 1 << 20
	MaxDataDepth   = 128
	MaxBatchEvents = 1000
	MaxBatchBytes  = 8 << 20
	maxTags        = 5
	maxKeyLength   = 255
)

// TestEventType is the type of the event that a test sends.
const TestEventType = "webhook.test"

// An Environment keeps an app's trial traffic apart from its real traffic.
type Environment string

// The environments of every app.
const (
	Live Environment = "live"
	Test Environment = "test"
)

// Check refuses an environment that does not exist. An empty one stands for the default.
func (e Environment) Check() error {
	if e != Live && e != Test && e != "" {
		return Invalid("environment", "must be live or test")
	}
	return nil
}

// An EventID is a version 7 UUID: it starts with the event's time, in milliseconds.
type EventID [16]byte

const eventIDPrefix = "evt_"

// NewEventID returns an id that sorts after all that this process has made.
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

// An Event is what a publisher hands over.
type Event struct {
	ID          EventID
	AppID       string
	Environment Environment
	Type        string
	Data        []byte

	body []byte // set by Pack
}

// Pack copies Data into the body and keeps only that, so that an attempt holds one copy and not two.
func (e *Event) Pack() {
	e.body = e.Body()
	end := len(e.body) - 1
	e.Data = e.body[end-len(e.Data) : end : end]
}

// Body returns the bytes that every receiver gets. Only the event's parts are stored, so this
// form must never change for an event that exists. None of the parts can need escaping.
func (e *Event) Body() []byte {
	if e.body != nil {
		return e.body
	}
	b := make([]byte, 0, 150+len(e.Type)+len(e.AppID)+len(e.Data))
	b = hex.AppendEncode(append(b, `{"id":"`+eventIDPrefix...), e.ID[:])
	b = append(append(b, `","type":"`...), e.Type...)
	b = e.ID.Time().AppendFormat(append(b, `","timestamp":"`...), "2006-01-02T15:04:05.000Z")
	b = append(append(b, `","app_id":"`...), e.AppID...)
	b = append(append(b, `","environment":"`...), e.Environment...)
	b = append(append(b, `","data":`...), e.Data...)
	return append(b, '}')
}

// NewEvent describes an event to publish.
type NewEvent struct {
	Type           string         `json:"type" maxLength:"255" doc:"Dotted words of letters, digits, _ and -." example:"invoice.paid"`
	Data           jsontext.Value `json:"data" doc:"Any JSON value, up to 1 MiB and 128 levels deep. It is delivered byte for byte."`
	Environment    Environment    `json:"environment,omitempty" enum:"live,test" doc:"live, unless the key is confined to test."`
	IdempotencyKey string         `json:"idempotency_key,omitempty" maxLength:"255" doc:"Publishing again with this key, type and data returns the first event's id."`
	Tags           []string       `json:"tags,omitempty" maxItems:"5" nullable:"false" doc:"To find the event by later." example:"[\"invoice:4711\"]"`
	Inline         *bool          `json:"inline,omitempty" doc:"false leaves the first attempt to the queue."`
}

// Accepted names an event that is committed.
type Accepted struct {
	ID     EventID `json:"id"`
	Repeat bool    `json:"repeat,omitzero" doc:"true if its idempotency key found it there already, so that nothing was stored. Otherwise absent."`
}

// Check refuses an event that breaks a rule, and tidies its tags. Data is taken to be valid JSON.
func (n *NewEvent) Check() error {
	if err := cmp.Or(CheckEventType("type", n.Type), n.Environment.Check(), CheckLine("idempotency_key", n.IdempotencyKey, maxKeyLength)); err != nil {
		return err
	}
	if len(n.Data) == 0 {
		return Invalid("data", "is required")
	}
	if len(n.Tags) > maxTags {
		return Invalid("tags", "lists more than the limit of %d", maxTags)
	}
	var tags []string
	for _, tag := range n.Tags {
		tag = strings.Trim(tag, " ")
		if tag == "" {
			return Invalid("tags", "must not hold an empty tag")
		}
		if err := CheckLine("tags", tag, maxKeyLength); err != nil {
			return err
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	n.Tags = tags
	return checkData("data", n.Data)
}

// ShareIdempotencyKey gives each event of a batch that has no key one made of the batch's key and its place.
func ShareIdempotencyKey(events []NewEvent, key string) error {
	if err := CheckLine("Idempotency-Key", key, maxKeyLength); err != nil {
		return err
	}
	digest := hex.EncodeToString(HashToken(key))
	for i := range events {
		events[i].IdempotencyKey = cmp.Or(events[i].IdempotencyKey, "batch:"+digest+":"+strconv.Itoa(i))
	}
	return nil
}

// ErrBatchTooLong refuses a batch of too many events.
var ErrBatchTooLong = TooLarge("events lists more than the limit of 1000 events in a batch")

// ErrTooDeep refuses JSON that is nested past the limit.
func ErrTooDeep(field string) *Error {
	return Invalid(field, "is nested deeper than the limit of %d levels", MaxDataDepth)
}

func checkData(field string, data []byte) error {
	if len(data) > MaxDataBytes {
		return TooLarge("%s is %d bytes, more than the limit of 1 MiB (%d bytes)", field, len(data), MaxDataBytes)
	}
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= MaxDataDepth {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() {
		if decoder.StackDepth() > MaxDataDepth {
			return ErrTooDeep(field)
		}
	}
	return nil
}
