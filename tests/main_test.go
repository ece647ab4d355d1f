// Package tests checks Doorstep from outside: real processes, called over HTTP and SQL.
package tests

import (
	"encoding/hex"
	"errors"
	"flag"
	"log"
	"maps"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"

	h "doorstep/tests/harness"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more run at once than there are cores. -parallel overrides it.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	h.Main(m)
}

var (
	unthrottled = h.Ceilings(50, 0)
	noRetry     = h.Retries()
	inTest      = h.JSON{"environment": "test"}
	turnOff     = h.JSON{"status": "disabled"}
	turnOn      = h.JSON{"status": "active"}
	pause       = h.JSON{"paused": true}
	resume      = h.JSON{"paused": false}
)

func filter(types ...string) h.JSON { return h.JSON{"event_types": types} }

// verify checks both signatures with libraries that receivers use.
func verify(t *testing.T, request h.Request, secret string) (standardErr, stripeErr error) {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	return verifier.Verify(request.Body, request.Header),
		stripe.ValidatePayload(request.Body, request.Header.Get("X-Doorstep-Signature"), secret)
}

func requireSigned(t *testing.T, request h.Request, secret string) {
	t.Helper()
	require.NoError(t, errors.Join(verify(t, request, secret)))
}

func requireNotSigned(t *testing.T, request h.Request, secret string) {
	t.Helper()
	standardErr, stripeErr := verify(t, request, secret)
	require.Error(t, standardErr)
	require.Error(t, stripeErr)
}

// requireSameIDs is ElementsMatch for lists too long to compare pair by pair.
func requireSameIDs(t *testing.T, want, got []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, id := range got {
		surplus[id]++
	}
	for _, id := range want {
		surplus[id]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	require.Empty(t, surplus, "times that each id came more, or less, than it should")
}

// deliver publishes an event and returns the request that it caused.
func deliver(t *testing.T, app *h.App, receiver *h.Receiver) h.Request {
	t.Helper()
	id := app.Publish("invoice.paid", `{}`)
	app.WaitStatus(id, "delivered")
	requests := receiver.Requests()
	require.Equal(t, id, requests[len(requests)-1].EventID())
	return requests[len(requests)-1]
}

// attempts returns a delivery's log without its waits.
func attempts(delivery h.Delivery) []h.LogEntry {
	return slices.DeleteFunc(slices.Clone(delivery.Log), func(entry h.LogEntry) bool { return entry.Outcome == "throttled" })
}

// storedRows counts the rows, in all of Doorstep's tables, that hold the text, as text or as bytes.
// The audit log, system events and usage keep ids after their subjects have gone, and such an id does not count.
func storedRows(t *testing.T, db *pgx.Conn, text string) (total int) {
	t.Helper()
	rows, err := db.Query(t.Context(), `SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'doorstep'::regnamespace AND relkind = 'r'`)
	require.NoError(t, err)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	for _, table := range tables {
		var count int
		query := "SELECT count(*) FROM " + table + " r WHERE (strpos(r::text, $1) > 0 OR strpos(r::text, $2) > 0)"
		switch table {
		case "doorstep.audit_log":
			query += " AND ($1 ~ '^(org|ep)_' AND $1 = ANY (ARRAY[org_id, app_id, target])) IS NOT TRUE"
		case "doorstep.usage":
			query += " AND org_id <> $1"
		case "doorstep.events":
			query += ` AND NOT (app_pk = doorstep.system_app() AND strpos(encode(data, 'escape'), '_id":"' || $1 || '"') > 0)`
		}
		require.NoError(t, db.QueryRow(t.Context(), query, text, hex.EncodeToString([]byte(text))).Scan(&count))
		total += count
	}
	return total
}
