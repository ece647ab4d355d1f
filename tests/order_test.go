package tests

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A line is an ordered endpoint whose receiver refuses some events, on the default schedule. Ids name the key first.
type line struct {
	*h.App
	endpoint h.Endpoint
	receiver *h.Receiver
	refused  sync.Map
}

func newLine(t *testing.T, fields ...h.JSON) *line {
	t.Helper()
	l := &line{App: h.Shared(t).NewApp()}
	l.receiver = h.NewReceiver(t, func(w http.ResponseWriter, r *http.Request) {
		if _, refused := l.refused.Load(r.Header.Get("Webhook-Id")); refused {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	l.endpoint = l.AddEndpoint(l.receiver.URL, h.JSON{"ordered": true}.With(fields...))
	return l
}

func (l *line) publish(ids ...string) {
	for _, id := range ids {
		l.Publish("order.changed", `{}`, h.JSON{"id": id, "ordering_key": id[:1]})
	}
}

// jam publishes an event that fails, and others that wait behind it.
func (l *line) jam(first string, rest ...string) {
	l.refused.Store(first, true)
	l.publish(first)
	l.publish(rest...)
	l.WaitRow(first, "a failure", func(row h.Row) bool { return row.Deliveries[0].Attempts == 1 })
	for _, id := range rest {
		l.waitBehind(id, first)
	}
}

func (l *line) waitBehind(id, first string) {
	l.WaitRow(id, "it to wait behind "+first, func(row h.Row) bool {
		return row.Deliveries[0].WaitingFor == "ordered" && row.Deliveries[0].Behind == first
	})
}

func (l *line) got(key string) string {
	return strings.Join(slices.DeleteFunc(l.receiver.EventIDs(), func(id string) bool { return !strings.HasPrefix(id, key) }), " ")
}

func TestAFailureHoldsUpItsKeyAlone(t *testing.T) {
	t.Parallel()
	l := newLine(t)
	l.jam("a1", "a2", "a3", "a4")
	l.publish("b1", "b2")
	h.Query[string](t, h.Shared(t).Deployment.Env["DATABASE_URL"],
		"SELECT doorstep.publish($1, 'order.changed', '{}', id => 'a5', ordering_key => 'a')", l.ID)
	l.waitBehind("a5", "a1")
	l.WaitStatus("b2", "delivered")
	assert.Equal(t, "a1", l.got("a"))

	l.SendAgain("a3").Expect(http.StatusAccepted)
	l.WaitStatus("a3", "delivered")
	assert.True(t, h.Decode[h.TestResult](l.Post(l.endpoint.Path()+"/test", nil), http.StatusOK).OK)
	l.waitBehind("a4", "a1")
	skip := func(id string) *h.Response {
		return l.Post("/webhook/deliveries/"+id+"/skip", h.JSON{"endpoint_id": l.endpoint.ID})
	}
	assert.Equal(t, "skipped", h.Decode[h.Row](skip("a1"), http.StatusOK).Status)
	l.WaitSettled()
	assert.Equal(t, "a1 a3 a2 a4 a5", l.got("a"))
	assert.Equal(t, "ordered", l.Row("a2").Deliveries[0].Log[0].Reason)
	assert.Equal(t, "not_pending", skip("a2").Problem(http.StatusConflict).Code)
}

func TestHoweverTheFirstEndsTheNextGoes(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*line){
		"erased":    func(l *line) { l.Delete("/events/a1").Expect(http.StatusNoContent) },
		"cancelled": func(l *line) { l.Post("/events/a1/cancel", nil).Expect(http.StatusOK) },
		"failed": func(l *line) {
			l.UpdateOrg(h.Retries())
			l.StartRecovery(l.endpoint)
		},
		"no longer ordered": func(l *line) { l.UpdateEndpoint(l.endpoint, h.JSON{"ordered": nil}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLine(t)
			l.jam("a1", "a2", "a3")
			end(l)
			l.WaitStatus("a2", "delivered")
			l.WaitStatus("a3", "delivered")
		})
	}
}

func TestRecoverSendsWhatWasMissedFirst(t *testing.T) {
	t.Parallel()
	l := newLine(t, h.JSON{"status": "disabled"})
	l.publish("a1", "a2")
	l.UpdateEndpoint(l.endpoint, h.JSON{"status": "active"})
	l.jam("a3", "a4")
	l.refused.Clear()
	l.WaitRecovery(l.StartRecovery(l.endpoint))
	l.WaitSettled()
	assert.Equal(t, "a3 a1 a2 a3 a4", l.got("a"))
}

func TestRecoverStartsNothingBesideARunningAttemptOfItsKey(t *testing.T) {
	t.Parallel()
	l := newLine(t, h.JSON{"status": "disabled"})
	l.publish("a1", "b1")
	l.UpdateEndpoint(l.endpoint, h.JSON{"status": "active"})
	l.receiver.Answer(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Webhook-Id") == "a2" {
			select {
			case <-t.Context().Done():
			case <-r.Context().Done():
			}
		}
	})
	l.publish("a2")
	l.receiver.Wait(1)
	l.StartRecovery(l.endpoint)
	l.WaitStatus("b1", "delivered")
	assert.True(t, l.Row("a1").Deliveries[0].NextAttemptAt.After(l.receiver.Requests()[0].At.Add(10*time.Second)))
}

