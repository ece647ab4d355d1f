package pages

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var screenshots = flag.String("screenshots", "", "a directory for a picture of every page: wide and narrow, light and dark, empty and full")

// A stage is a server with the paths of its pages, by name.
type stage struct {
	*h.Server
	app   *h.App
	paths map[string]string
}

func emptyStage(t *testing.T) *stage {
	s := &stage{Server: h.Serve(t, h.Env{"DOORSTEP_BRAND_NAME": "Ledgerly", "DOORSTEP_BRAND_COLOR": "0f766e", "DOORSTEP_WARN_AFTER": "1ms", "DOORSTEP_HEALTH_INTERVAL": "1s"})}
	s.app = s.NewApp(h.Retries(1, 1800, 7200), h.JSON{"id": "acme", "name": "Acme Ltd", "admin_emails": []string{"ops@acme.example"}})
	s.paths = map[string]string{"overview": "/dashboard", "portal": "/portal", "queues": "/dashboard/queues/"}
	for name, path := range map[string]string{
		"sign-in": "sign-in", "deliveries": "deliveries", "orgs": "orgs", "org": "orgs/acme", "org-keys": "orgs/acme/keys", "org-form": "orgs/acme/edit", "keys": "keys",
		"catalogue": "catalogue", "catalogue-form": "catalogue/edit", "endpoints": "apps/acme/endpoints", "settings": "apps/acme/settings", "missing": "orgs/nobody",
		"formats": "formats", "format-built-in": "formats/svix", "format-form": "new-format?from=github", "usage": "usage", "jobs": "bulk",
		"audit": "audit", "system": "apps/doorstep.system/endpoints", "system-form": "apps/doorstep.system/endpoints/new",
	} {
		s.paths[name] = "/dashboard/" + path
	}
	for name, path := range map[string]string{
		"deliveries": "apps/acme/deliveries?type=invoice.*", "endpoint-form": "apps/acme/endpoints/new", "verify": "verify", "feed-keys": "apps/acme/feed-keys",
		"audit": "apps/acme/audit",
	} {
		s.paths["portal-"+name] = "/portal/" + path
	}
	return s
}

// fill adds real deliveries, and a made-up hour and month for the charts.
func (s *stage) fill(t *testing.T) {
	const invoice = `{"id":"in_4711","customer":{"name":"Acme Ltd","country":"GB"},"total":129.90,"currency":"eur","paid":true,"lines":[{"sku":"seat","quantity":3}]}`
	for eventType, about := range map[string]string{"invoice.paid": "An invoice was paid in full.", "invoice.overdue": "An invoice passed its due date.", "customer.created": "Somebody signed up."} {
		s.Put("/v1/event-types/"+eventType, `{"description":"`+about+`","example":`+invoice+`}`)
	}
	s.NewKey("publisher", h.JSON{"name": "billing service"})
	s.NewKey("feed", h.JSON{"name": "laptop", "app_id": "acme", "environment": "test"})
	s.app.AddEndpoint(h.NewReceiver(t, h.Slow(40*time.Millisecond)).URL+"/webhooks/orders", h.JSON{"description": "Order system"})
	failing := s.app.AddEndpoint(h.NewReceiver(t, h.Reply(http.StatusServiceUnavailable, `{"error":"the database is being upgraded"}`)).URL+"/hooks/accounting",
		h.JSON{"description": "Accounting", "event_types": []string{"invoice.*"}, "headers": h.JSON{"Authorization": "Bearer sample"}})
	busy, gone := s.NewApp(h.Ceilings(3, 2), h.JSON{"id": "globex", "name": "Globex"}), s.NewApp(h.Retries(), h.JSON{"id": "initech", "name": "Initech"})
	busy.AddEndpoint(h.NewReceiver(t).URL)
	gone.AddEndpoint(h.NewDownReceiver(t).URL + "/events")
	busy.PublishMany(4, "customer.created")
	gone.Publish("invoice.overdue", invoice, tagged("invoice:4702"))
	s.app.Publish("customer.created", invoice, h.JSON{"environment": "test"})
	s.app.Publish("customer.created", invoice, tagged("customer:88"))
	event := s.app.Publish("invoice.paid", invoice, tagged("invoice:4711", "customer:88"))
	s.app.WaitRow(event, "a second attempt", func(row h.Row) bool { return row.To(failing).Attempts == 2 })
	h.Eventually(t, "a notification", func() bool { return len(s.app.Notifications()) > 0 })
	_, err := s.Deployment.Postgres().Exec(t.Context(), `
		DELETE FROM doorstep.rollups;
		INSERT INTO doorstep.rollups
		SELECT e.pk, date_trunc('minute', now()) - m * interval '1 min', false, n - bad, bad - bad / 6, bad / 6,
			array_fill(0, '{6}') || ARRAY[n / 3 - bad, n / 3, n / 5, n - 2 * (n / 3) - n / 5 - m % 7, m % 7, 0, bad] || array_fill(0, '{12}')
		FROM (SELECT pk FROM doorstep.endpoints UNION ALL SELECT NULL) e, generate_series(0, 60) m,
			LATERAL (SELECT (420 + 110 * sin(m / 7.0) + m * 37 % 60)::integer AS n, m * 13 % 5 + greatest(0, 90 - 22 * abs(m - 17)) AS bad) counts
		ON CONFLICT DO NOTHING;
		INSERT INTO doorstep.usage (org_id, day, events, attempts, delivered, failed)
		SELECT org_id, current_date - d, n, n + n / 20, n - d % 4, d % 4
		FROM (VALUES ('acme', 900), ('globex', 70), ('initech', 4)) o (org_id, size), generate_series(2, 29) d,
			LATERAL (SELECT size * (40 + d * 17 % 23) AS n) counts`)
	require.NoError(t, err)
	s.paths["new-job"] = "/dashboard/new-job?action=cancel&type=customer.created"
	s.paths["job"] = "/dashboard/bulk/" + s.StartJob("cancel", h.JSON{"tag": "invoice:4702", "since": "2027-01-02T10:00:00.123456Z"}).ID
	s.paths["event"] = "/dashboard/apps/acme/events/" + event
	s.paths["portal-endpoint"] = "/portal/apps/acme/endpoints/" + failing.ID
}

