package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func feedOf(app *h.App) []string {
	return h.Map(h.Get[h.Page[h.Event]](app.Client, "/events").Data, func(e h.Event) string { return e.ID })
}

func TestCancelEndsAllThatIsNotDelivered(t *testing.T) {
	t.Parallel()
	app, good, bad := h.Shared(t).NewApp(h.Retries(3600)), h.NewReceiver(t), h.NewReceiver(t, h.Status(500))
	served, failing, off := app.AddEndpoint(good.URL), app.AddEndpoint(bad.URL), app.AddEndpoint(bad.URL)
	app.UpdateEndpoint(off, turnOff)
	id := app.Publish("invoice.paid", `1`)
	app.WaitRow(id, "two attempts", func(row h.Row) bool { return row.To(served).Attempts+row.To(failing).Attempts == 2 })

	row := app.Cancel(id)
	assert.Equal(t, []string{"delivered", "delivered", "cancelled"}, []string{row.Status, row.To(served).Status, row.To(failing).Status})
	assert.Equal(t, []string{"failed"}, row.To(failing).Outcomes())
	assert.Empty(t, row.MissedBy)
	assert.Equal(t, row, app.Cancel(id))
	assert.Empty(t, feedOf(app))
	assert.Equal(t, []string{id}, app.EventIDs("status=cancelled"))

	app.UpdateEndpoint(off, turnOn)
	for _, endpoint := range []h.Endpoint{failing, off} {
		recovery := app.WaitRecovery(app.StartRecovery(endpoint))
		assert.Zero(t, recovery.Queued+recovery.Released)
	}
	bad.Answer()
	app.SendAgain(id, failing).Expect(http.StatusAccepted)
	app.WaitRow(id, "the delivery", func(row h.Row) bool { return row.To(failing).Status == "delivered" })
	assert.Equal(t, 2, bad.Count())
	assert.Empty(t, feedOf(app))
}

func TestCancelOfAnEventWithNoDeliveryThatIsStillInTheOutbox(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	app := deployment.Start(h.API).NewApp()
	var id, kept string
	require.NoError(t, deployment.Postgres().QueryRow(t.Context(),
		"SELECT doorstep.publish($1, 'a', '1'::json), doorstep.publish($1, 'a', '2'::json)", app.ID).Scan(&id, &kept))
	assert.Equal(t, "cancelled", app.Cancel(id).Status)
	assert.Equal(t, []string{kept}, feedOf(app))
	assert.Equal(t, []string{id}, app.EventIDs("status=cancelled"))
	assert.Equal(t, []string{kept}, app.EventIDs("status=skipped"))
}

func TestAnAttemptThatIsRunningAtACancelIsRecordedAsItTurnsOut(t *testing.T) {
	t.Parallel()
	for code, want := range map[int][2]string{200: {"delivered", "delivered"}, 500: {"failed", "cancelled"}} {
		answer, open := h.Gate(code)
		app, receiver := h.Shared(t).NewApp(h.Retries(1)), h.NewReceiver(t, answer)
		app.AddEndpoint(receiver.URL)
		id := app.Publish("invoice.paid", `1`)
		receiver.Wait(1)
		assert.Equal(t, "cancelled", app.Cancel(id).Status)
		open()
		delivery := app.WaitLog(id, 1)
		assert.Equal(t, want, [2]string{delivery.Log[0].Outcome, delivery.Status})
		assert.Equal(t, 1, delivery.Attempts)
		assert.Nil(t, delivery.NextAttemptAt)
	}
}

func TestWhatIsSentAgainAfterACancelFollowsTheRunningAttempt(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	for _, again := range []func(*h.App, string){
		func(app *h.App, id string) { app.SendAgain(id).Expect(http.StatusAccepted) },
		func(app *h.App, _ string) { server.RunJob("resend", h.JSON{"app": app.ID, "status": "cancelled"}) },
	} {
		answer, open := h.Gate(500)
		app, receiver := server.NewApp(h.Retries(3600)), h.NewReceiver(t, answer)
		app.AddEndpoint(receiver.URL)
		id := app.Publish("invoice.paid", `1`)
		receiver.Wait(1)
		app.Cancel(id)
		again(app, id)
		receiver.Answer()
		open()
		assert.Equal(t, []string{"failed", "delivered"}, app.WaitStatus(id, "delivered").Deliveries[0].Outcomes())
		assert.Equal(t, 1, receiver.Peak())
	}
}
