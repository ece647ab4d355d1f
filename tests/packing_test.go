package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// packable is large enough to be packed, and has what a re-encoding would change.
var packable = `{ "n": 1.10, "lines": [` + strings.Repeat(`{"sku": "caf\u00e9"}, `, 500) + `null]}`

func TestPackedDataComesBackByteForByte(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	app.AddEndpoint(receiver.URL, h.JSON{"format": "data"})
	app.Publish("a", packable)
	id := app.Publish("a", packable, h.JSON{"inline": false})
	row := app.WaitStatus(id, "delivered")
	app.SendAgain(id).Expect(http.StatusAccepted)
	for _, request := range receiver.Wait(3) {
		assert.Equal(t, packable, string(request.Body))
	}
	feed := h.Get[h.Page[json.RawMessage]](app.Client, "/events").Data
	require.Len(t, feed, 2)
	for _, body := range []string{row.Body, app.Rows("")[0].Body, string(feed[1])} {
		assert.Contains(t, body, packable)
	}
	stored := h.Query[int](t, server.Deployment.Env["DATABASE_URL"],
		"SELECT octet_length(data) FROM doorstep.events WHERE id = $1::uuid", strings.TrimPrefix(id, "evt_"))
	assert.Less(t, stored, len(packable)/10)
}

func TestARepeatIsKnownWhetherOrNotEitherIsPacked(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	other := strings.Replace(packable, "1.10", "1.11", 1)
	fromSQL := func(data, key string) (id string, err error) {
		err = db.QueryRow(t.Context(), "SELECT doorstep.publish($1, 'a', $2::text, idempotency_key => $3)", app.ID, data, key).Scan(&id)
		return id, err
	}
	unpacked, err := fromSQL(packable, "sql")
	require.NoError(t, err)
	for key, first := range map[string]string{"sql": unpacked, "rest": app.Publish("a", packable, h.JSON{"idempotency_key": "rest"})} {
		fields := h.JSON{"idempotency_key": key}
		assert.Equal(t, first, app.Publish("a", packable, fields))
		assert.Equal(t, "idempotency_conflict", app.Post("/events", h.EventBody("a", other, fields)).Problem(http.StatusConflict).Code)
		again, err := fromSQL(packable, key)
		require.NoError(t, err)
		assert.Equal(t, first, again)
		_, err = fromSQL(other, key)
		require.ErrorContains(t, err, "idempotency_conflict")
	}
}