func TestUndoingACancelKeepsToTheFilterAndTheOrder(t *testing.T) {
	t.Parallel()
	l := newLine(t, h.JSON{"filter": `id != "b1"`})
	l.UpdateOrg(h.JSON{"paused": true})
	l.refused.Store("a1", true)
	l.publish("a1", "a2", "b1")
	server := h.Shared(t)
	server.WaitJob(server.StartJob("cancel", h.JSON{"app": l.ID}))
	server.WaitJob(server.StartJob("resend", h.JSON{"app": l.ID, "status": "cancelled"}))
	l.UpdateOrg(h.JSON{"paused": false})
	l.WaitStatus("b1", "filtered")
	l.waitBehind("a2", "a1")
}

func TestTurningOrderOnPutsWhatIsPendingInOrder(t *testing.T) {
	t.Parallel()
	l := newLine(t, h.JSON{"ordered": false})
	l.UpdateOrg(h.Ceilings(50, 0).With(h.JSON{"paused": true}))
	first := l.PublishMany(1100, "order.changed")[0] // more than one piece, and all with no key
	l.refused.Store(first, true)
	l.UpdateEndpoint(l.endpoint, h.JSON{"ordered": true})
	l.UpdateOrg(h.JSON{"paused": false})
	last := l.Publish("order.changed", `{}`)
	l.waitBehind(last, first)
	l.WaitRow(first, "a failure", func(row h.Row) bool { return row.Deliveries[0].Attempts == 1 })
	assert.Equal(t, []string{first}, l.receiver.EventIDs())

	l.UpdateEndpoint(l.endpoint, h.JSON{"status": "disabled"})
	l.Post("/webhook/deliveries/"+first+"/skip", h.JSON{"endpoint_id": l.endpoint.ID})
	l.WaitStatus(last, "skipped")
}

func TestAnEndpointsBudgetHoldsUpNoSibling(t *testing.T) {
	t.Parallel()
	app, limited, sibling := h.Shared(t).NewApp(), h.NewReceiver(t), h.NewReceiver(t)
	endpoint := app.AddEndpoint(limited.URL, h.JSON{"per_minute": 2})
	app.AddEndpoint(sibling.URL)
	ids := app.PublishMany(5, "invoice.paid")
	sibling.Wait(5)
	limited.Wait(2)
	var waiting []string
	h.Eventually(t, "three to wait for the budget", func() bool {
		waiting = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return app.Row(id).To(endpoint).WaitingFor != "endpoint_per_minute" })
		return len(waiting) == 3 && len(app.EventIDs("status=pending")) == 3
	})
	require.Equal(t, 2, limited.Count())

	app.Patch(endpoint.Path(), h.JSON{"per_minute": -1}).Problem(http.StatusUnprocessableEntity)
	app.UpdateEndpoint(endpoint, h.JSON{"per_minute": nil})
	app.WaitSettled()
	assert.Equal(t, "endpoint_per_minute", app.Row(waiting[0]).To(endpoint).Log[0].Reason)
}
