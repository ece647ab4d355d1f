package faults

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

const encryptionKey = "DOORSTEP_ENCRYPTION_KEY"

func TestWrongEncryptionKey(t *testing.T) {
	tr := newTrial(t)
	tr.timeout = 30
	tr.start(1)
	stop := func() {
		tr.api.Stop()
		tr.workers[0].Stop()
	}
	startWith := func(key string) {
		tr.Env[encryptionKey] = key
		tr.restartAPI()
		tr.workers[0] = tr.startWorker()
	}
	const attempts = "backlog, generate_series(1, attempts)"
	right := tr.Env[encryptionKey]
	tr.repeat(func() {
		stop()
		requests, used, faults := tr.busy.requests(), tr.count(attempts), tr.count("log WHERE error LIKE '%cannot decrypt%'")
		failures := tr.count("endpoints, generate_series(1, failures_in_a_row)")
		startWith(h.NewEncryptionKey())
		tr.endure()
		tr.workers[0].WaitOutput("cannot decrypt")
		assert.Positive(t, scrape(t, tr.workers[0].Client)[`doorstep_attempts_total{outcome="fault"}`])
		stop()
		assert.Equal(t, requests, tr.busy.requests(), "requests")
		assert.Equal(t, used, tr.count(attempts), "attempts used")
		assert.Equal(t, failures, tr.count("endpoints, generate_series(1, failures_in_a_row)"), "failures held against endpoints")
		assert.Greater(t, tr.count("log WHERE error LIKE '%cannot decrypt%'"), faults, "log entries that say why")
		startWith(right)
	})
	assert.Zero(t, tr.finish("Wrong encryption key, then the right one").duplicates)
}

func TestRetiringAnEncryptionKey(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	oldKey, newKey := deployment.Env[encryptionKey], h.NewEncryptionKey()
	server := deployment.Start(h.API)
	receiver := h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(strings.Replace(receiver.URL, "://", "://user:sesame@", 1), h.JSON{"headers": h.JSON{"X-Token": "token"}})
	rotated := app.RotateSecret(endpoint)
	const others = 120 // more than one transaction takes
	crowd := server.NewApp(h.JSON{"limits": h.JSON{"max_endpoints": others}})
	for range others {
		crowd.AddEndpoint(receiver.URL)
	}
	server.Stop()
	reencrypt := func(keys string) (exitCode int, output string) {
		program := h.Launch(t, h.Command{Args: []string{"reencrypt"}, Env: deployment.Env.With(h.Env{encryptionKey: keys})})
		return program.ExitCode(), program.Output()
	}

	code, output := reencrypt(newKey)
	assert.Equal(t, 1, code, "without the old key")
	assert.Regexp(t, "decrypts 121 of the endpoints, among them "+endpoint.ID, output)
	code, output = reencrypt(newKey + "," + oldKey)
	assert.Zero(t, code)
	assert.Contains(t, output, "encrypted again: 121. Under the first key already: 0.")
	code, output = reencrypt(newKey)
	assert.Zero(t, code)
	assert.Contains(t, output, "encrypted again: 0. Under the first key already: 121.")

	app.Via(deployment.Start(h.API, h.Env{encryptionKey: newKey})).Publish("invoice.paid", `{}`)
	request := receiver.Wait(1)[0]
	for _, secret := range []string{endpoint.Secret, rotated} {
		_, err := webhook.ParseEvent(request.Body, request.Header, secret)
		require.NoError(t, err)
	}
	assert.Equal(t, "token", request.Header.Get("X-Token"))
	assert.Equal(t, "Basic dXNlcjpzZXNhbWU=", request.Header.Get("Authorization"))
}
