package models

// The periods that usage is counted by.
const (
	ByDay   = "day"
	ByMonth = "month"
)

// UsageCounts are of the live environment.
type UsageCounts struct {
	Events    int64 `json:"events" doc:"Events stored. A repeat is not one."`
	Attempts  int64 `json:"attempts" doc:"Attempts that were recorded."`
	Delivered int64 `json:"delivered" doc:"Deliveries that were delivered, each once however often it is sent again."`
	Failed    int64 `json:"failed" doc:"Deliveries that used up their attempts."`
}

// Add adds other counts to these.
func (c *UsageCounts) Add(other UsageCounts) {
	c.Events += other.Events
	c.Attempts += other.Attempts
	c.Delivered += other.Delivered
	c.Failed += other.Failed
}

// A UsageRow is what one organisation used in one period.
type UsageRow struct {
	OrgID string `json:"org_id" example:"acme"`
	// OrgName is empty if it has been deleted.
	OrgName string `json:"-"`
	Period  string `json:"period" doc:"A day, such as 2027-01-02, or a month, such as 2027-01, by UTC." example:"2027-01-02"`
	UsageCounts
}

// A UsageFilter chooses whole days, and how they are added up.
type UsageFilter struct {
	Since Moment `query:"since" doc:"From the day of this time."`
	Until Moment `query:"until" doc:"Days that start before this time."`
	Org   string `query:"org" doc:"Only the organisation that has or had this id."`
	By    string `query:"by" enum:"day,month" doc:"day by default."`
}

// Check refuses a filter that breaks a rule.
func (f UsageFilter) Check() error {
	if !f.Since.IsZero() && !f.Until.IsZero() && f.Since.Time().After(f.Until.Time()) {
		return Invalid("since", "is after until")
	}
	if f.Org != "" {
		return checkID("org", f.Org)
	}
	return nil
}

// A UsageSummary has rows for periods, of all the organisations together, and rows for the heaviest organisations.
type UsageSummary struct{ Periods, Heaviest []UsageRow }
