package pages

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestRunAllRunsTheRetriesThatHaveNoTaskToo(t *testing.T) {
	t.Parallel()
	const endpoints, events = 10, 27 // too few failures on any one for a hold
	server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(http.StatusBadGateway))
	app := server.NewApp(h.Retries(3600), h.JSON{"limits": h.JSON{"max_endpoints": endpoints + 1, "per_minute": 0}})
	for range endpoints {
		app.AddEndpoint(receiver.URL)
	}
	off := app.AddEndpoint(receiver.URL, h.JSON{"event_types": []string{"invoice.late"}})
	ids := append(app.PublishMany(events-1, "invoice.paid"), app.Publish("invoice.late", `{}`))
	for _, id := range ids {
		app.WaitRow(id, "every first attempt", func(row h.Row) bool {
			return !slices.ContainsFunc(row.Deliveries, func(d h.Delivery) bool { return d.Attempts == 0 })
		})
	}
	app.UpdateEndpoint(off, h.JSON{"status": "disabled"})
	bystander, _ := withParkedRetry(t, server)

	receiver.Answer(h.Status(http.StatusOK))
	ran := h.Decode[struct{ Scheduled int }](server.Post(queuePath(app)+"/retry_tasks:run_all", nil), http.StatusOK)
	require.Equal(t, endpoints*events, ran.Scheduled)
	receiver.Wait(2*endpoints*events + 1)
	require.Equal(t, "pending", app.Row(ids[events-1]).To(off).Status)
	require.Equal(t, "pending", bystander.Rows("")[0].Status)
}

func TestInABrowserRunAllSaysHowManyItRan(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, receiver := withParkedRetry(t, server)
	b := newBrowser(t, server.URL)
	b.signIn(server.NewKey("admin"))
	b.open("/dashboard/queues/queues/org:" + app.OrgID + "?status=scheduled")
	b.sees(tasks(server, app, "scheduled")[0][:8])
	b.press("More Actions")
	const item = `[...document.querySelectorAll("[role=menuitem]")].find(item => item.innerText === "Run All")`
	b.until(item)
	b.read(item + `.click(), ""`) // the menu moves as it opens
	b.sees("with or without a task here: 1.")
	receiver.Wait(2)
	h.Eventually(t, "no task to be left over", func() bool { return len(tasks(server, app, "pending")) == 0 })
}
