package faults

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models/store/postgres"
	h "doorstep/tests/harness"
)

// The pool's idle connections lead to the new primary at once, so nothing makes it open another.
func TestAFailoverBehindPgBouncerEndsWhatWaitsOnTheOldPrimary(t *testing.T) {
	t.Parallel()
	nodes := startPair(t)
	address := h.NewProxy(t, nodes.primary.url(), nil)
	_, pooledURL := startPgBouncer(t, freePort(t), address.URL)
	config, err := postgres.ParseURL(pooledURL + "&pool_min_conns=3&pool_max_conns=3")
	require.NoError(t, err)
	admitAll := func(context.Context, *pgx.Conn) error { return nil }
	pools, err := postgres.Open(t.Context(), config, slog.New(slog.DiscardHandler), admitAll)
	require.NoError(t, err)
	t.Cleanup(pools.Close)
	h.Eventually(t, "the pools to fill", func() bool {
		return pools.Delivery.Stat().IdleConns()+pools.General.Stat().IdleConns() == 6
	})
	go pools.Watch(t.Context())

	ended := make(chan error, 1)
	go func() { ended <- pools.Call("SELECT pg_sleep(60)", nil, func(pgx.Rows) error { return nil }) }()
	h.Eventually(t, "the statement to wait", func() bool {
		return h.Query[bool](t, nodes.primary.url(), "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')")
	})
	require.True(t, h.Query[bool](t, nodes.standby.url(), "SELECT pg_promote()"))
	address.Move(nodes.standby.url())
	console := parseURL(t, pooledURL)
	console.Path = "/pgbouncer"
	h.Exec(t, console.String(), "RECONNECT")

	require.ErrorIs(t, <-ended, net.ErrClosed, "it was left to time out")
	assert.NoError(t, pools.Ping(t.Context()))
}

func TestAMigrationBehindPgBouncerOutlastsAStatementTimeout(t *testing.T) {
	t.Parallel()
	url := h.NewDatabase(t, "")
	h.Exec(t, url, "DO $$ BEGIN CREATE ROLE stored_product; EXCEPTION WHEN duplicate_object THEN NULL; END $$")
	h.RunPostgresProgram(t, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=../upgrade/testdata/0.1.0/database.sql", url)
	backup := connectToPostgres(t, url)
	_, err := backup.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	require.NoError(t, err)
	h.SetDefaults(t, url, "statement_timeout = '2s'")

	// With every one of the pool's connections open, statements take turns among them.
	_, pooledURL := startPgBouncer(t, freePort(t), url)
	require.Equal(t, []string{"2s", "2s", "2s", "2s"}, timeoutsInThePool(t, pooledURL))
	migration := h.Launch(t, h.Command{Args: []string{"migrate"}, Env: h.Env{"DATABASE_URL": pooledURL}})
	h.Eventually(t, "the index to wait for longer than the timeout", func() bool {
		return migration.Exited() || h.Query[bool](t, url, `SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND query ~ '^CREATE INDEX' AND query_start < now() - interval '2.5 s')`)
	})
	require.NoError(t, backup.Close(t.Context()))
	assert.Zero(t, migration.ExitCode(), migration.Output())
	assert.Equal(t, []string{"2s", "2s", "2s", "2s"}, timeoutsInThePool(t, pooledURL), "other clients keep their timeout")
}

// timeoutsInThePool takes all four of PgBouncer's connections at once, and returns each one's statement_timeout.
func timeoutsInThePool(t *testing.T, pooledURL string) []string {
	t.Helper()
	timeouts := make([]string, 4)
	for i := range timeouts {
		tx, err := connectToPostgres(t, pooledURL+"&default_query_exec_mode=exec").Begin(t.Context())
		require.NoError(t, err)
		defer func() { assert.NoError(t, tx.Rollback(t.Context())) }()
		require.NoError(t, tx.QueryRow(t.Context(), "SHOW statement_timeout").Scan(&timeouts[i]))
	}
	return timeouts
}

func connectToPostgres(t *testing.T, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
