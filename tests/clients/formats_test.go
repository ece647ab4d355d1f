package clients

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/stripe/stripe-go/v87"
	stripehook "github.com/stripe/stripe-go/v87/webhook"

	h "doorstep/tests/harness"
)

const deployedSecret = "whsec_ZGVwbG95ZWQtd2l0aC1hbm90aGVyLXNlbmRlcg=="

// verifying returns the URL of a receiver that answers 401 unless a request passes the check.
func verifying(t *testing.T, passes func(body []byte, header http.Header) bool) string {
	t.Helper()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || !passes(body, r.Header) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(receiver.Close)
	return receiver.URL
}

func handWritten(header string) func([]byte, http.Header) bool {
	return func(body []byte, headers http.Header) bool {
		mac := hmac.New(sha256.New, []byte(deployedSecret))
		mac.Write(body)
		return headers.Get(header) == "sha256="+hex.EncodeToString(mac.Sum(nil))
	}
}

// startOtherSenders returns the URL of the receivers in Node.
func startOtherSenders(t *testing.T) string {
	t.Helper()
	output := background(t, command(t, typeScriptPackage(t), h.Env{"SECRET": deployedSecret}, "node", "test/other-senders.js"))
	output.await(t, "\n")
	return strings.TrimSpace(output.String())
}

func TestReceiversOfOtherSendersNeedNoChange(t *testing.T) {
	t.Parallel()
	node := startOtherSenders(t)
	server := h.Shared(t)
	homeMade := server.NewFormat(h.JSON{"body": "data", "signature": h.JSON{"header": "X-Acme-Signature", "each": "sha256={hex}"}})
	data := `{"object":"event","api_version":"` + stripe.APIVersion + `","type":"invoice.paid","total":42}`
	for format, url := range map[string]string{
		"svix":   node + "/svix",
		"github": node + "/github",
		"stripe": verifying(t, func(body []byte, header http.Header) bool {
			event, err := stripehook.ConstructEvent(body, header.Get("Stripe-Signature"), deployedSecret)
			return err == nil && event.Type == "invoice.paid"
		}),
		homeMade: verifying(t, handWritten("X-Acme-Signature")),
	} {
		app := server.NewApp()
		endpoint := app.AddEndpoint(url, h.JSON{"format": format, "secret": deployedSecret})
		answer := func() int { return app.WaitLog(app.Publish("invoice.paid", data), 1).Log[0].StatusCode }

		assert.Equal(t, http.StatusOK, answer(), format)
		app.RotateSecret(endpoint)
		assert.Equal(t, http.StatusOK, answer(), "%s, during a rotation", format)
		app.RotateSecret(endpoint, h.JSON{"overlap_seconds": 0})
		assert.Equal(t, http.StatusUnauthorized, answer(), "%s, once its secret has ended", format)
	}
}

func TestListenFitsTheFormat(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	name := server.NewFormat(h.JSON{"body": "data", "signature": h.JSON{"header": "X-Acme-Signature", "each": "sha256={hex}"}})
	app := server.NewApp()
	app.AddEndpoint(h.NewReceiver(t).URL, h.JSON{"format": name})
	for header, args := range map[string][]string{"X-Acme-Signature": nil, "X-Hub-Signature-256": {"--format", "github"}} {
		local := h.NewReceiver(t)
		program := listen(t, app, h.TempDir(t), append(args, "--forward", local.URL, "--secret", deployedSecret)...)
		app.Publish("invoice.paid", awkwardData)
		request := local.Wait(1)[0]
		require.Equal(t, awkwardData, string(request.Body)) //nolint:testifylint // The bytes must be the same.
		assert.True(t, handWritten(header)(request.Body, request.Header), header)
		program.Stop()
	}
}
