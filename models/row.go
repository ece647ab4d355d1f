package models

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"
)

// A Status is the state of a delivery, or of an event's deliveries together.
type Status string

// The statuses of a delivery.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	Filtered  Status = "filtered"
	Skipped   Status = "skipped"
)

// Statuses lists them in the order in which they decide a row's status.
var Statuses = []Status{Pending, Failed, Delivered, Cancelled, Filtered, Skipped}

// A Row is an event with its deliveries.
type Row struct {
	UUID            EventID     `json:"-"` // what Doorstep itself knows the event by
	EventID         string      `json:"event_id"`
	AppID           string      `json:"app_id"`
	Type            string      `json:"type" example:"invoice.paid"`
	Environment     Environment `json:"environment" enum:"live,test"`
	Tags            []string    `json:"tags" nullable:"false"`
	OrderingKey     *string     `json:"ordering_key"`
	CreatedAt       time.Time   `json:"created_at"`
	Status          Status      `json:"status" enum:"pending,failed,delivered,cancelled,filtered,skipped" doc:"The first of pending, failed, delivered, cancelled and filtered that a delivery has, else skipped. A cancelled event with no deliveries is cancelled."`
	Body            string      `json:"body" doc:"The exact bytes that are sent, unless a format sends only the data in them."`
	Deliveries      []Delivery  `json:"deliveries" nullable:"false"`
	MissedBy        []string    `json:"missed_by" nullable:"false" doc:"The ids of the endpoints that were off when it came, whose filter takes it, and that have no delivery of it."`
	EndpointDeleted bool        `json:"endpoint_deleted" doc:"It has no deliveries because the endpoints that it went to have been deleted."`
	CancelledAt     *time.Time  `json:"cancelled_at" doc:"When the event was cancelled, unless it has been sent again since."`
}

// Data returns the event's data, which ends its body.
func (r *Row) Data() string {
	_, data, _ := strings.Cut(r.Body, `,"data":`)
	return strings.TrimSuffix(data, "}")
}

// OverallStatus works out the row's status.
func (r *Row) OverallStatus() Status {
	if len(r.Deliveries) == 0 && r.CancelledAt != nil {
		return Cancelled
	}
	for _, status := range Statuses {
		if slices.ContainsFunc(r.Deliveries, func(d Delivery) bool { return d.Status == status }) {
			return status
		}
	}
	return Skipped
}

// A Delivery is one event on its way to one endpoint.
type Delivery struct {
	EndpointID     string      `json:"endpoint_id"`
	Status         Status      `json:"status" enum:"pending,delivered,failed,skipped,cancelled,filtered"`
	Attempts       int         `json:"attempts" doc:"Since it was last sent again."`
	LastStatusCode *int        `json:"last_status_code"`
	LastError      *string     `json:"last_error"`
	NextAttemptAt  *time.Time  `json:"next_attempt_at" doc:"When a pending delivery is due. It goes no earlier, and later if waiting_for says so."`
	InFlight       bool        `json:"in_flight"`
	WaitingFor     *WaitReason `json:"waiting_for" doc:"Why a pending delivery is not in flight now: a reason of the log, or retry (it is not due yet), turn (nothing holds it up) or endpoint_off (it will be skipped)."`
	WaitingUntil   *time.Time  `json:"waiting_until" doc:"The earliest that this wait can end, if that is known. For endpoint_down it is the next probe."`
	Behind         *string     `json:"behind" doc:"While it waits for ordered: the id of the first event that has to end before it."`
	Log            []LogEntry  `json:"log,omitzero" nullable:"false" doc:"Oldest first. Given when one event is read."`
}

// Throttled is the outcome of a log entry for a wait.
const Throttled = "throttled"

// A LogEntry is an attempt or a wait.
type LogEntry struct {
	At         time.Time   `json:"at"`
	Outcome    string      `json:"outcome" enum:"delivered,failed,throttled,skipped,filtered"`
	Attempt    *int        `json:"attempt" doc:"Counted from 1; null if nothing was sent."`
	URL        *string     `json:"url"`
	Body       *BodyForm   `json:"body" doc:"What was sent: envelope, which is the row's body; its data alone; or the value of the endpoint's transform, which is not kept."`
	StatusCode *int        `json:"status_code"`
	Error      *string     `json:"error"`
	DurationMS *int        `json:"duration_ms"`
	Response   *string     `json:"response" doc:"The first 1 KiB of a failure's response."`
	Reason     *WaitReason `json:"reason" doc:"For a wait: paused, retry_after, endpoint_down, ordered, endpoint_per_minute, per_minute or max_in_flight."`
}

// A FeedPage is part of the Events API.
type FeedPage struct {
	Data       []jsontext.Value `json:"data" nullable:"false" doc:"The bodies, as receivers get them."`
	NextCursor string           `json:"next_cursor" doc:"Always given. Keep it, and pass it as cursor with the same filters."`
	HasMore    bool             `json:"has_more" doc:"Whether to ask again at once. Under a filter it can be true of an empty page."`
}
