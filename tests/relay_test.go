package tests

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

func connectTo(t *testing.T, product *h.Product) *pgx.Conn {
	t.Helper()
	db, err := pgx.Connect(t.Context(), product.URL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close(context.Background()) })
	return db
}

// leave puts an event in the outbox, with the rest of its arguments as SQL.
func leave(t *testing.T, db querier, appID, data, arguments string) (id *string) {
	t.Helper()
	call := "SELECT doorstep.publish(app => $1, type => 'a/b', data => $2::text" + arguments + ")"
	require.NoError(t, db.QueryRow(t.Context(), call, appID, data).Scan(&id))
	return id
}

func dataOf(app *h.App) []string {
	return h.Map(app.Feed(), func(e h.Event) string { return string(e.Data) })
}

func TestTheRelayMovesWhatIsCommitted(t *testing.T) {
	t.Parallel()
	server, product := h.Shared(t), h.NewProduct(t, h.NewDatabase(t, ""))
	h.Exec(t, product.URL, "CREATE PUBLICATION everything FOR ALL TABLES")
	h.SetDefaults(t, product.URL, "default_transaction_isolation = serializable", "bytea_output = escape", "DateStyle = 'SQL, DMY'")
	app, db := server.NewApp(), connectTo(t, product)
	product.Relay(nil, "--url", server.URL, "--key", server.NewKey("publisher"))

	undone, late := begin(t, connectTo(t, product)), begin(t, connectTo(t, product))
	leave(t, undone, app.ID, `"undone"`, "")
	leave(t, late, app.ID, `"late 1"`, ", ordering_key => 'k'")
	const data = `{"z": "é\\",  "a":1.10}`
	assert.Nil(t, leave(t, db, app.ID, data, ", idempotency_key => 'once'"))
	leave(t, db, app.ID, data, ", idempotency_key => 'once'")
	assert.Equal(t, new("own:1"), leave(t, db, app.ID, `1`, ", id => 'own:1', ordering_key => 'k', tags => '{x, y}', environment => 'test'"))
	product.WaitEmpty()
	assert.Equal(t, []string{data, "1"}, dataOf(app), "open transactions hold up nothing")
	assert.Subset(t, h.Get[h.JSON](app.Client, "/webhook/events/own:1"),
		h.JSON{"type": "a/b", "ordering_key": "k", "tags": []any{"x", "y"}, "environment": "test"})

	require.NoError(t, undone.Rollback(t.Context()))
	leave(t, late, app.ID, `"late 2"`, ", ordering_key => 'k'")
	require.NoError(t, late.Commit(t.Context()))
	id, err := doorstep.PublishTx(t.Context(), db.QueryRow, app.ID, doorstep.NewEvent{Type: "a", Data: []byte(`"last"`), OrderingKey: "k"})
	require.NoError(t, err)
	assert.Empty(t, id)
	product.WaitEmpty()
	assert.Equal(t, []string{data, "1", `"late 1"`, `"late 2"`, `"last"`}, dataOf(app))
}

