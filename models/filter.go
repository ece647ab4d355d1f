package models

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"doorstep/internal/parse"
)

// ReadQuery sets the fields of the struct at target that have a query tag, and refuses any other parameter.
func ReadQuery(query url.Values, target any) error {
	if fault := parse.Query(query, target); fault != nil {
		return Invalid(fault.Name, "%s", fault.Err)
	}
	return nil
}

// A RowFilter narrows the list of an app's events. Its empty fields take everything, and its lists any of their values.
type RowFilter struct {
	Statuses    []Status    `json:"status,omitempty" query:"status,explode" maxItems:"20" enum:"pending,failed,delivered,cancelled,filtered,skipped" doc:"Events with such a delivery. One with none is skipped or cancelled, and skipped also takes those that endpoint_id missed. Give several to take any of them."`
	Environment Environment `json:"environment,omitempty" query:"environment" enum:"live,test"`
	Types       []string    `json:"type,omitempty" query:"type,explode" maxItems:"20" doc:"An exact type, or a prefix such as invoice.*. Give several to take any of them."`
	EndpointID  string      `json:"endpoint_id,omitempty" query:"endpoint_id"`
	Tags        []string    `json:"tag,omitempty" query:"tag,explode" maxItems:"20" doc:"Events that were published with this tag. Give several to take any of them."`
	Since       Moment      `json:"since,omitzero" query:"since" doc:"Events created at or after this time."`
	Until       Moment      `json:"until,omitzero" query:"until" doc:"Events created before this time."`
}

// Check refuses a filter that breaks a rule.
func (f RowFilter) Check() error {
	for _, status := range f.Statuses {
		if !slices.Contains(Statuses, status) {
			return Invalid("status", "must be pending, failed, delivered, cancelled, filtered or skipped")
		}
	}
	for _, tag := range f.Tags {
		if err := CheckLine("tag", tag, maxKeyLength); err != nil {
			return err
		}
	}
	return cmp.Or(f.Environment.Check(), checkTypes(f.Types), CheckLine("endpoint_id", f.EndpointID, maxKeyLength))
}

// MaxFeedWait is the longest that a long poll is held.
const MaxFeedWait = time.Minute

// A FeedFilter narrows the Events API.
type FeedFilter struct {
	Environment Environment `query:"environment" enum:"live,test"`
	Types       []string    `query:"type,explode" maxItems:"20" doc:"An exact type, or a prefix such as invoice.*. Repeat it to take any of several."`
	Since       Moment      `query:"since" doc:"Events created at or after this time."`
	Wait        int         `query:"wait" minimum:"0" doc:"If there is nothing new, wait up to this many seconds for it; 60 at most."`
}

// Check refuses a filter that breaks a rule.
func (f FeedFilter) Check() error { return cmp.Or(f.Environment.Check(), checkTypes(f.Types)) }

func checkTypes(patterns []string) error {
	for _, pattern := range patterns {
		if err := CheckPattern("type", pattern); err != nil {
			return err
		}
	}
	return nil
}
