package pages

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A step is what the walk sends to a route, and the action that it must leave. :new is an unused id.
type step struct{ action, body string }

// unaudited marks a route that must leave no entry.
const unaudited = ""

// Whatever the walk sends that must stay out of the records has the word "private".
const (
	privateEndpoint = `"url":":url","headers":{"X-Token":"private-header"},"secret":"private-secret-of-some-length"`
	privateForm     = "url=:url&headers=X-Token:+private-header"
	privateEvent    = `{"type":"a","data":"private-payload"}`
)

// steps has a line for every route that is not a GET. A line that starts /site stands for the dashboard and the portal.
var steps = map[string]step{
	"POST /v1/orgs":                {"org.created", `{"metadata":{"a":"private"}}`},
	"PUT /v1/orgs/:org":            {"org.updated", `{"name":"private"}`},
	"PATCH /v1/orgs/:org":          {"org.updated", `{"paused":true}`},
	"DELETE /v1/orgs/:org":         {"org.deleted", ""},
	"POST /v1/orgs/:org/apps":      {"app.created", `{}`},
	"PUT /v1/import":               {"endpoint.created", `{"lines":[{"org":":new","id":"a",` + privateEndpoint + `}]}`},
	"PATCH /v1/installation":       {"installation.updated", `{"paused":true}`},
	"POST /v1/bulk":                {"bulk.started", `{"action":"erase","filter":{"app":":app","tag":"private"}}`},
	"POST /v1/bulk/:id/stop":       {"bulk.stopped", ""},
	"POST /v1/keys":                {"key.created", `{"role":"support"}`},
	"DELETE /v1/keys/:id":          {"key.deleted", ""},
	"PUT /v1/event-types/:type":    {"event_type.updated", `{"example":"private"}`},
	"DELETE /v1/event-types/:type": {"event_type.deleted", ""},
	"PUT /v1/formats/:name":        {"format.updated", `{"headers":{"X-A":"private"}}`},
	"DELETE /v1/formats/:name":     {"format.deleted", ""},

	"PATCH /v1/apps/:app":                                     {"app.updated", `{"name":"private"}`},
	"DELETE /v1/apps/:app":                                    {"app.deleted", ""},
	"POST /v1/apps/:app/portal-links":                         {"portal_link.created", `{}`},
	"POST /v1/apps/:app/events":                               {unaudited, privateEvent},
	"POST /v1/apps/:app/events/batch":                         {unaudited, `{"events":[` + privateEvent + `]}`},
	"DELETE /v1/apps/:app/events/:event_id":                   {"event.erased", ""},
	"POST /v1/apps/:app/webhook/deliveries/:event_id/retry":   {"event.resent", ""},
	"POST /v1/apps/:app/webhook/deliveries/:event_id/skip":    {"delivery.skipped", `{"endpoint_id":":eid"}`},
	"POST /v1/apps/:app/events/:event_id/cancel":              {"event.cancelled", ""},
	"POST /v1/apps/:app/webhook-endpoints/:eid/recover":       {"endpoint.recovery_started", `{"since":"2020-01-01"}`},
	"POST /v1/apps/:app/webhook/test":                         {"endpoint.tested", ""},
	"POST /v1/apps/:app/webhook-endpoints":                    {"endpoint.created", `{` + privateEndpoint + `}`},
	"PUT /v1/apps/:app/webhook-endpoints/:eid":                {"endpoint.updated", `{` + privateEndpoint + `}`},
	"PATCH /v1/apps/:app/webhook-endpoints/:eid":              {"endpoint.updated", `{` + privateEndpoint + `}`},
	"DELETE /v1/apps/:app/webhook-endpoints/:eid":             {"endpoint.deleted", ""},
	"POST /v1/apps/:app/webhook-endpoints/:eid/rotate-secret": {"endpoint.secret_rotated", `{}`},
	"POST /v1/apps/:app/webhook-endpoints/:eid/preview":       {unaudited, `{"data":1}`},
	"POST /v1/apps/:app/webhook-endpoints/:eid/test":          {"endpoint.tested", ""},

	"POST /site/sign-out":                                    {"session.signed_out", ""},
	"POST /site/apps/:app/events/:event/retry":               {"event.resent", ""},
	"POST /site/apps/:app/events/:event/skip":                {"delivery.skipped", "endpoint_id=:eid"},
	"POST /site/apps/:app/events/:event/delete":              {"event.erased", ""},
	"POST /site/apps/:app/endpoints/new":                     {"endpoint.created", privateForm},
	"POST /site/apps/:app/endpoints/:endpoint/edit":          {"endpoint.updated", privateForm},
	"POST /site/apps/:app/endpoints/:endpoint/status":        {"endpoint.updated", "status=disabled"},
	"POST /site/apps/:app/endpoints/:endpoint/rotate-secret": {"endpoint.secret_rotated", ""},
	"POST /site/apps/:app/endpoints/:endpoint/delete":        {"endpoint.deleted", ""},
	"POST /site/apps/:app/endpoints/:endpoint/test":          {"endpoint.tested", ""},
	"POST /site/apps/:app/endpoints/:endpoint/recover":       {"endpoint.recovery_started", "since=2020-01-01"},
	"POST /site/apps/:app/feed-keys":                         {"key.created", ""},
	"POST /site/apps/:app/feed-keys/:key/delete":             {"key.deleted", ""},

	"POST /dashboard/sign-in":                        {"session.signed_in", "key=" + h.AdminKey},
	"POST /dashboard/new-org":                        {"org.created", "name=private"},
	"POST /dashboard/orgs/:org/edit":                 {"org.updated", "name=private"},
	"POST /dashboard/orgs/:org/pause":                {"org.updated", ""},
	"POST /dashboard/orgs/:org/resume":               {"org.updated", ""},
	"POST /dashboard/orgs/:org/delete":               {"org.deleted", ""},
	"POST /dashboard/orgs/:org/apps":                 {"app.created", "name=private"},
	"POST /dashboard/orgs/:org/keys":                 {"key.created", "role=customer&app_id=:app"},
	"POST /dashboard/apps/:app/settings":             {"app.updated", "name=private"},
	"POST /dashboard/apps/:app/delete":               {"app.deleted", ""},
	"POST /dashboard/apps/:app/portal-links":         {"portal_link.created", ""},
	"POST /dashboard/apps/:app/portal-links/delete":  {"portal_link.revoked", ""},
	"POST /dashboard/apps/:app/events/:event/cancel": {"event.cancelled", ""},
	"POST /dashboard/new-job":                        {"bulk.started", "action=cancel&confirm=cancel&filter=app%3D:app"},
	"POST /dashboard/bulk/:job/stop":                 {"bulk.stopped", ""},
	"POST /dashboard/pause":                          {"installation.updated", ""},
	"POST /dashboard/resume":                         {"installation.updated", ""},
	"POST /dashboard/keys":                           {"key.created", "role=support"},
	"POST /dashboard/keys/:key/delete":               {"key.deleted", ""},
	"POST /dashboard/new-format":                     {"format.created", "name=:new&body=data"},
	"POST /dashboard/formats/:format":                {"format.updated", "body=data"},
	"POST /dashboard/formats/:format/delete":         {"format.deleted", ""},
	"POST /dashboard/catalogue/edit":                 {"event_type.created", "type=:new&description=private"},
	"POST /dashboard/catalogue/delete":               {"event_type.deleted", "type=:type"},
}

