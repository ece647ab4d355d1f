package tests

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const mebibyte = 1 << 20

func textOfSize(size int) string      { return `"` + strings.Repeat("x", size-2) + `"` }
func nested(depth int) string         { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
func keyed(key string) h.JSON         { return h.JSON{"idempotency_key": key} }
func tagged(tags ...string) h.JSON    { return h.JSON{"tags": tags} }
func batchOf(events ...string) string { return `{"events":[` + strings.Join(events, ",") + `]}` }

func TestEventWithNoEndpointIsStored(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	row := app.Row(app.Publish("invoice.paid", `1`, tagged("invoice:4711")))
	assert.Equal(t, "skipped", row.Status)
	assert.Equal(t, []h.Delivery{}, row.Deliveries)
	assert.Equal(t, []string{"invoice:4711"}, row.Tags)
	h.Shared(t).Post("/v1/apps/absent/events", h.EventBody("invoice.paid", `1`)).Problem(http.StatusNotFound)
}

func TestBadEventsAreRefused(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for _, c := range []struct {
		body   string
		status int
		names  string
	}{
		{`{"data":1}`, 422, "type"},
		{`{"type":"a"}`, 422, "data"},
		{`{"type":7,"data":1}`, 422, "type"},
		{h.EventBody("two words", `1`), 422, "type"},
		{h.EventBody("a..b", `1`), 422, "type"},
		{h.EventBody("a.*", `1`), 422, "type"},
		{h.EventBody("a\n", `1`), 422, "type"},
		{h.EventBody(strings.Repeat("a", 256), `1`), 422, "type"},
		{h.EventBody("a", `1`, h.JSON{"environment": "staging"}), 422, "environment"},
		{h.EventBody("a", `1`, tagged("1", "2", "3", "4", "5", "6")), 422, "tags"},
		{h.EventBody("a", `1`, tagged("a\x00b")), 422, "tags"},
		{h.EventBody("a", `1`, keyed("a\x00b")), 422, "idempotency_key"},
		{h.EventBody("a", nested(129)), 422, "128"},
		{h.EventBody("a", textOfSize(mebibyte+1)), 413, "1 MiB"},
		{h.EventBody("a", `{"open":`), 400, "JSON"},
		{h.EventBody("a", `1`) + "trailing", 400, "JSON"},
	} {
		assert.Contains(t, app.Post("/events", c.body).Problem(c.status).Detail, c.names)
	}
	assert.Empty(t, app.Rows(""))

	app.Publish(strings.Repeat("a", 255), nested(128), tagged("1", "2", "3", "4", "5"))
	app.Publish("a", textOfSize(mebibyte))
}

func TestBatchIsOrderedAndAllOrNone(t *testing.T) {
	t.Parallel()
	app, good := h.Shared(t).NewApp(), h.EventBody("a", `1`)
	ids := app.PublishMany(1000, "invoice.paid")
	assert.Equal(t, ids, feedIDs(app, ""))
	taken := app.Publish("a", `1`, keyed("taken"))

	for _, c := range []struct {
		body   string
		status int
		names  string
	}{
		{batchOf(good, good, h.EventBody("two words", `1`)), 422, `events\[2\]`},
		{batchOf(good, h.EventBody("a", textOfSize(mebibyte+1))), 413, `events\[1\]`},
		{batchOf(good, h.EventBody("a", `2`, keyed("taken"))), 409, `events\[1\]`},
		{batchOf(h.EventBody("a", `1`, keyed("new")), h.EventBody("a", `2`, keyed("new"))), 409, `events\[1\]`},
		{batchOf(slices.Repeat([]string{good}, 1001)...), 413, "1,?000"},
		{batchOf(slices.Repeat([]string{h.EventBody("a", textOfSize(mebibyte))}, 8)...), 413, "8 MiB"},
	} {
		assert.Regexp(t, c.names, app.Post("/events/batch", c.body).Problem(c.status).Detail)
	}
	assert.Equal(t, append(ids, taken), feedIDs(app, ""))

	fresh := h.EventBody("a", `3`, keyed("new"))
	items := h.Decode[h.Page[h.Named]](app.Post("/events/batch", batchOf(fresh, h.EventBody("a", `1`, keyed("taken")), fresh)), 202).Data
	assert.Equal(t, []h.Named{items[0], {ID: taken}, items[0]}, items)
}

func TestIdempotency(t *testing.T) {
	t.Parallel()
	app, key := h.Shared(t).NewApp(), keyed("order-1")
	id := app.Publish("invoice.paid", `1`, key)
	assert.Equal(t, id, app.Publish("invoice.paid", `1`, key))
	byHeader := app.WithHeader("Idempotency-Key", "order-1").Post("/events", h.EventBody("invoice.paid", `1`))
	assert.Equal(t, id, h.Decode[h.Named](byHeader, http.StatusAccepted).ID)
	for _, other := range []string{h.EventBody("invoice.paid", `2`, key), h.EventBody("invoice.sent", `1`, key)} {
		assert.Equal(t, "idempotency_conflict", app.Post("/events", other).Problem(http.StatusConflict).Code)
	}
	assert.Equal(t, []string{id}, app.EventIDs(""))

	assert.NotEqual(t, id, app.Publish("invoice.paid", `1`, key, inTest))
	assert.NotEqual(t, id, app.NewSibling().Publish("invoice.paid", `1`, key))
	app.Delete("/events/" + id).Expect(http.StatusNoContent)
	assert.Equal(t, id, app.Publish("invoice.paid", `2`, key))
}

func TestIdempotencyRaceAcrossProcesses(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	app := deployment.Start(h.All).NewApp()
	via := []*h.App{app, app.Via(deployment.Start(h.All))}
	app.AddEndpoint(receiver.URL + "/a")
	app.AddEndpoint(receiver.URL + "/b")
	ids := h.Concurrently(t, 50, func(i int) string { return via[i%2].Publish("invoice.paid", `1`, keyed("once")) })

	assert.Len(t, slices.Compact(ids), 1)
	assert.Len(t, app.WaitStatus(ids[0], "delivered").Deliveries, 2)
	assert.Len(t, app.Rows(""), 1)
	assert.Equal(t, 2, receiver.Count())
}

func TestRefusedPublishDoesNotFailThoseBesideIt(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	app.Publish("a", `0`, keyed("taken"))
	h.Concurrently(t, 60, func(i int) *h.Response {
		if i%3 == 0 {
			return app.Post("/events", h.EventBody("a", `1`, keyed("taken"))).Expect(http.StatusConflict)
		}
		return app.Post("/events", h.EventBody("a", `1`, keyed(strconv.Itoa(i)))).Expect(http.StatusAccepted)
	})
	assert.Len(t, app.Rows(""), 41)
}

// lockWaits counts the sessions that wait for a lock in the connection's database.
func lockWaits(t *testing.T, db *pgx.Conn) (sessions int) {
	t.Helper()
	const query = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND NOT granted"
	require.NoError(t, db.QueryRow(t.Context(), query).Scan(&sessions))
	return sessions
}

func TestPublishSurvivesANewEndpointHalfwayThroughIt(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	app, db := deployment.Start(h.API).NewApp(), deployment.Postgres()
	// The lock holds the publish after it has begun and before it chooses its endpoints.
	execSQL(t, db, "BEGIN; SELECT doorstep.lock_feeds(array_agg(pk)) FROM doorstep.apps")
	id := h.Concurrently(t, 2, func(i int) string {
		if i == 0 {
			return app.Publish("invoice.paid", `1`)
		}
		h.Eventually(t, "the publish to be held", func() bool { return lockWaits(t, db) >= 1 })
		app.AddEndpoint(receiver.URL)
		execSQL(t, db, "COMMIT")
		return ""
	})[0]
	assert.Equal(t, id, receiver.Wait(1)[0].EventID())
}
