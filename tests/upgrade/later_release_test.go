package upgrade

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
	h "doorstep/tests/harness"
)

// A laterRelease is this tree's schema with some changes.
type laterRelease struct {
	t     *testing.T
	files fstest.MapFS
}

func newLaterRelease(t *testing.T, migration string) *laterRelease {
	t.Helper()
	l := &laterRelease{t: t, files: fstest.MapFS{"migrations/900_later.sql": {Data: []byte(migration)}}}
	tree := os.DirFS(filepath.Join(h.Root(), "models", "store"))
	paths, err := fs.Glob(tree, "*/*.sql")
	require.NoError(t, err)
	for _, path := range paths {
		text, err := fs.ReadFile(tree, path)
		require.NoError(t, err)
		l.write(path, string(text))
	}
	return l
}

func (l *laterRelease) write(path, text string) { l.files[path] = &fstest.MapFile{Data: []byte(text)} }

func (l *laterRelease) edit(path, old, replacement string) {
	l.t.Helper()
	require.Contains(l.t, string(l.files[path].Data), old)
	l.write(path, strings.Replace(string(l.files[path].Data), old, replacement, 1))
}

func (l *laterRelease) run(ctx context.Context, databaseURL string, report func(migrate.Progress)) error {
	l.t.Helper()
	release, err := migrate.Read(l.files)
	require.NoError(l.t, err)
	config, err := postgres.ParseURL(databaseURL)
	require.NoError(l.t, err)
	_, err = release.Run(ctx, config, report)
	return err
}

// addColumns gives every table a column, in a step of its own.
func addColumns(t *testing.T, databaseURL string) (migration string) {
	t.Helper()
	return h.Query[string](t, databaseURL, `
		SELECT string_agg(format(E'-- step: Widen %1$s\nALTER TABLE doorstep.%1$I ADD later text;\n', tablename), '')
		FROM pg_tables WHERE schemaname = 'doorstep'`)
}

func TestProcessesGoOnThroughAnAdditiveRelease(t *testing.T) {
	t.Parallel()
	server, receiver := h.Serve(t), h.NewReceiver(t)
	url := server.Deployment.Env["DATABASE_URL"]
	app := server.NewApp(h.Ceilings(50, 0))
	endpoint := app.AddEndpoint(receiver.URL)
	makeProductRole(t, url)
	h.Exec(t, url, grants)

	var calls int
	overREST := startLoad(t, func() error {
		calls++
		body := h.EventBody("invoice.paid", `{}`, h.JSON{"inline": calls%2 == 0, "idempotency_key": fmt.Sprint(calls)})
		return expect(http.StatusAccepted)(app.Try(http.MethodPost, "/events", body))
	})
	reads := []string{"/events?limit=5", "/webhook/deliveries?limit=5", endpoint.Path(), "/webhook/events/" + app.Publish("a", `1`)}
	var read int
	reader := startLoad(t, func() error {
		read++
		return expect(http.StatusOK)(app.Try(http.MethodGet, reads[read%len(reads)], nil))
	})
	product := startProduct(t, server.Deployment.Postgres(), fmt.Sprintf(`SELECT doorstep.publish('%s', 'a', '1'), pg_sleep(0.002)`, app.ID))

	later := newLaterRelease(t, addColumns(t, url)+"-- step: Index\nCREATE INDEX CONCURRENTLY events_later ON doorstep.events (later);\n")
	later.write("functions/later.sql", "CREATE OR REPLACE FUNCTION doorstep.later() RETURNS integer LANGUAGE sql RETURN 42;")
	later.edit("views/routes.sql", "\n    FROM doorstep.endpoints e\n", ", e.later FROM doorstep.endpoints e\n")
	later.edit("functions/publish.sql", "ordering_key text DEFAULT NULL)", "ordering_key text DEFAULT NULL, later text DEFAULT NULL)")
	later.edit("functions/publish_requests.sql", "offer jsonb)", "offer jsonb, later text DEFAULT NULL)")
	require.NoError(t, later.run(t.Context(), url, nil))
	for _, l := range []*load{overREST, reader, product} {
		l.goesOn()
		l.stop()
	}
	app.UpdateEndpoint(endpoint, h.JSON{"description": "still changes"})
	app.WaitSettled()
	assert.Equal(t, overREST.calls.Load()+product.calls.Load()+1, int64(receiver.Count()))
	server.Stop()
	assert.NotContains(t, server.Output(), `"level":"ERROR"`)

	app = app.Via(server.Deployment.Start(h.All))
	app.WaitStatus(app.Publish("invoice.paid", `{}`), "delivered")
	assert.Equal(t, 42, h.Query[int](t, url, "SELECT doorstep.later()"), "the restart left the later functions alone")
	h.Exec(t, url, fmt.Sprintf(`%s; SET ROLE %s; SELECT doorstep.publish('%s', 'a', '1', later => 'x')`, grants, productRole, app.ID))
}

