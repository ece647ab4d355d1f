package upgrade

import (
	"context"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

func TestAMigrationDoesNotWaitForAutovacuum(t *testing.T) {
	t.Parallel()
	url := h.StartPostgres(t, stack.PostgresOptions{Settings: map[string]string{"autovacuum_naptime": "1"}}).URL("postgres")
	require.Zero(t, startMigrating(t, url).ExitCode())
	// At this pace the vacuum takes minutes, as that of a large table does.
	h.Exec(t, url, `ALTER TABLE doorstep.log SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
		INSERT INTO doorstep.log (event_id, endpoint_pk, at, outcome, url)
		SELECT gen_random_uuid(), 1, now(), 'failed', repeat('x', 1000) FROM generate_series(1, 10000)`)
	h.Eventually(t, "autovacuum to start", func() bool {
		return h.Query[bool](t, url, "SELECT EXISTS (SELECT FROM pg_stat_progress_vacuum WHERE relid = 'doorstep.log'::regclass)")
	})

	ctx, cancel := context.WithTimeout(t.Context(), h.Patience)
	defer cancel()
	require.NoError(t, newLaterRelease(t, "-- step: Widen\nALTER TABLE doorstep.log ADD later text;").run(ctx, url, nil))
}

func TestAStoppedMigrationSaysThatItCanGoOn(t *testing.T) {
	t.Parallel()
	s := loadRelease(t, "testdata/0.1.0")
	backup := s.Postgres()
	_, err := backup.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	require.NoError(t, err)
	program := startMigrating(t, s.url)
	program.WaitOutput("waiting for old snapshots")
	program.Signal(syscall.SIGTERM)
	assert.Equal(t, 130, program.ExitCode())
	assert.Contains(t, program.Output(), "the next run goes on from there")

	require.NoError(t, backup.Close(t.Context()))
	require.Zero(t, startMigrating(t, s.url).ExitCode())
	requireFreshSchema(t, s.url)
}
