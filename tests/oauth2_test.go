package tests

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const clientSecret = "the-client-secret"

func tokenAnswer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		h.Reply(status, body)(w, r)
	}
}

// issueTokens answers with issued-token-1, issued-token-2 and so on.
func issueTokens(seconds int) http.HandlerFunc {
	var issued atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		tokenAnswer(http.StatusOK, fmt.Sprintf(`{"access_token":"issued-token-%d","expires_in":%d}`, issued.Add(1), seconds))(w, r)
	}
}

func grant(tokenURL string, fields ...h.JSON) h.JSON {
	return h.JSON{"oauth2": h.JSON{"token_url": tokenURL, "client_id": "client", "client_secret": clientSecret}.With(fields...)}
}

func authorizations(receiver *h.Receiver) []string {
	return h.Map(receiver.Requests(), func(r h.Request) string { return r.Header.Get("Authorization") })
}

func firstAttempt(app *h.App) h.LogEntry {
	return attempts(app.WaitLog(app.Publish("invoice.paid", `{}`), 1))[0]
}

// refusedField requires a 422, and returns its field and detail.
func refusedField(answer *h.Response) (field, detail string) {
	problem := h.Decode[struct{ Field, Detail string }](answer, http.StatusUnprocessableEntity)
	return problem.Field, problem.Detail
}

func TestManyAttemptsShareOneTokenAndNoOtherEndpointDoes(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(unthrottled, noRetry)
	tokens, receiver := h.NewReceiver(t, issueTokens(3600)), h.NewReceiver(t)
	settings := grant(tokens.URL, h.JSON{"scopes": []string{"a", "b"}, "audience": "api"})
	app.AddEndpoint(withLogin(receiver.URL, "password"), settings, h.JSON{"headers": h.JSON{"Authorization": "Custom"}})
	app.PublishMany(40, "invoice.paid")
	receiver.Wait(40)
	for _, sent := range authorizations(receiver) {
		require.Equal(t, "Bearer issued-token-1", sent)
	}
	require.Equal(t, 1, tokens.Count())
	form, err := url.ParseQuery(string(tokens.Requests()[0].Body))
	require.NoError(t, err)
	assert.Equal(t, url.Values{"grant_type": {"client_credentials"}, "scope": {"a b"}, "audience": {"api"}}, form)
	assert.Equal(t, "Basic Y2xpZW50OnRoZS1jbGllbnQtc2VjcmV0", authorizations(tokens)[0])

	twin, connections := app.NewSibling(), receiver.Connections()
	twin.AddEndpoint(receiver.URL, settings)
	assert.Equal(t, "Bearer issued-token-2", deliver(t, twin, receiver).Header.Get("Authorization"))
	assert.Greater(t, receiver.Connections(), connections)
}

func TestATokenEndsWithItsLifeOrAChange(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(unthrottled, noRetry)
	tokens, receiver := h.NewReceiver(t, issueTokens(3600)), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL, grant(tokens.URL))
	after := func(changes ...h.JSON) string {
		for _, change := range changes {
			app.UpdateEndpoint(endpoint, change)
		}
		return deliver(t, app, receiver).Header.Get("Authorization")
	}
	assert.Equal(t, "Bearer issued-token-1", after())
	assert.Equal(t, "Bearer issued-token-1", after(grant(tokens.URL), h.JSON{"url": receiver.URL, "description": "new"}))
	assert.Equal(t, "Bearer issued-token-2", after(h.JSON{"url": receiver.URL + "/away"}, h.JSON{"url": receiver.URL}))
	assert.Equal(t, "Bearer issued-token-3", after(grant(tokens.URL, h.JSON{"client_secret": masked, "audience": "api"})))
	assert.Equal(t, authorizations(tokens)[0], authorizations(tokens)[2], "the mask kept the secret")
	assert.Empty(t, after(h.JSON{"oauth2": nil}))

	tokens.Answer(issueTokens(1))
	assert.Equal(t, "Bearer issued-token-1", after(grant(tokens.URL)))
	h.Eventually(t, "a new token", func() bool { return after() == "Bearer issued-token-2" })
}

func TestA401BringsOneNewTokenWithinTheAttemptsRequests(t *testing.T) {
	t.Parallel()
	unauthorized := h.Status(http.StatusUnauthorized)
	echo := func(w http.ResponseWriter, r *http.Request) {
		h.Reply(http.StatusUnauthorized, "bad "+r.Header.Get("Authorization"))(w, r)
	}
	app := h.Shared(t).NewApp(noRetry)
	tokens, receiver := h.NewReceiver(t, issueTokens(3600)), h.NewReceiver(t, unauthorized, h.Status(http.StatusOK), echo)
	app.AddEndpoint(receiver.URL, grant(tokens.URL))
	assert.Equal(t, "delivered", firstAttempt(app).Outcome)
	assert.Equal(t, []string{"Bearer issued-token-1", "Bearer issued-token-2"}, authorizations(receiver))

	entry := firstAttempt(app)
	assert.Equal(t, http.StatusUnauthorized, entry.StatusCode)
	assert.Equal(t, "bad Bearer "+masked, entry.Response)
	assert.Equal(t, 4, receiver.Count())
	assert.Equal(t, 3, tokens.Count())

	// A request on a kept connection that is cut off goes again, and that counts too.
	receiver.Answer(h.HangUp, unauthorized, h.HangUp)
	assert.Equal(t, "failed", firstAttempt(app).Outcome)
	assert.LessOrEqual(t, receiver.Count(), 4+3)
}