func TestTheRelaySetsRefusedRowsAside(t *testing.T) {
	t.Parallel()
	server, product := h.Shared(t), h.NewProduct(t, h.NewDatabase(t, ""))
	app, db, laterApp := server.NewApp(), connectTo(t, product), h.NewID("later")
	app.Publish("other", `0`, withID("taken"))
	want := []string{"0"}
	for i := 1; i <= 20; i++ {
		leave(t, db, app.ID, strconv.Itoa(i), ", ordering_key => 'k'")
		want = append(want, strconv.Itoa(i))
		switch i {
		case 3:
			leave(t, db, app.ID, `1`, ", ordering_key => 'k', id => 'taken'")
		case 7, 8:
			leave(t, db, laterApp, strconv.Itoa(i), "")
		case 11:
			leave(t, db, app.ID, `"`+strings.Repeat("x", 20_000)+`"`, "")
		case 15:
			leave(t, db, app.ID, `1`, ", id => 'edited'")
		}
	}
	execSQL(t, db, "UPDATE doorstep.relay_outbox SET type = 'two words' WHERE id = 'edited'")
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 10_000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	env := h.Env{"DOORSTEP_URL": proxy.URL, "DOORSTEP_RELAY_LISTEN": h.FreeAddr()}
	relay := product.Relay(env)
	health := relay.WaitReady(env["DOORSTEP_RELAY_LISTEN"])
	product.WaitEmpty()

	assert.Equal(t, want, dataOf(app))
	assert.Regexp(t, `^this id .*409 .*\|there is no app .*404 .*\|there is no app .*\|.*413 .*\|type must be .*422 `,
		h.Query[string](t, product.URL, "SELECT string_agg(reason, '|' ORDER BY pk) FROM doorstep.relay_set_aside"))
	relay.WaitOutput("a row was set aside.*" + laterApp)
	assert.Regexp(t, `(?s)oldest_row_seconds 0\n.*rows_set_aside 5\n.*rows_waiting 0\n`, string(health.Get("/metrics").Body))
	assert.Zero(t, h.Launch(t, h.Command{Args: []string{"healthcheck", "--relay"}, Env: env}).ExitCode())

	later := server.NewApp(h.JSON{"id": laterApp})
	product.Relay(nil, "--retry").WaitOutput("outbox: 5")
	product.WaitEmpty()
	assert.Equal(t, []string{"7", "8"}, dataOf(later))
	execSQL(t, db, `UPDATE doorstep.relay_set_aside SET type = 'mended' WHERE id = 'edited';
		SELECT doorstep.retry_set_aside(ARRAY(SELECT pk FROM doorstep.relay_set_aside WHERE id = 'edited'))`)
	product.WaitEmpty()
	assert.Equal(t, "mended", app.Row("edited").Type)
	assert.Equal(t, 2, product.Count("relay_set_aside"))
}

func TestTheRelayWaitsWhenTheFaultIsNotARows(t *testing.T) {
	t.Parallel()
	server, product := h.Shared(t), h.NewProduct(t, h.NewDatabase(t, ""))
	app := server.NewApp()
	leave(t, connectTo(t, product), app.ID, `1`, "")
	stranger := func(status int) h.Env {
		answer := func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = w.Write([]byte(`{"code":"not_found","detail":"no"}`))
		}
		return h.Env{"DOORSTEP_URL": h.NewReceiver(t, answer).URL}
	}
	for cause, env := range map[string]h.Env{
		"nothing is served": {"DOORSTEP_URL": server.URL + "/v1"},
		"401":               {"DOORSTEP_KEY": "not-a-key-of-the-server"},
		"403":               {"DOORSTEP_KEY": server.NewKey("support")},
		"404":               stranger(http.StatusNotFound),
		"422":               stranger(http.StatusUnprocessableEntity),
		"is Doorstep's":     stranger(http.StatusOK),
	} {
		addr := h.FreeAddr()
		relay := product.Relay(h.Env{"DOORSTEP_URL": server.URL}.With(env), "--listen", addr)
		relay.WaitOutput("rows cannot be moved.*" + cause)
		health := h.NewClient(t, "http://"+addr, "")
		assert.Contains(t, string(health.Get("/readyz").Expect(http.StatusServiceUnavailable).Body), "api_failing")
		assert.Regexp(t, `(?s)oldest_row_seconds \d+\.\d.*rows_set_aside 0\n.*rows_waiting 1\n.*relay_up 0\n`, string(health.Get("/metrics").Body))
		relay.Stop()
		assert.NotRegexp(t, "not-a-key|"+h.AdminKey, relay.Output())
	}
	product.Relay(h.Env{"DOORSTEP_URL": server.URL})
	product.WaitEmpty()
	assert.Equal(t, []string{"1"}, dataOf(app))
}

