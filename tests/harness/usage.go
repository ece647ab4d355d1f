package harness

// UsageCounts are what an organisation used.
type UsageCounts struct{ Events, Attempts, Delivered, Failed int64 }

// UsageRow is one organisation's usage in one period.
type UsageRow struct {
	OrgID  string `json:"org_id"`
	Period string `json:"period"`
	UsageCounts
}

// UsageOf returns all that an app's organisation has used. It adds up the days, since a test may run past midnight.
func (c *Client) UsageOf(app *App) (total UsageCounts) {
	c.t.Helper()
	for _, day := range List[UsageRow](c, "/v1/usage?org="+app.OrgID) {
		total.Events += day.Events
		total.Attempts += day.Attempts
		total.Delivered += day.Delivered
		total.Failed += day.Failed
	}
	return total
}
