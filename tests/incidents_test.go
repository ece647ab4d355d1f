package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const (
	incidentOrgs  = 400
	incidentCalls = 5
)

// A drill is an installation of two processes, whose organisations each have an endpoint at one receiver.
type drill struct {
	t        *testing.T
	servers  []*h.Server
	orgs     []string
	receiver *h.Receiver
	// operator's calls are counted, and go to the processes in turn. The test sets up and checks through observer.
	operator, observer *h.Client
	calls              atomic.Int64
}

// The incidents of docs/incidents.md follow each other on one installation, which is costly to set up.
func TestEachIncidentTakesFiveCallsAtMost(t *testing.T) {
	t.Parallel()
	d := newDrill(t)
	d.play("a bad deploy", d.badDeploy)
	d.play("a shared outage", d.sharedOutage)
	d.play("a leaked key", d.leakedKey)
	d.play("a request to erase", d.requestToErase)
}

func newDrill(t *testing.T) *drill {
	t.Helper()
	deployment := h.NewDeployment(t)
	d := &drill{t: t, servers: []*h.Server{deployment.Start(h.All), deployment.Start(h.All)}, receiver: h.NewReceiver(t)}
	d.observer = d.servers[0].Client
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		server := d.servers[d.calls.Add(1)%2]
		request.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(server.URL, "http://")})
	}})
	t.Cleanup(balancer.Close)
	d.operator = h.NewClient(t, balancer.URL, h.AdminKey)

	for i := range incidentOrgs {
		d.orgs = append(d.orgs, fmt.Sprintf("customer-%d", i))
	}
	lines := h.Map(d.orgs, func(org string) h.JSON { return h.JSON{"org": org, "id": "main", "url": d.receiver.URL} })
	require.True(t, h.Decode[struct{ Stored bool }](d.observer.Put("/v1/import", h.JSON{"lines": lines}), http.StatusOK).Stored)
	// A quarter give up at once. No retry of the others comes by itself, however slow the machine.
	h.Concurrently(t, 4, func(quarter int) bool {
		schedule := h.Retries(3600)
		if quarter == 0 {
			schedule = noRetry
		}
		for i := quarter; i < incidentOrgs; i += 4 {
			d.app(i).UpdateOrg(schedule)
		}
		return true
	})
	return d
}

func (d *drill) play(name string, incident func()) {
	d.calls.Store(0)
	incident()
	d.t.Logf("%s took %d calls", name, d.calls.Load())
	assert.LessOrEqual(d.t, d.calls.Load(), int64(incidentCalls), name)
}

func (d *drill) app(i int) *h.App { return d.observer.App(d.orgs[i], d.orgs[i]) }

// publish gives each organisation an event from SQL, and returns their ids.
func (d *drill) publish(eventType string, tags ...string) []string {
	return h.Query[[]string](d.t, d.servers[0].Deployment.Env["DATABASE_URL"],
		"SELECT array_agg(doorstep.publish(app, $2, '1'::json, tags => $3)) FROM unnest($1::text[]) app", d.orgs, eventType, tags)
}

func (d *drill) rows(query string) []h.Row {
	return h.List[h.Row](d.observer, "/v1/deliveries?limit=200&"+query)
}

func (d *drill) eventIDs(query string) []string {
	return h.Map(d.rows(query), func(row h.Row) string { return row.EventID })
}

func (d *drill) waitSettled() {
	h.Eventually(d.t, "no delivery to be pending", func() bool {
		return len(h.Get[h.Page[h.Row]](d.observer, "/v1/deliveries?limit=1&status=pending").Data) == 0
	})
}

// failOnce publishes events whose first attempts fail, and returns their ids once the receiver is well again.
func (d *drill) failOnce(eventType string) []string {
	before := d.receiver.Count()
	d.receiver.Answer(h.Status(http.StatusServiceUnavailable))
	ids := d.publish(eventType)
	d.receiver.Wait(before + len(ids))
	h.Eventually(d.t, "the failures to be recorded", func() bool {
		return !slices.ContainsFunc(d.rows("type="+eventType), func(row h.Row) bool { return row.Deliveries[0].Attempts == 0 })
	})
	d.receiver.Answer()
	return ids
}

func (d *drill) dryRun(action string, filter h.JSON) h.Job {
	return h.Decode[h.Job](d.operator.Post("/v1/bulk", h.JSON{"action": action, "filter": filter, "dry_run": true}), http.StatusOK)
}

// runJob takes two calls: one starts the job, and one, made when enough time has passed, finds it done.
func (d *drill) runJob(action string, filter h.JSON) int {
	job := d.operator.StartJob(action, filter)
	d.observer.WaitJob(job)
	job = h.Get[h.Job](d.operator, "/v1/bulk/"+job.ID)
	require.Equal(d.t, "done", job.Status)
	return job.Done
}

