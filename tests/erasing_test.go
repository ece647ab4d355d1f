package tests

import (
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const sqlKeyedOnce = sqlEvent + ", idempotency_key => 'once'"

func publishKeyed(app *h.App, eventType, data, key string) accepted {
	return h.Decode[accepted](app.Post("/events", h.EventBody(eventType, data, keyed(key))), http.StatusAccepted)
}

func erase(app *h.App, eventID string) { app.Delete("/events/" + eventID).Expect(http.StatusNoContent) }

func TestAnErasedEventsKeyStaysTaken(t *testing.T) {
	t.Parallel()
	server, receiver := h.Serve(t), h.NewReceiver(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	app.AddEndpoint(receiver.URL)
	id := app.Publish("private.type", `"private data"`, keyed("once"), tagged("private tag"))
	app.WaitStatus(id, "delivered")
	erase(app, id)

	assert.Equal(t, accepted{id, true}, publishKeyed(app, "private.type", `"private data"`, "once"))
	assert.Equal(t, accepted{id, true}, publishKeyed(app, "other", `2`, "once"))
	for _, isolation := range []string{"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"} {
		execSQL(t, db, "BEGIN ISOLATION LEVEL "+isolation)
		assert.Equal(t, id, sqlPublish(t, db, app, `type => 'a', data => '"private"', idempotency_key => 'once', tags => '{private}'`))
		execSQL(t, db, "COMMIT")
	}
	batch := batchOf(h.EventBody("a", `"private"`, keyed("once")), h.EventBody("a", `1`, keyed("fresh")))
	answers := h.Decode[h.Page[accepted]](app.Post("/events/batch", batch), http.StatusAccepted).Data
	assert.Equal(t, accepted{id, true}, answers[0])
	assert.False(t, answers[1].Repeat)

	app.WaitSettled()
	assert.Equal(t, []string{id, answers[1].ID}, receiver.EventIDs())
	assert.Equal(t, []string{answers[1].ID}, feedIDs(app, ""))
	assert.Zero(t, storedRows(t, db, "private"))
	app.Get("/webhook/events/" + id).Problem(http.StatusNotFound)
	assert.NotEqual(t, id, app.Publish("a", `1`, keyed("once"), inTest))
	assert.NotEqual(t, id, app.NewSibling().Publish("a", `1`, keyed("once")))
}

func TestAnErasedKeyEndsWithRetentionOrItsApp(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s"})
	app, url := deployment.Start(h.API).NewApp(), deployment.Env["DATABASE_URL"]
	doomed := app.NewSibling()
	erase(app, app.Publish("a", `1`, keyed("old")))
	// Its id, and so its age, goes back by 31 days.
	h.Exec(t, url, `UPDATE doorstep.erased_keys SET event_id =
		encode(int8send((doorstep.event_micros(event_id) / 1000 - 31 * 86400000::bigint) << 16) || int8send(0), 'hex')::uuid`)
	young := app.Publish("a", `1`, keyed("young"))
	erase(app, young)
	erase(app, app.Publish("a", `"with no key, nothing stays"`))
	erase(doomed, doomed.Publish("a", `1`, keyed("young")))
	doomed.Delete("").Expect(http.StatusNoContent)
	kept := func() int { return h.Query[int](t, url, "SELECT count(*) FROM doorstep.erased_keys") }
	require.Equal(t, 3, kept())

	deployment.Start(h.Worker)
	h.Eventually(t, "retention and the purge", func() bool { return kept() <= 1 })
	assert.False(t, publishKeyed(app, "a", `1`, "old").Repeat)
	assert.Equal(t, accepted{young, true}, publishKeyed(app, "a", `1`, "young"))
}

func TestAPublishThatRacesWithAnErasureStoresNothing(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	server, db, product := deployment.Start(h.API), deployment.Postgres(), deployment.Postgres()
	// The trigger holds the late publish just before its insert, while another with its key is stored and erased.
	execSQL(t, db, `CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
		AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER hold BEFORE INSERT ON doorstep.events FOR EACH ROW WHEN (NEW.type = 'late') EXECUTE FUNCTION hold()`)
	for way, publishLate := range map[string]func(*h.App) string{
		"REST": func(app *h.App) string { return app.Publish("late", `1`, keyed("once")) },
		"SQL": func(app *h.App) string {
			return sqlPublish(t, product, app, `type => 'late', data => '1', idempotency_key => 'once'`)
		},
	} {
		app := server.NewApp()
		execSQL(t, db, "SELECT pg_advisory_lock(1)")
		ids := h.Concurrently(t, 2, func(i int) string {
			if i == 0 {
				return publishLate(app)
			}
			defer execSQL(t, db, "SELECT pg_advisory_unlock(1)")
			h.Eventually(t, "the publish to be held", func() bool { return lockWaits(t, db) >= 1 })
			id := sqlPublish(t, db, app, sqlKeyedOnce)
			erase(app, id)
			return id
		})
		assert.Equal(t, ids[1], ids[0], way)
		assert.Empty(t, app.Rows(""), way)
	}
}

func TestASnapshotFromBeforeAnErasureCannotTakeItsKey(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	execSQL(t, db, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	id := app.Publish("a", `1`, keyed("once"))
	erase(app, id)

	_, err := trySQLPublish(t, db, app.ID, sqlKeyedOnce)
	var refusal *pgconn.PgError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "40001", refusal.Code)
	execSQL(t, db, "ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ")
	assert.Equal(t, id, sqlPublish(t, db, app, sqlKeyedOnce))
	fresh := sqlPublish(t, db, app, sqlEvent+", idempotency_key => 'fresh'")
	execSQL(t, db, "COMMIT")
	assert.Equal(t, []string{fresh}, app.EventIDs(""))
	erase(app, fresh) // which fails if the check left a row with its key
}
