package webhook

import (
	"bytes"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// DefaultTolerance is how far a request's timestamp may be from the receiver's clock.
const DefaultTolerance = 5 * time.Minute

// ErrNoSecret means that every secret was empty. It is a fault of the receiver, not of the request.
var ErrNoSecret = errors.New("webhook: no secret to verify with")

// An Event is the body of a webhook.
type Event struct {
	ID          string          `json:"id"` // the same on every retry, so use it to drop duplicates
	Type        string          `json:"type"`
	Timestamp   time.Time       `json:"timestamp"` // when it was published
	AppID       string          `json:"app_id"`
	Environment string          `json:"environment"`
	Data        json.RawMessage `json:"data"` // byte for byte as it was published
}

// A Reason is a stable name for why a request was rejected.
type Reason string

// The reasons for a rejection.
const (
	ReasonMissingHeader   Reason = "missing_header"
	ReasonMalformedHeader Reason = "malformed_header"
	ReasonWrongSignature  Reason = "wrong_signature"
	ReasonParsedBody      Reason = "parsed_body" // the body was read or re-encoded before it was verified
	ReasonTooOld          Reason = "too_old"
	ReasonFromFuture      Reason = "from_future"
	ReasonMalformedBody   Reason = "malformed_body"
	ReasonTooLarge        Reason = "too_large"
)

// A RejectionError says why a request is not an authentic webhook. It repeats no secret and none of the
// sender's text, so it is safe to log.
type RejectionError struct {
	Reason Reason
	Detail string
}

func (e *RejectionError) Error() string { return "webhook rejected: " + e.Detail }

func reject(reason Reason, format string, args ...any) error {
	return &RejectionError{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// A Verifier checks webhooks. Only Secrets is required.
type Verifier struct {
	Secrets   []string         // any one may match, as during a rotation; empty ones are ignored
	Tolerance time.Duration    // DefaultTolerance unless given
	Now       func() time.Time // time.Now unless given
	// Bare is for an endpoint whose format sends the event's data alone. An Event then has only ID and Data.
	Bare bool
	// OnReject tells of each request that Middleware turns away. Unless it is given, they go to slog's default logger.
	OnReject func(r *http.Request, err error)
}

// ParseEvent verifies the raw body of a request against any of the secrets, and returns its event.
// The error is a *RejectionError, or ErrNoSecret.
func ParseEvent(body []byte, header http.Header, secrets ...string) (*Event, error) {
	return Verifier{Secrets: secrets}.ParseEvent(body, header)
}

// ParseEvent is the function of that name, with the verifier's settings.
func (v Verifier) ParseEvent(body []byte, header http.Header) (*Event, error) {
	secrets := v.usableSecrets()
	if len(secrets) == 0 {
		return nil, ErrNoSecret
	}
	for _, name := range []string{"webhook-id", "webhook-timestamp", "webhook-signature"} {
		if header.Get(name) == "" {
			return nil, reject(ReasonMissingHeader, "the %s header is missing", name)
		}
	}
	id, timestamp := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil {
		return nil, reject(ReasonMalformedHeader, "the webhook-timestamp header is not a number of seconds")
	}
	// The signature comes first, so that "too old" is said only of a request that is authentic.
	sentAt := time.Unix(seconds, 0)
	if !signedByAny(secrets, header.Get("Webhook-Signature"), Message{ID: id, Body: body}, sentAt) {
		if wasConsumed(body, header) || (!v.Bare && wasReencoded(body, id)) {
			return nil, reject(ReasonParsedBody, "the body is not as it was sent; verify the raw bytes before anything reads or parses them")
		}
		return nil, reject(ReasonWrongSignature, "no signature matches; check that the secret is this endpoint's")
	}
	if err := v.checkAge(sentAt); err != nil {
		return nil, err
	}
	if v.Bare {
		return &Event{ID: id, Data: body}, nil
	}
	var event Event
	if json.Unmarshal(body, &event) != nil || event.ID == "" || event.Type == "" {
		return nil, reject(ReasonMalformedBody, "the body is signed, but is not an event; if it is the data alone, set Verifier.Bare")
	}
	return &event, nil
}

// usableSecrets leaves out those with an empty key, with which anyone could sign.
func (v Verifier) usableSecrets() []string {
	var secrets []string
	for _, secret := range v.Secrets {
		if key, _ := Key(secret); len(key) > 0 {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func (v Verifier) checkAge(sent time.Time) error {
	now, tolerance := time.Now(), DefaultTolerance
	if v.Now != nil {
		now = v.Now()
	}
	if v.Tolerance > 0 {
		tolerance = v.Tolerance
	}
	now = now.Truncate(time.Second)
	if age := now.Sub(sent); age > tolerance {
		return reject(ReasonTooOld, "it was signed %s ago, %s more than the %s allowed", age, age-tolerance, tolerance)
	}
	if lead := sent.Sub(now); lead > tolerance {
		return reject(ReasonFromFuture, "it was signed %s in the future; check this machine's clock", lead)
	}
	return nil
}

func signedByAny(secrets []string, signatures string, m Message, sentAt time.Time) bool {
	expected := http.Header{}
	for _, secret := range secrets {
		standardSigner.Sign(expected, m, sentAt, secret)
		want := []byte(expected.Get("Webhook-Signature"))
		for signature := range strings.FieldsSeq(signatures) {
			if hmac.Equal([]byte(signature), want) {
				return true
			}
		}
	}
	return false
}

// wasConsumed spots a body that is empty or has not the announced length.
func wasConsumed(body []byte, header http.Header) bool {
	length, err := strconv.Atoi(header.Get("Content-Length"))
	return len(body) == 0 || (err == nil && length != len(body))
}

// wasReencoded spots an envelope that is not Doorstep's own, which starts with the id.
func wasReencoded(body []byte, id string) bool {
	var event Event
	sameEvent := json.Unmarshal(body, &event) == nil && event.ID == id
	return sameEvent && !bytes.HasPrefix(body, []byte(`{"id":"`+id+`",`))
}
