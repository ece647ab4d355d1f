package pages

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	doorstep "doorstep/app"
	h "doorstep/tests/harness"
)

// Who may use a route. A stranger is the customer of another app, and a guest holds nothing.
const (
	everyone  = "admin support customer stranger publisher provisioner feed metrics guest"
	admins    = "admin"
	operators = "admin support"
	readers   = "admin support customer"
	owners    = "admin customer"
	// andProvisioners follows any of those.
	andProvisioners = " provisioner"
)

// rules has a line for every route. A line that starts /site stands for the dashboard, where only
// operators can sign in, and for the portal, where only customers can.
var rules = map[string]string{
	"GET /":                          everyone,
	"GET /healthz":                   everyone,
	"GET /readyz":                    everyone,
	"GET /metrics":                   "admin support metrics",
	"GET /docs":                      everyone,
	"GET /docs/start.js":             everyone,
	"GET /docs/swagger-ui-bundle.js": everyone,
	"GET /docs/swagger-ui.css":       everyone,
	"GET /openapi.yaml":              everyone,
	"GET /openapi-3.0.json":          everyone,
	"GET /openapi-3.0.yaml":          everyone,
	"GET /openapi.json":              everyone,

	"POST /v1/orgs":                   admins + andProvisioners,
	"GET /v1/orgs":                    operators + andProvisioners,
	"GET /v1/orgs/:org":               operators + andProvisioners,
	"PATCH /v1/orgs/:org":             admins + andProvisioners,
	"DELETE /v1/orgs/:org":            admins + andProvisioners,
	"POST /v1/orgs/:org/apps":         admins + andProvisioners,
	"GET /v1/orgs/:org/apps":          operators + andProvisioners,
	"GET /v1/orgs/:org/notifications": operators + andProvisioners,
	"PUT /v1/orgs/:org":               admins + andProvisioners,
	"PUT /v1/import":                  admins + andProvisioners,
	"GET /v1/installation":            operators + andProvisioners,
	"PATCH /v1/installation":          admins,
	"GET /v1/usage":                   admins,
	"GET /v1/formats":                 admins,
	"GET /v1/formats/:name":           admins,
	"PUT /v1/formats/:name":           admins,
	"DELETE /v1/formats/:name":        admins,
	"POST /v1/keys":                   admins,
	"GET /v1/audit":                   admins,
	"GET /v1/keys":                    admins,
	"DELETE /v1/keys/:id":             admins,
	"GET /v1/event-types":             readers + " stranger" + andProvisioners,
	"PUT /v1/event-types/:type":       admins,
	"DELETE /v1/event-types/:type":    admins,

	"GET /v1/apps/:app":                                       readers + andProvisioners,
	"PATCH /v1/apps/:app":                                     admins + andProvisioners,
	"DELETE /v1/apps/:app":                                    admins + andProvisioners,
	"POST /v1/apps/:app/portal-links":                         admins + andProvisioners,
	"POST /v1/apps/:app/events":                               "admin publisher" + andProvisioners,
	"POST /v1/apps/:app/events/batch":                         "admin publisher" + andProvisioners,
	"GET /v1/apps/:app/events":                                readers + " feed",
	"DELETE /v1/apps/:app/events/:event_id":                   owners,
	"GET /v1/apps/:app/webhook/deliveries":                    readers,
	"GET /v1/apps/:app/webhook/events/:event_id":              readers,
	"POST /v1/apps/:app/webhook/deliveries/:event_id/retry":   readers,
	"POST /v1/apps/:app/webhook/deliveries/:event_id/skip":    readers,
	"GET /v1/apps/:app/formats":                               readers + " feed",
	"PUT /v1/apps/:app/webhook-endpoints/:eid":                owners + andProvisioners,
	"POST /v1/apps/:app/webhook/test":                         readers,
	"GET /v1/apps/:app/recoveries/:id":                        readers,
	"POST /v1/apps/:app/webhook-endpoints":                    owners + andProvisioners,
	"GET /v1/apps/:app/webhook-endpoints":                     readers + andProvisioners,
	"GET /v1/apps/:app/webhook-endpoints/:eid":                readers + andProvisioners,
	"PATCH /v1/apps/:app/webhook-endpoints/:eid":              owners + andProvisioners,
	"DELETE /v1/apps/:app/webhook-endpoints/:eid":             owners + andProvisioners,
	"POST /v1/apps/:app/webhook-endpoints/:eid/rotate-secret": owners + andProvisioners,
	"POST /v1/apps/:app/webhook-endpoints/:eid/preview":       readers + andProvisioners,
	"POST /v1/apps/:app/webhook-endpoints/:eid/test":          readers,
	"POST /v1/apps/:app/webhook-endpoints/:eid/recover":       readers,

	"POST /v1/apps/:app/events/:event_id/cancel":     admins,
	"GET /v1/deliveries":                             operators,
	"POST /v1/bulk":                                  operators,
	"GET /v1/bulk":                                   operators,
	"GET /v1/bulk/:id":                               operators,
	"POST /v1/bulk/:id/stop":                         operators,
	"POST /dashboard/apps/:app/events/:event/cancel": admins,
	"GET /dashboard/bulk":                            operators,
	"GET /dashboard/new-job":                         operators,
	"POST /dashboard/new-job":                        operators,
	"GET /dashboard/bulk/:job":                       operators,
	"POST /dashboard/bulk/:job/stop":                 operators,

	"GET /site":                                              readers + " stranger",
	"GET /site/*":                                            readers + " stranger",
	"GET /site/assets/:name":                                 everyone,
	"GET /site/enter":                                        everyone,
	"POST /site/sign-out":                                    everyone,
	"GET /site/catalogue":                                    readers + " stranger",
	"GET /site/apps/:app":                                    readers,
	"GET /site/apps/:app/deliveries":                         readers,
	"GET /site/apps/:app/events/:event":                      readers,
	"GET /site/apps/:app/events/:event/body":                 readers,
	"GET /site/apps/:app/events/:event/data":                 readers,
	"POST /site/apps/:app/events/:event/skip":                readers,
	"POST /site/apps/:app/events/:event/retry":               readers,
	"POST /site/apps/:app/events/:event/delete":              owners,
	"GET /site/apps/:app/endpoints":                          readers,
	"GET /site/apps/:app/endpoints/new":                      owners,
	"POST /site/apps/:app/endpoints/new":                     owners,
	"GET /site/apps/:app/endpoints/:endpoint":                readers,
	"GET /site/apps/:app/endpoints/:endpoint/edit":           owners,
	"POST /site/apps/:app/endpoints/:endpoint/edit":          owners,
	"POST /site/apps/:app/endpoints/:endpoint/status":        owners,
	"POST /site/apps/:app/endpoints/:endpoint/rotate-secret": owners,
	"POST /site/apps/:app/endpoints/:endpoint/delete":        owners,
	"POST /site/apps/:app/endpoints/:endpoint/test":          readers,
	"POST /site/apps/:app/endpoints/:endpoint/recover":       readers,
	"GET /site/apps/:app/audit":                              owners,
	"GET /site/apps/:app/endpoints/:endpoint/audit":          owners,
	"GET /site/apps/:app/feed-keys":                          owners,
	"POST /site/apps/:app/feed-keys":                         owners,
	"POST /site/apps/:app/feed-keys/:key/delete":             owners,
	"GET /portal/verify":                                     "customer stranger",

	"GET /dashboard/sign-in":                        everyone,
	"POST /dashboard/sign-in":                       everyone,
	"GET /dashboard/sso":                            everyone,
	"GET /dashboard/sso/callback":                   everyone,
	"GET /dashboard/deliveries":                     operators,
	"GET /dashboard/orgs":                           operators,
	"GET /dashboard/new-org":                        admins,
	"POST /dashboard/new-org":                       admins,
	"GET /dashboard/orgs/:org":                      operators,
	"GET /dashboard/orgs/:org/edit":                 admins,
	"POST /dashboard/orgs/:org/edit":                admins,
	"POST /dashboard/orgs/:org/pause":               admins,
	"POST /dashboard/orgs/:org/resume":              admins,
	"POST /dashboard/orgs/:org/delete":              admins,
	"POST /dashboard/orgs/:org/apps":                admins,
	"GET /dashboard/orgs/:org/keys":                 admins,
	"POST /dashboard/orgs/:org/keys":                admins,
	"GET /dashboard/apps/:app/settings":             admins,
	"POST /dashboard/apps/:app/settings":            admins,
	"POST /dashboard/apps/:app/delete":              admins,
	"POST /dashboard/apps/:app/portal-links":        admins,
	"POST /dashboard/apps/:app/portal-links/delete": admins,
	"POST /dashboard/pause":                         admins,
	"POST /dashboard/resume":                        admins,
	"GET /dashboard/usage":                          admins,
	"GET /dashboard/usage.csv":                      admins,
	"GET /dashboard/formats":                        admins,
	"GET /dashboard/new-format":                     admins,
	"POST /dashboard/new-format":                    admins,
	"GET /dashboard/formats/:format":                admins,
	"POST /dashboard/formats/:format":               admins,
	"POST /dashboard/formats/:format/delete":        admins,
	"GET /dashboard/audit":                          admins,
	"GET /dashboard/keys":                           admins,
	"POST /dashboard/keys":                          admins,
	"POST /dashboard/keys/:key/delete":              admins,
	"GET /dashboard/catalogue/edit":                 admins,
	"POST /dashboard/catalogue/edit":                admins,
	"POST /dashboard/catalogue/delete":              admins,
	"GET /dashboard/queues/*":                       admins,
	"POST /dashboard/queues/*":                      admins,
	"DELETE /dashboard/queues/*":                    admins,
}

