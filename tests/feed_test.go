package tests

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func eventID(event h.Event) string { return event.ID }

// feedIDs reads the Events API from its start to its present end.
func feedIDs(app *h.App, query string) []string {
	return h.Map(h.List[h.Event](app.Client, "/events?limit=200&"+query), eventID)
}

// A feedReader follows the Events API, as a consumer would.
type feedReader struct {
	t      *testing.T
	app    *h.App
	cursor string
	seen   []string
}

func (r *feedReader) read(query string) h.Page[h.Event] {
	r.t.Helper()
	page := h.Get[h.Page[h.Event]](r.app.Client, h.WithCursor("/events?"+query, r.cursor))
	require.NotEmpty(r.t, page.NextCursor)
	require.NotNil(r.t, page.HasMore)
	r.cursor, r.seen = page.NextCursor, append(r.seen, h.Map(page.Data, eventID)...)
	return page
}

func (r *feedReader) readUntil(id string) {
	r.t.Helper()
	h.Eventually(r.t, id+" in the feed", func() bool { r.read("limit=200&wait=1"); return slices.Contains(r.seen, id) })
}

func TestFeedPagesAndFilters(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	reader := &feedReader{t: t, app: app}
	assert.Empty(t, reader.read("").Data)
	app.NewSibling().Publish("invoice.paid", `0`)
	ids := publishApart(t, app, h.JSON{"type": "invoice.paid"}, h.JSON{"type": "order.sent"}, inTest)

	assert.True(t, *reader.read("limit=2").HasMore)
	assert.False(t, *reader.read("limit=2").HasMore)
	assert.Empty(t, reader.read("limit=2").Data)
	assert.Equal(t, ids, reader.seen)

	assert.Equal(t, ids[:2], feedIDs(app, "environment=live"))
	assert.Equal(t, ids[2:], feedIDs(app, "environment=test"))
	assert.Equal(t, ids[1:2], feedIDs(app, "type=order.sent"))
	assert.Equal(t, ids[1:], feedIDs(app, "since="+inQuery(app.Row(ids[1]).CreatedAt)))
}

func TestFeedLongPoll(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	app := deployment.Start(h.All).NewApp()
	reader := &feedReader{t: t, app: app.Via(deployment.Start(h.API))}
	db := deployment.Postgres()
	for _, publish := range []func() string{
		func() string { return app.Publish("invoice.paid", `1`) },
		func() string { return reader.app.Publish("invoice.paid", `1`) },
		func() string { return sqlPublish(t, db, app, sqlEvent) },
	} {
		began, impatient := time.Now(), *reader
		ids := h.Concurrently(t, 2, func(i int) []string {
			if i == 0 {
				return h.Map(reader.read("wait=30").Data, eventID)
			}
			assert.Empty(t, impatient.read("wait=1").Data)
			assert.GreaterOrEqual(t, time.Since(began), time.Second)
			return []string{publish()}
		})
		assert.Equal(t, ids[1], ids[0])
		assert.Less(t, time.Since(began), 30*time.Second, "the event ends the wait")
	}
}

func TestFeedYieldsALateCommit(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	reader := &feedReader{t: t, app: app}
	tx := begin(t, server.Deployment.Postgres())
	late := sqlPublish(t, tx, app, sqlEvent)
	early := app.Publish("invoice.paid", `1`)
	reader.readUntil(early)
	require.NoError(t, tx.Commit(t.Context()))
	reader.readUntil(late)
	assert.Equal(t, []string{early, late}, reader.seen)
}

// publishInTransactions commits and rolls back by turns, slowly, and returns the ids that it committed.
func publishInTransactions(t *testing.T, db *pgx.Conn, app *h.App) (committed []string) {
	t.Helper()
	for i := range 10 {
		tx := begin(t, db)
		id := sqlPublish(t, tx, app, sqlEvent)
		_, err := tx.Exec(t.Context(), "SELECT pg_sleep(random() / 5)")
		require.NoError(t, err)
		if i%2 == 0 {
			require.NoError(t, tx.Rollback(t.Context()))
		} else {
			require.NoError(t, tx.Commit(t.Context()))
			committed = append(committed, id)
		}
	}
	return committed
}

func TestFeedYieldsEachCommittedEventOnce(t *testing.T) {
	t.Parallel()
	const publishers, each, transactions = 16, 40, 4
	deployment := h.NewDeployment(t)
	app := deployment.Start(h.All).NewApp()
	via := []*h.App{app, app.Via(deployment.Start(h.All))}
	sqlPublish(t, begin(t, deployment.Postgres()), app, sqlEvent) // It stays open throughout.

	reader := &feedReader{t: t, app: app}
	committed := h.Concurrently(t, 1+transactions+publishers, func(i int) (ids []string) {
		switch {
		case i == 0:
			h.Eventually(t, "every event in the feed", func() bool {
				reader.read("limit=200&wait=1")
				return len(reader.seen) >= publishers*each+transactions*5
			})
		case i <= transactions:
			ids = publishInTransactions(t, deployment.Postgres(), app)
		default:
			for range each {
				ids = append(ids, via[i%2].Publish("invoice.paid", `1`))
			}
		}
		return ids
	})
	assert.Empty(t, reader.read("").Data)
	requireSameIDs(t, slices.Concat(committed...), reader.seen)
	assert.Equal(t, reader.seen, feedIDs(via[1], ""), "a later reader gets the same order")
}

func TestFeedHasMoreUntilALargeSQLCommitIsRead(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	app := deployment.Start(h.API).NewApp()
	_, err := deployment.Postgres().Exec(t.Context(), "SELECT doorstep.publish($1, 'invoice.paid', to_json(n)) FROM generate_series(1, 1000) n", app.ID)
	require.NoError(t, err)
	assert.Len(t, feedIDs(app, ""), 1000)
}
