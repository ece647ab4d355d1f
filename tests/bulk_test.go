package tests

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func acrossApps(c *h.Client, query string) []string {
	return h.Map(h.List[h.Row](c, "/v1/deliveries?limit=2&"+query), func(row h.Row) string { return row.EventID })
}

func TestTheListAcrossAppsIsCompleteAndJobsTakeWhatItLists(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	one, other := server.NewApp(noRetry), server.NewApp()
	sibling := one.NewSibling()
	endpoint := one.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL)
	sibling.AddEndpoint(h.NewReceiver(t).URL)
	failed := one.Publish("rare.one", `1`, h.JSON{"tags": []string{"x"}})
	delivered := sibling.Publish("rare.two", `1`, h.JSON{"tags": []string{"x"}})
	inTesting, cancelled := other.Publish("rare.one", `1`, inTest), other.Publish("rare.two", `1`)
	other.Cancel(cancelled)
	other.PublishMany(2100, "common", h.JSON{"tags": []string{"x"}})
	one.WaitSettled()
	sibling.WaitSettled()

	for query, want := range map[string][]string{
		"type=rare.*":                           {cancelled, inTesting, delivered, failed},
		"type=rare.one&type=none":               {inTesting, failed},
		"tag=x&type=rare.*":                     {delivered, failed},
		"tag=x&status=failed":                   {failed},
		"status=delivered":                      {delivered},
		"status=cancelled&status=failed":        {cancelled, failed},
		"status=skipped&type=rare.*":            {inTesting},
		"environment=test":                      {inTesting},
		"org=" + one.OrgID:                      {delivered, failed},
		"org=" + one.OrgID + "&app=" + other.ID: {},
		"app=" + sibling.ID:                     {delivered},
		"app=nobody":                            {},
		"endpoint_id=" + endpoint.ID:            {failed},
	} {
		assert.Equal(t, want, acrossApps(server.Client, query), query)
	}
	preview := h.Decode[h.Job](server.Post("/v1/bulk", h.JSON{"action": "erase", "filter": h.JSON{"tag": "x"}, "dry_run": true}), http.StatusOK)
	assert.Equal(t, 2102, preview.Matched)
	assert.Len(t, preview.Sample, 10)
	assert.Empty(t, h.List[h.Job](server.Client, "/v1/bulk"))
	assert.Equal(t, 2102, server.RunJob("erase", h.JSON{"tag": []string{"x", "y"}}))
	assert.Equal(t, []string{cancelled, inTesting}, acrossApps(server.Client, "since=2020-01-01"))
}

func TestBulkCancelHoldsUntilAResendOfWhatWasCancelled(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	unrouted := app.Publish("bad", `1`)
	app.AddEndpoint(receiver.URL)
	sent := app.Publish("bad", `1`)
	app.WaitSettled()
	app.UpdateOrg(h.JSON{"paused": true})
	bad, good := app.PublishMany(3, "bad"), app.Publish("good", `1`)
	filter := h.JSON{"org": app.OrgID, "type": "bad"}

	assert.Equal(t, 5, server.RunJob("cancel", filter))
	assert.Zero(t, server.RunJob("recover", filter))
	assert.Zero(t, server.RunJob("resend", filter))
	app.UpdateOrg(h.JSON{"paused": false})
	app.WaitSettled()
	assert.Equal(t, []string{sent, good}, receiver.EventIDs())
	assert.Equal(t, []string{good}, feedOf(app))

	assert.Equal(t, 4, server.RunJob("resend", filter.With(h.JSON{"status": "CANCELLED"})))
	app.WaitSettled()
	requireSameIDs(t, append(bad, unrouted), receiver.EventIDs()[2:])
	assert.Empty(t, app.EventIDs("status=cancelled"))
}

func TestAJobWithAnEndpointOrAStatusTouchesOnlyThoseDeliveries(t *testing.T) {
	t.Parallel()
	server, good, bad := h.Shared(t), h.NewReceiver(t), h.NewReceiver(t, h.Status(500))
	app := server.NewApp(noRetry)
	app.AddEndpoint(good.URL)
	failing, off, spared := app.AddEndpoint(bad.URL), app.AddEndpoint(bad.URL), app.AddEndpoint(good.URL)
	app.UpdateEndpoint(off, turnOff)
	app.UpdateEndpoint(spared, turnOff)
	id := app.Publish("invoice.paid", `1`)
	app.WaitSettled()

	assert.Equal(t, 1, server.RunJob("resend", h.JSON{"app": app.ID, "status": "failed"}))
	app.WaitSettled()
	assert.Equal(t, []int{1, 2}, []int{good.Count(), bad.Count()})

	assert.Equal(t, 1, server.RunJob("cancel", h.JSON{"app": app.ID, "endpoint_id": off.ID}))
	row := app.Row(id)
	assert.Equal(t, []string{"cancelled", "failed", spared.ID}, append([]string{row.To(off).Status, row.To(failing).Status}, row.MissedBy...))
	assert.Equal(t, []string{id}, feedOf(app))

	app.UpdateEndpoint(off, turnOn)
	app.UpdateEndpoint(spared, turnOn)
	assert.Equal(t, 1, server.RunJob("recover", h.JSON{"org": app.OrgID}))
	app.WaitSettled()
	assert.Equal(t, []int{2, 3}, []int{good.Count(), bad.Count()})
	assert.Empty(t, app.Row(id).MissedBy)
}

