package tests

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

func TestTheDatabasesDefaultsChangeNothing(t *testing.T) {
	t.Parallel()
	for _, setting := range h.UnusualDefaults {
		t.Run(strings.Fields(setting)[0], func(t *testing.T) {
			t.Parallel()
			deployment := h.NewDeployment(t)
			h.SetDefaults(t, deployment.Env["DATABASE_URL"], setting)
			server := deployment.Start(h.All)
			server.TryAwkwardValues(deployment.Env["DATABASE_URL"])
			assert.NotContains(t, server.Output(), `"level":"ERROR"`)
		})
	}
}

func TestADatabaseThatCannotHoldAllTextIsRefused(t *testing.T) {
	t.Parallel()
	env := h.NewDeployment(t).Env
	for _, encoding := range []string{"LATIN1", "SQL_ASCII"} {
		url := h.NewDatabase(t, "ENCODING '"+encoding+"' TEMPLATE template0")
		for _, command := range []string{"serve", "migrate", "doctor"} {
			program := h.Launch(t, h.Command{Args: []string{command}, Env: env.With(h.Env{"DATABASE_URL": url})})
			assert.Equal(t, 1, program.ExitCode())
			assert.Regexp(t, encoding+" cannot hold all text.*ENCODING 'UTF8'", program.Output())
		}
		assert.True(t, h.Query[bool](t, url, "SELECT to_regnamespace('doorstep') IS NULL"), "nothing was made")
	}
}

func TestEveryStartTakesTheFunctionsFromPublic(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	url := deployment.Env["DATABASE_URL"]
	deployment.Start(h.API).Stop()
	h.Exec(t, url, "GRANT EXECUTE ON FUNCTION doorstep.publish TO PUBLIC")
	deployment.Start(h.API)
	assert.False(t, h.Query[bool](t, url, "SELECT has_function_privilege('public', 'doorstep.publish'::regproc, 'EXECUTE')"))
}

func TestAnOpenTransactionLeavesNothingOfWhatWasDeleted(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	db, url := server.Deployment.Postgres(), server.Deployment.Env["DATABASE_URL"]
	gone, staying := server.NewApp(pause), server.NewApp(pause)
	gone.AddEndpoint("http://127.0.0.1:1")
	endpoint := staying.AddEndpoint("http://127.0.0.1:1")
	tx := begin(t, server.Deployment.Postgres())
	sqlPublish(t, tx, gone, `type => 'a', data => '"private payload"', tags => '{private-tag}'`)
	kept := sqlPublish(t, tx, staying, sqlEvent)

	server.Delete("/v1/orgs/" + gone.OrgID).Expect(http.StatusNoContent)
	staying.Delete(endpoint.Path()).Expect(http.StatusNoContent)
	h.Eventually(t, "the purge", func() bool { return storedRows(t, db, gone.OrgID)+storedRows(t, db, endpoint.ID) == 0 })
	require.NoError(t, tx.Commit(t.Context()))

	h.Eventually(t, "the late event to go", func() bool { return storedRows(t, db, "private") == 0 })
	assert.Zero(t, h.Query[int](t, url, "SELECT count(*) FROM doorstep.backlog"))
	assert.Equal(t, []string{kept}, staying.EventIDs("status=skipped"))
}

func TestSinceSkipsNothingWhenTheDatabasesClockIsBehind(t *testing.T) {
	t.Parallel()
	libraries, err := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	require.NoError(t, err)
	if len(libraries) == 0 {
		t.Skip("it needs Debian's libfaketime")
	}
	url := h.StartPostgres(t, stack.PostgresOptions{Wrapper: []string{"env", "LD_PRELOAD=" + libraries[0], "FAKETIME=-30"}}).URL("postgres")
	require.WithinDuration(t, time.Now().Add(-30*time.Second), h.Query[time.Time](t, url, "SELECT now()"), 10*time.Second)
	server := h.Serve(t, h.Env{"DATABASE_URL": url})
	server.WaitOutput(`Postgres clock.*\d+s behind`)

	app := server.NewApp()
	app.PublishMany(5, "before")
	since := time.Now().UTC().Format(time.RFC3339Nano)
	var want []string
	for range 5 {
		want = append(want, app.Publish("after", `{}`))
		sqlPublish(t, server.Deployment.Postgres(), app, sqlEvent) // its time is the database's, so it is before since
	}
	assert.Equal(t, want, h.Map(h.List[h.Event](app.Client, "/events?since="+since), func(e h.Event) string { return e.ID }))
}

func TestAPublishBehindALockBlamesNoKey(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app := server.NewApp()
	_, err := begin(t, server.Deployment.Postgres()).Exec(t.Context(), "LOCK doorstep.event_tags")
	require.NoError(t, err)
	problem := app.Post("/events", h.EventBody("a", `1`, h.JSON{"tags": []string{"x"}})).Problem(http.StatusServiceUnavailable)
	assert.Contains(t, problem.Detail, "a lock on Doorstep's tables")
	assert.NotContains(t, problem.Detail, "idempotency")
}
