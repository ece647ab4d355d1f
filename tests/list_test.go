package tests

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// inQuery writes a time for a query, with an offset other than UTC.
func inQuery(at time.Time) string {
	return url.QueryEscape(at.In(time.FixedZone("", 2*60*60)).Format(time.RFC3339Nano))
}

// publishApart publishes an event with each set of fields, no two within a few milliseconds.
func publishApart(t *testing.T, app *h.App, events ...h.JSON) []string {
	t.Helper()
	return h.Map(events, func(fields h.JSON) string {
		id := app.Publish("sample.sent", `1`, fields)
		stored := time.Now()
		h.Eventually(t, "the clock to move on", func() bool { return time.Since(stored) > 3*time.Millisecond })
		return id
	})
}

func TestDeliveriesListFilters(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(unthrottled, h.RetriesWithTimeout(60))
	good := app.AddEndpoint(h.NewReceiver(t).URL, filter("good", "mixed", "slow"))
	bad := app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL, filter("mixed", "slow"))
	app.AddEndpoint(h.NewReceiver(t, h.Hang).URL, filter("slow"))
	app.NewSibling().Publish("good", `1`, tagged("a"))
	ids := publishApart(t, app, tagged("a", "b:1").With(h.JSON{"type": "good"}), tagged("a").With(h.JSON{"type": "mixed"}), h.JSON{"type": "slow"}, inTest)
	delivered, mixed, slow, unwanted := ids[0], ids[1], ids[2], ids[3]
	app.WaitStatus(delivered, "delivered")
	app.WaitStatus(mixed, "failed")
	app.WaitRow(slow, "two to end", func(row h.Row) bool { return row.To(good).Status == "delivered" && row.To(bad).Status == "failed" })

	statuses := h.Map(app.Rows(""), func(row h.Row) string { return row.Status })
	assert.Equal(t, []string{"skipped", "pending", "failed", "delivered"}, statuses)
	mixedAt := app.Row(mixed).CreatedAt
	for query, want := range map[string][]string{
		"status=pending":                          {slow},
		"status=failed":                           {slow, mixed},
		"status=delivered":                        {slow, mixed, delivered},
		"status=skipped":                          {unwanted},
		"endpoint_id=" + bad.ID:                   {slow, mixed},
		"status=failed&endpoint_id=" + good.ID:    {},
		"status=delivered&endpoint_id=" + good.ID: {slow, mixed, delivered},
		"environment=test":                        {unwanted},
		"environment=live":                        {slow, mixed, delivered},
		"type=mixed":                              {mixed},
		"tag=a":                                   {mixed, delivered},
		"tag=b:1":                                 {delivered},
		"tag=b":                                   {},
		"tag=a&status=failed":                     {mixed},
		"since=" + inQuery(mixedAt):               {unwanted, slow, mixed},
		"until=" + inQuery(mixedAt.Add(2*time.Millisecond)): {mixed, delivered},
	} {
		assert.Equal(t, want, app.EventIDs(query), query)
	}
}

func TestEventsThatShareATimeArePagedOnceEach(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	ids := app.PublishMany(61, "invoice.paid")
	rows := h.List[h.Row](app.Client, "/webhook/deliveries?limit=2")
	require.Less(t, len(slices.Compact(h.Map(rows, func(row h.Row) int64 { return row.CreatedAt.UnixNano() }))), len(ids))
	requireSameIDs(t, ids, h.Map(rows, func(row h.Row) string { return row.EventID }))
	assert.Equal(t, ids, h.Map(h.List[h.Event](app.Client, "/events?limit=2"), eventID))
	assert.Len(t, h.Get[h.Page[h.Row]](app.Client, "/webhook/deliveries").Data, 50)
}

func TestPagesOfLargeEventsEndEarly(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for range 6 {
		app.Publish("report.made", textOfSize(mebibyte))
	}
	for _, path := range []string{"/webhook/deliveries", "/events"} {
		first := h.Get[h.Page[struct{}]](app.Client, path)
		assert.InDelta(t, 4, len(first.Data), 1, path)
		rest := h.Get[h.Page[struct{}]](app.Client, h.WithCursor(path, first.NextCursor))
		assert.Len(t, rest.Data, 6-len(first.Data), path)
	}
}

func TestBadQueriesAndPathsAreRefused(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	for path, queries := range map[string][]string{
		"/webhook/deliveries": {"limit=201", "limit=-1", "cursor=nonsense", "status=lost", "since=yesterday", "environment=x", "tag=a%00b", "type=%ff"},
		"/events":             {"limit=many", "cursor=nonsense", "wait=-1", "type=a%00b"},
		"/webhook-endpoints":  {"cursor=%00"},
	} {
		for _, query := range queries {
			name, _, _ := strings.Cut(query, "=")
			assert.Contains(t, app.Get(path+"?"+query).Problem(http.StatusUnprocessableEntity).Detail, name)
		}
	}
	for _, path := range []string{"/v1/orgs/", "/v1/apps/", "/v1/apps/" + app.ID + "/webhook-endpoints/", "/v1/apps/" + app.ID + "/webhook/events/", "/v1/apps/" + app.ID + "/recoveries/", "/v1/"} {
		for _, id := range []string{"absent", app.ID + "%00", "%ff"} {
			server.Get(path + id).Problem(http.StatusNotFound)
		}
	}
}
