package tests

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

// A crowd is a batch that has filled its organisation's slots, with the rest leased and waiting behind them.
type crowd struct {
	app      *h.App // by way of another process than the one that holds the batch
	receiver *h.Receiver
	endpoint h.Endpoint
	ids      []string
	release  func()
}

const crowdSlots, crowdSize = 32, 100

func TestDeliveriesThatWaitForASlotInline(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	holder, other, postgres := deployment.Start(h.All), deployment.Start(h.API), deployment.Postgres()
	gather := func(t *testing.T) crowd {
		t.Helper()
		held, release := h.Gate(200)
		app, receiver := holder.NewApp(h.Ceilings(crowdSlots, 0)), h.NewReceiver(t, held)
		c := crowd{app: app.Via(other), receiver: receiver, endpoint: app.AddEndpoint(receiver.URL), release: release}
		c.ids = app.PublishMany(crowdSize, "invoice.paid")
		receiver.Wait(crowdSlots)
		return c
	}
	leased := func(t *testing.T, c crowd) (deliveries int) {
		t.Helper()
		const query = "SELECT count(lease) FROM doorstep.backlog b JOIN doorstep.endpoints e ON e.pk = b.endpoint_pk WHERE e.id = $1"
		require.NoError(t, postgres.QueryRow(t.Context(), query, c.endpoint.ID).Scan(&deliveries))
		return deliveries
	}

	t.Run("keep to the ceiling and log the wait", func(t *testing.T) {
		c := gather(t)
		first := c.receiver.EventIDs()
		c.release()
		c.app.WaitSettled()
		requireSameIDs(t, c.ids, c.receiver.EventIDs())
		assert.Equal(t, crowdSlots, c.receiver.Peak())
		for _, id := range c.ids {
			if delivery := c.app.Row(id).To(c.endpoint); slices.Contains(first, id) {
				require.Equal(t, []string{"delivered"}, delivery.Outcomes())
			} else {
				requireThrottledOnce(t, delivery, "max_in_flight", "delivered")
			}
		}
	})
	t.Run("follow a new URL", func(t *testing.T) {
		c, moved := gather(t), h.NewReceiver(t)
		c.app.UpdateEndpoint(c.endpoint, h.JSON{"url": moved.URL})
		c.release()
		c.app.WaitSettled()
		assert.Equal(t, []int{crowdSlots, crowdSize - crowdSlots}, []int{c.receiver.Count(), moved.Count()})
	})
	t.Run("are signed with a new secret", func(t *testing.T) {
		c := gather(t)
		secret := c.app.RotateSecret(c.endpoint, h.JSON{"overlap_seconds": 0})
		c.release()
		for _, request := range c.receiver.Wait(crowdSize)[crowdSlots:] {
			_, err := webhook.ParseEvent(request.Body, request.Header, secret)
			require.NoError(t, err)
		}
	})
	t.Run("leave out an erased event", func(t *testing.T) {
		c := gather(t)
		first := c.receiver.EventIDs()
		waiting := slices.DeleteFunc(c.ids, func(id string) bool { return slices.Contains(first, id) })
		c.app.Delete("/events/" + waiting[0]).Expect(http.StatusNoContent)
		c.release()
		c.app.WaitSettled()
		requireSameIDs(t, slices.Concat(first, waiting[1:]), c.receiver.EventIDs())
	})
	for name, stop := range map[string]func(crowd){
		"a pause":                func(c crowd) { c.app.UpdateOrg(pause) },
		"turning off":            func(c crowd) { c.app.UpdateEndpoint(c.endpoint, h.JSON{"status": "disabled"}) },
		"deleting the endpoint":  func(c crowd) { c.app.Delete(c.endpoint.Path()).Expect(http.StatusNoContent) },
		"deleting the app":       func(c crowd) { other.Delete("/v1/apps/" + c.app.ID).Expect(http.StatusNoContent) },
		"deleting the whole org": func(c crowd) { other.Delete("/v1/orgs/" + c.app.OrgID).Expect(http.StatusNoContent) },
	} {
		t.Run("are stopped by "+name, func(t *testing.T) {
			c := gather(t)
			stop(c)
			c.release()
			h.Eventually(t, "the leases to end", func() bool { return leased(t, c) == 0 })
			assert.Equal(t, crowdSlots, c.receiver.Count())
		})
	}
	t.Run("are sent or given back when their process stops", func(t *testing.T) {
		c := gather(t)
		holder.Signal(syscall.SIGTERM)
		c.release()
		require.Zero(t, holder.ExitCode())
		require.Zero(t, leased(t, c))
		deployment.Start(h.Worker)
		c.app.WaitSettled()
		requireSameIDs(t, c.ids, c.receiver.EventIDs())
	})
}