func TestAJobOutlivesItsProcessTakesNothingLaterAndCanBeStopped(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	doomed := deployment.Start(h.API)
	app := doomed.NewApp()
	ids := app.PublishMany(1200, "a", h.JSON{"tags": []string{"user:17"}})
	stopped := doomed.StartJob("cancel", h.JSON{"app": app.ID})
	stopped = h.Decode[h.Job](doomed.Post("/v1/bulk/"+stopped.ID+"/stop", nil), http.StatusOK)
	assert.Equal(t, []string{"bulk.stopped", "bulk.started", "org.created"}, h.Actions(doomed.Audit("app="+app.ID)))
	assert.Equal(t, h.Job{ID: stopped.ID, Status: "stopped", Matched: 1200, Done: 1000}, stopped)
	assert.Equal(t, []string{"cancelled", "skipped"}, []string{app.Row(ids[999]).Status, app.Row(ids[1000]).Status})

	job := doomed.StartJob("erase", h.JSON{"tag": "user:17"})
	require.Equal(t, "running", job.Status)
	later := app.Publish("a", `1`)
	db := deployment.Postgres()
	_, err := db.Exec(t.Context(), "INSERT INTO doorstep.bulk_jobs (id, action, is_recovery) SELECT n, 'resend', false FROM generate_series(1, 99) n")
	require.NoError(t, err)
	assert.Equal(t, "job_limit", doomed.Post("/v1/bulk", h.JSON{"action": "cancel", "filter": h.JSON{"type": "a"}}).Problem(http.StatusConflict).Code)
	_, err = db.Exec(t.Context(), "DELETE FROM doorstep.bulk_jobs WHERE action = 'resend'")
	require.NoError(t, err)
	doomed.Kill()
	server := deployment.Start(h.All)
	assert.Equal(t, 1200, server.WaitJob(job).Done)
	assert.Equal(t, []string{later}, app.Via(server).EventIDs(""))
	assert.Equal(t, []string{job.ID, stopped.ID}, h.Map(h.List[h.Job](server.Client, "/v1/bulk"), func(j h.Job) string { return j.ID }))
	assert.Zero(t, storedRows(t, db, "user:17"))
}

func TestJobsThatAreRefused(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	ask := func(c *h.Client, action string, filter any) *h.Response {
		return c.Post("/v1/bulk", h.JSON{"action": action, "filter": filter})
	}
	own := h.JSON{"app": app.ID}
	for says, filter := range map[string]any{
		"filter must have at least one": h.JSON{},
		"filter must be an object":      "all",
		"filter.tag is empty":           own.With(h.JSON{"tag": ""}),
		"filter.org is empty":           own.With(h.JSON{"org": nil}),
		"a list of one or more":         own.With(h.JSON{"type": []string{}}),
		"the nearest is tag":            own.With(h.JSON{"tags": "a"}),
		"endpoint_id needs app":         h.JSON{"endpoint_id": endpoint.ID},
		"cannot be given to erase":      own.With(h.JSON{"endpoint_id": endpoint.ID}),
		"must not be after until":       own.With(h.JSON{"since": "2027-01-02", "until": "2027-01-01"}),
	} {
		assert.Contains(t, ask(server.Client, "erase", filter).Problem(http.StatusUnprocessableEntity).Detail, says)
	}
	ask(server.Client, "drop", own).Problem(http.StatusUnprocessableEntity)
	ask(server.Client, "cancel", h.JSON{"org": "nobody"}).Problem(http.StatusNotFound)

	support := server.WithKey(server.NewKey("support"))
	for _, action := range []string{"cancel", "erase", "recover", "resend"} {
		stop := "/v1/bulk/" + server.StartJob(action, own).ID + "/stop"
		if slices.Contains([]string{"cancel", "erase"}, action) {
			ask(support, action, own).Problem(http.StatusForbidden)
			support.Post(stop, nil).Problem(http.StatusForbidden)
		} else {
			ask(support, action, own).Expect(http.StatusAccepted)
			assert.Equal(t, "done", h.Decode[h.Job](support.Post(stop, nil), http.StatusOK).Status)
		}
	}
	ask(support, "resend", h.JSON{"app": "doorstep.system"}).Problem(http.StatusNotFound)
	app.UpdateEndpoint(endpoint, turnOff)
	assert.Equal(t, "endpoint_disabled", ask(support, "recover", own.With(h.JSON{"endpoint_id": endpoint.ID})).Problem(http.StatusConflict).Code)
}

func TestABulkCancelThatRacesDeliveriesLosesNoAttempt(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp(h.Ceilings(16, 0))
	app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(1200, "bad")
	receiver.Wait(20)
	assert.Equal(t, len(ids), server.RunJob("cancel", h.JSON{"app": app.ID}))
	assert.Empty(t, app.EventIDs("status=pending"))
	h.Eventually(t, "each attempt to be recorded", func() bool {
		// One that is running may not have reached the receiver yet.
		return app.Org().Usage.InFlight == 0 && len(app.EventIDs("status=delivered")) == receiver.Count()
	})
	requireSameIDs(t, ids, append(app.EventIDs("status=cancelled"), receiver.EventIDs()...))
}
