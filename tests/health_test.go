package tests

import (
	"html"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func healthSettings(warnAfter, disableAfter string, mail *h.MailServer) h.Env {
	return h.Env{
		"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_WARN_AFTER": warnAfter, "DOORSTEP_DISABLE_AFTER": disableAfter,
		"DOORSTEP_SMTP_URL": mail.URL, "DOORSTEP_MAIL_FROM": "Webhooks <webhooks@example.com>",
	}
}

var withAdmin = h.JSON{"admin_emails": []string{"ops@example.com"}}

func notificationKinds(app *h.App) []string {
	return h.Map(app.Notifications(), func(n h.Notification) string { return n.Kind })
}

func waitNotification(t *testing.T, app *h.App, kind string) h.Notification {
	t.Helper()
	h.Eventually(t, "the notification "+kind, func() bool { return slices.Contains(notificationKinds(app), kind) })
	notifications := app.Notifications()
	return notifications[slices.IndexFunc(notifications, func(n h.Notification) bool { return n.Kind == kind })]
}

func TestLifeOfAFailingEndpoint(t *testing.T) {
	t.Parallel()
	mail, receiver := h.NewMailServer(t), h.NewReceiver(t, h.Status(500))
	deployment := h.NewDeployment(t, healthSettings("1s", "8s", mail))
	deployment.Start(h.All)
	app := deployment.Start(h.All).NewApp(withAdmin, h.Retries(slices.Repeat([]int{1}, 60)...))
	endpoint := app.AddEndpoint(receiver.URL + "/private-path")
	missed := app.PublishMany(2, "invoice.paid")

	warning, turnedOff := waitNotification(t, app, "endpoint.failing"), waitNotification(t, app, "endpoint.disabled")
	assert.Equal(t, "A webhook is failing", warning.Title)
	assert.Equal(t, "A webhook was turned off", turnedOff.Title)
	assert.GreaterOrEqual(t, turnedOff.CreatedAt.Sub(app.Row(missed[0]).CreatedAt), 8*time.Second)
	off := app.Endpoint(endpoint)
	assert.Equal(t, "auto_disabled", off.Status)
	assert.NotEmpty(t, off.DisabledReason)
	app.WaitSettled()
	missed = append(missed, app.PublishMany(3, "invoice.paid")...)
	requireSameIDs(t, missed, app.EventIDs("status=skipped"))

	receiver.Answer()
	failures := receiver.Count()
	on := app.UpdateEndpoint(endpoint, turnOn)
	assert.Nil(t, on.FailingSince)
	assert.Empty(t, on.DisabledReason)
	fresh := deliver(t, app, receiver).EventID()
	requireSameIDs(t, missed, app.EventIDs("status=skipped"))

	assert.Equal(t, len(missed), app.WaitRecovery(app.StartRecovery(endpoint)).Queued)
	app.WaitSettled()
	requireSameIDs(t, append(missed, fresh), receiver.EventIDs()[failures:])
	waitNotification(t, app, "endpoint.recovered")
	assert.ElementsMatch(t, []string{"endpoint.failing", "endpoint.disabled", "endpoint.recovered"}, notificationKinds(app))

	mails := mail.Wait(3)
	require.Len(t, mails, 3)
	var texts []string
	for _, notification := range app.Notifications() {
		i := slices.IndexFunc(mails, func(m h.Mail) bool { return strings.Contains(m.Subject, notification.Title) })
		require.NotEqual(t, -1, i, "no mail for %q", notification.Title)
		texts = append(texts, notification.Body, mails[i].Text, mails[i].HTML)
	}
	for _, text := range texts {
		assert.Contains(t, text, app.ID)
		assert.Contains(t, text, "live")
		assert.NotContains(t, text, "private-path")
		assert.NotContains(t, text, receiver.URL)
	}
}

func TestQuietEndpointIsWarnedAboutButStaysOn(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, healthSettings("1s", "2s", h.NewMailServer(t)))
	receiver := h.NewReceiver(t, h.Status(500))
	failOnce := func() (*h.App, h.Endpoint) {
		app := server.NewApp(noRetry)
		endpoint := app.AddEndpoint(receiver.URL)
		app.Publish("invoice.paid", `1`)
		waitNotification(t, app, "endpoint.failing")
		return app, endpoint
	}
	app, endpoint := failOnce()
	// Each later warning shows that another second has passed and the check has run again.
	failOnce()
	failOnce()
	assert.Equal(t, "active", app.Endpoint(endpoint).Status)

	receiver.Answer()
	deliver(t, app, receiver)
	waitNotification(t, app, "endpoint.recovered")
	assert.Nil(t, app.Endpoint(endpoint).FailingSince)
	assert.ElementsMatch(t, []string{"endpoint.failing", "endpoint.recovered"}, notificationKinds(app))
}

func TestMailWaitsForItsServerAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	mail := h.NewMailServer(t)
	mail.SetDown(true)
	app := h.Serve(t, healthSettings("1s", "1h", mail)).NewApp(noRetry, withAdmin)
	const name = "<b>Shop</b> & Co"
	if app.Patch("", h.JSON{"name": name + "\r\nBcc: other@example.com"}).Status != http.StatusOK {
		app.Patch("", h.JSON{"name": name}).Expect(http.StatusOK)
	}
	app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL)
	app.Publish("invoice.paid", `1`)
	waitNotification(t, app, "endpoint.failing")
	h.Eventually(t, "a try at the mail server", func() bool { return mail.Refused() > 0 })

	mail.SetDown(false)
	got := mail.Wait(1)[0]
	assert.Equal(t, "webhooks@example.com", got.From)
	assert.Equal(t, []string{"ops@example.com"}, got.Recipients)
	assert.Empty(t, got.Header.Get("Bcc"))
	assert.Contains(t, got.Text, name)
	assert.Contains(t, got.HTML, html.EscapeString(name))
	assert.NotContains(t, got.HTML, name)
}
