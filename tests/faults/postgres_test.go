package faults

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// endureWithoutPostgres checks that the processes live, and say what is wrong.
func (tr *trial) endureWithoutPostgres() {
	tr.t.Helper()
	assert.Equal(tr.t, []int{http.StatusServiceUnavailable}, statuses(tr.endure()))
	for _, server := range append([]*h.Server{tr.api}, tr.workers...) {
		server.Get("/healthz").Expect(http.StatusOK)
		server.Get("/readyz").Expect(http.StatusServiceUnavailable)
		assert.Contains(tr.t, string(server.Get("/metrics").Body), "doorstep_postgres_up 0")
	}
	assert.Positive(tr.t, scrape(tr.t, tr.api.Client)[`doorstep_http_errors_total{status="503"}`])
}

func TestPostgresCrashed(t *testing.T) {
	tr := newTrial(t)
	options := stack.PostgresOptions{Dir: h.TempDir(t), Port: freePort(t)}
	postgres := h.StartPostgres(t, options)
	tr.use(postgres.URL("postgres"))
	tr.start(1)
	tr.repeat(func() {
		require.NoError(t, postgres.Crash())
		tr.endureWithoutPostgres()
		tr.busy.app.Get("/webhook/deliveries").Problem(http.StatusServiceUnavailable)
		postgres = h.StartPostgres(t, options)
	})
	tr.finish("Postgres: crashed and restarted")
}

func TestPostgresCutMidCommit(t *testing.T) {
	tr := newTrial(t)
	link := tr.interpose("DATABASE_URL")
	tr.start(1)
	tr.repeat(func() {
		from := time.Now()
		h.Eventually(t, "a commit whose answer was lost", func() bool {
			link.drop(replies)
			// Whatever commits now is not heard of. If nothing does, the link is cut again.
			stored, cutAt := tr.storedEvents(), time.Now()
			h.Eventually(t, "a commit", func() bool { return tr.storedEvents() > stored || time.Since(cutAt) > time.Second })
			link.mend()
			tr.awaitResumption(time.Now())
			return slices.ContainsFunc(tr.load.answersSince(from), func(a answer) bool { return a.stored })
		})
	})
	tr.finish("Postgres: connections cut mid-commit")
}

func TestPostgresDropsPackets(t *testing.T) {
	if !*long {
		t.Skip("a silent Postgres takes 20 s to notice; see make chaos")
	}
	tr := newTrial(t)
	link := tr.interpose("DATABASE_URL")
	tr.start(1)
	tr.repeat(func() {
		link.drop(replies, requests)
		tr.endureWithoutPostgres()
		link.mend()
	})
	tr.finish("Postgres: packets dropped silently")
}

func TestPgBouncerRestarted(t *testing.T) {
	tr := newTrial(t)
	port := freePort(t)
	pooler, pooledURL := startPgBouncer(t, port, tr.databaseURL)
	tr.Env["DATABASE_URL"] = pooledURL
	tr.start(2)
	tr.awaitArrivals(20)
	assert.Equal(t, []int{http.StatusAccepted}, statuses(tr.load.answersSince(time.Time{})))
	for _, server := range append([]*h.Server{tr.api}, tr.workers...) {
		assert.NotContains(t, server.Output(), "SQLSTATE")
	}
	tr.repeat(func() {
		require.NoError(t, pooler.Stop())
		tr.endureWithoutPostgres()
		pooler, _ = startPgBouncer(t, port, tr.databaseURL)
	})
	tr.finish("Postgres: behind PgBouncer, which restarts")
}

func TestUnusualDefaultsBehindPgBouncer(t *testing.T) {
	tr := newTrial(t)
	h.SetDefaults(t, tr.databaseURL, h.UnusualDefaults...)
	_, pooledURL := startPgBouncer(t, freePort(t), tr.databaseURL)
	server := tr.Start(h.All, h.Env{"DATABASE_URL": pooledURL})
	server.TryAwkwardValues(tr.databaseURL)
	assert.NotContains(t, server.Output(), `"level":"ERROR"`)

	// Other clients of the pool get the database's defaults, not Doorstep's.
	for range 8 {
		assert.Equal(t, "serializable escape", h.Query[string](t, pooledURL+"&default_query_exec_mode=exec",
			"SELECT current_setting('default_transaction_isolation') || ' ' || current_setting('bytea_output')"))
	}
}

func TestPostgresPublishesEveryTable(t *testing.T) {
	tr := newTrial(t)
	tr.use(h.StartPostgres(t, stack.PostgresOptions{Settings: map[string]string{"wal_level": "logical"}}).URL("postgres"))
	tr.Env["DOORSTEP_HEALTH_INTERVAL"] = "1s"
	tr.start(1)
	tr.repeat(func() {
		h.Exec(t, tr.databaseURL, "DROP PUBLICATION IF EXISTS p; CREATE PUBLICATION p FOR ALL TABLES")
		// Postgres refuses these at once on a table with no replica identity, whatever rows it has.
		h.Exec(t, tr.databaseURL, h.Query[string](t, tr.databaseURL, `
			SELECT string_agg(format('DELETE FROM doorstep.%I WHERE false', tablename), '; ') FROM pg_tables WHERE schemaname = 'doorstep'`))
		app := tr.api.NewApp()
		app.AddEndpoint(h.NewReceiver(t).URL)
		ids := app.PublishMany(2, "invoice.paid")
		app.WaitSettled()
		app.Delete("/events/" + ids[0]).Expect(http.StatusNoContent)
		tr.api.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
		h.Eventually(t, "the purge", func() bool { return tr.count("orgs WHERE deleted_at IS NOT NULL") == 0 })
	})
	tr.finish("Postgres: a publication of all tables")
	for _, server := range append(tr.workers, tr.api) {
		assert.NotContains(t, server.Output(), `"level":"ERROR"`)
	}
}

func TestAChoreThatKeepsFailingSetsOffAnAlert(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s"})
	url := server.Deployment.Env["DATABASE_URL"]
	var series map[string]float64
	await := func(later, earlier string) {
		const lastRun = `doorstep_chore_last_run_timestamp_seconds{chore="retention",outcome="%s"}`
		h.Eventually(t, "retention to have "+later, func() bool {
			series = scrape(t, server.Client)
			return series[fmt.Sprintf(lastRun, later)] > series[fmt.Sprintf(lastRun, earlier)]
		})
	}
	h.Exec(t, url, `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not today'; END $$;
		CREATE TRIGGER refuse BEFORE DELETE ON doorstep.notifications EXECUTE FUNCTION refuse()`)
	await("failed", "succeeded")
	requireAlerts(t, series, "DoorstepChoreFailing")
	server.WaitOutput(`"task":"retention".*not today`)

	h.Exec(t, url, "DROP FUNCTION refuse CASCADE")
	await("succeeded", "failed")
	requireAlerts(t, series)
}
