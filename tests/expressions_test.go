package tests

import (
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// tooCostly is cut off on any event.
var tooCostly = `size(["aaaaaaaa"]` + strings.Repeat(".map(a, a+a+a+a+a+a+a+a)", 12) + `) > 0`

func TestAFilterDecidesWhatIsSent(t *testing.T) {
	t.Parallel()
	for name, inline := range map[string]bool{"inline": true, "queued": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
			endpoint := app.AddEndpoint(receiver.URL, h.JSON{"filter": `data.region == "eu" || "all" in tags || id == "named"`})
			publish := func(data string, fields ...h.JSON) string {
				return app.Publish("invoice.paid", data, h.JSON{"inline": inline}.With(fields...))
			}
			other, unfit := publish(`{"region":"us"}`), publish(`{}`)
			taken := []string{publish(`{"region":"eu"}`), publish(`1`, h.JSON{"tags": []string{"all"}}), publish(`1`, h.JSON{"id": "named"})}
			app.WaitSettled()
			assert.ElementsMatch(t, taken, receiver.EventIDs())
			assert.ElementsMatch(t, []string{other, unfit}, app.EventIDs("status=filtered"))
			for id, cause := range map[string]string{other: "the filter is false", unfit: "no such key: region"} {
				delivery := app.Row(id).Deliveries[0]
				assert.Contains(t, delivery.Outcomes(), "filtered")
				assert.Contains(t, delivery.LastError, cause)
				assert.Zero(t, delivery.Attempts)
			}

			app.UpdateEndpoint(endpoint, h.JSON{"filter": `has(data.region)`})
			assert.Zero(t, app.WaitRecovery(app.StartRecovery(endpoint)).Queued)
			assert.Equal(t, 2, app.WaitRecovery(app.StartRecovery(endpoint, h.JSON{"include_filtered": true})).Queued)
			app.WaitStatus(other, "delivered")
			app.WaitStatus(unfit, "filtered")
		})
	}
}

func TestTestsAndSendAgainPassTheFilterOnEveryAttempt(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	for name, send := range map[string]func(*h.App, h.Endpoint, string){
		"test":       func(app *h.App, to h.Endpoint, _ string) { app.Post(to.Path()+"/test", nil).Expect(http.StatusOK) },
		"send again": func(app *h.App, _ h.Endpoint, id string) { app.SendAgain(id).Expect(http.StatusAccepted) },
		"bulk":       func(app *h.App, _ h.Endpoint, _ string) { server.StartJob("resend", h.JSON{"app": app.ID}) },
	} {
		app, receiver := app.NewSibling(), h.NewReceiver(t, h.Status(http.StatusInternalServerError), h.Status(http.StatusOK))
		endpoint := app.AddEndpoint(receiver.URL, h.JSON{"filter": "false"})
		send(app, endpoint, app.WaitStatus(app.Publish("a", `1`), "filtered").EventID)
		sent := receiver.Wait(1)[0].EventID()
		app.WaitRow(sent, "a failure", func(row h.Row) bool { return row.Deliveries[0].Attempts == 1 })
		app.StartRecovery(endpoint) // which brings the retry forward
		app.WaitStatus(sent, "delivered")
		assert.Equal(t, 2, receiver.Count(), name)
	}
}

func TestWhatIsFilteredUsesNoBudgetAndHoldsUpNoKey(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.JSON{"limits": h.JSON{"per_minute": 2}}), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL, h.JSON{"filter": `type == "wanted"`, "per_minute": 1, "ordered": true})
	app.PublishMany(40, "other")
	app.WaitStatus(app.Publish("wanted", `1`), "delivered")
	assert.Len(t, app.EventIDs("status=filtered"), 40)
}

func TestAFilterThatIsCutOffFailsTheDelivery(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL, h.JSON{"filter": tooCostly})
	assert.Contains(t, app.WaitStatus(app.Publish("a", `1`), "failed").Deliveries[0].LastError, "cut off")
	assert.Zero(t, receiver.Count())
}

func TestAHeldEndpointIsProbedPastWhatIsFiltered(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t, h.Status(http.StatusInternalServerError))
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"filter": `type == "wanted"`})
	app.PublishMany(50, "wanted")
	h.Eventually(t, "the hold", func() bool { return app.Endpoint(endpoint).Held })
	app.PublishMany(8, "other") // a probe for each, at the usual gaps, would take minutes
	receiver.Answer(h.Status(http.StatusOK))
	app.StartRecovery(endpoint)
	app.WaitSettled()
	assert.Len(t, app.EventIDs("status=delivered"), 50)
}

