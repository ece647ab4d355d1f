package tests

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

func TestASecretIsTheSameKeyWithoutItsPadding(t *testing.T) {
	t.Parallel()
	for _, length := range []int{16, 32, 128} {
		padded := "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", length)))
		unpadded := strings.TrimRight(padded, "=")
		require.NotEqual(t, padded, unpadded)
		app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
		assert.Equal(t, unpadded, app.AddEndpoint(receiver.URL, h.JSON{"secret": unpadded}).Secret)
		request := deliver(t, app, receiver)

		standard, err := standardwebhooks.NewWebhook(padded)
		require.NoError(t, err)
		require.NoError(t, standard.Verify(request.Body, request.Header))
		for _, secret := range []string{padded, unpadded} {
			_, err := webhook.ParseEvent(request.Body, request.Header, secret)
			require.NoError(t, err)
		}
		// The other signature is keyed with the text as it was given.
		require.NoError(t, stripe.ValidatePayload(request.Body, request.Header.Get("X-Doorstep-Signature"), unpadded))
	}

	tooShort := h.JSON{"url": h.NewReceiver(t).URL, "secret": "whsec_" + base64.RawStdEncoding.EncodeToString(make([]byte, 14))}
	app := h.Shared(t).NewApp()
	customer := app.As(h.Shared(t).NewKey("customer", h.JSON{"app_id": app.ID}))
	problem := customer.Post("/webhook-endpoints", tooShort).Problem(http.StatusUnprocessableEntity)
	assert.Contains(t, problem.Detail, "16 to 128 bytes, not 14")
}

func TestTheDocsNameTheStripeFunctionThatWorks(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/receiving.md"} {
		text, err := os.ReadFile(filepath.Join(h.Root(), page))
		require.NoError(t, err)
		assert.Contains(t, string(text), "stripe-go's `webhook.ValidatePayload`", page)
	}
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	secret := app.AddEndpoint(receiver.URL).Secret
	request := deliver(t, app, receiver)
	signature := request.Header.Get("X-Doorstep-Signature")

	require.NoError(t, stripe.ValidatePayload(request.Body, signature, secret))
	require.ErrorIs(t, stripe.ValidatePayload(append(request.Body, ' '), signature, secret), stripe.ErrNoValidSignature)
	_, err := stripe.ConstructEvent(request.Body, signature, secret)
	require.Error(t, err, "the manual says that this one refuses it")
}
