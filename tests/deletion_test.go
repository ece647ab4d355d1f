package tests

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestErasingAnEvent(t *testing.T) {
	t.Parallel()
	server, receiver := h.Serve(t), h.NewReceiver(t, h.Reply(500, "erase this answer"), h.Status(200))
	app, db := server.NewApp(h.Retries(3600)), server.Deployment.Postgres()
	app.AddEndpoint(receiver.URL)
	id := app.Publish("invoice.paid", `"erase this data"`, tagged("erase this tag"))
	app.WaitLog(id, 1)
	kept := deliver(t, app, receiver).EventID()
	require.Positive(t, storedRows(t, db, "erase this"))

	app.NewSibling().Delete("/events/" + id).Problem(http.StatusNotFound)
	app.Delete("/events/" + id).Expect(http.StatusNoContent)
	app.Get("/webhook/events/" + id).Problem(http.StatusNotFound)
	app.SendAgain(id).Problem(http.StatusNotFound)
	assert.Equal(t, []string{kept}, app.EventIDs(""))
	assert.Equal(t, []string{kept}, feedIDs(app, ""))
	assert.Zero(t, storedRows(t, db, "erase this"))
}

func TestDeletedEndpointGetsNoFurtherAttempt(t *testing.T) {
	t.Parallel()
	held, release := h.Gate(500)
	app, doomed, kept := h.Shared(t).NewApp(h.Ceilings(1, 0), h.Retries(0)), h.NewReceiver(t, held), h.NewReceiver(t)
	endpoint := app.AddEndpoint(doomed.URL)
	ids := app.PublishMany(20, "invoice.paid")
	doomed.Wait(1)
	app.Delete(endpoint.Path()).Expect(http.StatusNoContent)
	assert.Empty(t, app.Row(ids[19]).Deliveries)
	assert.Empty(t, app.Rows("status=pending"))
	requireSameIDs(t, ids, app.EventIDs("status=skipped"))

	release()
	app.AddEndpoint(kept.URL)
	app.PublishMany(20, "invoice.paid")
	kept.Wait(20)
	assert.Equal(t, 1, doomed.Count())
}

func TestDeletingEndpointsNeverFailsAPublish(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(unthrottled), h.NewReceiver(t)
	h.Concurrently(t, 6, func(i int) bool {
		for range 25 {
			if i < 2 {
				app.Delete(app.AddEndpoint(receiver.URL).Path()).Expect(http.StatusNoContent)
			} else {
				app.Publish("invoice.paid", `1`)
			}
		}
		return true
	})
	assert.Len(t, app.Rows("status=skipped"), 100)
}

func TestPublishSurvivesADeletionHalfwayThroughIt(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	// The trigger holds the publish after it has chosen its endpoints, until the lock is released.
	execSQL(t, db, `SELECT pg_advisory_lock(1);
		CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER hold BEFORE INSERT ON doorstep.events FOR EACH ROW WHEN (NEW.app_pk <> doorstep.system_app()) EXECUTE FUNCTION hold()`)

	id := h.Concurrently(t, 2, func(i int) string {
		if i == 0 {
			return app.Publish("invoice.paid", `1`)
		}
		h.Eventually(t, "the publish to be held", func() bool { return lockWaits(t, db) >= 1 })
		app.Delete(endpoint.Path()).Expect(http.StatusNoContent)
		h.Eventually(t, "the purge to wait or to end", func() bool { return lockWaits(t, db) >= 2 || storedRows(t, db, endpoint.ID) == 0 })
		execSQL(t, db, "SELECT pg_advisory_unlock(1)")
		return ""
	})[0]
	h.Eventually(t, "the purge", func() bool { return storedRows(t, db, endpoint.ID) == 0 })
	assert.Equal(t, []string{id}, app.EventIDs("status=skipped"))
}