// changingRoutes lists the API's from its OpenAPI document, and the pages' from the server.
// TestEveryButtonOfAsynqmonLeavesAnEntry has those behind /dashboard/queues.
func changingRoutes(t *testing.T, deployment *h.Deployment) (admin *h.Client, routes []string) {
	server := serveHere(t, deployment)
	admin = h.NewClient(t, server.URL(), h.AdminKey)
	for path, methods := range h.Get[struct {
		Paths map[string]map[string]json.RawMessage
	}](admin, "/openapi.json").Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.NewReplacer("{", ":", "}", "").Replace(path))
		}
	}
	for _, route := range server.Routes() {
		if !strings.HasPrefix(route.Path, "/dashboard/queues/") {
			routes = append(routes, route.Method+" "+route.Path)
		}
	}
	slices.Sort(routes)
	return admin, slices.DeleteFunc(slices.Compact(routes), func(route string) bool {
		return strings.HasPrefix(route, "GET ") || strings.HasPrefix(route, "HEAD ")
	})
}

// prepareStep makes one of everything that a route can name, and returns the visitor who may use it.
func prepareStep(t *testing.T, admin *h.Client, db *pgx.Conn, receiverURL, route string) (*visitor, *strings.Replacer) {
	app := admin.NewApp()
	endpoint := app.AddEndpoint(receiverURL)
	admin.Patch("/v1/installation", h.JSON{"paused": route == "POST /dashboard/resume"}).Expect(http.StatusOK)
	if strings.HasSuffix(route, "/resume") || strings.HasSuffix(route, "/skip") {
		app.UpdateOrg(h.JSON{"paused": true})
	}
	event := app.Publish("invoice.paid", `"private-payload"`)
	var format, id string
	switch {
	case strings.Contains(route, "/formats/"):
		format = admin.NewFormat(h.JSON{})
	case strings.Contains(route, "keys/"):
		id = inPortal(t, admin.URL, app).get("/portal/apps/" + app.ID + "/feed-keys").submit("/feed-keys").Find(".keys small.code").Text()
	case strings.HasSuffix(route, "/stop"):
		id = h.NewID("job")
		_, err := db.Exec(t.Context(), `INSERT INTO doorstep.bulk_jobs (id, action, is_recovery, settles_at)
			VALUES ($1, 'cancel', false, now() + interval '1 hour')`, id)
		require.NoError(t, err)
	case strings.Contains(route, "/event-types/") || strings.Contains(route, "/catalogue/"):
		admin.Put("/v1/event-types/"+app.ID, h.JSON{}).Expect(http.StatusOK)
	}
	names := strings.NewReplacer(
		":org", app.OrgID, ":app", app.ID, ":eid", endpoint.ID, ":endpoint", endpoint.ID, ":event_id", event, ":event", event,
		":key", id, ":job", id, ":id", id, ":type", app.ID, ":name", format, ":format", format, ":new", h.NewID("new"),
		":url", strings.Replace(receiverURL, "://", "://user:private-password@", 1)+"/private-path")
	if strings.Contains(route, " /portal/") {
		return inPortal(t, admin.URL, app), names
	}
	return holding(newVisitor(t, admin.URL), h.AdminKey), names
}

