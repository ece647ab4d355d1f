package faults

import (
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
			stored, cutAt := tr.count("events"), time.Now()
			h.Eventually(t, "a commit", func() bool { return tr.count("events") > stored || time.Since(cutAt) > time.Second })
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
