package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestUsageCountsEachThingOnce(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp(h.Retries(0))
	good, bad := h.NewReceiver(t), h.NewReceiver(t, h.Status(500))
	app.AddEndpoint(good.URL, h.JSON{"event_types": []string{"good"}})
	app.AddEndpoint(good.URL, h.JSON{"environment": "test"})
	failing := app.AddEndpoint(bad.URL, h.JSON{"event_types": []string{"bad"}})

	first := app.Publish("good", `1`, h.JSON{"idempotency_key": "k"})
	app.Publish("good", `1`, h.JSON{"idempotency_key": "k"})
	app.Publish("good", `2`, h.JSON{"environment": "test"})
	app.Publish("untaken", `3`)
	failed := app.Publish("bad", `4`)
	url := server.Deployment.Env["DATABASE_URL"]
	h.Query[string](t, url, "SELECT doorstep.publish($1, 'good', '5')", app.ID)
	h.Exec(t, url, "BEGIN; SELECT doorstep.publish('"+app.ID+"', 'good', '6'); ROLLBACK")
	app.WaitSettled()
	assert.Equal(t, h.UsageCounts{Events: 4, Attempts: 4, Delivered: 2, Failed: 1}, server.UsageOf(app))

	bad.Answer()
	app.SendAgain(first).Expect(http.StatusAccepted)
	app.WaitRecovery(app.StartRecovery(failing))
	app.WaitSettled()
	after := h.UsageCounts{Events: 4, Attempts: 6, Delivered: 3, Failed: 1}
	assert.Equal(t, after, server.UsageOf(app), "one was delivered before, and the other had failed")

	gate, open := h.Gate(http.StatusOK)
	good.Answer(gate)
	seen := good.Count()
	inFlight := app.Publish("good", `7`)
	good.Wait(seen + 1)
	for _, id := range []string{first, failed, inFlight} {
		app.Delete("/events/" + id).Expect(http.StatusNoContent)
	}
	open()
	after = h.UsageCounts{Events: 5, Attempts: 7, Delivered: 4, Failed: 1}
	h.Eventually(t, "an attempt to count that ran through an erasure", func() bool { return server.UsageOf(app) == after })

	app.Publish("untaken", `8`)
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	h.Eventually(t, "the purge", func() bool {
		return h.Query[int](t, url, "SELECT count(*) FROM doorstep.orgs WHERE id = $1", app.OrgID) == 0
	})
	after.Events++
	assert.Equal(t, after, server.UsageOf(app), "it outlives the organisation")
}

func TestUsageIsListedByDayAndByMonth(t *testing.T) {
	t.Parallel()
	server, org := h.Shared(t), h.NewID("org")
	h.Exec(t, server.Deployment.Env["DATABASE_URL"], `INSERT INTO doorstep.usage
		SELECT '`+org+`', (date_trunc('month', now() AT TIME ZONE 'UTC'))::date + n, 1, 2, 3, 4 FROM generate_series(-2, 2) n`)
	now := time.Now().UTC()
	start := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	day := func(n int) string { return start.AddDate(0, 0, n).Format(time.DateOnly) }
	list := func(query string) []h.UsageRow {
		return h.List[h.UsageRow](server.Client, "/v1/usage?limit=1&org="+org+query)
	}

	days := list("&since=" + day(-1) + "T23:00:00Z&until=" + day(2))
	assert.Equal(t, []string{day(-1), day(0), day(1)}, h.Map(days, func(row h.UsageRow) string { return row.Period }))
	months := list("&by=month&since=" + day(-1))
	require.Len(t, months, 2)
	assert.Equal(t, int64(1), months[0].Events)
	want := h.UsageRow{OrgID: org, Period: day(0)[:7], Events: 3, Attempts: 6, Delivered: 9, Failed: 12}
	assert.Equal(t, want, months[1])

	server.Get("/v1/usage?by=week").Problem(http.StatusUnprocessableEntity)
	server.WithKey(server.NewKey("support")).Get("/v1/usage").Problem(http.StatusForbidden)
}
