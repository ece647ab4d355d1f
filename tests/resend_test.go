package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestEachSendAgainMakesNewAttempts(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(noRetry), h.NewReceiver(t, h.Status(500))
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	app.WaitStatus(id, "failed")
	for sent := 2; sent <= 3; sent++ {
		app.SendAgain(id).Expect(http.StatusAccepted)
		delivery := app.WaitStatus(id, "failed").To(endpoint)
		assert.Equal(t, sent, receiver.Count())
		assert.Len(t, attempts(delivery), sent, "the log is kept")
		assert.Equal(t, 1, delivery.Attempts)
	}
}

func TestSendAgainDoesNotWaitForARetry(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Retries(3600)), h.NewReceiver(t, h.Status(500), h.Status(200))
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	app.WaitLog(id, 1)
	app.SendAgain(id).Expect(http.StatusAccepted)
	assert.Equal(t, 1, app.WaitStatus(id, "delivered").To(endpoint).Attempts)
}

func TestSendAgainFollowsARunningAttempt(t *testing.T) {
	t.Parallel()
	held, release := h.Gate(200)
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t, held)
	endpoint := app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `1`)
	receiver.Wait(1)
	app.SendAgain(id).Expect(http.StatusAccepted)
	other, otherReceiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	other.AddEndpoint(otherReceiver.URL)
	other.WaitStatus(other.Publish("invoice.paid", `1`, h.JSON{"inline": false}), "delivered")
	assert.Equal(t, 1, receiver.Count(), "later work has gone, and this still waits")

	release()
	assert.Len(t, attempts(app.WaitStatus(id, "delivered").To(endpoint)), 2)
	assert.Equal(t, 2, receiver.Count())
}

func TestSendAgainChoosesItsEndpoints(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	id := app.Publish("invoice.paid", `1`)
	sentTo := func(to ...h.Endpoint) []string {
		before := receiver.Count()
		app.SendAgain(id, to...).Expect(http.StatusAccepted)
		app.WaitSettled()
		return h.Map(receiver.Requests()[before:], func(request h.Request) string { return request.URI })
	}
	orders, test := app.AddEndpoint(receiver.URL+"/orders", filter("order.*")), app.AddEndpoint(receiver.URL+"/test", inTest)
	app.AddEndpoint(receiver.URL+"/off", turnOff)
	assert.Equal(t, "no_webhook", app.SendAgain(id).Problem(http.StatusConflict).Code)
	assert.Equal(t, "environment_mismatch", app.SendAgain(id, test).Problem(http.StatusConflict).Code)

	app.AddEndpoint(receiver.URL + "/first")
	assert.Equal(t, []string{"/first"}, sentTo(), "with no delivery, those that take it now")
	app.AddEndpoint(receiver.URL + "/later")
	assert.Equal(t, []string{"/orders"}, sentTo(orders), "the one named, whatever its filter")
	assert.ElementsMatch(t, []string{"/first", "/orders"}, sentTo(), "every delivery that it has")
}

func TestSendAgainKeepsToTheCeilings(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Ceilings(3, 1)), h.NewReceiver(t)
	app.AddEndpoint(receiver.URL)
	id := deliver(t, app, receiver).EventID()
	app.SendAgain(id).Expect(http.StatusAccepted)
	assert.Equal(t, "per_minute", app.WaitLog(id, 2).Log[1].Reason)
	assert.Equal(t, 1, receiver.Count())
}
