package harness

import "time"

// SystemApp is the id of the app that has Doorstep's own events.
const SystemApp = "doorstep.system"

// AuditEntry is an entry of the audit log.
type AuditEntry struct {
	ID, Action, Target, IP string
	At                     time.Time
	Actor                  struct{ Kind, ID, Name string }
	OrgID                  string `json:"org_id"`
	AppID                  string `json:"app_id"`
	Fields                 []string
}

// Audit lists all the entries that a query such as "app=acme" takes, newest first.
func (c *Client) Audit(query string) []AuditEntry {
	c.t.Helper()
	return List[AuditEntry](c, "/v1/audit?"+query)
}

// Actions returns the entries' actions.
func Actions(entries []AuditEntry) []string {
	return Map(entries, func(entry AuditEntry) string { return entry.Action })
}

// SystemEvent is the envelope of one of Doorstep's own events.
type SystemEvent struct {
	Type string
	Data map[string]string
}

// System returns a client of the system app.
func (c *Client) System() *App { return c.App(SystemApp, SystemApp) }

// SystemEvents reads the system app's Events API, and returns what it has about an app, oldest first.
func (c *Client) SystemEvents(appID string) (events []SystemEvent) {
	c.t.Helper()
	for _, event := range List[SystemEvent](c.System().Client, "/events?limit=200") {
		if event.Data["app_id"] == appID {
			events = append(events, event)
		}
	}
	return events
}
