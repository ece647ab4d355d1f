package tests

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"

	h "doorstep/tests/harness"
)

const masked = "********"

func TestSecretRotation(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	first := endpoint.Secret
	assert.Regexp(t, `^whsec_[A-Za-z0-9+/]{43}=$`, first)
	requireSigned(t, deliver(t, app, receiver), first)

	second := app.RotateSecret(endpoint)
	request := deliver(t, app, receiver)
	requireSigned(t, request, first)
	requireSigned(t, request, second)

	third := app.RotateSecret(endpoint)
	request = deliver(t, app, receiver)
	requireSigned(t, request, first)
	requireSigned(t, request, second)
	requireSigned(t, request, third)

	fourth := app.RotateSecret(endpoint, h.JSON{"overlap_seconds": 0})
	request = deliver(t, app, receiver)
	requireNotSigned(t, request, third)
	requireSigned(t, request, fourth)

	fifth := app.RotateSecret(endpoint, h.JSON{"overlap_seconds": 1})
	h.Eventually(t, "the overlap to end", func() bool {
		request = deliver(t, app, receiver)
		return len(strings.Fields(request.Header.Get("Webhook-Signature"))) == 1
	})
	requireNotSigned(t, request, fourth)
	requireSigned(t, request, fifth)
}

func TestImportedSecrets(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	standard := "whsec_" + base64.StdEncoding.EncodeToString([]byte("twenty-four bytes of key"))
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"secret": standard})
	requireSigned(t, deliver(t, app, receiver), standard)

	const text = "any text, with é and spaces"
	require.Equal(t, text, app.RotateSecret(endpoint, h.JSON{"secret": text, "overlap_seconds": 0}))
	request := deliver(t, app, receiver)
	verifier, err := standardwebhooks.NewWebhookRaw([]byte(text))
	require.NoError(t, err)
	require.NoError(t, verifier.Verify(request.Body, request.Header))
	require.NoError(t, stripe.ValidatePayload(request.Body, request.Header.Get("X-Doorstep-Signature"), text))

	customer := app.As(h.Shared(t).NewKey("customer", h.JSON{"app_id": app.ID}))
	for _, length := range []int{15, 129} {
		answer := customer.Post(endpoint.Path()+"/rotate-secret", h.JSON{"secret": strings.Repeat("x", length)})
		assert.Contains(t, answer.Problem(http.StatusUnprocessableEntity).Detail, "secret")
	}
}

func TestSecretsAreNeitherShownAgainNorStoredNorLogged(t *testing.T) {
	t.Parallel()
	server, receiver := h.Serve(t), h.NewReceiver(t, h.Status(500), h.Status(200))
	app := server.NewApp(h.Retries(0))
	endpoint := app.AddEndpoint(strings.Replace(receiver.URL, "//", "//user:url-password@", 1),
		h.JSON{"headers": h.JSON{"X-Token": "header-value"}, "description": "nothing to hide"})
	rotated, key := app.RotateSecret(endpoint), server.NewKey("publisher")
	id := deliver(t, app, receiver).EventID()

	shown := server.Output() + string(server.Get("/v1/keys").Expect(http.StatusOK).Body)
	for _, path := range []string{"/webhook-endpoints", endpoint.Path(), "/webhook/events/" + id} {
		shown += string(app.Get(path).Expect(http.StatusOK).Body)
	}
	db := server.Deployment.Postgres()
	require.Positive(t, storedRows(t, db, "nothing to hide"))
	rawKey, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(rotated, "whsec_"))
	require.NoError(t, err)
	for _, secret := range []string{endpoint.Secret, rotated, key, h.AdminKey, "url-password", "header-value"} {
		assert.NotContains(t, shown, secret)
		assert.Zero(t, storedRows(t, db, secret), secret)
	}
	assert.Zero(t, storedRows(t, db, hex.EncodeToString(rawKey)))
}

func TestEncryptionKeyRotation(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	oldKey, newKey := deployment.Env["DOORSTEP_ENCRYPTION_KEY"], h.NewEncryptionKey()
	server := deployment.Start(h.All)
	oldApp := server.NewApp(noRetry)
	oldEndpoint := oldApp.AddEndpoint(receiver.URL)
	server.Stop()

	server = deployment.Start(h.All, h.Env{"DOORSTEP_ENCRYPTION_KEY": newKey})
	oldApp = oldApp.Via(server)
	id := oldApp.Publish("invoice.paid", `1`)
	delivery := oldApp.WaitLog(id, 1)
	assert.Equal(t, "pending", delivery.Status)
	assert.Zero(t, delivery.Attempts, "a fault of Doorstep's own uses no attempt")
	assert.Contains(t, delivery.Log[0].Error, "decrypt")
	assert.Nil(t, oldApp.Endpoint(oldEndpoint).FailingSince)
	assert.Zero(t, receiver.Count(), "nothing goes unsigned")
	server.Stop()

	server = deployment.Start(h.All, h.Env{"DOORSTEP_ENCRYPTION_KEY": newKey + "," + oldKey})
	assert.Equal(t, 1, oldApp.Via(server).WaitStatus(id, "delivered").To(oldEndpoint).Attempts)
	requireSigned(t, receiver.Wait(1)[0], oldEndpoint.Secret)
	newApp := server.NewApp()
	newEndpoint := newApp.AddEndpoint(receiver.URL)
	server.Stop()

	server = deployment.Start(h.All, h.Env{"DOORSTEP_ENCRYPTION_KEY": newKey})
	requireSigned(t, deliver(t, newApp.Via(server), receiver), newEndpoint.Secret)
}

func TestRotationMendsASecretWhoseKeyIsLost(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	server := deployment.Start(h.All)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL)
	app.RotateSecret(endpoint)
	server.Stop()

	app = app.Via(deployment.Start(h.All, h.Env{"DOORSTEP_ENCRYPTION_KEY": h.NewEncryptionKey()}))
	secret := app.RotateSecret(endpoint)
	app.Publish("invoice.paid", `1`)
	requireSigned(t, receiver.Wait(1)[0], secret)
}
