package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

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
		var started string
		require.NoError(t, db.QueryRow(t.Context(), "SELECT clock_timestamp()::text").Scan(&started))
		answered := make(chan *h.Response, 1)
		go func() {
			response, err := app.As(key.Key).Try(http.MethodGet, "/events?wait=30", nil)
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

		c.via.Delete("/v1/keys/" + key.ID).Expect(http.StatusNoContent)
		if c.publish {
			app.Publish("too.late", `{}`)
		}
		h.Eventually(t, "the poll to end", func() bool { return len(answered) > 0 })
		(<-answered).Problem(http.StatusUnauthorized)
	}
}
