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
	EventID  EventID
	CallerID string
	AppID    string
}

// A FailingEndpoint is an active endpoint whose last attempt failed.
type FailingEndpoint struct {
	ID, URL, AppID, AppName string
	Environment             Environment
	FailingSince            time.Time
	Held                    bool
}

// A FoundEndpoint is one of those, across apps, that have an id.
type FoundEndpoint struct{ ID, URL, AppID, AppName string }

// A ThrottledOrg is paused, or has deliveries that wait for a ceiling.
type ThrottledOrg struct {
	ID, Name string
	Reason   WaitReason
	Since    *time.Time
}

// Terms are what holds for all of an app's deliveries.
type Terms struct {
	Policy
	Paused, QueuesUp bool
}
