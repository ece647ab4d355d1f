package harness

import (
	"encoding/json"
	"slices"
	"time"
)

// These types restate the API's documents, so that a change to the server's own cannot pass unseen.

// Problem is an error.
type Problem struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Page is one page of a list. Only the Events API sets HasMore.
type Page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"next_cursor"`
	HasMore    *bool  `json:"has_more"`
}

// Named is any document, of which only the id and the name matter.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Org is an organisation.
type Org struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	AdminEmails []string `json:"admin_emails"`
	Paused      bool     `json:"paused"`
	Retry       Retry    `json:"retry"`
	Limits      Limits   `json:"limits"`
	Usage       Usage    `json:"usage"`
}

// Retry is an organisation's retry policy.
type Retry struct {
	Preset         string    `json:"preset"`
	DelaysSeconds  []float64 `json:"delays_seconds"`
	TimeoutSeconds float64   `json:"timeout_seconds"`
}

// Limits are the ceilings in force.
type Limits struct {
	MaxEndpoints int `json:"max_endpoints"`
	PerMinute    int `json:"per_minute"`
	MaxInFlight  int `json:"max_in_flight"`
}

// Usage is how much of its ceilings an organisation uses.
type Usage struct {
	InFlight          int     `json:"in_flight"`
	StartedThisMinute int     `json:"started_this_minute"`
	Waiting           int     `json:"waiting"`
	OldestDueSeconds  float64 `json:"oldest_due_seconds"`
}

// Key is an API key.
type Key struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

// Endpoint is a webhook endpoint.
type Endpoint struct {
	ID             string            `json:"id"`
	URL            string            `json:"url"`
	Environment    string            `json:"environment"`
	EventTypes     []string          `json:"event_types"`
	Headers        map[string]string `json:"headers"`
	Description    string            `json:"description"`
	Secret         string            `json:"secret"`
	Status         string            `json:"status"`
	FailingSince   *time.Time        `json:"failing_since"`
	DisabledReason string            `json:"disabled_reason"`
	Held           bool              `json:"held"`
}

// Path returns the endpoint's path under its app.
func (e Endpoint) Path() string { return "/webhook-endpoints/" + e.ID }

// Event is the body that a receiver gets and that the Events API lists.
type Event struct {
	ID          string          `json:"id"`
	Type        string          `json:"type"`
	Timestamp   time.Time       `json:"timestamp"`
	AppID       string          `json:"app_id"`
	Environment string          `json:"environment"`
	Data        json.RawMessage `json:"data"`
}

// Row is an event with its deliveries.
type Row struct {
	EventID     string     `json:"event_id"`
	Type        string     `json:"type"`
	Environment string     `json:"environment"`
	Tags        []string   `json:"tags"`
	CreatedAt   time.Time  `json:"created_at"`
	Status      string     `json:"status"`
	Body        string     `json:"body"`
	Deliveries  []Delivery `json:"deliveries"`
	MissedBy    []string   `json:"missed_by"`
}

// To returns the delivery to an endpoint, or the zero value if there is none.
func (r Row) To(endpoint Endpoint) Delivery {
	i := slices.IndexFunc(r.Deliveries, func(d Delivery) bool { return d.EndpointID == endpoint.ID })
	if i < 0 {
		return Delivery{}
	}
	return r.Deliveries[i]
}

// Delivery is the way of one event to one endpoint.
type Delivery struct {
	EndpointID     string     `json:"endpoint_id"`
	Status         string     `json:"status"`
	Attempts       int        `json:"attempts"`
	LastStatusCode int        `json:"last_status_code"`
	LastError      string     `json:"last_error"`
	NextAttemptAt  *time.Time `json:"next_attempt_at"`
	Behind         string     `json:"behind"`
	WaitingFor     string     `json:"waiting_for"`
	WaitingUntil   *time.Time `json:"waiting_until"`
	Log            []LogEntry `json:"log"`
}

// Outcomes returns the outcome of each log entry, oldest first.
func (d Delivery) Outcomes() []string {
	return Map(d.Log, func(entry LogEntry) string { return entry.Outcome })
}

// LogEntry is an attempt or a wait.
type LogEntry struct {
	At         time.Time `json:"at"`
	Outcome    string    `json:"outcome"`
	Attempt    int       `json:"attempt"`
	URL        string    `json:"url"`
	StatusCode int       `json:"status_code"`
	Error      string    `json:"error"`
	DurationMS float64   `json:"duration_ms"`
	Response   string    `json:"response"`
	Reason     string    `json:"reason"`
}

// TestResult is the answer to a test event.
type TestResult struct {
	OK         bool     `json:"ok"`
	StatusCode int      `json:"status_code"`
	Error      string   `json:"error"`
	DurationMS *float64 `json:"duration_ms"`
	EventID    string   `json:"event_id"`
}

// Recovery is a request to send an endpoint what it missed.
type Recovery struct {
	ID       string `json:"id"`
	Status   string `json:"status"`
	Queued   int    `json:"queued"`
	Released int    `json:"released"`
}

// Notification is a message to an organisation's admins.
type Notification struct {
	Kind      string    `json:"kind"`
	Title     string    `json:"title"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
}

// Map returns the result of f for each item.
func Map[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