func expect(status int) func(*h.Response, error) error {
	return func(response *h.Response, err error) error {
		if err == nil && response.Status != status {
			return fmt.Errorf("answered %d: %s", response.Status, response.Body)
		}
		return err
	}
}

func TestAProcessStopsForAReleaseThatItCannotRunOn(t *testing.T) {
	t.Parallel()
	running := h.Serve(t)
	frozen := running.Deployment.Start(h.API)
	url := running.Deployment.Env["DATABASE_URL"]
	app := running.NewApp()
	app.Via(frozen).Publish("invoice.paid", `{}`)
	frozen.Freeze()

	later := newLaterRelease(t, "-- oldest program: 900\n-- after functions\n-- step: Drop\nALTER TABLE doorstep.apps DROP name;")
	later.edit("views/routes.sql", "e.pk AS endpoint_pk,", "0 AS first, e.pk AS endpoint_pk,")
	later.edit("functions/notify.sql", "a.name", "a.id")
	delete(later.files, "functions/claim_probe.sql")
	require.NoError(t, later.run(t.Context(), url, nil))
	assert.Equal(t, []string{"routes"}, h.Query[[]string](t, url, `SELECT ARRAY(
		SELECT proname::text FROM pg_proc WHERE proname ~ '^(retired_|claim_probe)'
		UNION ALL SELECT relname::text FROM pg_class WHERE relname ~ '^(retired_|routes)')`))

	frozen.Signal(syscall.SIGCONT)
	if answer, err := app.Via(frozen).Try(http.MethodPost, "/events", h.EventBody("invoice.paid", `{}`)); err == nil {
		answer.Problem(http.StatusServiceUnavailable)
	}
	restarted := h.Launch(t, h.Command{Args: []string{"serve"}, Env: running.Deployment.Env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr()})})
	for _, program := range []*h.Program{running.Program, frozen.Program, restarted} {
		assert.Equal(t, 1, program.ExitCode())
		assert.Contains(t, program.Output(), "needs a doorstep that knows its version 900")
	}
	assert.Equal(t, 1, h.Query[int](t, url, "SELECT count(*) FROM doorstep.events"))
}

func TestLongStepsGoOnFromWhereTheyWere(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	url := deployment.Env["DATABASE_URL"]
	require.Zero(t, startMigrating(t, url).ExitCode())
	later := newLaterRelease(t, `
-- step: Make rows
CREATE TABLE doorstep.later AS SELECT n, 0 AS visits FROM generate_series(1, 1000) n;
-- backfill: Visit each row
WITH piece AS (
    UPDATE doorstep.later SET visits = visits + 1
    WHERE n IN (SELECT n FROM doorstep.later WHERE n > coalesce($1::integer, 0) ORDER BY n LIMIT 100) RETURNING n)
SELECT max(n)::text, count(*) FROM piece;
-- step: Index the rows
CREATE INDEX CONCURRENTLY later_by_n ON doorstep.later (n);`)
	stopAt := func(note string) {
		ctx, stop := context.WithTimeout(t.Context(), h.Patience)
		defer stop()
		require.Error(t, later.run(ctx, url, func(p migrate.Progress) {
			if strings.Contains(p.Note, note) {
				stop()
			}
		}))
		require.ErrorIs(t, ctx.Err(), context.Canceled)
	}

	stopAt("100 rows so far")
	assert.Equal(t, 100, h.Query[int](t, url, "SELECT sum(visits) FROM doorstep.later"))
	backup, err := deployment.Postgres().Begin(t.Context())
	require.NoError(t, err)
	_, err = backup.Exec(t.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	require.NoError(t, err)
	stopAt("waiting for old snapshots, pid")
	h.Exec(t, url, "SELECT pg_terminate_backend(pid) FROM pg_stat_progress_create_index WHERE datname = current_database()")
	const valid = "SELECT indisvalid FROM pg_index WHERE indexrelid = 'doorstep.later_by_n'::regclass"
	require.False(t, h.Query[bool](t, url, valid))
	require.NoError(t, backup.Rollback(t.Context()))

	require.NoError(t, later.run(t.Context(), url, nil))
	assert.True(t, h.Query[bool](t, url, valid))
	assert.Equal(t, 1000, h.Query[int](t, url, "SELECT count(*) FROM doorstep.later WHERE visits = 1"))
}