func TestIDUsedAgainInheritsNothing(t *testing.T) {
	t.Parallel()
	for kind, remake := range map[string]func(server *h.Server, app *h.App){
		"app": func(server *h.Server, app *h.App) {
			app.Delete("").Expect(http.StatusNoContent)
			app.Post("/events", h.EventBody("a", `1`)).Problem(http.StatusNotFound)
			server.Post("/v1/orgs/"+app.OrgID+"/apps", h.JSON{"id": app.ID}).Expect(http.StatusCreated)
			app.UpdateOrg(h.Ceilings(3, 0))
		},
		"organisation": func(server *h.Server, app *h.App) {
			server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
			app.Get("").Problem(http.StatusNotFound)
			server.NewApp(h.JSON{"id": app.OrgID}, h.Ceilings(3, 1))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server, old, fresh := h.Shared(t), h.NewReceiver(t), h.NewReceiver(t)
			app := server.NewApp(h.Ceilings(3, 1))
			app.AddEndpoint(old.URL)
			customer := app.As(server.NewKey("customer", h.JSON{"app_id": app.ID}))
			deliver(t, app, old)
			customer.WaitLog(app.Publish("invoice.paid", `1`, keyed("once")), 1)

			remake(server, app)
			customer.Get("/webhook/deliveries").Problem(http.StatusUnauthorized)
			assert.Empty(t, app.Rows(""))
			assert.Empty(t, feedIDs(app, ""))
			app.AddEndpoint(fresh.URL)
			assert.Len(t, app.WaitStatus(app.Publish("invoice.paid", `2`, keyed("once")), "delivered").Deliveries, 1)
			assert.Equal(t, 1, old.Count())
		})
	}
}

func TestDeletedOrganisationLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s"})
	app, receiver := server.NewApp(h.Retries(3600)), h.NewReceiver(t, h.Status(200), h.Reply(500, "left behind"))
	db, queues := server.Deployment.Postgres(), server.Deployment.Redis()
	app.AddEndpoint(receiver.URL, h.JSON{"description": "left behind"})
	app.PublishMany(10, "invoice.paid", tagged("left behind"))
	receiver.Wait(10)
	queueKeys := func() []string {
		keys, err := queues.Keys(t.Context(), "asynq:{org:"+app.OrgID+"}:t:*").Result()
		require.NoError(t, err)
		return keys
	}
	h.Eventually(t, "tasks in the queue", func() bool { return len(queueKeys()) > 0 })

	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	h.Eventually(t, "its rows to go", func() bool { return storedRows(t, db, "left behind")+storedRows(t, db, app.OrgID) == 0 })
	h.Eventually(t, "its tasks to go", func() bool { return len(queueKeys()) == 0 })
}

func TestRetentionDuringPublishing(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_RETENTION": "3s"})
	app, db := deployment.Start(h.API).NewApp(unthrottled, h.Retries(3600)), deployment.Postgres()
	stuck, receiver := h.NewReceiver(t, h.Status(500), h.Status(200)), h.NewReceiver(t)
	app.AddEndpoint(stuck.URL, filter("stuck"))
	app.AddEndpoint(receiver.URL, filter("invoice.*"))
	pending := app.Publish("stuck", `1`)
	app.WaitLog(pending, 1)
	app.PublishMany(100, "invoice.old")
	h.Concurrently(t, 2, func(int) []string { return app.PublishMany(50_000, "old") })

	via := []*h.App{app.Via(deployment.Start(h.All)), app.Via(deployment.Start(h.All))}
	var published []string
	h.EventuallyWithin(t, 2*time.Minute, "the old events to go", func() bool {
		published = append(published, h.Concurrently(t, 4, func(i int) string { return via[i%2].Publish("invoice.paid", `1`) })...)
		return len(h.Get[h.Page[h.Row]](app.Client, "/webhook/deliveries?type=old&limit=1").Data) == 0
	})
	h.Eventually(t, "all but the pending event to go", func() bool { return len(app.Rows("")) <= 1 })
	assert.Equal(t, []string{pending}, feedIDs(app, ""))
	assert.Subset(t, receiver.EventIDs(), published)

	app.SendAgain(pending).Expect(http.StatusAccepted)
	h.Eventually(t, "the last event to go once it has ended", func() bool { return len(app.Rows("")) == 0 })
	assert.Equal(t, 2, stuck.Count())
	var deadlocks int
	require.NoError(t, db.QueryRow(t.Context(), "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()").Scan(&deadlocks))
	assert.Zero(t, deadlocks)
}
