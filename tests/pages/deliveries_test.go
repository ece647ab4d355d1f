package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestFiltersAndSearchAcrossApps(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	good, bad, tag, eventType := server.NewApp(), server.NewApp(h.Retries()), h.NewID("order"), h.NewID("kind")
	good.AddEndpoint(h.NewReceiver(t).URL)
	endpoint := bad.AddEndpoint(h.NewReceiver(t, h.Status(http.StatusBadGateway)).URL)
	delivered := good.Publish(eventType+".a", `{}`, tagged(tag))
	failed := bad.Publish(eventType+".b", `{}`, tagged(tag))
	skipped := bad.Publish(eventType+".b", `{}`, h.JSON{"environment": "test"})
	good.WaitSettled()
	bad.WaitSettled()

	v, ours := signedIn(t, server.URL, server.NewKey("support")), "type="+eventType+".*"
	for query, want := range map[string][]string{
		"q=+" + tag:                          {failed, delivered},
		"tag=" + tag + "&status=delivered":   {delivered},
		ours:                                 {skipped, failed, delivered},
		ours + "&status=failed":              {failed},
		ours + "&status=skipped":             {skipped},
		ours + "&status=pending":             {},
		ours + "&environment=test":           {skipped},
		ours + "&until=2020-01-01T00:00":     {},
		ours + "&since=2999-01-01T00:00:00Z": {},
		"endpoint_id=" + endpoint.ID:         {failed},
	} {
		require.Equal(t, want, append([]string{}, v.get("/dashboard/deliveries?"+query).ok().events()...), query)
	}
	first := v.get("/dashboard/deliveries?limit=2&" + ours).says("HTTP 502")
	require.Equal(t, []string{delivered}, v.get(first.Find("a[rel=next]").AttrOr("href", "")).events())
	require.Equal(t, "/dashboard/apps/"+bad.ID+"/events/"+failed, first.submit("/deliveries", "q", failed).ok().url.Path)
	require.NotEmpty(t, v.get("/dashboard/deliveries?since=yesterday").expect(http.StatusUnprocessableEntity).fault("since"))
	v.get("/dashboard/deliveries?q=%00%ff").expect(http.StatusUnprocessableEntity)

	portal := inPortal(t, server.URL, good).get("/portal")
	require.Equal(t, []string{delivered}, portal.submit("/deliveries", "q", tag).events())
	portal.submit("/deliveries", "q", failed).ok().says("No event matches")
}

func TestWhatUsersWroteStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"></pre><i id="leak">`
	server := h.Shared(t)
	app := server.NewApp(h.Retries(), h.JSON{"name": markup})
	endpoint := app.AddEndpoint(h.NewReceiver(t, h.Reply(http.StatusBadGateway, markup+"\x00\xff")).URL, h.JSON{"description": markup})
	id := app.Publish("invoice.paid", `{"z":1,  "a":1152921506151679042, "c":[1.10,{}], "s":"</pre><i id=leak>\u00e9"}`, tagged(markup))
	row := app.WaitStatus(id, "failed")

	v, inApp := signedIn(t, server.URL, h.AdminKey), "/dashboard/apps/"+app.ID
	for _, path := range []string{"/dashboard/orgs/" + app.OrgID, inApp + "/deliveries", inApp + "/events/" + id, inApp + "/endpoints/" + endpoint.ID} {
		require.Zero(t, v.get(path).ok().says(markup).Find("#leak").Length(), path)
	}
	event := v.get(inApp + "/events/" + id)
	require.Equal(t, row.Body, event.Find("#body").Text())
	require.Equal(t, row.Body, v.get(inApp+"/events/"+id+"/body").body)
	require.Contains(t, event.Find(".json").Text(), `
  "data": {
    "z": 1,
    "a": 1152921506151679042,
    "c": [
      1.10,
      {}
    ],
    "s": "</pre><i id=leak>é"
  }
}`)
}

func TestAnEventSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		org    h.JSON
		answer http.HandlerFunc
		before int
		ready  func(*h.App, h.Endpoint) bool
	}{
		"Attempt 2 of 3 is due at":             {org: h.Retries(600, 600), answer: h.Status(http.StatusBadGateway)},
		"Being sent now":                       {answer: h.Hang},
		"Sending carries on, oldest first, at": {org: h.Ceilings(3, 1), answer: h.Status(http.StatusOK), before: 1},
		"Waiting for a free slot":              {org: h.Ceilings(1, 0), answer: h.Hang, before: 1},
		"Held, because the endpoint seems to be down": {
			org: h.Ceilings(50, 0), answer: h.Status(http.StatusBadGateway), before: 50,
			ready: func(app *h.App, endpoint h.Endpoint) bool { return app.Endpoint(endpoint).Held },
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			server, receiver := h.Shared(t), h.NewReceiver(t, c.answer)
			app := server.NewApp(c.org)
			endpoint := app.AddEndpoint(receiver.URL)
			app.PublishMany(c.before, "earlier")
			receiver.Wait(c.before)
			h.Eventually(t, "the earlier events to have their effect", func() bool { return c.ready == nil || c.ready(app, endpoint) })
			inPortal(t, server.URL, app).await("/portal/apps/"+app.ID+"/events/"+app.Publish("invoice.paid", `{}`), reason)
		})
	}
}