func ruleOf(method, path string) (line string, allowed []string) {
	line = method + " " + path
	for site, outsiders := range map[string]string{"/dashboard": "customer stranger", "/portal": operators} {
		if rest, ok := strings.CutPrefix(path, site); ok && rules[line] == "" {
			line = method + " /site" + rest
			return line, slices.DeleteFunc(strings.Fields(rules[line]), func(who string) bool { return rules[line] != everyone && strings.Contains(outsiders, who) })
		}
	}
	return line, strings.Fields(rules[line])
}

// A world has one of everything that a route can name, and a visitor for each role who holds all that the role can get.
type world struct {
	names    *strings.Replacer
	recovery string
	visitors map[string]*visitor
}

func newWorld(t *testing.T, admin *h.Client, receiver *h.Receiver, outsiders map[string]*visitor) *world {
	app, eventType := admin.NewApp(), h.NewID("type")
	endpoint := app.AddEndpoint(receiver.URL)
	admin.Put("/v1/event-types/"+eventType, h.JSON{})
	customer := inPortal(t, admin.URL, app)
	feedKeys := customer.get("/portal/apps/" + app.ID + "/feed-keys").submit("/feed-keys")
	key := h.Key{ID: feedKeys.Find(".keys small.code").Text(), Key: feedKeys.secret()}
	event, format := app.Publish("invoice.paid", `{}`), admin.NewFormat(h.JSON{})
	recovery := app.StartRecovery(endpoint).ID
	w := &world{visitors: maps.Clone(outsiders), recovery: recovery, names: strings.NewReplacer(
		":org", app.OrgID, ":app", app.ID, ":eid", endpoint.ID, ":endpoint", endpoint.ID, ":event_id", event, ":event", event,
		"bulk/:id", "bulk/"+recovery, ":job", recovery, ":key", key.ID, ":id", key.ID, ":type", eventType,
		"assets/:name", "assets/pages.css", ":name", format, ":format", format)}
	w.visitors["customer"] = holding(customer, admin.NewKey("customer", h.JSON{"app_id": app.ID}))
	w.visitors["feed"] = holding(newVisitor(t, admin.URL), key.Key)
	return w
}

