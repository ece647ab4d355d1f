package harness

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

// StartPostgres starts a server of the test's own, in a new directory and on a free port unless they are given.
func StartPostgres(t testing.TB, options stack.PostgresOptions) *stack.Postgres {
	t.Helper()
	if options.Dir == "" {
		options.Dir = TempDir(t)
	}
	if options.Port == 0 {
		options.Port = freePort()
	}
	server, err := stack.StartPostgres(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

// NewDatabase makes a database on the suite's server, with options as CREATE DATABASE takes them, and returns its URL.
func NewDatabase(t testing.TB, options string) string {
	t.Helper()
	name := NewID("doorstep")
	Exec(t, suite.postgres.URL("postgres"), "CREATE DATABASE "+name+" "+options)
	return suite.postgres.URL(name)
}

// Exec runs statements on a connection of their own.
func Exec(t testing.TB, databaseURL, statements string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), statements)
	require.NoError(t, err)
}

// Query returns the one value that a query gives, on a connection of its own.
func Query[T any](t testing.TB, databaseURL, query string, args ...any) (value T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(context.Background())
	require.NoError(t, conn.QueryRow(t.Context(), query, args...).Scan(&value))
	return value
}

// SetDefaults gives a database's later sessions other defaults, each written as name = value.
func SetDefaults(t testing.TB, databaseURL string, settings ...string) {
	t.Helper()
	name := Query[string](t, databaseURL, "SELECT current_database()")
	for _, setting := range settings {
		Exec(t, databaseURL, "ALTER DATABASE "+name+" SET "+setting)
	}
}

// PostgresBinDir returns where the programs of the suite's Postgres are.
func PostgresBinDir() string { return suite.postgres.BinDir() }

// RunPostgresProgram runs a program such as pg_dump, and returns what it printed.
func RunPostgresProgram(t testing.TB, name string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), filepath.Join(PostgresBinDir(), name), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
