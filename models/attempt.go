package models

import (
	"cmp"
	"slices"
	"time"

	"doorstep/internal/expression"
	"doorstep/sdk/webhook"
)

// A DeliveryID names the delivery of one event to one endpoint.
type DeliveryID struct {
	Event    EventID
	Endpoint int64
}

// A Route is what an attempt needs to know about its endpoint, as it was when the lease was taken.
type Route struct {
	Sealed
	Policy
	expression.Pair

	EndpointPK, AppPK, OrgPK int64
	EndpointID, OrgID        string
	URL                      string // with any password masked
	// URLRevision grows with each change of the URL or its password.
	URLRevision int32
	// OwnPerMinute is the endpoint's own budget, or 0.
	OwnPerMinute int
	// Format is nil if it does not exist or cannot be read.
	Format  *Format
	Failing bool
	// HasHealthyPeer is whether another endpoint of the organisation is active and not failing.
	HasHealthyPeer bool
}

// Credentials are a route's sealed parts, opened.
type Credentials struct {
	Secrets  []string // newest first: the current one, down to the oldest that still signs
	Password string
	Headers  map[string]string
	// OAuth2 and TLS are nil if the endpoint has none.
	OAuth2 *OAuth2
	TLS    *TLS
}

// Open decrypts what an attempt on the route needs.
func (r EndpointRules) Open(route *Route) (Credentials, error) {
	secret, secretErr := r.Keyring.Open(route.SealedFor, route.SealedSecret)
	password, passwordErr := r.Keyring.Open(route.SealedFor, route.SealedPassword)
	headers, headersErr := r.openHeaders(route.SealedFor, route.SealedHeaders)
	grant, grantErr := openJSON[OAuth2](r.Keyring, route.SealedFor, route.SealedOAuth2)
	tls, tlsErr := openJSON[TLS](r.Keyring, route.SealedFor, route.SealedTLS)
	if err := cmp.Or(secretErr, passwordErr, headersErr, grantErr, tlsErr); err != nil || secret == "" {
		return Credentials{}, cmp.Or(err, ErrUndecryptable)
	}
	credentials := Credentials{Secrets: []string{secret}, Password: password, Headers: headers, OAuth2: grant, TLS: tls}
	for _, sealed := range slices.Backward(route.SealedEarlierSecrets) {
		earlier, err := r.Keyring.Open(route.SealedFor, sealed)
		if err != nil {
			return Credentials{}, err
		}
		credentials.Secrets = append(credentials.Secrets, earlier)
	}
	return credentials, nil
}

// LeaseMargin is how long a lease outlasts its attempt's timeout. The SQL function lease_end has the same figure.
const LeaseMargin = 10 * time.Second

// StartWindow is how long after asking for its lease an attempt may begin without asking whether it still has it.
// A cancel that meets a lease waits as long, so that no attempt begins after its answer.
const StartWindow = 500 * time.Millisecond

// A Lease is the sole right to make one attempt of a delivery.
type Lease struct {
	Token   int64
	Cycle   int       // 0 unless the delivery was sent again or recovered
	Attempt int       // counted from 1
	AskedAt time.Time // no later than the lease's start
	Event   *Event
	Route   *Route
	// Unfiltered, for a test or a send-again, passes the endpoint's filter.
	Unfiltered bool
	// Trace is nil unless the event's publish was traced.
	Trace *Trace

	// Evaluation is how long the endpoint's expressions took, and Transformed the body that they made, if any.
	Evaluation  time.Duration
	Transformed []byte
}

// A Trace places an attempt in the trace of its event's publish.
type Trace struct {
	// Parent is the span of the publish, as a W3C traceparent.
	Parent string
	// WaitingSince is the time of the publish, the attempt before, or the send-again or recovery.
	WaitingSince time.Time
}

// Message returns what the attempt sends, and the form of its body.
func (l *Lease) Message() (webhook.Message, BodyForm) {
	if l.Transformed == nil {
		return l.Event.Message(l.Route.URL, l.Route.Format.Body), l.Route.Format.Body
	}
	message := l.Event.Message(l.Route.URL, DataBody)
	message.Body = l.Transformed
	return message, TransformedBody
}

// WithoutData returns the lease with its event's data left out, so that keeping it does not keep that.
func (l *Lease) WithoutData() *Lease {
	lease, event := *l, *l.Event
	lease.Event, event.Data, event.body = &event, nil, nil
	lease.Transformed = nil
	return &lease
}

// faultWait is how long a delivery waits after a fault of Doorstep's own.
const faultWait = 5 * time.Second

// Fault returns the report of a fault of Doorstep's own.
func (l *Lease) Fault(cause string) *Report {
	text := "not sent: " + cause + ". No attempt was used; it will be retried"
	return &Report{Lease: l, Kind: ReportFault, At: time.Now(), Error: text, Wait: new(faultWait)}
}

// Unused returns the report that gives the lease back, with the ceiling that refused it if one did.
func (l *Lease) Unused(refusal WaitReason) *Report {
	return &Report{Lease: l.WithoutData(), Kind: ReportUnused, At: time.Now(), Refusal: refusal}
}

// A ReportKind says what came of a lease.
type ReportKind string

// The kinds of report.
const (
	ReportDelivered ReportKind = "delivered"
	ReportFailed    ReportKind = "failed"
	// ReportFault is a fault of Doorstep's own. It uses no attempt and does not count against the endpoint.
	ReportFault ReportKind = "fault"
	// ReportFiltered ends a delivery that the endpoint's filter does not take.
	ReportFiltered ReportKind = "filtered"
	// ReportExpressionFailed uses an attempt but makes no request, so it says nothing of the receiver.
	ReportExpressionFailed ReportKind = "expression_failed"
	// ReportUnused gives the lease back with nothing sent.
	ReportUnused ReportKind = "unused"
)

// A Report ends a lease.
type Report struct {
	Lease      *Lease
	Kind       ReportKind
	At         time.Time
	Duration   time.Duration
	Body       BodyForm
	StatusCode int
	Error      string
	Response   []byte
	RetryAfter time.Duration
	// Wait is the time until the next try, or nil if none follows.
	Wait *time.Duration
	// Refusal is the ceiling, if any, that left the lease unused.
	Refusal WaitReason
}

// Sent reports whether a request was made.
func (r *Report) Sent() bool { return r.Kind == ReportDelivered || r.Kind == ReportFailed }

// Summary is Error for what outlasts an erase, such as a task or a trace. An expression's own words can quote the data.
func (r *Report) Summary() string {
	if r.Kind == ReportExpressionFailed {
		return "the endpoint's filter or transform failed"
	}
	return r.Error
}

// A WaitReason is the ceiling that a delivery waits for.
type WaitReason string

// The reasons of a throttled entry.
const (
	WaitPerMinute    WaitReason = "per_minute"
	WaitOwnPerMinute WaitReason = "endpoint_per_minute"
	WaitMaxInFlight  WaitReason = "max_in_flight"
	WaitEndpointDown WaitReason = "endpoint_down"
	WaitRetryAfter   WaitReason = "retry_after"
)

// A TestResult is what came of a test event's first attempt.
type TestResult struct {
	OK         bool    `json:"ok"`
	StatusCode *int    `json:"status_code"`
	Error      *string `json:"error"`
	DurationMS int64   `json:"duration_ms"`
	EventID    EventID `json:"event_id"`
}
