package faults

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// onSmallDisk mounts a small file system that only the server sees, which needs no rights, and runs it as an ordinary user.
const onSmallDisk = `mount -t tmpfs -o size=96m,mode=700 small "$0" && exec unshare --map-user=65534 --map-group=65534 "$@"`

func TestPostgresDiskFull(t *testing.T) {
	if output, err := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "true").CombinedOutput(); err != nil {
		t.Skipf("it needs user namespaces: %s", output)
	}
	tr := newTrial(t)
	disk, err := os.MkdirTemp("", "doorstep-disk-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Remove(disk)) })
	require.NoError(t, os.Chmod(disk, 0o755)) //nolint:gosec // Postgres may run as another user.
	postgres := h.StartPostgres(t, stack.PostgresOptions{
		Wrapper: []string{"unshare", "--map-root-user", "--mount", "sh", "-c", onSmallDisk, disk},
	})
	h.Exec(t, postgres.URL("postgres"), "CREATE TABLESPACE small LOCATION '"+disk+"'")
	h.Exec(t, postgres.URL("postgres"), "CREATE DATABASE doorstep TABLESPACE small")
	tr.use(postgres.URL("doorstep"))
	tr.start(1)
	// The test itself writes to the backlog while the disk is full.
	h.Exec(t, tr.databaseURL, `DO $$ DECLARE index regclass; BEGIN
		ALTER TABLE doorstep.backlog SET TABLESPACE pg_default;
		FOR index IN SELECT indexrelid FROM pg_index WHERE indrelid = 'doorstep.backlog'::regclass LOOP
			EXECUTE format('ALTER INDEX %s SET TABLESPACE pg_default', index);
		END LOOP;
	END $$`)
	worker := tr.workers[0]
	inServer := func(command string) {
		h.Exec(t, postgres.URL("postgres"), fmt.Sprintf("COPY (SELECT WHERE false) TO PROGRAM 'cd %s && %s'", disk, command))
	}

	tr.repeat(func() {
		// The backlog has more to send than the log's last page has room to record.
		bystander := tr.api.NewApp(h.JSON{"paused": true}, h.Ceilings(20, 0))
		receiver := h.NewReceiver(t)
		bystander.AddEndpoint(receiver.URL)
		bystander.PublishMany(1000, "invoice.paid")
		inServer("cat /dev/zero >filler || true")
		bystander.UpdateOrg(h.JSON{"paused": false})

		h.Eventually(t, "the worker to stop attempting", func() bool { return scrape(t, worker.Client)["doorstep_recording_up"] == 0 })
		assert.Contains(t, worker.Output(), "No space left on device")
		assert.Contains(t, string(worker.Get("/readyz").Expect(http.StatusServiceUnavailable).Body), `"postgres":"full"`)
		series := scrape(t, worker.Client)
		maps.DeleteFunc(series, func(name string, _ float64) bool { return strings.HasPrefix(name, "doorstep_chore") }) // some fail too
		requireAlerts(t, series, "DoorstepCannotRecord")
		// Leases run out meanwhile, as they would in a long outage.
		h.Exec(t, tr.databaseURL, "UPDATE doorstep.backlog SET lease_until = now() WHERE lease IS NOT NULL")
		sent := receiver.Count()
		tr.endure()
		assert.Equal(t, sent, receiver.Count(), "attempts while results could not be stored")
		assert.Less(t, sent, 1000)

		inServer("rm filler")
		bystander.WaitSettled()
		assert.Equal(t, 1000, receiver.Count(), "requests, for as many events")
		bystander.Delete("").Expect(http.StatusNoContent)
	})
	h.Eventually(t, "the purge", func() bool { return tr.count("apps WHERE deleted_at IS NOT NULL") == 0 })
	tr.finish("Postgres: disk full")
}