func TestATransformMakesTheBodyThatIsSigned(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"format": "github", "transform": `{"text": "Paid: " + data.number, "n": data.n + 1}`})
	id := app.Publish("invoice.paid", `{"number":"A-1","n":9007199254740992}`)
	request := receiver.Wait(1)[0]
	assert.Equal(t, `{"n":9007199254740993,"text":"Paid: A-1"}`, string(request.Body)) //nolint:testifylint // JSONEq would round the number.
	verifier, err := standardwebhooks.NewWebhook(endpoint.Secret)
	require.NoError(t, err)
	require.NoError(t, verifier.Verify(request.Body, request.Header))
	app.WaitStatus(id, "delivered")
	assert.Contains(t, string(app.Get("/webhook/events/"+id).Body), `"body":"transform"`)

	app.UpdateEndpoint(endpoint, h.JSON{"transform": nil})
	app.Publish("invoice.paid", `[1]`)
	assert.Equal(t, `[1]`, string(receiver.Wait(2)[1].Body))
}

func TestATransformThatFailsUsesAnAttemptAndStartsNoHold(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"transform": `data.gone`})
	for _, id := range app.PublishMany(60, "a") {
		delivery := app.WaitRow(id, "a failure", func(row h.Row) bool { return row.Deliveries[0].Attempts > 0 }).Deliveries[0]
		require.Equal(t, "pending", delivery.Status)
		require.Contains(t, delivery.LastError, "the transform failed")
	}
	assert.Zero(t, receiver.Count())
	assert.Nil(t, app.Endpoint(endpoint).FailingSince)

	app.UpdateEndpoint(endpoint, h.JSON{"transform": `type`})
	app.StartRecovery(endpoint)
	assert.Equal(t, `"a"`, string(receiver.Wait(60)[0].Body))
}

func TestExpressionsAreCheckedAndCanBePreviewed(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := server.NewApp(), h.NewReceiver(t)
	event := app.Publish("invoice.paid", `{"n":1}`, h.JSON{"tags": []string{"eu"}})
	endpoint := app.AddEndpoint(receiver.URL, h.JSON{"filter": `data.n > 0`, "transform": `[type, tags]`})
	for field, source := range map[string]string{"filter": "data.n +\n* 1", "transform": "1 +\nnothing"} {
		problem := app.Patch(endpoint.Path(), h.JSON{field: source}).Problem(http.StatusUnprocessableEntity)
		assert.Contains(t, problem.Detail, field+" has a fault at line 2, column 1")
	}
	preview := endpoint.Path() + "/preview"
	for _, c := range []struct {
		asked h.JSON
		want  string
	}{
		{h.JSON{"event_id": event}, `{"matches":true,"body":"[\"invoice.paid\",[\"eu\"]]","error":null}`},
		{h.JSON{"data": h.JSON{"n": 0}}, `{"matches":false,"body":null,"error":null}`},
		{h.JSON{"data": 7, "filter": nil, "transform": "data * 2"}, `{"matches":true,"body":"14","error":null}`},
		{h.JSON{"data": h.JSON{}}, `{"matches":false,"body":null,"error":"the filter does not fit this event: no such key: n"}`},
		{h.JSON{"event_id": event, "transform": "data.m"}, `{"matches":true,"body":null,"error":"the transform failed: no such key: m"}`},
	} {
		assert.JSONEq(t, c.want, string(app.Post(preview, c.asked).Expect(http.StatusOK).Body), c.asked)
	}
	plain := h.Decode[struct{ Body string }](app.Post(preview, h.JSON{"event_id": event, "transform": nil}), http.StatusOK)
	assert.Equal(t, app.Row(event).Body, plain.Body)

	app.Post(preview, h.JSON{}).Problem(http.StatusUnprocessableEntity)
	app.Post(preview, h.JSON{"event_id": server.NewApp().Publish("a", `1`)}).Problem(http.StatusNotFound)
	app.As(server.NewKey("provisioner")).Post(preview, h.JSON{"event_id": event}).Problem(http.StatusForbidden)
	assert.Zero(t, receiver.Count())
}
