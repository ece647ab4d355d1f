package harness

import (
	"net/http"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// UnusualDefaults are settings that a database or role may have, for SetDefaults.
var UnusualDefaults = []string{
	"standard_conforming_strings = off",
	"DateStyle = 'SQL, DMY'",
	"default_transaction_isolation = 'serializable'",
	"bytea_output = 'escape'",
	"array_nulls = off",
	"transform_null_equals = on",
	"TimeZone = 'Asia/Kathmandu'",
	"search_path = ''",
}

// TryAwkwardValues stores and reads back the values that such settings would change, through every kind of statement.
// databaseURL is where a product would connect.
func (s *Server) TryAwkwardValues(databaseURL string) {
	t := s.Client.t
	t.Helper()
	const name, data = `O'Brien \`, `{"path":"C:\\new\u00e9'"}`
	receiver := NewReceiver(t, Reply(500, `\x00 é`), Status(200))
	app := s.NewApp(JSON{"name": name}, Retries(0), Ceilings(20, 0))
	assert.Equal(t, name, app.Org().Name)
	endpoint := app.AddEndpoint(receiver.URL, JSON{"headers": JSON{"X-Token": name}, "description": name})
	assert.Equal(t, name, app.Endpoint(endpoint).Description)
	secret := app.RotateSecret(endpoint)

	since := time.Now().UTC().Format(time.RFC3339Nano)
	first := app.As(s.NewKey("publisher")).Publish("invoice.paid", data, JSON{"tags": []string{name, "NULL"}})
	row := app.WaitStatus(first, "delivered")
	assert.Equal(t, []string{name, "NULL"}, row.Tags)
	assert.True(t, strings.HasSuffix(row.Body, data+"}"), row.Body)
	assert.Equal(t, `\x00 é`, row.Deliveries[0].Log[0].Response)
	assert.WithinDuration(t, time.Now(), row.Deliveries[0].Log[0].At, Patience)

	// At once, since that is when another isolation level shows.
	ids := Concurrently(t, 20, func(i int) string {
		app.UpdateEndpoint(endpoint, JSON{"description": "changed"})
		s.Put("/v1/event-types/invoice.paid", JSON{"example": name}).Expect(http.StatusOK)
		return app.Publish("invoice.paid", data, JSON{"inline": i%2 == 0})
	})
	const fromSQL = "SELECT doorstep.publish($1, $2, $3::text, tags => ARRAY[$4], idempotency_key => $4)"
	ids = append(ids, first, Query[string](t, databaseURL, fromSQL, app.ID, "invoice.paid", data, name))
	app.WaitSettled()
	assert.ElementsMatch(t, ids, Map(List[Event](app.Client, "/events?since="+since), func(e Event) string { return e.ID }))
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	for _, request := range receiver.Wait(len(ids) + 1) {
		require.NoError(t, verifier.Verify(request.Body, request.Header))
		assert.Equal(t, name, request.Header.Get("X-Token"))
		assert.Contains(t, string(request.Body), data)
	}
	app.Delete("/events/" + first).Expect(http.StatusNoContent)
}
