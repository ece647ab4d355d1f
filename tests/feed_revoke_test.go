package tests

import (
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// startLongPoll returns once a poll of the app's Events API is waiting. It must be the deployment's only one.
func startLongPoll(t *testing.T, db *pgx.Conn, app *h.App) <-chan *h.Response {
	t.Helper()
	var started string
	require.NoError(t, db.QueryRow(t.Context(), "SELECT clock_timestamp()::text").Scan(&started))
	answered := make(chan *h.Response, 1)
	go func() {
		response, err := app.Try(http.MethodGet, "/events?wait=30", nil)
		assert.NoError(t, err)
		answered <- response
	}()
	h.Eventually(t, "the poll to wait", func() (waits bool) {
		require.NoError(t, db.QueryRow(t.Context(), `
			SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND pid <> pg_backend_pid() AND query_start > $1::text::timestamptz
				  AND query LIKE '%WITH ORDINALITY a (pk, n)%')`, started).Scan(&waits))
		return waits
	})
	return answered
}

func TestRevokingAKeyEndsItsLongPoll(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	polled, other := deployment.Start(h.API), deployment.Start(h.API)
	db := deployment.Postgres()
	for _, c := range []struct {
		role    string
		via     *h.Server
		publish bool
	}{{"feed", polled, true}, {"feed", other, false}, {"customer", other, true}, {"support", polled, false}, {"admin", other, true}} {
		app, fields := polled.NewApp(), h.JSON{"role": c.role}
		if c.role == "feed" || c.role == "customer" {
			fields["app_id"] = app.ID
		}
		key := h.Decode[h.Key](polled.Post("/v1/keys", fields), http.StatusCreated)
		answered := startLongPoll(t, db, app.As(key.Key))

		c.via.Delete("/v1/keys/" + key.ID).Expect(http.StatusNoContent)
		if c.publish {
			app.Publish("too.late", `{}`)
		}
		h.Eventually(t, "the poll to end", func() bool { return len(answered) > 0 })
		(<-answered).Problem(http.StatusUnauthorized)
	}
}