func holding(v *visitor, key string) *visitor {
	v.do(http.MethodPost, "/dashboard/sign-in", "key="+key)
	v.header.Set("Authorization", "Bearer "+key)
	return v
}

// admits reports whether a route got as far as looking at what was sent.
func (w *world) admits(t *testing.T, who, method, route string) bool {
	path, body, v := strings.Replace(route, "recoveries/:id", "recoveries/"+w.recovery, 1), "", w.visitors[who]
	switch {
	case route == "/dashboard/queues/*":
		path = "/dashboard/queues/api/queues" + map[string]string{http.MethodPost: "/org%3A:org:resume", http.MethodDelete: "/org%3A:org"}[method]
	case route == "/dashboard/catalogue/delete":
		body = "type=:type"
	case route == "/dashboard/sign-in" && method == http.MethodPost:
		v, body = newVisitor(t, v.base), "key="+h.AdminKey
	case strings.HasSuffix(route, "/sign-out"):
		v = newVisitor(t, v.base)
	}
	p := v.do(method, w.names.Replace(path), w.names.Replace(body))
	assert.Less(t, p.status, http.StatusInternalServerError, "%s %s as %s", method, route, who)
	switch {
	case strings.HasSuffix(route, "/enter"):
		return p.status == http.StatusUnauthorized || p.url.Path == "/dashboard/sign-in" // each is told that the link is no good
	case strings.HasPrefix(route, "/dashboard/sso"):
		return strings.Contains(p.text(), "Single sign-on is not set up")
	case route == "/":
		return strings.HasPrefix(p.url.Path, "/dashboard")
	case route == "/dashboard/*" || route == "/portal/*":
		return p.status == http.StatusNotFound
	case p.url.Path == "/dashboard/sign-in":
		return strings.Contains(route, "/sign-")
	}
	return !slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, p.status)
}

