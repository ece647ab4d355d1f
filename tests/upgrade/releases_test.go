package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"slices"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const (
	versionQuery = "SELECT max(version) FROM doorstep.migrations"
	sourcesQuery = `SELECT string_agg(pg_get_functiondef(oid), '' ORDER BY proname) || (
			SELECT string_agg(definition, '' ORDER BY viewname) FROM pg_views WHERE schemaname = 'doorstep')
		FROM pg_proc WHERE pronamespace = 'doorstep'::regnamespace AND prokind = 'f'`
)

var emptyLog = regexp.MustCompile(`"log":\s*\[\]`)

func TestStoredDataOpensWholeAndGoesOn(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		version, sources := h.Query[int](t, s.url, versionQuery), h.Query[string](t, s.url, sourcesQuery)
		api := s.Start(h.API)
		if h.Query[string](t, s.url, sourcesQuery) != sources {
			assert.Greater(t, h.Query[int](t, s.url, versionQuery), version,
				"changed functions need a new migration, even an empty one, or that release would put its own back when it restarts")
		}
		requireFreshSchema(t, s.url)
		s.requireSameAnswers(t, api)
		s.requireAccess(t, api)

		s.Start(h.Worker)
		s.requireHealthyCustomerGoesOn(t, api)
		s.requireUnfinishedWorkGoesOn(t, api)
	})
}

func (s *stored) requireSameAnswers(t *testing.T, api *h.Server) {
	t.Helper()
	for path, answer := range s.Answers {
		if path == "/v1/apps/paused/webhook/events/"+s.Names["paused event"] {
			// 0.1.0 gave a pause no entry in the log.
			answer = emptyLog.ReplaceAll(answer, []byte(`"log": [{"outcome": "throttled", "reason": "paused"}]`))
		}
		var then any
		require.NoError(t, json.Unmarshal(answer, &then))
		assertHolds(t, path, then, h.Get[any](api.Client, path))
	}
}

// assertHolds compares two answers, of which the later may have more fields.
func assertHolds(t *testing.T, place string, then, now any) {
	t.Helper()
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for name, value := range then {
			if assert.Contains(t, object, name, place) {
				assertHolds(t, place+" ."+name, value, object[name])
			}
		}
	case []any:
		if list, _ := now.([]any); assert.Len(t, list, len(then), place) {
			for i, item := range then {
				assertHolds(t, fmt.Sprintf("%s [%d]", place, i), item, list[i])
			}
		}
	default:
		assert.Equal(t, then, now, place)
	}
}

func (s *stored) requireAccess(t *testing.T, api *h.Server) {
	t.Helper()
	for role, path := range map[string]string{
		"admin": "/v1/keys", "support": "/v1/orgs", "metrics": "/metrics",
		"customer": "/v1/apps/acme/webhook-endpoints", "feed": "/v1/apps/acme/events",
	} {
		api.WithKey(s.Names[role+" key"]).Get(path).Expect(http.StatusOK)
	}
	api.WithKey(s.Names["customer key"]).Get("/v1/apps/paused/webhook-endpoints").Problem(http.StatusNotFound)

	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, api.URL+s.Names["portal link"], nil)
	require.NoError(t, err)
	response, err := (&http.Client{Jar: jar}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.Contains(t, string(page), "Söhne")
}

func (s *stored) requireHealthyCustomerGoesOn(t *testing.T, api *h.Server) {
	t.Helper()
	app := api.App("acme", "acme")
	publisher := app.As(s.Names["publisher key"])
	end := h.Get[h.Page[h.Event]](app.Client, "/events").NextCursor
	assert.Equal(t, s.Names["keyed event"],
		publisher.Publish("invoice.paid", `{"z":1,  "a":1.10, "é":"\u0000"}`, h.JSON{"idempotency_key": "once"}))
	if erased, recorded := s.Names["erased event"]; recorded {
		assert.Equal(t, erased, publisher.Publish("invoice.paid", `{}`, h.JSON{"idempotency_key": "erased"}))
	}
	overREST := publisher.Publish("invoice.paid", `{}`)
	h.Exec(t, s.url, "SET ROLE "+productRole+"; INSERT INTO invoices VALUES (2, 'acme')")
	fromTrigger := app.EventIDs("tag=invoice:2")[0]
	assert.Equal(t, []string{overREST, fromTrigger}, feedIDs(app, "?cursor="+end))
	assert.Len(t, feedIDs(app, "?since=2020-01-01T00:00:00Z"), len(app.EventIDs("")))

	app.SendAgain(s.Names["keyed event"]).Expect(http.StatusAccepted)
	for _, id := range []string{overREST, fromTrigger, s.Names["keyed event"]} {
		row := app.WaitStatus(id, "delivered")
		request := s.receiver.Requests()[slices.Index(s.receiver.EventIDs(), id)]
		assert.Equal(t, row.Body, string(request.Body))
		assert.Equal(t, "stored", request.Header.Get("X-Token"))
		_, password, _ := (&http.Request{Header: request.Header}).BasicAuth()
		assert.Equal(t, "p@ss", password)
		for _, secret := range []string{"old secret", "new secret"} {
			verifier, err := standardwebhooks.NewWebhook(s.Names[secret])
			require.NoError(t, err)
			require.NoError(t, verifier.Verify(request.Body, request.Header), secret)
		}
	}
}

func (s *stored) requireUnfinishedWorkGoesOn(t *testing.T, api *h.Server) {
	t.Helper()
	h.Exec(t, s.url, "UPDATE doorstep.backlog SET due_at = now() WHERE attempts > 0")
	api.App("paused", "paused").UpdateOrg(h.JSON{"paused": false})
	troubled := api.App("troubled", "troubled")
	endpoint := troubled.UpdateEndpoint(h.Endpoint{ID: s.Names["troubled endpoint"]}, h.JSON{"status": "active"})
	assert.Equal(t, 3, troubled.WaitRecovery(troubled.StartRecovery(endpoint, h.JSON{"since": "2020-01-01T00:00:00Z"})).Queued)
	for event, app := range map[string]string{
		"retrying event": "retrying", "throttled event": "thrifty", "paused event": "paused", "unnoticed event": "unnoticed",
		"failed event": "troubled", "skipped event": "troubled", "missed event": "troubled",
	} {
		api.App(app, app).WaitStatus(s.Names[event], "delivered")
	}
	assert.Equal(t, 2, api.App("retrying", "retrying").Row(s.Names["retrying event"]).Deliveries[0].Attempts)
	assert.Equal(t, []string{s.Names["unnoticed event"]}, feedIDs(api.App("unnoticed", "unnoticed"), ""))
	h.Eventually(t, "the deleted organisation to be purged", func() bool {
		return h.Query[bool](t, s.url, "SELECT NOT EXISTS (SELECT FROM doorstep.orgs WHERE id = 'deleted')")
	})
}

func feedIDs(app *h.App, query string) []string {
	return h.Map(h.List[h.Event](app.Client, "/events"+query), func(event h.Event) string { return event.ID })
}
