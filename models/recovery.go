package models

import "time"

// ErrEndpointOff refuses to send anything old to an endpoint that is off.
var ErrEndpointOff = Conflict("endpoint_disabled", "the endpoint is off; set its status to active first")

// Arrears are what an endpoint has not had, and a recovery would send. Each count stops just past CountCap.
type Arrears struct {
	Pending int64
	// Waiting are the pending deliveries, but for those whose first attempt is running.
	Waiting int64
	Failed  int64
	// Missed are the skipped deliveries, and the events that came while it was off.
	Missed int64
	// AnyFiltered is whether the endpoint's filter has left out any, which a recovery takes only if asked.
	AnyFiltered bool
	// Oldest is when the oldest event that is waiting, failed or missed was created.
	Oldest time.Time
}

// Total counts what is waiting, failed or missed.
func (a Arrears) Total() int64 { return a.Waiting + a.Failed + a.Missed }

// Capped reports whether any count is short of the truth.
func (a Arrears) Capped() bool { return max(a.Pending, a.Failed, a.Missed) > CountCap }

// A Recovery sends an endpoint what it missed in a period.
type Recovery struct {
	ID         string     `json:"id"`
	EndpointID string     `json:"endpoint_id"`
	Status     string     `json:"status" enum:"running,done,stopped" doc:"done once all that was missed is queued. The operator can stop it, as a bulk job."`
	Queued     int64      `json:"queued" doc:"How many failed, skipped and missed deliveries it has queued so far."`
	Released   int64      `json:"released" doc:"How many pending deliveries it has brought forward so far."`
	Since      time.Time  `json:"since" doc:"The start of 1970 if none was given."`
	Until      time.Time  `json:"until"`
	CreatedAt  time.Time  `json:"created_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// A Period is the time that a recovery covers, by when its events were created.
type Period struct {
	Since           Moment `json:"since,omitzero" doc:"By default, all that is kept." example:"2027-01-02T10:00:00Z"`
	Until           Moment `json:"until,omitzero" doc:"Now, by default."`
	IncludeFiltered bool   `json:"include_filtered,omitempty" doc:"Also take the deliveries that ended filtered, and ask the endpoint's present filter about them."`
}

// Bounds checks the period and returns its ends.
func (p Period) Bounds(now time.Time) (since, until time.Time, err error) {
	since, until = p.Since.Time(), p.Until.Time()
	if p.Since.IsZero() {
		since = time.Unix(0, 0)
	}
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
