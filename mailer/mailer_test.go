package mailer

import (
	"context"
	"crypto/x509"
	"net"
	"net/textproto"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
	h "doorstep/tests/harness"
)

const (
	elsewhere = "mail.example.com"
	sender    = "webhooks@example.com"
	recipient = "ops@example.com"
)

var warning = &models.Notification{Title: "An endpoint is failing", Body: "Have a look."}

// mailerFor returns a mailer that takes the server, which is on loopback, for this host.
func mailerFor(t *testing.T, server *h.MailServer, host string, trusted ...*h.Certificate) *Mailer {
	t.Helper()
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	loopback := address.Host
	address.Host = net.JoinHostPort(host, address.Port())
	m, err := New(address.String(), sender)
	require.NoError(t, err)
	m.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, loopback)
	}
	m.roots = x509.NewCertPool()
	for _, certificate := range trusted {
		m.roots.AddCert(certificate.TLS.Leaf)
	}
	return m
}

func TestMailIsSentOnlyWhereAPasswordIsSafe(t *testing.T) {
	t.Parallel()
	good := new(h.SelfSigned(t, elsewhere))
	selfSigned := new(h.SelfSigned(t, elsewhere))
	misnamed := new(h.SelfSigned(t, "other.example.com"))
	const verified, unchecked, plain = "certificate verified", "without checking", "without TLS"
	for name, c := range map[string]struct {
		host   string
		server h.MailOptions
		// sent is how the mail goes; if it must not, advice is part of what the operator is told.
		sent, advice string
	}{
		"here, no TLS":                 {host: "127.0.0.1", sent: plain},
		"here, only LOGIN":             {host: "LocalHost", server: h.MailOptions{OnlyLOGIN: true}, sent: plain},
		"here, self-signed STARTTLS":   {host: "127.0.1.1", server: h.MailOptions{Certificate: selfSigned}, sent: unchecked},
		"here, self-signed smtps":      {host: "::1", server: h.MailOptions{Certificate: selfSigned, ImplicitTLS: true}, sent: unchecked},
		"here, broken STARTTLS":        {host: "localhost", server: h.MailOptions{BrokenTLS: true}, sent: plain},
		"password, STARTTLS":           {host: elsewhere, server: h.MailOptions{Certificate: good}, sent: verified},
		"password, smtps, only LOGIN":  {host: elsewhere, server: h.MailOptions{Certificate: good, ImplicitTLS: true, OnlyLOGIN: true}, sent: verified},
		"password, no TLS":             {host: elsewhere, advice: "turn on STARTTLS"},
		"password, broken STARTTLS":    {host: elsewhere, server: h.MailOptions{BrokenTLS: true}, advice: "DOORSTEP_SMTP_URL"},
		"password, self-signed":        {host: elsewhere, server: h.MailOptions{Certificate: selfSigned}, advice: "SSL_CERT_FILE"},
		"password, another's name":     {host: elsewhere, server: h.MailOptions{Certificate: misnamed}, advice: "name on the server's certificate"},
		"password, self-signed smtps":  {host: elsewhere, server: h.MailOptions{Certificate: selfSigned, ImplicitTLS: true}, advice: "SSL_CERT_FILE"},
		"no password, no TLS":          {host: elsewhere, server: h.MailOptions{NoLogin: true}, sent: plain},
		"no password, broken STARTTLS": {host: elsewhere, server: h.MailOptions{NoLogin: true, BrokenTLS: true}, sent: plain},
		"no password, self-signed":     {host: elsewhere, server: h.MailOptions{NoLogin: true, Certificate: selfSigned}, sent: unchecked},
		"no password, self-signed smtps": {
			host: elsewhere, server: h.MailOptions{NoLogin: true, Certificate: selfSigned, ImplicitTLS: true}, advice: "SSL_CERT_FILE",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := h.NewMailServerWith(t, c.server)
			m := mailerFor(t, server, c.host, good, misnamed)
			finding := m.Inspect(t.Context())[0]
			assert.Empty(t, server.Mails(), "what the check sent")
			err := m.Send(t.Context(), warning, recipient)
			if c.sent == "" {
				require.Error(t, err)
				assert.Zero(t, server.Logins(), "passwords sent")
				assert.Equal(t, models.Failure, finding.Severity)
				assert.Contains(t, finding.Advice, c.advice)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.sent != plain, server.Wait(1)[0].Encrypted)
			assert.Equal(t, models.Fine, finding.Severity)
			assert.Contains(t, finding.Detail, c.sent)
		})
	}
}

func TestInspectNamesWhatKeepsMailBack(t *testing.T) {
	t.Parallel()
	inspect := func(smtpURL string) models.Finding {
		m, err := New(smtpURL, sender)
		require.NoError(t, err)
		return m.Inspect(t.Context())[0]
	}
	server := h.NewMailServer(t)
	for smtpURL, advice := range map[string]string{
		strings.Replace(server.URL, "p%40ss", "hidden", 1): "correct the user and password",
		strings.Replace(server.URL, "smtp:", "smtps:", 1):  "smtps:// is for port 465",
		"smtp://user:hidden@" + h.FreeAddr():               "check that the server runs",
	} {
		finding := inspect(smtpURL)
		assert.Equal(t, models.Failure, finding.Severity)
		assert.Contains(t, finding.Advice, advice)
		assert.NotContains(t, finding.String(), "hidden")
	}

	unset := (*Mailer)(nil).Inspect(t.Context())[0]
	assert.Equal(t, models.Fine, unset.Severity)
	assert.Contains(t, unset.Detail, "DOORSTEP_SMTP_URL")
}

func TestOnlyAnAddressThatDoesNotExistIsDropped(t *testing.T) {
	t.Parallel()
	const to = "<sender-desk@example.org>"
	for _, c := range []struct {
		code    int
		text    string
		dropped bool
	}{
		{550, "5.1.1 " + to + ": Recipient address rejected: User unknown in relay recipient table", true},
		{550, "5.1.2 Host not found", true},
		{501, "5.1.3 Bad recipient address syntax", true},
		{556, "5.1.10 Domain does not accept mail (null MX)", true},
		{550, "No such user here", true},
		{550, "5.0.0 User unknown", true},
		{550, "5.1.8 Access denied, bad outbound address", false},
		{553, "5.1.7 Bad address syntax", false},
		{550, "5.1.0 Sender address rejected: User unknown in virtual alias table", false},
		{550, "5.1.0 Address rejected", false},
		{550, "5.1.1 <" + sender + ">... User unknown", false},
		{550, "Verification failed\nNo Such User Here\nSender verify failed", false},
		{554, "5.7.1 Relay access denied", false},
		{550, "5.7.1 Unknown user; log in first", false},
		{550, "relay not permitted from 10.5.1.1", false},
		{530, "Unknown user; log in first", false},
		{552, "5.2.2 Mailbox full", false},
		{450, "4.1.1 User unknown", false},
	} {
		refusal := &textproto.Error{Code: c.code, Msg: c.text}
		assert.Equal(t, c.dropped, meansNoSuchAddress(refusal, "<"+sender+">", to), "%d %s", c.code, c.text)
	}
}