func (d *drill) badDeploy() {
	bad := d.failOnce("invoice.overdue")
	before := d.receiver.Count()

	d.operator.Patch("/v1/installation", pause).Expect(http.StatusOK)
	good := d.publish("invoice.paid")
	bad = slices.Concat(bad, d.publish("invoice.overdue"), d.publish("invoice.overdue"))
	filter := h.JSON{"type": "invoice.overdue", "since": time.Now().Add(-time.Hour)}
	assert.Equal(d.t, len(bad), d.dryRun("cancel", filter).Matched)
	assert.Equal(d.t, len(bad), d.runJob("cancel", filter))
	assert.Equal(d.t, before, d.receiver.Count())
	d.operator.Patch("/v1/installation", resume).Expect(http.StatusOK)

	d.receiver.Wait(before + len(good))
	d.waitSettled()
	assert.Zero(d.t, d.observer.RunJob("recover", filter))
	requireSameIDs(d.t, good, d.receiver.EventIDs()[before:])
	requireSameIDs(d.t, bad, d.eventIDs("status=cancelled"))
	for i := 0; i < incidentOrgs; i += 40 {
		assert.Equal(d.t, []string{good[i]}, feedOf(d.app(i).Via(d.servers[1])))
	}
}

func (d *drill) sharedOutage() {
	missed := d.failOnce("order.shipped")
	require.Len(d.t, d.eventIDs("status=failed"), incidentOrgs/4)
	before := d.receiver.Count()

	// The period also holds events that were delivered, and the bad deploy's.
	filter := h.JSON{"since": time.Now().Add(-3 * time.Hour)}
	assert.Equal(d.t, len(missed), d.dryRun("recover", filter).Matched)
	assert.Equal(d.t, len(missed), d.runJob("recover", filter))

	d.receiver.Wait(before + len(missed))
	d.waitSettled()
	assert.Empty(d.t, h.Get[h.Page[h.Row]](d.operator, "/v1/deliveries?status=failed&status=pending").Data)
	requireSameIDs(d.t, missed, d.receiver.EventIDs()[before:])
}

func (d *drill) leakedKey() {
	leaked := h.Decode[h.Key](d.observer.Post("/v1/keys", h.JSON{"role": "provisioner", "name": "signup"}), http.StatusCreated)
	endpoint := h.Endpoint{ID: "main"}
	leakedSecret := d.app(17).As(leaked.Key).RotateSecret(endpoint)
	elsewhere := h.NewReceiver(d.t)
	d.app(230).As(leaked.Key).UpdateEndpoint(endpoint, h.JSON{"url": elsewhere.URL})

	d.operator.Delete("/v1/keys/" + leaked.ID).Expect(http.StatusNoContent)
	entries := d.operator.Audit("actor=" + leaked.ID)
	require.Equal(d.t, []string{"endpoint.updated", "endpoint.secret_rotated"}, h.Actions(entries))
	moved, rotated := entries[0], entries[1]
	assert.Equal(d.t, []string{d.orgs[17], "signup", "127.0.0.1"}, []string{rotated.AppID, rotated.Actor.Name, rotated.IP})
	assert.Equal(d.t, []string{"url"}, moved.Fields)
	d.operator.App(moved.OrgID, moved.AppID).UpdateEndpoint(h.Endpoint{ID: moved.Target}, h.JSON{"url": d.receiver.URL})
	secret := d.operator.App(rotated.OrgID, rotated.AppID).RotateSecret(h.Endpoint{ID: rotated.Target}, h.JSON{"overlap_seconds": 0})
	rotations := d.operator.Audit("action=endpoint.secret_rotated")
	assert.Equal(d.t, []string{"admin", leaked.ID}, h.Map(rotations, func(entry h.AuditEntry) string { return entry.Actor.ID }))

	for _, server := range d.servers {
		server.WithKey(leaked.Key).Get("/v1/orgs").Problem(http.StatusUnauthorized)
		deliver(d.t, d.app(230).Via(server), d.receiver)
		request := deliver(d.t, d.app(17).Via(server), d.receiver)
		requireSigned(d.t, request, secret)
		requireNotSigned(d.t, request, leakedSecret)
	}
	assert.Zero(d.t, elsewhere.Count())
}

func (d *drill) requestToErase() {
	before := d.receiver.Count()
	theirs := d.publish("profile.changed", "user:17")
	another := d.app(0).Publish("profile.changed", `1`, h.JSON{"tags": []string{"user:18"}})
	d.receiver.Wait(before + len(theirs) + 1)
	db := d.servers[0].Deployment.Postgres()
	require.NotZero(d.t, storedRows(d.t, db, "user:17"))

	filter := h.JSON{"tag": "user:17"}
	assert.Equal(d.t, len(theirs), d.dryRun("erase", filter).Matched)
	assert.Equal(d.t, len(theirs), d.runJob("erase", filter))
	assert.Empty(d.t, h.Get[h.Page[h.Row]](d.operator, "/v1/deliveries?tag=user:17").Data)
	assert.Equal(d.t, []string{"erase"}, d.operator.Audit("action=bulk.started")[0].Fields)

	assert.Equal(d.t, []string{another}, d.eventIDs("type=profile.changed"))
	assert.Zero(d.t, storedRows(d.t, db, "user:17"))
}