func TestEveryChangeLeavesAnEntryAndNoSecret(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	admin, routes := changingRoutes(t, deployment)
	db := deployment.Postgres()
	receiver, unused := h.NewReceiver(t), maps.Clone(steps)
	newest := func() []h.AuditEntry { return h.Get[h.Page[h.AuditEntry]](admin, "/v1/audit?limit=10").Data }
	for _, route := range routes {
		line := route
		if _, own := steps[line]; !own {
			line = regexp.MustCompile(` /(dashboard|portal)/`).ReplaceAllString(route, " /site/")
		}
		step, covered := steps[line]
		if delete(unused, line); !assert.True(t, covered, "%s has no step", route) {
			continue
		}
		v, names := prepareStep(t, admin, db, receiver.URL, route)
		last := newest()[0]
		method, path, _ := strings.Cut(names.Replace(route), " ")
		answer := v.do(method, path, names.Replace(step.body))
		assert.Less(t, answer.status, http.StatusMultipleChoices, "%s: %.600s", route, answer.text())

		left := slices.DeleteFunc(newest(), func(entry h.AuditEntry) bool { return entry.ID <= last.ID })
		if step.action == unaudited {
			assert.Empty(t, left, route)
		} else {
			assert.Contains(t, h.Actions(left), step.action, route)
		}
		for _, entry := range left {
			assert.Equal(t, strings.HasPrefix(path, "/portal/"), entry.Actor.Kind == "portal", route)
			assert.NotEmpty(t, entry.Actor.ID, route)
			assert.Equal(t, "127.0.0.1", entry.IP, route)
		}
	}
	require.Empty(t, unused, "steps for routes that do not exist")

	for _, list := range []string{"/v1/audit", "/v1/apps/" + h.SystemApp + "/events"} {
		records := h.List[json.RawMessage](admin, list+"?limit=200")
		require.Greater(t, len(records), len(routes))
		for _, record := range records {
			assert.NotRegexp(t, "private|whsec_|dsk_|dsp_|"+h.AdminKey, string(record))
		}
	}
}

func TestEveryButtonOfAsynqmonLeavesAnEntry(t *testing.T) {
	t.Parallel()
	for button, action := range map[string]string{
		"POST :pause":                         "org.updated",
		"POST /scheduled_tasks/TASK:run":      "queue.tasks_run",
		"POST /scheduled_tasks:batch_run":     "queue.tasks_run",
		"POST /scheduled_tasks:run_all":       "queue.tasks_run",
		"POST /archived_tasks:run_all":        "queue.tasks_run",
		"POST /scheduled_tasks/TASK:archive":  "queue.tasks_archived",
		"POST /scheduled_tasks:batch_archive": "queue.tasks_archived",
		"POST /scheduled_tasks:archive_all":   "queue.tasks_archived",
		"DELETE /scheduled_tasks/TASK":        "queue.tasks_deleted",
		"POST /scheduled_tasks:batch_delete":  "queue.tasks_deleted",
		"DELETE /scheduled_tasks:delete_all":  "queue.tasks_deleted",
	} {
		t.Run(button, func(t *testing.T) {
			t.Parallel()
			server := h.Shared(t)
			app, _ := withParkedRetry(t, server)
			task := tasks(server, app, "scheduled")[0]
			method, path, _ := strings.Cut(strings.Replace(button, "TASK", task, 1), " ")
			require.Less(t, server.Do(method, queuePath(app)+path, h.JSON{"task_ids": []string{task}}).Status, http.StatusMultipleChoices)
			assert.Equal(t, []string{action, "endpoint.created", "org.created"}, h.Actions(server.Audit("org="+app.OrgID)))
		})
	}
	t.Run("with no task", func(t *testing.T) {
		t.Parallel()
		server := h.Shared(t)
		app := server.NewApp(h.JSON{"paused": true})
		require.GreaterOrEqual(t, server.Post(queuePath(app)+"/scheduled_tasks/gone:archive", nil).Status, http.StatusBadRequest)
		server.Post(queuePath(app)+":resume", nil).Expect(http.StatusNoContent)
		server.Delete(queuePath(app)).Expect(http.StatusNoContent)
		assert.Equal(t, []string{"queue.deleted", "org.updated", "org.created"}, h.Actions(server.Audit("org="+app.OrgID)))

		h.Eventually(t, "the queue of chores", func() bool {
			return server.Delete("/dashboard/queues/api/queues/doorstep:chores/archived_tasks:delete_all").Status == http.StatusOK
		})
		targets := h.Map(server.Audit("action=queue.tasks_deleted"), func(entry h.AuditEntry) string { return entry.Target })
		assert.Contains(t, targets, "doorstep:chores")
	})
}
