package pages

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestAnEndpointsLifeInThePortal(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, listed := server.NewApp(), h.NewID("listed")
	server.Put("/v1/event-types/"+listed, h.JSON{})
	v, endpoints := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/endpoints"

	refused := v.get(endpoints+"/new").submit("/new", "url", "not a url", "description", "kept", "catalogue", listed,
		"event_types", "invoice.*", "headers", "X-Token: hunter2").expect(http.StatusUnprocessableEntity)
	require.NotEmpty(t, refused.fault("url"))
	require.Equal(t, "kept", refused.value("description"))
	secret := refused.submit("/new", "url", receiver.URL).ok().secret()
	require.True(t, strings.HasPrefix(secret, "whsec_"))
	endpoint := h.List[h.Endpoint](app.Client, "/webhook-endpoints")[0]
	path := endpoints + "/" + endpoint.ID

	edit := v.get(path + "/edit")
	require.NotContains(t, edit.body, "hunter2")
	shown := edit.submit("/edit", "description", "changed").ok().says("Saved.", "changed")
	require.Equal(t, []string{listed, "invoice.*"}, app.Endpoint(endpoint).EventTypes)
	rotated := shown.submit("/rotate-secret").ok().says("also signs until")
	require.NotEqual(t, secret, rotated.secret())
	require.NotContains(t, v.get(path).body, rotated.secret())

	off := v.get(path).submit("/status").ok().says("This endpoint is off")
	missed := app.Publish("invoice.paid", `{}`)
	off.submit("/recover").expect(http.StatusConflict).says("The endpoint is off")
	off.submit("/status").ok().submit("/recover").ok().says("Recovery queued 1 delivery")
	request := receiver.Wait(1)[0]
	require.Equal(t, missed, request.EventID())
	require.Equal(t, "hunter2", request.Header.Get("X-Token"))

	receiver.Answer(h.Reply(http.StatusTeapot, "short and stout"))
	v.get(path).submit("/test").ok().says("The test failed", "HTTP 418", "short and stout").submit("/delete").ok().says("No endpoints yet")
}

func TestAnOrganisationsLifeInTheDashboard(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	v, id, word := signedIn(t, server.URL, h.AdminKey), h.NewID("org"), strings.ReplaceAll(h.NewID("w"), "_", "")
	refused := v.get("/dashboard/new-org").submit("/new-org", "id", id, "name", "Müller & "+word, "admin_emails", "a@example.com, b@example.com",
		"retry.preset", "own", "retry.delays_seconds", "30, soon", "limits.per_minute", "60").expect(http.StatusUnprocessableEntity)
	require.Contains(t, refused.fault("retry.delays_seconds"), "soon")
	refused.submit("/new-org", "retry.delays_seconds", "30, 5m, 2h").ok().says("0 of 60", "+5 min", "4 attempts")
	require.Contains(t, v.get("/dashboard/new-org").submit("/new-org", "id", id).expect(http.StatusConflict).fault("id"), "exists already")

	app := server.App(id, id)
	before := app.Org()
	require.Equal(t, []float64{30, 300, 7200}, before.Retry.DelaysSeconds)
	v.get("/dashboard/orgs/" + id + "/edit").submit("/edit").ok()
	require.Equal(t, before, app.Org(), "saving an untouched form changes nothing")
	org := v.get("/dashboard/orgs/"+id+"/edit").submit("/edit", "limits.per_minute", "", "retry.preset", "brief").ok().says("0 of 240", "5 attempts")

	second := h.NewID("app")
	org.submit("/apps", "id", second, "name", "Second shop").ok().says("Second shop")
	for _, text := range []string{word[:9], "müller " + strings.ToUpper(word), id, second} {
		v.get("/dashboard/orgs").submit("/orgs", "search", text).ok().says("Müller & " + word)
	}
	v.get("/dashboard/orgs").submit("/orgs", "search", `'\ & !:*`).ok().says("No organisation matches")

	link := v.get("/dashboard/apps/" + second + "/settings").submit("/portal-links").ok().secret()
	newVisitor(t, server.URL).get(strings.TrimPrefix(link, server.URL)).ok().says("Second shop")
	key := v.get("/dashboard/keys?role=customer&app_id="+second).submit("/keys", "name", "their key").ok().secret()
	server.App(id, second).As(key).Get("/webhook-endpoints").Expect(http.StatusOK)
	v.get("/dashboard/orgs/" + id).says("their key").submit(id + "/delete").ok()
	server.Get("/v1/orgs/" + id).Expect(http.StatusNotFound)
}

func TestTheCatalogueIsEdited(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	v, eventType := signedIn(t, server.URL, h.AdminKey), h.NewID("a")+".made"
	refused := v.get("/dashboard/catalogue/edit").submit("/edit", "type", eventType, "example", "{oops").expect(http.StatusUnprocessableEntity)
	require.Contains(t, refused.fault("example"), "not valid JSON")
	refused.submit("/edit", "example", `{"total":1.10}`).ok().says(eventType, `"total": 1.10`)
	edit := v.get("/dashboard/catalogue/edit?type=" + eventType).ok().says(`{"total":1.10}`)
	require.NotContains(t, edit.submit("/delete").ok().body, eventType)
}

func TestThePortalIssuesAndRevokesOnlyItsOwnFeedKeys(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	v, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/feed-keys"
	for _, fields := range []h.JSON{{"role": "customer", "app_id": app.ID}, {"role": "feed", "app_id": app.NewSibling().ID}} {
		other := h.Decode[h.Key](server.Post("/v1/keys", fields), http.StatusCreated)
		require.NotContains(t, v.get(path).body, other.ID)
		v.do(http.MethodPost, path+"/"+other.ID+"/delete", "").expect(http.StatusNotFound)
	}
	key := v.get(path).submit("/feed-keys", "name", "laptop").ok().secret()
	app.As(key).Get("/events").Expect(http.StatusOK)
	app.As(key).Get("/webhook-endpoints").Expect(http.StatusForbidden)
	listed := v.get(path).says("laptop")
	require.NotContains(t, listed.body, key)
	listed.submit("/delete").ok()
	app.As(key).Get("/events").Expect(http.StatusUnauthorized)
}