func TestCredentialsGoInTheFormIfTheHeaderIsRefused(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(noRetry)
	tokens := h.NewReceiver(t, tokenAnswer(http.StatusUnauthorized, `{"error":"invalid_client"}`), issueTokens(3600))
	receiver := h.NewReceiver(t, h.Status(http.StatusUnauthorized), h.Status(http.StatusOK))
	app.AddEndpoint(receiver.URL, grant(tokens.URL))
	assert.Equal(t, http.StatusUnauthorized, firstAttempt(app).StatusCode, "no request for a token is left")
	require.Equal(t, 2, tokens.Count())

	assert.Equal(t, "Bearer issued-token-2", deliver(t, app, receiver).Header.Get("Authorization"))
	require.Equal(t, 3, tokens.Count(), "the style is remembered")
	assert.Contains(t, string(tokens.Requests()[2].Body), "client_secret="+clientSecret)
}

func TestABadTokenServerFailsTheAttemptPlainly(t *testing.T) {
	t.Parallel()
	elsewhere := h.NewReceiver(t)
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		cause  string
	}{
		"refuses":        {tokenAnswer(400, `{"error":"invalid_client","error_description":"`+clientSecret+`"}`), "400 Bad Request (invalid_client)"},
		"echoes":         {tokenAnswer(200, `{"error":"`+clientSecret+`"}`), "an error in place of a token"},
		"is down":        {h.Reply(503, clientSecret), "the token server answered 503"},
		"talks nonsense": {tokenAnswer(200, `<p>`+clientSecret), "no access_token"},
		"breaks a line":  {tokenAnswer(200, `{"access_token":"a\r\nX: b"}`), "cannot go in a header"},
		"says too much":  {tokenAnswer(200, strings.Repeat(" ", 1<<20)), "larger than 64 KiB"},
		"redirects":      {h.StatusWithHeader(307, "Location", elsewhere.URL), "redirects are not followed"},
		"hangs up":       {h.HangUp, "the token server closed the connection"},
		"hangs":          {h.Hang, "timeout: the token server gave no answer within 1 s"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := noRetry
			if name == "hangs" {
				policy = h.RetriesWithTimeout(1)
			}
			app, tokens := h.Shared(t).NewApp(policy), h.NewReceiver(t, c.answer)
			app.AddEndpoint(elsewhere.URL, grant(tokens.URL))
			entry := firstAttempt(app)
			assert.Equal(t, 1, entry.Attempt)
			assert.Regexp(t, "^OAuth2: ", entry.Error)
			assert.Contains(t, entry.Error, c.cause)
			assert.NotContains(t, fmt.Sprint(entry), clientSecret)
			assert.LessOrEqual(t, tokens.Count(), 2)
			assert.Zero(t, elsewhere.Count())
		})
	}
}

func TestOAuth2IsCheckedAndItsSecretFollowsNoURLElsewhere(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	home, elsewhere := h.NewDownReceiver(t).URL, h.NewDownReceiver(t).URL
	endpoint := app.AddEndpoint(home, grant(home))
	kept := h.JSON{"client_secret": masked}
	for _, c := range []struct {
		change       h.JSON
		field, cause string
	}{
		{h.JSON{"url": elsewhere}, "oauth2.client_secret", "give it again"},
		{grant(home, kept).With(h.JSON{"url": elsewhere}), "oauth2.client_secret", "give it again"},
		{grant(elsewhere, kept), "oauth2.client_secret", "the token URL's scheme, host or port"},
		{grant(""), "oauth2.token_url", "is required"},
		{grant("ftp://127.0.0.1/"), "oauth2.token_url", "full HTTPS address"},
		{grant(withLogin(home, "password")), "oauth2.token_url", "user or password"},
		{grant(home, h.JSON{"client_id": " "}), "oauth2.client_id", "is required"},
		{grant(home, h.JSON{"scope": "a"}), "oauth2.scope", "not a known field"},
		{grant(home, h.JSON{"scopes": "a"}), "oauth2.scopes", "must be an array"},
		{h.JSON{"oauth2": "yes"}, "oauth2", "must be an object"},
	} {
		field, detail := refusedField(app.Patch(endpoint.Path(), c.change))
		assert.Equal(t, c.field, field, c.change)
		assert.Contains(t, detail, c.cause)
	}
	app.UpdateEndpoint(endpoint, grant(home+"/token", kept))
	app.UpdateEndpoint(endpoint, grant(elsewhere).With(h.JSON{"url": elsewhere}))
	app.UpdateEndpoint(endpoint, h.JSON{"url": home, "oauth2": nil})
	_, detail := refusedField(app.Patch(endpoint.Path(), grant(home, kept)))
	assert.Contains(t, detail, "no stored value")
}
