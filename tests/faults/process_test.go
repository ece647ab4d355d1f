package faults

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
	h "doorstep/tests/harness"
)

func TestKilledAPI(t *testing.T) {
	tr := newTrial(t)
	tr.start(1)
	tr.repeat(func() {
		h.Eventually(t, "an inline attempt", func() bool { return scrape(t, tr.api.Client)[`doorstep_attempts_in_flight{path="inline"}`] > 0 })
		tr.api.Kill()
		tr.restartAPI()
	})
	tr.finish("API process: `kill -9`")
}

func TestKilledWorker(t *testing.T) {
	tr := newTrial(t)
	tr.start(1)
	tr.repeat(func() {
		tr.workers[tr.activeWorker()].Kill()
		tr.workers[0] = tr.startWorker()
	})
	tr.finish("Worker: `kill -9`")
}

func TestFrozenWorker(t *testing.T) {
	tr := newTrial(t)
	tr.start(2)
	freeze := func() (heldLeases bool) {
		worker, frozenAt := tr.workers[tr.activeWorker()], time.Now()
		worker.Freeze()
		defer worker.Signal(syscall.SIGCONT)
		older := fmt.Sprintf(`backlog JOIN doorstep.routes USING (endpoint_pk) WHERE org_id = '%s' AND due_at < '%s'`,
			tr.busy.app.OrgID, frozenAt.Format(time.RFC3339Nano))
		h.Eventually(t, "the other worker to take over", func() bool { return tr.count(older) == 0 })
		return time.Since(frozenAt) > models.LeaseMargin
	}
	tr.repeat(func() { h.Eventually(t, "a freeze in the middle of an attempt", freeze) })
	tr.finish("Worker: frozen past its leases, then resumed")
}

func TestFrozenWorkersResultOverwritesNothing(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_INLINE_MAX": "0"})
	frozen := deployment.Start(h.All)
	refuse, open := h.Gate(500)
	receiver := h.NewReceiver(t, refuse, h.Status(200))
	app := frozen.NewApp(h.RetriesWithTimeout(5))
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `{}`)
	receiver.Wait(1)
	frozen.Freeze()
	open()

	app = app.Via(deployment.Start(h.All))
	before := app.WaitStatus(id, "delivered")
	frozen.Signal(syscall.SIGCONT)
	frozen.WaitOutput(`"outcome":"failed"`)
	frozen.Stop()

	assert.Equal(t, before, app.Row(id))
	assert.Nil(t, app.Endpoint(endpoint).FailingSince)
	assert.Equal(t, 2, receiver.Count())
}

func TestWorkerCutOffFromPostgresLetsAnotherGoOn(t *testing.T) {
	tr := newTrial(t)
	// The first attempt must outlast the takeover, which can take as long as the default timeout.
	app := tr.Start(h.API, h.Env{"DOORSTEP_INLINE_MAX": "0"}).NewApp(h.JSON{"retry": h.JSON{"timeout_seconds": 60}})
	link := tr.interpose("DATABASE_URL")
	tr.startWorker()
	hang, open := h.Gate(200)
	receiver := h.NewReceiver(t, hang, h.Status(200))
	app.AddEndpoint(receiver.URL)
	first := app.Publish("invoice.paid", `1`)
	receiver.Wait(1) // which keeps the organisation with that worker

	link.cut()
	tr.Env["DATABASE_URL"] = tr.databaseURL
	tr.startWorker()
	app.WaitStatus(app.Publish("invoice.paid", `2`), "delivered")

	link.open()
	open()
	assert.Equal(t, 1, app.WaitStatus(first, "delivered").Deliveries[0].Attempts)
}

func TestSIGTERM(t *testing.T) {
	tr := newTrial(t)
	tr.timeout = 30 // on a busy machine, a timeout would pass for a duplicate
	tr.start(1)
	tr.repeat(func() {
		h.Concurrently(t, 2, func(i int) bool {
			[]*h.Server{tr.api, tr.workers[0]}[i].Stop()
			return true
		})
		assert.Zero(t, tr.count("backlog WHERE lease IS NOT NULL"), "attempts that were not recorded")
		tr.restartAPI()
		tr.workers[0] = tr.startWorker()
	})
	assert.Zero(t, tr.finish("All processes: SIGTERM").duplicates)
}

func TestProgramOlderThanTheSchemaRefusesToStart(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_LISTEN": h.FreeAddr()})
	deployment.Start(h.API).Stop()
	_, err := deployment.Postgres().Exec(t.Context(), "INSERT INTO doorstep.migrations (version) VALUES (999)")
	require.NoError(t, err)

	old := h.Launch(t, h.Command{Args: []string{"serve"}, Env: deployment.Env})
	assert.Equal(t, 1, old.ExitCode())
	assert.Regexp(t, `schema is version 999, newer than this doorstep.*upgrade`, old.Output())
}
