package pages

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

// addTestAndResend starts on an app's list of endpoints, and does what support and customers come for.
func addTestAndResend(b *browser, app *h.App) {
	t, receiver := b.t, h.NewReceiver(b.t)
	b.press("Add an endpoint")
	b.fill("url", receiver.URL)
	b.press("Create the endpoint")
	b.sees("Copy the signing secret now")
	secret := b.read(`document.getElementById("shown-once").textContent`)
	require.Contains(t, b.read("location.pathname"), "/endpoints/ep_", "a reload must not create another")

	b.press("Send a test")
	b.sees("The test was delivered")
	require.NotContains(t, b.read("document.documentElement.outerHTML"), secret)
	test := receiver.Wait(1)[0]
	_, err := webhook.Verifier{Secrets: []string{secret}}.ParseEvent(test.Body, test.Header)
	require.NoError(t, err)

	receiver.Answer(h.Reply(http.StatusInternalServerError, "<b>out of order</b>"))
	tag := h.NewID("invoice")
	id := app.Publish("invoice.paid", `{"total":42}`, tagged(tag))
	app.WaitStatus(id, "failed")
	b.fill("q", tag+"\r")
	b.until(`location.search.includes("tag=")`)
	b.press("invoice.paid")
	b.sees("Attempt 1 failed")
	b.sees("<b>out of order</b>")

	answer, release := h.Gate(http.StatusOK)
	receiver.Answer(answer)
	b.press("Send again")
	b.sees("The event is on its way again")
	release()
	b.sees("Attempt 1 was delivered") // with no reload
	require.Equal(t, "delivered", app.Row(id).Status)
}

func TestInABrowserAnOperatorFindsAndResendsAnEvent(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	b := newBrowser(t, server.URL)
	b.signIn(h.AdminKey)
	operatorsJourney(b, server)
}

func operatorsJourney(b *browser, server *h.Server) {
	app := server.NewApp(h.Retries())
	b.press("Organisations")
	b.fill("search", app.OrgID+"\r")
	b.until(`location.search.includes("search=")`)
	b.press(app.OrgID)
	b.press("Endpoints")
	addTestAndResend(b, app)

	b.open("/dashboard")
	x, y := b.centre(`[...document.querySelectorAll("#chart-attempts rect")].find(step => step.dataset.tip.includes("Delivered"))`)
	run(b, "point at a bar", chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	b.until(`/Delivered: \d/.test(document.querySelector(".tip")?.innerText)`)
}

func TestInABrowserACustomerDoesTheSameAlone(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	customersJourney(newBrowser(t, server.URL), server)
}

func customersJourney(b *browser, server *h.Server) {
	t, app := b.t, server.NewApp(h.Retries())
	b.open(portalLink(app))
	view := b.read("location.href")
	require.Regexp(t, "^"+b.base+viewPath+"$", view)
	addTestAndResend(b, app)

	// The browser is nine hours ahead of UTC.
	b.open("/portal/apps/" + app.ID + "/deliveries?since=2020-01-01T00:00:00Z")
	require.Equal(t, view+"/apps/"+app.ID+"/deliveries", b.read("location.origin + location.pathname"), "a reload keeps to this link")
	require.Equal(t, "2020-01-01T09:00", b.read(`document.getElementById("since").value`))
	created := app.Rows("")[0].CreatedAt
	require.Contains(t, b.read(`document.querySelector("td time").textContent`), created.Add(9*time.Hour).Format("15:04:05"))
	require.Contains(t, b.read(`document.querySelector("td time").title`), created.Format("15:04:05 UTC"))
	b.fill("type", "order.*\r")
	b.sees("No event matches")
	require.Equal(t, "?type=order.*&since=2020-01-01T00%3A00%3A00Z", b.read("location.search"))
	b.sees(app.Publish("order.placed", `{}`)) // with no reload

	b.press("order.placed")
	b.press("Erase")
	require.Len(t, app.Rows("type=order.*"), 1, "it asks first")
	b.press("Erase the event")
	b.sees("Deleted.")
	require.Empty(t, app.Rows("type=order.*"))
}

func TestInABrowserAsynqmonPausesAndResumes(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	b := newBrowser(t, server.URL)
	b.signIn(h.AdminKey)
	asynqmonJourney(b, server)
}

func asynqmonJourney(b *browser, server *h.Server) {
	t := b.t
	app, receiver := withParkedRetry(t, server)
	b.press("Queues")
	press := func(label string) {
		row := `[...document.querySelectorAll("tbody tr")].find(row => row.innerText.includes("org:` + app.OrgID + `"))`
		x, y := b.centre(row + `?.lastElementChild`)
		run(b, "point at the actions", chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
		b.press(label)
	}
	press("Pause")
	h.Eventually(t, "the pause", func() bool { return app.Org().Paused })
	id := app.Publish("invoice.paid", `{}`)
	b.open("/dashboard/apps/" + app.ID + "/events/" + id)
	b.sees("Deliveries are paused")
	require.Equal(t, 1, receiver.Count())

	b.open("/dashboard/queues/")
	press("Resume")
	app.WaitStatus(id, "delivered")
	b.press("Back to Doorstep")
	b.sees("Overview")
}
