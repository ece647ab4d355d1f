package tests

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A canceller cancels all of an app's events that have a type.
type canceller func(server *h.Server, app *h.App, eventType string)

func withEachCancel(t *testing.T, test func(t *testing.T, cancel canceller)) {
	t.Helper()
	for name, cancel := range map[string]canceller{
		"one by one": func(_ *h.Server, app *h.App, eventType string) {
			for _, id := range app.EventIDs("type=" + eventType) {
				app.Cancel(id)
			}
		},
		"in bulk": func(server *h.Server, app *h.App, eventType string) {
			server.RunJob("cancel", h.JSON{"app": app.ID, "type": eventType})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cancel)
		})
	}
}

func TestNeitherAProbeNorTheEndOfAHoldSendsWhatIsCancelled(t *testing.T) {
	t.Parallel()
	withEachCancel(t, func(t *testing.T, cancel canceller) {
		// Some wait for a retry, which the end of the hold brings forward. The rest are due, and next to be probes.
		app, endpoint, receiver, cancelled := startOutage(t, 90)
		cancel(h.Shared(t), app, "campaign.sent")
		h.Eventually(t, "the last attempt to end", func() bool { return app.Org().Usage.InFlight == 0 })
		require.True(t, app.Endpoint(endpoint).Held)
		before := receiver.Count()

		receiver.Answer()
		probe := app.Publish("invoice.paid", `1`)
		app.WaitStatus(probe, "delivered")
		assert.False(t, app.Endpoint(endpoint).Held)
		later := app.Publish("invoice.paid", `2`)
		app.WaitSettled()
		assert.Equal(t, []string{probe, later}, receiver.EventIDs()[before:])
		requireSameIDs(t, cancelled, app.EventIDs("status=cancelled"))
	})
}

func TestRunInAsynqmonSendsNothingThatIsCancelled(t *testing.T) {
	t.Parallel()
	withEachCancel(t, func(t *testing.T, cancel canceller) {
		server, receiver := h.Shared(t), h.NewReceiver(t, h.Status(500))
		app := server.NewApp(h.Retries(3600))
		app.AddEndpoint(receiver.URL)
		scheduled := "/dashboard/queues/api/queues/org:" + app.OrgID + "/scheduled_tasks"
		awaitTasks := func(n int) (tasks []h.Named) {
			h.Eventually(t, "the retries' tasks", func() bool {
				if answer := server.Get(scheduled); answer.Status == http.StatusOK { // else the queue is not made yet
					tasks = h.Decode[struct{ Tasks []h.Named }](answer, http.StatusOK).Tasks
				}
				return len(tasks) == n
			})
			return tasks
		}
		cancelled := app.PublishMany(3, "bad")
		tasks := awaitTasks(3)
		kept := app.Publish("good", `1`)
		awaitTasks(4)
		cancel(server, app, "bad")

		// The page was open before the cancel, so it can name tasks that a worker has since removed.
		receiver.Answer()
		assert.Contains(t, []int{http.StatusNoContent, http.StatusNotFound}, server.Post(scheduled+"/"+tasks[0].ID+":run", nil).Status)
		server.Post(scheduled+":batch_run", h.JSON{"task_ids": []string{tasks[1].ID}}).Expect(http.StatusOK)
		assert.Equal(t, 1, h.Decode[struct{ Scheduled int }](server.Post(scheduled+":run_all", nil), http.StatusOK).Scheduled)
		app.WaitSettled()
		assert.Equal(t, []string{kept}, receiver.EventIDs()[4:])
		requireSameIDs(t, cancelled, app.EventIDs("status=cancelled"))
	})
}

func TestALongPollThatIsWaitingGetsNothingThatIsCancelled(t *testing.T) {
	t.Parallel()
	withEachCancel(t, func(t *testing.T, cancel canceller) {
		deployment := h.NewDeployment(t)
		polled, other := deployment.Start(h.API), deployment.Start(h.API)
		app := other.NewApp()
		answered := startLongPoll(t, deployment.Postgres(), app.Via(polled))

		// Awake, it would be given the event before the cancel.
		polled.Freeze()
		app.Publish("bad", `1`)
		cancel(other, app, "bad")
		polled.Signal(syscall.SIGCONT)
		kept := app.Publish("good", `1`)

		answer := <-answered
		require.NotNil(t, answer)
		events := h.Decode[h.Page[h.Event]](answer, http.StatusOK).Data
		assert.Equal(t, []string{kept}, h.Map(events, func(event h.Event) string { return event.ID }))
	})
}
