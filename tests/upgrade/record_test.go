package upgrade

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var release = flag.String("release", "", "write testdata/RELEASE with the program in DOORSTEP_TEST_BINARY, or with this tree")

// product is what the manual has a product do in Doorstep's database.
const product = grants + `;
	CREATE TABLE invoices (id bigint PRIMARY KEY, customer text NOT NULL);
	GRANT INSERT ON invoices TO ` + productRole + `;
	CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM doorstep.publish(app => NEW.customer, type => 'invoice.created', data => to_json(NEW), tags => ARRAY['invoice:' || NEW.id]);
		RETURN NULL;
	END $$;
	CREATE TRIGGER announce AFTER INSERT ON invoices FOR EACH ROW EXECUTE FUNCTION announce()`

// keepFresh puts off what would end before the database is next read.
const keepFresh = `
	UPDATE doorstep.passes SET expires_at = expires_at + interval '100 years';
	UPDATE doorstep.endpoints SET overlaps_until = ARRAY(SELECT unnest(overlaps_until) + interval '100 years');
	UPDATE doorstep.backlog SET due_at = due_at + interval '100 years' WHERE attempts > 0`

// onlyWhileUpgrading are the tables that a stored database leaves empty.
var onlyWhileUpgrading = []string{"migration_steps"}

// A recorder has a release store every kind of row.
type recorder struct {
	notes
	t        *testing.T
	server   *h.Server
	url      string
	receiver *h.Receiver
	apps     []*h.App
}

// TestRecordRelease is the way to add a release's database; see docs/architecture.md.
func TestRecordRelease(t *testing.T) {
	if *release == "" {
		t.Skip("it writes test data, and only with -release")
	}
	deployment := h.NewDeployment(t, settings)
	r := &recorder{t: t, url: deployment.Env["DATABASE_URL"], Answers: map[string]json.RawMessage{}, Names: map[string]string{}}
	r.receiver = h.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/down") {
			h.Reply(http.StatusBadGateway, "näin ei käy")(w, request)
		}
	})
	r.server = deployment.Start(h.All, h.Env{"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_WARN_AFTER": "1s"})
	makeProductRole(t, r.url)
	h.Exec(t, r.url, product)
	r.storeHealthyCustomer()
	r.storeTroubledCustomers()
	r.server.Stop()
	h.Exec(t, r.url, keepFresh)

	// With no worker, nothing changes while it is read, and work is left half done.
	r.server = deployment.Start(h.API)
	deleted := r.server.NewApp(h.JSON{"id": "deleted", "paused": true})
	deleted.AddEndpoint(r.receiver.URL + "/deleted")
	deleted.Publish("invoice.paid", `"to be purged"`)
	r.server.Delete("/v1/orgs/deleted").Expect(http.StatusNoContent)
	r.server.NewApp(h.JSON{"id": "unnoticed"}).AddEndpoint(r.receiver.URL + "/unnoticed")
	r.readEverything()
	r.server.Stop()
	r.Names["unnoticed event"] = h.Query[string](t, r.url, `SELECT doorstep.publish('unnoticed', 'invoice.paid', '{}')`)
	r.write(filepath.Join("testdata", *release))
}

func (r *recorder) newApp(org h.JSON) *h.App {
	app := r.server.NewApp(org)
	r.apps = append(r.apps, app)
	return app
}

func (r *recorder) storeHealthyCustomer() {
	r.server.Put("/v1/event-types/invoice.paid", h.JSON{"description": "Payé.", "example": h.JSON{"total": 42}}).Expect(http.StatusOK)
	app := r.newApp(h.JSON{"id": "acme", "name": `Müller \ "Söhne"`, "admin_emails": []string{"ops@example.com"}, "retry": h.JSON{"preset": "brief"}})
	r.apps = append(r.apps, app.NewSibling())
	endpoint := app.AddEndpoint(strings.Replace(r.receiver.URL, "//", "//user:p%40ss@", 1)+"/acme",
		h.JSON{"event_types": []string{"invoice.*"}, "headers": h.JSON{"X-Token": "stored"}, "description": "Billing"})
	app.AddEndpoint(r.receiver.URL+"/acme-test", h.JSON{"environment": "test", "secret": "a secret in plain text"})
	r.Names["old secret"] = endpoint.Secret
	app.RotateSecret(endpoint)
	r.Names["new secret"] = app.RotateSecret(endpoint)

	r.Names["keyed event"] = app.Publish("invoice.paid", `{"z":1,  "a":1.10, "é":"\u0000"}`, h.JSON{"idempotency_key": "once", "tags": []string{"invoice:1"}})
	r.Names["cursor"] = h.Get[h.Page[h.Event]](app.Client, "/events").NextCursor
	app.Publish("invoice.paid", `2`, h.JSON{"environment": "test"})
	r.Names["erased event"] = app.Publish("order.placed", `"erased"`, h.JSON{"idempotency_key": "erased"})
	app.Delete("/events/" + r.Names["erased event"]).Expect(http.StatusNoContent)
	app.Publish("order.placed", `"nobody takes this"`)
	h.Exec(r.t, r.url, "SET ROLE "+productRole+"; INSERT INTO invoices VALUES (1, 'acme')")
	app.Post(endpoint.Path()+"/test", nil).Expect(http.StatusOK)
	app.WaitSettled()

	for _, role := range []string{"admin", "publisher", "support", "metrics"} {
		r.Names[role+" key"] = r.server.NewKey(role)
	}
	for _, role := range []string{"customer", "feed"} {
		r.Names[role+" key"] = r.server.NewKey(role, h.JSON{"app_id": "acme", "environment": "live"})
	}
	link := h.Decode[struct{ URL string }](app.Post("/portal-links", h.JSON{}), http.StatusCreated).URL
	r.Names["portal link"] = strings.TrimPrefix(link, r.server.URL)
}

