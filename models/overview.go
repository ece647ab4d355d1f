package models

import "time"

// CountCap is how far the pages count before they estimate or say "more than".
const CountCap = 5000

// An Overview is what needs an operator's attention, across all organisations. Its lists are the first few.
type Overview struct {
	// Backlog is the number of pending deliveries; past CountCap it is Postgres's estimate.
	Backlog int64
	// Oldest is the oldest event with a pending delivery, if there is one.
	Oldest        *OldestPending
	Failing       []FailingEndpoint
	Throttled     []ThrottledOrg
	Notifications []*Notification
	QueuesUp      bool
}

// OldestPending names the event that has been waiting longest.
type OldestPending struct {
	EventID EventID
	AppID   string
}

// A FailingEndpoint is an active endpoint whose last attempt failed.
type FailingEndpoint struct {
	ID, URL, AppID, AppName string
	Environment             Environment
	FailingSince            time.Time
	Held                    bool
}

// WaitPaused stands beside the reasons of the log for an organisation that is paused.
const WaitPaused WaitReason = "paused"

// A ThrottledOrg is paused, or has deliveries that wait for a ceiling.
type ThrottledOrg struct {
	ID, Name string
	Reason   WaitReason
	Since    *time.Time
}

// A Destination is an endpoint with what decides when its deliveries go.
type Destination struct {
	Endpoint `bun:",extend"`

	// BudgetAt is when its organisation has budget again, if it has none now.
	BudgetAt *time.Time `bun:",scanonly"`
}

// Terms are what holds for all of an app's deliveries.
type Terms struct {
	Policy
	Paused, QueuesUp bool
}

// EndpointHealth is an endpoint's attempts over time, and how many deliveries it has pending, up to CountCap+1.
type EndpointHealth struct {
	*Series
	Pending int64
}
