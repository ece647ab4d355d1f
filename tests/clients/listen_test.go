package clients

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

func listen(t *testing.T, app *h.App, home string, args ...string) *h.Program {
	t.Helper()
	key := h.Shared(t).NewKey("feed", h.JSON{"app_id": app.ID})
	env := envOf(app).With(h.Env{"DOORSTEP_KEY": key})
	program := h.Launch(t, h.Command{Args: append([]string{"listen"}, args...), Env: env, Dir: home})
	program.WaitOutput("Listening")
	return program
}

func TestListenForwardsNewEventsAsTheyAreDelivered(t *testing.T) {
	t.Parallel()
	app, home := h.Shared(t).NewApp(), h.TempDir(t)
	direct, local := h.NewReceiver(t), h.NewReceiver(t, h.Reply(500, "\x1b[2Jno such invoice"), h.Status(204))
	old := app.Publish("invoice.paid", `{}`)
	app.AddEndpoint(direct.URL)
	first := listen(t, app, home, "--forward", local.URL)
	secret := first.WaitOutput(`whsec_\S+`)[0]

	failed := app.Publish("invoice.paid", awkwardData)
	delivered := direct.Wait(1)[0]
	next := app.Publish("invoice.paid", `{}`)
	first.WaitOutput(failed + `.*HTTP 500.*no such invoice\n.*` + next + `.*HTTP 204`)
	assert.NotContains(t, first.Output(), "\x1b")
	assert.Equal(t, []string{failed, next}, local.EventIDs())
	forwarded := local.Requests()[0]
	assert.Equal(t, delivered.Body, forwarded.Body)
	for _, name := range []string{"Content-Type", "Webhook-Id", "X-Doorstep-Event-Id", "X-Doorstep-Event-Type"} {
		assert.Equal(t, delivered.Header.Get(name), forwarded.Header.Get(name), name)
	}
	require.NoError(t, stripe.ValidatePayload(forwarded.Body, forwarded.Header.Get("X-Doorstep-Signature"), secret))
	first.Stop()

	listen(t, app, home, "--forward", local.URL, "--since", "1h")
	replayed := local.Wait(5)[2]
	event, err := webhook.ParseEvent(replayed.Body, replayed.Header, secret)
	require.NoError(t, err, "the secret is kept")
	assert.Equal(t, old, event.ID)
}

func TestListenMissesNothingWhileEitherServerIsDown(t *testing.T) {
	t.Parallel()
	const secret = "a secret of my own choosing"
	app, local := h.Shared(t).NewApp(), h.NewDownReceiver(t)
	var cut atomic.Bool
	proxy := newProxy(t, app, func(_ int, w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if following := r.URL.Query().Has("cursor"); following && cut.Load() {
			h.HangUp(w, r)
		}
		pass.ServeHTTP(w, r)
	})
	cut.Store(true)
	program := listen(t, app, "", "--forward", local.URL, "--url", proxy, "--secret", secret)
	program.WaitOutput("trying again")
	ids := app.PublishMany(3, "invoice.paid")
	cut.Store(false)
	program.WaitOutput("Waiting for the local server")
	local.Start()

	request := local.Wait(3)[0]
	assert.Equal(t, ids, local.EventIDs())
	_, err := webhook.ParseEvent(request.Body, request.Header, secret)
	require.NoError(t, err)
	assert.NotContains(t, program.Output(), secret)
}

func TestListenEndsWhenItsKeyIsRevoked(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	key := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "feed", "app_id": app.ID}), 201)
	program := listen(t, app, "", "--key", key.Key, "--json")
	app.Publish("invoice.paid", `{"n":1}`)
	program.WaitOutput(`"data":\{"n":1\}`)
	server.Delete("/v1/keys/" + key.ID).Expect(204)
	app.Publish("invoice.paid", `{}`)
	assert.Equal(t, 3, program.ExitCode())
}
