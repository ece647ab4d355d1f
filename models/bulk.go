package models

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"doorstep/internal/parse"
)

// The limits of bulk jobs.
const (
	// MaxRunningJobs does not count or refuse an endpoint's own recoveries, so that customers cannot use it up.
	MaxRunningJobs = 100
	BulkSampleSize = 10
)

// ErrTooManyJobs refuses a job past MaxRunningJobs.
var ErrTooManyJobs = Conflict("job_limit",
	"%d bulk jobs are running, which is the limit; stop one, or wait for one to end", MaxRunningJobs)

// A BulkAction is what a job does to each event.
type BulkAction string

// The actions.
const (
	BulkCancel  BulkAction = "cancel"
	BulkRecover BulkAction = "recover"
	BulkResend  BulkAction = "resend"
	BulkErase   BulkAction = "erase"
)

// BulkActions lists them all.
var BulkActions = []BulkAction{BulkRecover, BulkResend, BulkCancel, BulkErase}

// Sends reports whether the action makes deliveries pending. The others cannot be undone.
func (a BulkAction) Sends() bool { return a == BulkRecover || a == BulkResend }

// Recoverable are the statuses that a recovery can take. It takes Filtered only if asked.
var Recoverable = []Status{Pending, Failed, Skipped, Filtered}

// Takes returns the statuses of the deliveries that an action which sends takes on, of those that a filter asks for.
func (a BulkAction) Takes(asked []Status) []Status {
	return slices.DeleteFunc(slices.Clone(Statuses), func(status Status) bool {
		switch {
		case a == BulkRecover && !slices.Contains(Recoverable, status):
			return true
		case len(asked) == 0:
			return status == Cancelled || (a == BulkRecover && status == Filtered)
		}
		return !slices.Contains(asked, status)
	})
}

// A JobStatus says whether a job has ended, and how.
type JobStatus string

// The statuses of a job.
const (
	JobRunning JobStatus = "running"
	JobDone    JobStatus = "done"
	JobStopped JobStatus = "stopped"
)

// A BulkJob works through the events that its filter took when it started.
type BulkJob struct {
	ID            string      `json:"id"`
	Action        BulkAction  `json:"action" enum:"cancel,recover,resend,erase"`
	Filter        EventFilter `json:"filter"`
	TagsForgotten bool        `json:"tags_forgotten" doc:"The filter had tags that it no longer shows, because an erase was given them."`
	Status        JobStatus   `json:"status" enum:"running,done,stopped"`
	Matched       int64       `json:"matched" doc:"How many events it took on."`
	Done          int64       `json:"done" doc:"How many of them it has dealt with."`
	CreatedAt     time.Time   `json:"created_at"`
	FinishedAt    *time.Time  `json:"finished_at"`
}

// A BulkPreview is what a job would take on.
type BulkPreview struct {
	Matched int64  `json:"matched" doc:"How many events a job would take on now."`
	Sample  []*Row `json:"sample" nullable:"false" doc:"The newest of them, ten at most."`
}

// A NewBulkJob asks for a job, or for a preview of one.
type NewBulkJob struct {
	Action BulkAction  `json:"action" enum:"cancel,recover,resend,erase"`
	Filter EventFilter `json:"filter"`
	DryRun bool        `json:"dry_run,omitempty" doc:"true changes nothing, and answers 200 with a count and a sample."`
}

// Check refuses a job that breaks a rule, and settles how its action is spelt.
func (n *NewBulkJob) Check() error {
	action, err := parse.Choice(string(n.Action), "cancel", "recover", "resend", "erase")
	if err != nil {
		return Invalid("action", "%s", err)
	}
	n.Action = BulkAction(action)
	switch f := n.Filter; {
	case len(f.Query()) == 0:
		return Invalid("filter", "must have at least one of org, app, endpoint_id, environment, type, tag, status, since and until")
	case f.EndpointID != "" && f.App == "":
		return Invalid("endpoint_id", "needs app, since an endpoint's id is unique only within its app")
	case f.EndpointID != "" && n.Action == BulkErase:
		return Invalid("endpoint_id", "cannot be given to erase, which deletes whole events")
	case !f.Until.IsZero() && f.Until.Time().Before(f.Since.Time()):
		return Invalid("since", "must not be after until")
	}
	return n.Filter.Check()
}

// An EventFilter narrows the events of all apps.
type EventFilter struct {
	Org string `json:"org,omitempty" query:"org" doc:"Only this organisation's events."`
	App string `json:"app,omitempty" query:"app" doc:"Only this app's events. Those of doorstep.system are taken only if it is named, by an admin."`
	RowFilter
}

// Check refuses a filter that breaks a rule.
func (f EventFilter) Check() error {
	return cmp.Or(CheckLine("org", f.Org, maxKeyLength), CheckLine("app", f.App, maxKeyLength), f.RowFilter.Check())
}

// Query returns the fields that are set, as the list's parameters.
func (f EventFilter) Query() url.Values {
	query := url.Values{}
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				query.Add(name, value)
			}
		}
	}
	add("org", f.Org)
	add("app", f.App)
	add("endpoint_id", f.EndpointID)
	add("environment", string(f.Environment))
	add("type", f.Types...)
	add("tag", f.Tags...)
	for _, status := range f.Statuses {
		add("status", string(status))
	}
	for name, moment := range map[string]Moment{"since": f.Since, "until": f.Until} {
		if !moment.IsZero() {
			add(name, moment.Time().Format(time.RFC3339Nano))
		}
	}
	return query
}

// UnmarshalJSON reads a filter by the rules of a query, with a string or a list of them for each field.
// So a field that is empty or null is refused: passed over, it would widen a job.
func (f *EventFilter) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return Invalid("filter", "must be an object")
	}
	query := url.Values{}
	for name, value := range fields {
		values := []string{""}
		var target any = &values[0]
		if strings.HasPrefix(string(value), "[") {
			target = &values
		}
		if json.Unmarshal(value, target) != nil || len(values) == 0 {
			return Invalid("filter", "must give %.80q a string, or a list of one or more", name)
		}
		query[name] = values
	}
	if fault := parse.Query(query, f); fault != nil {
		return Invalid("filter."+fault.Name, "%s", fault.Err)
	}
	return nil
}