func (s *stage) browse(t *testing.T) *browser {
	b := newBrowser(t, s.URL, "status of 404", "status of 422", // pages that are refusals
		"A negative value is not valid") // from asynqmon's charts, when a screenshot shrinks the window for a moment
	b.signIn(h.AdminKey)
	b.open(portalLink(s.app, h.JSON{"return_url": "https://app.example.com/settings"}))
	return b
}

func TestEveryPageFitsAPhone(t *testing.T) {
	t.Parallel()
	s := emptyStage(t)
	s.fill(t)
	b := s.browse(t)
	run(b, "narrow the window", chromedp.EmulateViewport(360, 740))
	delete(s.paths, "queues") // asynqmon has its own layout
	for name, path := range s.paths {
		b.open(path)
		assert.LessOrEqual(t, run(b, name, chromedp.Evaluate[int]("document.documentElement.scrollWidth")), 360, name)
	}
}

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("make screenshot runs this")
	}
	require.NoError(t, os.MkdirAll(*screenshots, 0o750))
	s := emptyStage(t)
	b := s.browse(t)
	s.photographAll(b, "empty")
	s.fill(t)
	s.photographAll(b, "full")

	b.open(s.paths["portal-endpoint-form"])
	b.fill("url", "not a url\r")
	b.sees("That did not work")
	photograph(b, "form-refused")
	b.fill("url", h.NewReceiver(t).URL+"\r")
	b.sees("Copy the signing secret")
	photograph(b, "secret-shown")
	b.press("Send a test")
	b.sees("The test was delivered")
	b.press("Rotate the secret")
	photograph(b, "question-asked")

	b.open(s.paths["overview"])
	b.press("Pause everything")
	b.sees("All deliveries are paused")
	photograph(b, "paused")
}

func (s *stage) photographAll(b *browser, state string) {
	for name, path := range s.paths {
		b.open(path)
		photograph(b, name+"-"+state)
	}
}

func photograph(b *browser, name string) {
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(b.t, err)
		for width, pixels := range map[string]int64{"wide": 1280, "narrow": 390} {
			run(b, "size the window", chromedp.EmulateViewport(pixels, 720))
			file := filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%s.png", name, width, scheme))
			require.NoError(b.t, os.WriteFile(file, run(b, "photograph "+name, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}
