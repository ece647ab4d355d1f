package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

// App is a client whose paths are under /v1/apps/{app}.
type App struct {
	*Client
	ID    string
	OrgID string

	admin *Client
}

// NewApp creates an organisation with these fields, and returns the app that comes with it.
func (c *Client) NewApp(org ...JSON) *App {
	c.t.Helper()
	created := Decode[Named](c.Post("/v1/orgs", JSON{"id": NewID("org")}.With(org...)), http.StatusCreated)
	return c.App(created.ID, created.ID)
}

// App returns a client of an app that exists.
func (c *Client) App(orgID, id string) *App {
	return &App{Client: &Client{URL: c.URL + "/v1/apps/" + id, t: c.t, header: c.header}, ID: id, OrgID: orgID, admin: c}
}

// NewKey creates an API key and returns its text.
func (c *Client) NewKey(role string, fields ...JSON) string {
	c.t.Helper()
	return Decode[Key](c.Post("/v1/keys", JSON{"name": role + " key", "role": role}.With(fields...)), http.StatusCreated).Key
}

// Retries is the organisation field for a list of waits, in seconds.
func Retries(delays ...int) JSON { return RetriesWithTimeout(30, delays...) }

// RetriesWithTimeout is Retries with the attempt's timeout, in seconds.
func RetriesWithTimeout(timeout int, delays ...int) JSON {
	return JSON{"retry": JSON{"delays_seconds": append([]int{}, delays...), "timeout_seconds": timeout}}
}

// Ceilings is the organisation field for its attempts in flight and a minute (0: no budget).
func Ceilings(maxInFlight, perMinute int) JSON {
	return JSON{"limits": JSON{"max_in_flight": maxInFlight, "per_minute": perMinute}}
}

// Via returns the same app, reached through another server.
func (a *App) Via(server *Server) *App { return server.App(a.OrgID, a.ID) }

// As returns the same app, reached with another key.
func (a *App) As(key string) *App { return a.admin.WithKey(key).App(a.OrgID, a.ID) }

// NewSibling creates another app in the same organisation.
func (a *App) NewSibling() *App {
	a.t.Helper()
	id := NewID("app")
	a.admin.Post("/v1/orgs/"+a.OrgID+"/apps", JSON{"id": id}).Expect(http.StatusCreated)
	return a.admin.App(a.OrgID, id)
}

// Org reads the app's organisation.
func (a *App) Org() Org {
	a.t.Helper()
	return Get[Org](a.admin, "/v1/orgs/"+a.OrgID)
}

// UpdateOrg changes the app's organisation.
func (a *App) UpdateOrg(fields JSON) Org {
	a.t.Helper()
	return Decode[Org](a.admin.Patch("/v1/orgs/"+a.OrgID, fields), http.StatusOK)
}

// Notifications lists the notifications of the app's organisation.
func (a *App) Notifications() []Notification {
	a.t.Helper()
	return List[Notification](a.admin, "/v1/orgs/"+a.OrgID+"/notifications")
}

// AddEndpoint creates an endpoint.
func (a *App) AddEndpoint(url string, fields ...JSON) Endpoint {
	a.t.Helper()
	return Decode[Endpoint](a.Post("/webhook-endpoints", JSON{"url": url}.With(fields...)), http.StatusCreated)
}

// Endpoint reads an endpoint again.
func (a *App) Endpoint(endpoint Endpoint) Endpoint {
	a.t.Helper()
	return Get[Endpoint](a.Client, endpoint.Path())
}

// UpdateEndpoint changes an endpoint.
func (a *App) UpdateEndpoint(endpoint Endpoint, fields JSON) Endpoint {
	a.t.Helper()
	return Decode[Endpoint](a.Patch(endpoint.Path(), fields), http.StatusOK)
}

// RotateSecret gives an endpoint a new secret and returns it.
func (a *App) RotateSecret(endpoint Endpoint, fields ...JSON) string {
	a.t.Helper()
	return Decode[Endpoint](a.Post(endpoint.Path()+"/rotate-secret", JSON{}.With(fields...)), http.StatusOK).Secret
}

// EventBody returns a request to publish, with data exactly as given.
func EventBody(eventType, data string, fields ...JSON) string {
	rest, err := json.Marshal(JSON{"type": eventType}.With(fields...))
	if err != nil {
		panic(err)
	}
	return `{"data":` + data + "," + string(rest[1:])
}

