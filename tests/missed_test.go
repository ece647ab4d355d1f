package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestARowNamesTheEndpointsThatMissedIt(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	on := app.AddEndpoint(receiver.URL)
	invoices := app.AddEndpoint(receiver.URL, filter("invoice.*"), turnOff)
	first := app.Publish("invoice.paid", `1`, h.JSON{"tags": []string{"one"}})
	all := app.AddEndpoint(receiver.URL, turnOff)
	second, order := app.Publish("invoice.sent", `1`), app.Publish("order.sent", `1`, h.JSON{"tags": []string{"one"}})
	app.WaitSettled()
	assert.Equal(t, [][]string{{all.ID}, {invoices.ID, all.ID}, {invoices.ID}}, h.Map(app.Rows(""), func(row h.Row) []string { return row.MissedBy }))

	for query, want := range map[string][]string{
		invoices.ID:                                     {second, first},
		invoices.ID + "&status=skipped":                 {second, first},
		invoices.ID + "&status=failed":                  {},
		invoices.ID + "&tag=one":                        {first},
		invoices.ID + "&type=invoice.sent":              {second},
		all.ID + "&status=skipped&status=failed":        {order, second},
		all.ID + "&status=skipped&type=order.*&tag=one": {order},
		on.ID + "&status=skipped":                       {},
	} {
		assert.Equal(t, want, app.EventIDs("endpoint_id="+query), query)
	}

	app.UpdateEndpoint(invoices, turnOn)
	app.SendAgain(second, invoices).Expect(http.StatusAccepted)
	app.WaitSettled()
	assert.Equal(t, []string{all.ID}, app.Row(second).MissedBy)
	assert.Equal(t, []string{first}, app.EventIDs("status=skipped&endpoint_id="+invoices.ID))
	app.WaitRecovery(app.StartRecovery(invoices))
	app.Delete(all.Path()).Expect(http.StatusNoContent)
	for _, row := range app.Rows("") {
		assert.Equal(t, []string{}, row.MissedBy)
	}
}

func TestSendAgainLeavesOutEndpointsThatAreOff(t *testing.T) {
	t.Parallel()
	app, kept, dropped := h.Shared(t).NewApp(), h.NewReceiver(t), h.NewReceiver(t)
	on, off := app.AddEndpoint(kept.URL), app.AddEndpoint(dropped.URL)
	id := app.Publish("invoice.paid", `1`)
	before := app.WaitStatus(id, "delivered").To(off)
	app.UpdateEndpoint(off, turnOff)
	assert.Equal(t, "endpoint_disabled", app.SendAgain(id, off).Problem(http.StatusConflict).Code)
	app.SendAgain(id).Expect(http.StatusAccepted)
	kept.Wait(2)
	assert.Equal(t, before, app.WaitStatus(id, "delivered").To(off))

	app.UpdateEndpoint(on, turnOff)
	for _, event := range []string{id, app.Publish("invoice.missed", `1`)} {
		assert.Equal(t, "endpoint_disabled", app.SendAgain(event).Problem(http.StatusConflict).Code)
	}
}

func TestADeliverySaysWhyItWaitsWithTheAPIAndAWorkerApart(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	api := deployment.Start(h.API, h.Env{"DOORSTEP_INLINE_MAX": "0"})
	deployment.Start(h.Worker)
	for reason, c := range map[string]struct {
		org     h.JSON
		answer  http.HandlerFunc
		before  int
		hasTime bool
	}{
		"retry":         {answer: h.Status(500), hasTime: true},
		"paused":        {org: pause, answer: h.Status(200)},
		"per_minute":    {org: h.Ceilings(3, 1), answer: h.Status(200), before: 1, hasTime: true},
		"max_in_flight": {org: h.Ceilings(1, 0), answer: h.Hang, before: 1},
		"endpoint_down": {org: unthrottled, answer: h.Status(500), before: 50, hasTime: true},
	} {
		app, receiver := api.NewApp(c.org), h.NewReceiver(t, c.answer)
		app.AddEndpoint(receiver.URL)
		app.PublishMany(c.before, "earlier")
		receiver.Wait(c.before)
		app.WaitRow(app.Publish("invoice.paid", `1`), "a wait for "+reason, func(row h.Row) bool {
			d := row.Deliveries[0]
			return d.WaitingFor == reason && (d.WaitingUntil != nil) == c.hasTime
		})
	}
}
