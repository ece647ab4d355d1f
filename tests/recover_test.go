package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestRecoverSendsWhatWasMissedWhileOff(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	app.Publish("invoice.before_the_endpoint", `1`)
	endpoint := app.AddEndpoint(receiver.URL, filter("invoice.*"))
	app.UpdateEndpoint(endpoint, turnOff)
	missed := app.PublishMany(3, "invoice.paid")
	app.Publish("order.sent", `1`)
	app.Publish("invoice.paid", `1`, inTest)
	assert.Subset(t, app.EventIDs("status=skipped"), missed)
	app.Post(endpoint.Path()+"/recover", h.JSON{"since": time.Now().Add(-time.Hour)}).Problem(http.StatusConflict)

	app.UpdateEndpoint(endpoint, turnOn)
	assert.Equal(t, 3, app.WaitRecovery(app.StartRecovery(endpoint)).Queued)
	assert.Zero(t, app.WaitRecovery(app.StartRecovery(endpoint)).Queued)
	app.WaitSettled()
	requireSameIDs(t, missed, receiver.EventIDs())
	requireSameIDs(t, missed, app.EventIDs("status=delivered"))
}

func TestRecoverKeepsToItsPeriodAndEndpoint(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(noRetry)
	sibling, receiver, others := app.NewSibling(), h.NewReceiver(t, h.Status(500)), h.NewReceiver(t, h.Status(500))
	endpoint := app.AddEndpoint(receiver.URL)
	app.AddEndpoint(others.URL)
	sibling.AddEndpoint(others.URL)
	first := publishApart(t, app, nil, nil)
	sibling.WaitStatus(sibling.Publish("invoice.paid", `1`), "failed")
	last := publishApart(t, app, nil, nil)
	app.WaitSettled()
	since, until := app.Row(first[1]).CreatedAt, app.Row(last[0]).CreatedAt.Add(2*time.Millisecond)

	receiver.Answer()
	assert.Equal(t, 2, app.WaitRecovery(app.StartRecovery(endpoint, h.JSON{"since": since, "until": until})).Queued)
	app.WaitSettled()
	sibling.WaitSettled()
	assert.ElementsMatch(t, []string{first[1], last[0]}, receiver.EventIDs()[4:])
	assert.Equal(t, 5, others.Count())

	for _, bad := range []h.JSON{{"since": "yesterday"}, {"since": until, "until": since}} {
		assert.Contains(t, app.Post(endpoint.Path()+"/recover", bad).Problem(http.StatusUnprocessableEntity).Detail, "since")
	}
}

func TestRecoveryOutlivesItsProcessAndKeepsToTheCeilings(t *testing.T) {
	t.Parallel()
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	doomed := deployment.Start(h.API)
	app := doomed.NewApp(h.Ceilings(8, 0))
	endpoint := app.AddEndpoint(receiver.URL)
	app.UpdateEndpoint(endpoint, turnOff)
	missed := app.PublishMany(2500, "invoice.paid")
	app.UpdateEndpoint(endpoint, turnOn)
	recovery := app.StartRecovery(endpoint)
	require.Equal(t, "running", recovery.Status)
	doomed.Kill()

	app = app.Via(deployment.Start(h.All))
	deployment.Start(h.Worker)
	assert.Equal(t, len(missed), app.WaitRecovery(recovery).Queued)
	receiver.Wait(len(missed))
	app.WaitSettled()
	requireSameIDs(t, missed, receiver.EventIDs())
	assert.LessOrEqual(t, receiver.Peak(), 8)
}