// Publish publishes an event, with data exactly as given, and returns its id.
func (a *App) Publish(eventType, data string, fields ...JSON) string {
	a.t.Helper()
	return Decode[Named](a.Post("/events", EventBody(eventType, data, fields...)), http.StatusAccepted).ID
}

// PublishMany publishes n events, in batches, and returns their ids. The data of each is its index.
func (a *App) PublishMany(n int, eventType string, fields ...JSON) []string {
	a.t.Helper()
	events := make([]JSON, n)
	for i := range events {
		events[i] = JSON{"type": eventType, "data": i}.With(fields...)
	}
	var ids []string
	for batch := range slices.Chunk(events, 1000) {
		for _, item := range Decode[Page[Named]](a.Post("/events/batch", JSON{"events": batch}), http.StatusAccepted).Data {
			ids = append(ids, item.ID)
		}
	}
	require.Len(a.t, ids, n)
	return ids
}

// Row reads an event with its deliveries and their logs.
func (a *App) Row(eventID string) Row {
	a.t.Helper()
	return Get[Row](a.Client, "/webhook/events/"+eventID)
}

// Rows lists all the events that a query such as "status=failed" takes, newest first.
func (a *App) Rows(query string) []Row {
	a.t.Helper()
	return List[Row](a.Client, "/webhook/deliveries?limit=200&"+query)
}

// EventIDs is Rows, for the ids alone.
func (a *App) EventIDs(query string) []string {
	a.t.Helper()
	return Map(a.Rows(query), func(row Row) string { return row.EventID })
}

// WaitRow waits until an event's row meets the condition, and returns it.
func (a *App) WaitRow(eventID, what string, condition func(Row) bool) Row {
	a.t.Helper()
	var row Row
	if !poll(Patience, func() bool { row = a.Row(eventID); return condition(row) }) {
		a.t.Fatalf("waited %s for %s; %s is %s with %+v", Patience, what, eventID, row.Status, row.Deliveries)
	}
	return row
}

// WaitStatus waits until an event's row has the status, and returns it.
func (a *App) WaitStatus(eventID, status string) Row {
	a.t.Helper()
	return a.WaitRow(eventID, "the status "+status, func(row Row) bool { return row.Status == status })
}

// WaitLog waits until an event's only delivery has n log entries or more, and returns it.
func (a *App) WaitLog(eventID string, n int) Delivery {
	a.t.Helper()
	return a.WaitRow(eventID, fmt.Sprintf("%d log entries", n), func(row Row) bool {
		return len(row.Deliveries) == 1 && len(row.Deliveries[0].Log) >= n
	}).Deliveries[0]
}

// WaitSettled waits until none of the app's deliveries is pending.
func (a *App) WaitSettled() {
	a.t.Helper()
	Eventually(a.t, "every delivery to end", func() bool {
		return len(Get[Page[Row]](a.Client, "/webhook/deliveries?status=pending&limit=1").Data) == 0
	})
}

// SendAgain asks for an event to be sent again, to one endpoint or, with none given, to all.
func (a *App) SendAgain(eventID string, to ...Endpoint) *Response {
	a.t.Helper()
	path := "/webhook/deliveries/" + eventID + "/retry"
	if len(to) > 0 {
		path += "?endpoint_id=" + to[0].ID
	}
	return a.Post(path, nil)
}

// StartRecovery asks for all that an endpoint missed in the last hour, or in the period given.
func (a *App) StartRecovery(endpoint Endpoint, period ...JSON) Recovery {
	a.t.Helper()
	body := JSON{"since": time.Now().Add(-time.Hour)}.With(period...)
	return Decode[Recovery](a.Post(endpoint.Path()+"/recover", body), http.StatusAccepted)
}

// WaitRecovery waits until a recovery has queued all that it will, and returns it.
func (a *App) WaitRecovery(recovery Recovery) Recovery {
	a.t.Helper()
	Eventually(a.t, "the recovery to be done", func() bool {
		recovery = Get[Recovery](a.Client, "/recoveries/"+recovery.ID)
		return recovery.Status == "done"
	})
	return recovery
}
