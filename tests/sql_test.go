package tests

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A querier is a connection or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// trySQLPublish calls the function for an app, with the rest of its arguments as SQL.
func trySQLPublish(t *testing.T, db querier, appID, arguments string) (id string, err error) {
	t.Helper()
	err = db.QueryRow(t.Context(), "SELECT doorstep.publish(app => $1, "+arguments+")", appID).Scan(&id)
	return id, err
}

func sqlPublish(t *testing.T, db querier, app *h.App, arguments string) string {
	t.Helper()
	id, err := trySQLPublish(t, db, app.ID, arguments)
	require.NoError(t, err)
	return id
}

const sqlEvent = `type => 'invoice.paid', data => '{"total": 42}'`

func begin(t *testing.T, db *pgx.Conn) pgx.Tx {
	t.Helper()
	tx, err := db.Begin(t.Context())
	require.NoError(t, err)
	return tx
}

func execSQL(t *testing.T, db *pgx.Conn, statements string) {
	t.Helper()
	_, err := db.Exec(t.Context(), statements)
	require.NoError(t, err)
}

func TestSQLPublishFollowsItsTransaction(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	endpoint := app.AddEndpoint(receiver.URL, filter("invoice.*"))
	app.AddEndpoint(receiver.URL, filter("order.*"))
	app.AddEndpoint(receiver.URL, inTest)
	app.AddEndpoint(receiver.URL, turnOff)

	tx := begin(t, db)
	undone := sqlPublish(t, tx, app, sqlEvent)
	require.NoError(t, tx.Rollback(t.Context()))
	tx = begin(t, db)
	kept := sqlPublish(t, tx, app, sqlEvent)
	app.Get("/webhook/events/" + kept).Problem(http.StatusNotFound)
	require.NoError(t, tx.Commit(t.Context()))

	assert.Len(t, app.Row(kept).Deliveries, 1)
	app.WaitStatus(kept, "delivered")
	assert.Equal(t, []string{kept}, receiver.EventIDs())
	requireSigned(t, receiver.Requests()[0], endpoint.Secret)
	app.Get("/webhook/events/" + undone).Problem(http.StatusNotFound)
}

func TestSQLPublishTakesDataAsWritten(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	want := map[string]string{
		`'{"z":1,  "a":1.10}'::json`:      `{"z":1,  "a":1.10}`,
		`jsonb_build_object('total', 42)`: `{"total": 42}`,
	}
	for _, data := range awkwardData {
		want["$data$"+data+"$data$"] = data
	}
	for expression, data := range want {
		body := app.Row(sqlPublish(t, db, app, "type => 'a', data => "+expression)).Body
		assert.True(t, strings.HasSuffix(body, `"data":`+data+"}"), "%.100s became %.300s", expression, body)
	}
}

func TestSQLPublishSharesOptionsWithTheAPI(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	const options = `, environment => 'test', idempotency_key => 'once', tags => ARRAY['invoice:4711']`
	id := sqlPublish(t, db, app, sqlEvent+options)
	assert.Equal(t, id, sqlPublish(t, db, app, sqlEvent+options))
	assert.Equal(t, id, app.Publish("invoice.paid", `{"total": 42}`, inTest, keyed("once")))
	assert.Equal(t, []string{id}, app.EventIDs("environment=test&tag=invoice:4711"))
}

func TestSQLPublishMakesTheChecksOfTheAPI(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	taken := app.Publish("a", `1`, keyed("taken"))
	for arguments, names := range map[string]string{
		`type => 'two words', data => '1'`:                   "type",
		`type => E'a\n', data => '1'`:                        "type",
		`type => repeat('a', 256), data => '1'`:              "type",
		`type => NULL, data => '1'`:                          "type",
		`type => 'a', data => NULL`:                          "data",
		`type => 'a', data => '{"open":'`:                    "(?i)json",
		`type => 'a', data => '` + nested(129) + `'`:         "128",
		`type => 'a', data => to_json(repeat('x', 1048575))`: "1 MiB",
		sqlEvent + `, environment => 'staging'`:              "environment",
		sqlEvent + `, tags => '{1,2,3,4,5,6}'`:               "tags",
		sqlEvent + `, tags => '{NULL}'`:                      "tag",
		sqlEvent + `, idempotency_key => 'taken'`:            "idempotency",
	} {
		_, err := trySQLPublish(t, db, app.ID, arguments)
		require.Error(t, err, arguments)
		assert.Regexp(t, names, err.Error())
	}
	_, err := trySQLPublish(t, db, "absent", sqlEvent)
	require.ErrorContains(t, err, "absent")
	assert.Equal(t, []string{taken}, app.EventIDs(""))

	sqlPublish(t, db, app, `type => repeat('a', 255), data => '`+nested(128)+`'`)
	sqlPublish(t, db, app, `type => 'a', data => to_json(repeat('[', 1048574))`)
}

func TestSQLPublishNeedsItsGrantAndNoOther(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, role := server.NewApp(), h.NewID("product")
	app.AddEndpoint(receiver.URL)
	owner, product := server.Deployment.Postgres(), server.Deployment.Postgres()
	execSQL(t, owner, "CREATE ROLE "+role+"; GRANT USAGE ON SCHEMA doorstep TO "+role)
	execSQL(t, product, "SET ROLE "+role)
	_, err := trySQLPublish(t, product, app.ID, sqlEvent)
	require.ErrorContains(t, err, "permission denied for function publish")

	execSQL(t, owner, "GRANT EXECUTE ON FUNCTION doorstep.publish TO "+role)
	app.WaitStatus(sqlPublish(t, product, app, sqlEvent), "delivered")
	var open []string
	require.NoError(t, product.QueryRow(t.Context(), `SELECT ARRAY(
		SELECT relname::text FROM pg_class WHERE relnamespace = 'doorstep'::regnamespace AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE')
		UNION ALL
		SELECT proname::text FROM pg_proc WHERE pronamespace = 'doorstep'::regnamespace AND prosecdef AND has_function_privilege(oid, 'EXECUTE')
	)`).Scan(&open))
	assert.Equal(t, []string{"publish"}, open)
}