func TestInstallingTheRelay(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	own := server.Deployment.Env["DATABASE_URL"]
	refuses := func(cause string, env h.Env, args ...string) {
		t.Helper()
		program := h.Launch(t, h.Command{Args: args, Env: h.Env{"DOORSTEP_URL": server.URL, "DOORSTEP_KEY": h.AdminKey}.With(env)})
		assert.NotZero(t, program.ExitCode())
		assert.Contains(t, program.Output(), cause)
	}
	databaseURL := h.NewDatabase(t, "")
	refuses("--from or DOORSTEP_RELAY_FROM", nil, "relay")
	refuses("Doorstep's own database", nil, "relay", "--install", "--from", own)
	refuses("run doorstep relay --install", nil, "relay", "--from", databaseURL)
	product := h.NewProduct(t, databaseURL)
	refuses("a relay's outbox", h.Env{"DATABASE_URL": databaseURL}, "migrate")
	const shared = `SELECT pg_get_function_arguments('doorstep.publish'::regproc) || pg_get_functiondef('doorstep.check_event'::regproc)`
	assert.Equal(t, h.Query[string](t, own, shared), h.Query[string](t, product.URL, shared))

	app, role := server.NewApp(), h.NewID("product")
	owner, db := connectTo(t, product), connectTo(t, product)
	execSQL(t, owner, "CREATE ROLE "+role+"; GRANT USAGE ON SCHEMA doorstep TO "+role)
	execSQL(t, db, "SET ROLE "+role)
	_, err := trySQLPublish(t, db, app.ID, sqlEvent)
	require.ErrorContains(t, err, "permission denied for function publish")
	execSQL(t, owner, "GRANT EXECUTE ON FUNCTION doorstep.publish TO "+role)
	leave(t, db, app.ID, `1`, "")
	_, err = trySQLPublish(t, db, app.ID, `type => 'a', data => '`+nested(129)+`'`)
	require.ErrorContains(t, err, "128 levels")
	_, err = trySQLPublish(t, db, "../orgs", sqlEvent)
	require.ErrorContains(t, err, "P0002")

	// A function's comment is its file's checksum, so this is how an earlier release's looks.
	execSQL(t, owner, "COMMENT ON FUNCTION doorstep.publish IS 'doorstep source earlier'")
	refuses("--install again", nil, "relay", "--from", databaseURL)
	for range 2 {
		h.NewProduct(t, databaseURL)
	}
	leave(t, db, app.ID, `2`, "")

	// The relay's own role needs what the manual lists, and no more.
	relayRole := h.NewID("relay")
	execSQL(t, owner, strings.ReplaceAll(`CREATE ROLE relay_role LOGIN PASSWORD 'secret';
		GRANT USAGE ON SCHEMA doorstep TO relay_role;
		GRANT SELECT, INSERT, DELETE ON ALL TABLES IN SCHEMA doorstep TO relay_role;
		GRANT EXECUTE ON FUNCTION doorstep.relay_head, doorstep.retry_set_aside TO relay_role`, "relay_role", relayRole))
	asRelay, err := url.Parse(databaseURL)
	require.NoError(t, err)
	asRelay.User = url.UserPassword(relayRole, "secret")
	leave(t, db, "absent", `3`, "")
	product.Relay(h.Env{"DOORSTEP_URL": server.URL, "DOORSTEP_RELAY_FROM": asRelay.String()})
	product.WaitEmpty()
	assert.Equal(t, []string{"1", "2"}, dataOf(app))
	product.Relay(nil, "--retry", "--from", asRelay.String()).WaitOutput("outbox: 1")
}

func TestTheRelayPassesOverRowsThatAnOldSnapshotKeeps(t *testing.T) {
	t.Parallel()
	product := h.NewProduct(t, h.NewDatabase(t, ""))
	backup, db := connectTo(t, product), connectTo(t, product)
	execSQL(t, backup, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	execSQL(t, db, "SELECT doorstep.publish('a', 'a', '1') FROM generate_series(1, 500)")
	execSQL(t, db, "DELETE FROM doorstep.relay_outbox")
	seen := h.Query[string](t, product.URL, "SELECT pg_current_snapshot()::text")
	leave(t, db, "a", `2`, "")

	entriesRead := func(snapshot *string) (entries int) {
		tx := begin(t, connectTo(t, product))
		var head int
		require.NoError(t, tx.QueryRow(t.Context(), "SELECT doorstep.relay_head($1::text::pg_snapshot, NULL)", snapshot).Scan(&head))
		assert.Equal(t, 501, head)
		require.NoError(t, tx.QueryRow(t.Context(), `SELECT sum(pg_stat_get_xact_tuples_returned(oid))
			FROM pg_class WHERE relnamespace = 'doorstep'::regnamespace`).Scan(&entries))
		return entries
	}
	assert.Less(t, entriesRead(&seen), 5)
	assert.Greater(t, entriesRead(nil), 500)
}
