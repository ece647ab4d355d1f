package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// warnByMail starts a server that mails these admins a warning.
func warnByMail(t *testing.T, mail *h.MailServer, admins ...string) *h.Server {
	t.Helper()
	server := h.Serve(t, healthSettings("500ms", "1h", mail))
	app := server.NewApp(noRetry, h.JSON{"admin_emails": admins})
	app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL)
	app.Publish("invoice.paid", `1`)
	return server
}

func TestMailReachesALocalRelayWithASelfSignedCertificateAndOnlyLOGIN(t *testing.T) {
	t.Parallel()
	mail := h.NewMailServerWith(t, h.MailOptions{Certificate: new(h.SelfSigned(t, "relay.example.com")), OnlyLOGIN: true})
	warnByMail(t, mail, "ops@example.com")
	got := mail.Wait(1)[0]
	assert.Equal(t, []string{"ops@example.com"}, got.Recipients)
	assert.True(t, got.Encrypted)
}

func TestMailIsRetriedWhenItsSenderIsRefused(t *testing.T) {
	t.Parallel()
	mail := h.NewMailServer(t)
	mail.RefuseRecipient("gone@example.com", "5.1.1 No such mailbox")
	mail.RefuseRecipient("ops@example.com", "5.1.8 Domain not found")
	server := warnByMail(t, mail, "gone@example.com", "ops@example.com")
	server.WaitOutput(`will run again.*ops@example.com.*550.*5\.1\.8 Domain not found`)

	mail.RefuseRecipient("gone@example.com", "")
	mail.RefuseRecipient("ops@example.com", "")
	require.Equal(t, []string{"ops@example.com"}, mail.Wait(1)[0].Recipients, "the address that does not exist is not tried again")
	assert.Equal(t, 1, strings.Count(server.Output(), "5.1.1 No such mailbox"))
}