func (r *recorder) storeTroubledCustomers() {
	retrying := r.newApp(h.JSON{"id": "retrying"}.With(h.Retries(86400)))
	retrying.AddEndpoint(r.receiver.URL + "/down")
	r.Names["retrying event"] = retrying.Publish("invoice.paid", `{}`)
	retrying.WaitLog(r.Names["retrying event"], 1)
	h.Eventually(r.t, "a warning", func() bool { return len(retrying.Notifications()) > 0 })

	thrifty := r.newApp(h.JSON{"id": "thrifty"}.With(h.Ceilings(1, 1)))
	thrifty.AddEndpoint(r.receiver.URL + "/thrifty")
	thrifty.WaitStatus(thrifty.Publish("invoice.paid", `1`), "delivered")
	r.Names["throttled event"] = thrifty.Publish("invoice.paid", `2`)
	thrifty.WaitLog(r.Names["throttled event"], 1)

	app := r.newApp(h.JSON{"id": "troubled"}.With(h.Retries()))
	endpoint := app.AddEndpoint(r.receiver.URL + "/down")
	r.Names["troubled endpoint"] = endpoint.ID
	r.Names["failed event"] = app.Publish("invoice.paid", `"failed"`)
	app.WaitStatus(r.Names["failed event"], "failed")
	r.Names["recovery"] = app.WaitRecovery(app.StartRecovery(endpoint)).ID
	app.WaitSettled()
	app.UpdateOrg(h.JSON{"paused": true})
	r.Names["skipped event"] = app.Publish("invoice.paid", `"skipped"`)
	app.UpdateEndpoint(endpoint, h.JSON{"status": "disabled"})
	app.UpdateOrg(h.JSON{"paused": false})
	app.WaitStatus(r.Names["skipped event"], "skipped")
	r.Names["missed event"] = app.Publish("invoice.paid", `"missed"`)

	paused := r.newApp(h.JSON{"id": "paused", "paused": true})
	paused.AddEndpoint(r.receiver.URL + "/paused")
	r.Names["paused event"] = paused.Publish("invoice.paid", `{}`)
}

func (r *recorder) readEverything() {
	paths := []string{"/v1/orgs", "/v1/keys", "/v1/event-types", "/v1/apps/troubled/recoveries/" + r.Names["recovery"],
		"/v1/apps/acme/events?cursor=" + r.Names["cursor"], "/v1/apps/acme/webhook/deliveries?tag=invoice:1"}
	for _, app := range r.apps {
		app, org, own := app.Via(r.server), "/v1/orgs/"+app.OrgID, "/v1/apps/"+app.ID
		paths = append(paths, org+"/apps", org+"/notifications", own+"/webhook-endpoints", own+"/events", own+"/webhook/deliveries")
		for _, id := range app.EventIDs("") {
			paths = append(paths, own+"/webhook/events/"+id)
		}
	}
	next := h.Get[h.Page[h.Row]](r.server.Client, "/v1/apps/acme/webhook/deliveries?limit=2").NextCursor
	for _, path := range append(paths, "/v1/apps/acme/webhook/deliveries?cursor="+next) {
		r.Answers[path] = r.server.Get(path).Expect(http.StatusOK).Body
	}
}

func (r *recorder) write(folder string) {
	tables := h.Query[[]string](r.t, r.url,
		"SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = 'doorstep' AND tablename <> ALL ($1)", onlyWhileUpgrading)
	for _, table := range tables {
		require.Positive(r.t, h.Query[int](r.t, r.url, "SELECT count(*) FROM doorstep."+table), "the recorder stores nothing in %s", table)
	}
	noted, err := json.MarshalIndent(r.notes, "", " ")
	require.NoError(r.t, err)
	require.NoError(r.t, os.MkdirAll(folder, 0o750))
	for name, text := range map[string]string{"notes.json": string(noted) + "\n", "database.sql": dump(r.t, r.url)} {
		text = strings.ReplaceAll(text, strings.TrimPrefix(r.receiver.URL, "http://"), storedReceiver)
		require.NoError(r.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
}
