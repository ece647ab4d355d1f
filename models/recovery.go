package models

import "time"

// A Recovery sends an endpoint what it missed in a period.
type Recovery struct {
	ID         string     `json:"id"`
	EndpointID string     `json:"endpoint_id"`
	Status     string     `json:"status" enum:"running,done" doc:"done once all that was missed is queued."`
	Queued     int64      `json:"queued" doc:"How many deliveries it has queued so far."`
	Since      time.Time  `json:"since"`
	Until      time.Time  `json:"until"`
	CreatedAt  time.Time  `json:"created_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// A Period is the time that a recovery covers, by when its events were created.
type Period struct {
	Since Moment `json:"since" example:"2027-01-02T10:00:00Z"`
	Until Moment `json:"until,omitzero" doc:"Now, by default."`
}

// Bounds checks the period and returns its ends.
func (p Period) Bounds(now time.Time) (since, until time.Time, err error) {
	if p.Since.IsZero() {
		return since, until, Invalid("since", "is required")
	}
	since, until = p.Since.Time(), p.Until.Time()
	if p.Until.IsZero() {
		until = now
	}
	if until.Before(since) {
		return since, until, Invalid("since", "must not be after until, which is now by default")
	}
	// What comes after the request was not missed, and a recovery must have an end.
	if until.After(now) {
		until = now
	}
	return since, until, nil
}