// serveHere runs a server in this process, where its routes can be listed.
func serveHere(t *testing.T, deployment *h.Deployment) *doorstep.Server {
	cfg, err := doorstep.LoadConfig(deployment.Env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr()}))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	server, err := doorstep.Start(ctx, cfg, doorstep.RoleAll, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, server.Wait(ctx))
	})
	return server
}

func TestEveryRouteAsEveryRole(t *testing.T) {
	t.Parallel()
	receiver, server := h.NewReceiver(t), serveHere(t, h.NewDeployment(t))
	admin := h.NewClient(t, server.URL(), h.AdminKey)
	other := admin.NewApp()
	outsiders := map[string]*visitor{
		"guest":    newVisitor(t, admin.URL),
		"stranger": holding(inPortal(t, admin.URL, other), admin.NewKey("customer", h.JSON{"app_id": other.ID})),
	}
	for _, role := range []string{"admin", "support", "publisher", "provisioner", "metrics"} {
		outsiders[role] = holding(newVisitor(t, admin.URL), admin.NewKey(role))
	}
	w, unused := newWorld(t, admin, receiver, outsiders), maps.Clone(rules)
	for _, route := range server.Routes() {
		line, allowed := ruleOf(route.Method, route.Path)
		delete(unused, line)
		if route.Method == http.MethodHead || !assert.NotEmpty(t, allowed, "%s %s has no rule", route.Method, route.Path) {
			continue // HEAD runs the handler of GET
		}
		for who := range strings.FieldsSeq(everyone) {
			admitted := w.admits(t, who, route.Method, route.Path)
			assert.Equal(t, slices.Contains(allowed, who), admitted, "%s %s admits %s", route.Method, route.Path, who)
			if admitted && (route.Method == http.MethodDelete || strings.HasSuffix(route.Path, "/delete") || strings.HasSuffix(route.Path, "/pause")) {
				w = newWorld(t, admin, receiver, outsiders)
			}
		}
	}
	require.Empty(t, unused, "rules for routes that do not exist")
}
