package models

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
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

// An Event is what a publisher hands over.
type Event struct {
	ID          EventID
	CallerID    string // empty unless the publisher gave an id
	AppID       string
	Environment Environment
	Type        string
	Tags        []string
	Data        []byte

	body []byte // set by KeepBody
}

// PublicID returns the id that receivers, the API, the pages and the log show.
func (e *Event) PublicID() string { return e.ID.PublicID(e.CallerID) }

// KeepBody copies Data into the body and keeps only that, so that the event's attempts share one copy.
func (e *Event) KeepBody() {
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
	b := make([]byte, 0, 150+len(e.CallerID)+len(e.Type)+len(e.AppID)+len(e.Data))
	b = append(append(b, `{"id":"`...), e.CallerID...)
	if e.CallerID == "" {
		b = hex.AppendEncode(append(b, eventIDPrefix...), e.ID[:])
	}
	b = append(append(b, `","type":"`...), e.Type...)
	b = e.ID.Time().AppendFormat(append(b, `","timestamp":"`...), "2006-01-02T15:04:05.000Z")
	b = append(append(b, `","app_id":"`...), e.AppID...)
	b = append(append(b, `","environment":"`...), e.Environment...)
	b = append(append(b, `","data":`...), e.Data...)
	return append(b, '}')
}

// NewEvent describes an event to publish.
type NewEvent struct {
	ID             *string        `json:"id,omitempty" pattern:"^[A-Za-z0-9_:-]{1,128}$" doc:"Your own id, unique within the app, to stand for Doorstep's everywhere. Repeating it works as repeating an idempotency_key does; give one of the two." example:"invoice:4711:paid"`
	Type           string         `json:"type" maxLength:"255" doc:"Dotted words of letters, digits, _, -, : and /." example:"invoice.paid"`
	Data           jsontext.Value `json:"data" doc:"Any JSON value, up to 1 MiB and 128 levels deep. It is delivered byte for byte."`
	Environment    Environment    `json:"environment,omitempty" enum:"live,test" doc:"live, unless the key is confined to test."`
	IdempotencyKey string         `json:"idempotency_key,omitempty" maxLength:"255" doc:"Publishing again with this key, type and data returns the first event's id."`
	OrderingKey    string         `json:"ordering_key,omitempty" maxLength:"255" doc:"Names the series that the event belongs to, such as one invoice's events." example:"invoice:4711"`
	Tags           []string       `json:"tags,omitempty" maxItems:"5" nullable:"false" doc:"To find the event by later." example:"[\"invoice:4711\"]"`
	Inline         *bool          `json:"inline,omitempty" doc:"false leaves the first attempt to the queue."`
}

// Accepted names an event that is committed.
type Accepted struct {
	ID     string `json:"id"`
	Repeat bool   `json:"repeat,omitzero" doc:"true if its id or idempotency key found it there already, so that nothing was stored. Otherwise absent."`
}

// Check refuses an event that breaks a rule, and tidies its tags. Data is taken to be valid JSON.
func (n *NewEvent) Check() error {
	err := cmp.Or(
		CheckEventType("type", n.Type), n.Environment.Check(), n.checkID(),
		CheckLine("idempotency_key", n.IdempotencyKey, maxKeyLength), CheckLine("ordering_key", n.OrderingKey, maxKeyLength))
	if err != nil {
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

func (n *NewEvent) checkID() error {
	if n.ID == nil {
		return nil
	}
	if err := CheckCallerID(*n.ID); err != nil || n.IdempotencyKey == "" {
		return err
	}
	return Invalid("id", "already makes a repeat harmless, and cannot be given with an idempotency_key")
}

// CallerID returns the id that the publisher gave, or "".
func (n *NewEvent) CallerID() string { return valueOr(n.ID, "") }

// A RepeatKey is what two publishes to one app share if the second repeats the first, or conflicts with it.
type RepeatKey struct {
	callerID, idempotencyKey string
	environment              Environment
}

// RepeatKey returns false for an event that is always new. An id spans both environments, and a key does not.
func (n *NewEvent) RepeatKey() (RepeatKey, bool) {
	if n.ID != nil {
		return RepeatKey{callerID: *n.ID}, true
	}
	return RepeatKey{idempotencyKey: n.IdempotencyKey, environment: n.Environment}, n.IdempotencyKey != ""
}

// ErrOtherContent refuses the event because its id or idempotency key belongs to a different one.
func (n *NewEvent) ErrOtherContent() *Error {
	field := "idempotency_key"
	if n.ID != nil {
		field = "id"
	}
	return Conflict("idempotency_conflict", "this %s was used for an event with another type or data", field)
}

// ErrOtherEnvironment refuses an event whose id the app's other environment holds.
var ErrOtherEnvironment = Conflict("idempotency_conflict", "this id was used for an event in the other environment")

// ShareIdempotencyKey gives each event of a batch that has no id or key a key made of the batch's key and its place.
func ShareIdempotencyKey(events []NewEvent, key string) error {
	if err := CheckLine("Idempotency-Key", key, maxKeyLength); err != nil {
		return err
	}
	digest := hex.EncodeToString(HashToken(key))
	for i := range events {
		if _, hasOwn := events[i].RepeatKey(); !hasOwn {
			events[i].IdempotencyKey = "batch:" + digest + ":" + strconv.Itoa(i)
		}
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
