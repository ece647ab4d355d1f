package pages

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func queuePath(app *h.App) string { return "/dashboard/queues/api/queues/org:" + app.OrgID }

func tasks(server *h.Server, app *h.App, state string) []string {
	response := server.Get(queuePath(app) + "/" + state + "_tasks")
	if response.Status != http.StatusOK {
		return nil // the queue is not made yet
	}
	return h.Map(h.Decode[struct{ Tasks []h.Named }](response, http.StatusOK).Tasks, func(task h.Named) string { return task.ID })
}

// withParkedRetry returns an app with one event, which failed and has a task that waits for the retry.
func withParkedRetry(t *testing.T, server *h.Server, org ...h.JSON) (*h.App, *h.Receiver) {
	t.Helper()
	app, receiver := server.NewApp(h.Retries(3600).With(org...)), h.NewReceiver(t, h.Status(http.StatusBadGateway), h.Status(http.StatusOK))
	app.AddEndpoint(receiver.URL)
	app.Publish("invoice.paid", `{}`)
	h.Eventually(t, "the retry's task", func() bool { return len(tasks(server, app, "scheduled")) == 1 })
	return app, receiver
}

func TestRunMakesTheDeliveryDueNow(t *testing.T) {
	t.Parallel()
	for _, button := range []string{"one", "batch", "all", "archived"} {
		t.Run(button, func(t *testing.T) {
			t.Parallel()
			server := h.Shared(t)
			app, receiver := withParkedRetry(t, server)
			path, task := queuePath(app)+"/scheduled_tasks", tasks(server, app, "scheduled")[0]
			switch button {
			case "one":
				server.Post(path+"/"+task+":run", nil).Expect(http.StatusNoContent)
			case "batch":
				server.Post(path+":batch_run", h.JSON{"task_ids": []string{task, "gone"}}).Expect(http.StatusOK)
			case "all":
				server.Post(path+":run_all", nil).Expect(http.StatusOK)
			default:
				server.Post(path+"/"+task+":archive", nil).Expect(http.StatusNoContent)
				server.Post(queuePath(app)+"/archived_tasks:run_all", nil).Expect(http.StatusOK)
			}
			app.WaitStatus(receiver.EventIDs()[0], "delivered")
			require.Equal(t, 2, receiver.Count())
		})
	}
}

func TestArchiveAndDeleteStrandNothing(t *testing.T) {
	t.Parallel()
	for method, button := range map[string]string{http.MethodPost: ":archive_all", http.MethodDelete: ":delete_all"} {
		t.Run(button, func(t *testing.T) {
			t.Parallel()
			server := h.Shared(t)
			app, receiver := withParkedRetry(t, server, h.Retries(4))
			server.Do(method, queuePath(app)+"/scheduled_tasks"+button, nil).Expect(http.StatusOK)
			require.Empty(t, tasks(server, app, "scheduled"))
			app.WaitStatus(receiver.EventIDs()[0], "delivered")
		})
	}
}

func TestDeletingTasksThatAreReadyStrandsNothing(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp(h.Ceilings(20, 0))
	app.AddEndpoint(receiver.URL)
	// A task is ready only until its worker takes it, so work is kept coming until one is caught.
	var ids []string
	h.Eventually(t, "a task to be deleted", func() bool {
		ids = append(ids, app.PublishMany(100, "invoice.paid", h.JSON{"inline": false})...)
		for deadline := time.Now().Add(time.Second); receiver.Count() < len(ids) && time.Now().Before(deadline); {
			response := server.Delete(queuePath(app) + "/pending_tasks:delete_all")
			if response.Status == http.StatusOK && h.Decode[struct{ Deleted int }](response, http.StatusOK).Deleted > 0 {
				return true
			}
		}
		return false
	})
	app.WaitSettled()
	require.ElementsMatch(t, ids, receiver.EventIDs())
}

func TestButtonsThatCannotWorkSaySo(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, _ := withParkedRetry(t, server)
	const chores = "/dashboard/queues/api/queues/doorstep:chores"
	for _, refused := range [][3]string{
		{http.MethodPost, queuePath(app) + "/active_tasks:cancel_all", "cannot be cancelled"},
		{http.MethodDelete, queuePath(app), "has pending deliveries"},
		{http.MethodPost, chores + ":pause", "cannot be paused"},
		{http.MethodPost, chores + "%3Apause", "cannot be paused"},
		{http.MethodDelete, chores, "cannot be paused or deleted"},
	} {
		require.Contains(t, string(server.Do(refused[0], refused[1], nil).Expect(http.StatusConflict).Body), refused[2])
	}
}

func TestAPauseIsTheSameEverywhere(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, admin := server.NewApp(), signedIn(t, server.URL, h.AdminKey)
	admin.get("/dashboard/orgs/" + app.OrgID).submit("/pause").ok().says("This organisation is paused")
	require.True(t, app.Org().Paused)
	require.True(t, h.Get[struct{ Current struct{ Paused bool } }](server.Client, queuePath(app)).Current.Paused)

	server.Post(queuePath(app)+":resume", nil).Expect(http.StatusNoContent)
	require.False(t, app.Org().Paused)
}
