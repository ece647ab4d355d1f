package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func overlap(seconds int) h.JSON { return h.JSON{"overlap_seconds": seconds} }

func overlapsUntil(app *h.App, endpoint h.Endpoint) []time.Time {
	return h.Get[struct {
		Times []time.Time `json:"overlaps_until"`
	}](app.Client, endpoint.Path()).Times
}

// requireSignedOnlyBy requires one signature for each of the secrets, and no other.
func requireSignedOnlyBy(t *testing.T, request h.Request, secrets ...string) {
	t.Helper()
	require.Len(t, strings.Fields(request.Header.Get("Webhook-Signature")), len(secrets))
	for _, secret := range secrets {
		requireSigned(t, request, secret)
	}
}

// endOverlap ages the overlap of an endpoint's nth earlier secret, counted from 1, until it is over.
func endOverlap(t *testing.T, deployment *h.Deployment, endpoint h.Endpoint, n int) {
	t.Helper()
	h.Query[string](t, deployment.Env["DATABASE_URL"],
		"UPDATE doorstep.endpoints SET overlaps_until[$2] = now() - interval '1 second' WHERE id = $1 RETURNING id", endpoint.ID, n)
}

func TestFiveEarlierSecretsSignEachUntilItsOwnTime(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL)
	assert.Equal(t, []time.Time{}, overlapsUntil(app, endpoint))
	secrets := []string{endpoint.Secret}
	hours := []int{168, 1, 24, 2, 48}
	for _, length := range hours {
		secrets = append(secrets, app.RotateSecret(endpoint, overlap(length*3600)))
	}
	promised := overlapsUntil(app, endpoint)
	require.Len(t, promised, 5)
	for i, until := range promised {
		assert.WithinDuration(t, time.Now().Add(time.Duration(hours[i])*time.Hour), until, 10*time.Minute)
	}

	problem := app.Post(endpoint.Path()+"/rotate-secret", h.JSON{}).Problem(http.StatusConflict)
	assert.Equal(t, "secret_limit", problem.Code)
	assert.Contains(t, problem.Detail, promised[1].Format(time.RFC3339), "when there is room again")
	app.RotateSecret(endpoint, h.JSON{"secret": secrets[5]}) // the current one, which needs no room
	app.UpdateEndpoint(endpoint, h.JSON{"description": "changed"})
	assert.Equal(t, promised, overlapsUntil(app, endpoint))
	requireSignedOnlyBy(t, deliver(t, app, receiver), secrets...)
	app.WaitStatus(app.Publish("queued", `1`, h.JSON{"inline": false}), "delivered")
	requireSignedOnlyBy(t, receiver.Wait(2)[1], secrets...)

	endOverlap(t, server.Deployment, endpoint, 2)
	secrets = append(secrets[:1], secrets[2:]...)
	requireSignedOnlyBy(t, deliver(t, app, receiver), secrets...)
	assert.Equal(t, append(promised[:1], promised[2:]...), overlapsUntil(app, endpoint))
	secrets = append(secrets, app.RotateSecret(endpoint))
	requireSignedOnlyBy(t, deliver(t, app, receiver), secrets...)

	alone := app.RotateSecret(endpoint, overlap(0))
	requireSignedOnlyBy(t, deliver(t, app, receiver), alone)
	assert.Empty(t, overlapsUntil(app, endpoint))
}

func TestASecretGivenInAChangeEndsEveryOverlap(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	app.RotateSecret(endpoint)
	app.UpdateEndpoint(endpoint, h.JSON{"secret": app.RotateSecret(endpoint)})
	assert.Len(t, strings.Fields(deliver(t, app, receiver).Header.Get("Webhook-Signature")), 1)
}

func TestConcurrentRotationsKeepToTheLimit(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	statuses := h.Concurrently(t, 7, func(int) int { return app.Post(endpoint.Path()+"/rotate-secret", h.JSON{}).Status })
	assert.ElementsMatch(t, []int{200, 200, 200, 200, 200, 409, 409}, statuses)
}

func TestEarlierSecretsAreCheckedResealedAndDropped(t *testing.T) {
	t.Parallel()
	const setting = "DOORSTEP_ENCRYPTION_KEY"
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	oldKey, newKey := deployment.Env[setting], h.NewEncryptionKey()
	run := func(command, keys string) string {
		program := h.Launch(t, h.Command{Args: []string{command}, Env: deployment.Env.With(h.Env{setting: keys})})
		program.ExitCode()
		return program.Output()
	}
	app := deployment.Start(h.API).NewApp()
	endpoint := app.AddEndpoint(receiver.URL)
	secrets := []string{app.RotateSecret(endpoint), app.RotateSecret(endpoint)}
	app = app.Via(deployment.Start(h.API, h.Env{setting: newKey + "," + oldKey}))
	secrets = append(secrets, app.RotateSecret(endpoint))
	endOverlap(t, deployment, endpoint, 1)
	promised := overlapsUntil(app, endpoint)

	// Only the earlier secrets are under the old key now.
	assert.Contains(t, run("doctor", newKey), "does not open the secrets of 1 of 1")
	assert.Contains(t, run("reencrypt", newKey+","+oldKey), "encrypted again: 1.")
	assert.Contains(t, run("doctor", newKey), "opens every stored secret")
	server := deployment.Start(h.API, h.Env{setting: newKey})
	assert.Equal(t, []string{"secrets.reencrypted"}, h.Actions(server.Audit("actor=reencrypt")))
	app = app.Via(server)
	assert.Equal(t, promised, overlapsUntil(app, endpoint))
	requireSignedOnlyBy(t, deliver(t, app, receiver), secrets...)

	app.Delete(endpoint.Path()).Expect(http.StatusNoContent) // with no worker, its row stays
	assert.Zero(t, h.Query[int](t, deployment.Env["DATABASE_URL"], "SELECT cardinality(sealed_earlier_secrets) FROM doorstep.endpoints"))
}
