package faults

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// refusedStart requires that a server does not start, and returns what it said.
func refusedStart(t *testing.T, env h.Env) string {
	t.Helper()
	program := h.Launch(t, h.Command{Args: []string{"serve"}, Env: env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr()})})
	require.Positive(t, program.ExitCode())
	return program.Output()
}

func awaitRedis(t *testing.T, server *h.Server, state string) {
	t.Helper()
	h.Eventually(t, "Redis to be "+state, func() bool {
		return strings.Contains(string(server.Get("/readyz").Expect(http.StatusOK).Body), `"redis":"`+state+`"`)
	})
}

// deliverAfterARetry takes an event through a failed attempt and a queued one.
func deliverAfterARetry(t *testing.T, client *h.Client) {
	t.Helper()
	app := client.NewApp(h.Retries(1))
	app.AddEndpoint(h.NewReceiver(t, h.Status(500), h.Status(200)).URL)
	assert.Equal(t, 2, app.WaitStatus(app.Publish("invoice.paid", `1`), "delivered").Deliveries[0].Attempts)
}

func TestSecondInstallationOnARedisDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	first := h.Serve(t)
	redisURL := first.Deployment.Env["REDIS_URL"]
	second := h.NewDeployment(t, h.Env{"REDIS_URL": redisURL})
	assert.Regexp(t, `REDIS_URL: .*another Doorstep installation.*its own database number`, refusedStart(t, second.Env))

	deliverAfterARetry(t, second.Start(h.All, h.Env{"REDIS_URL": redisURL + "/1"}).Client)
	deliverAfterARetry(t, first.Client)
	assert.NotContains(t, first.Output(), "Redis is unavailable")
}

func TestRedisIsDownWhileAnotherInstallationHasIt(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	client := server.Deployment.Redis()
	require.NoError(t, client.Set(t.Context(), "doorstep:installation", "another", time.Hour).Err())
	awaitRedis(t, server, "down")
	server.WaitOutput(`Redis is unavailable.*another Doorstep installation`)
	app := server.NewApp()
	app.AddEndpoint(h.NewReceiver(t).URL)
	id := app.Publish("invoice.paid", `1`)
	assert.Equal(t, "another", client.Get(t.Context(), "doorstep:installation").Val())

	require.NoError(t, client.Del(t.Context(), "doorstep:installation").Err())
	app.WaitStatus(id, "delivered")
}

// The organisation has the same id and number in both databases, as it would after a restore.
func TestNewDatabaseDeliversPastWhatAnotherLeftInRedis(t *testing.T) {
	t.Parallel()
	org := h.Ceilings(20, 0).With(h.JSON{"id": "acme"})
	earlier := h.Serve(t)
	client := earlier.Deployment.Redis()
	app := earlier.NewApp(org, h.Retries(3600))
	app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL)
	app.Publish("invoice.paid", `1`)
	h.Eventually(t, "a parked task", func() bool {
		return client.Exists(t.Context(), "asynq:{org:acme}:scheduled", "asynq:{org:acme}:retry").Val() > 0
	})
	app.UpdateOrg(h.JSON{"paused": true})
	earlier.Kill()
	require.NoError(t, client.Set(t.Context(), "doorstep:due:owner:1", "a dead worker", 6*time.Second).Err())
	require.EqualValues(t, 2, client.Exists(t.Context(), "doorstep:installation", "asynq:{org:acme}:paused").Val())

	later := h.Serve(t, h.Env{"REDIS_URL": earlier.Deployment.Env["REDIS_URL"], "DOORSTEP_INLINE_MAX": "0"})
	app = later.NewApp(org, h.Retries(1))
	receiver := h.NewReceiver(t, h.Status(500), h.Status(200))
	app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `2`)
	app.WaitStatus(id, "delivered")
	assert.Equal(t, []string{id, id}, receiver.EventIDs())
	assert.NotContains(t, later.Output(), "Redis is unavailable")
}
