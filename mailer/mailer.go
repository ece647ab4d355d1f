// Package mailer sends notifications through the operator's mail server.
package mailer

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"

	"doorstep/models"
)

const (
	// SendTimeout bounds the mail to one address, and inspectTimeout a check of the server.
	SendTimeout    = 45 * time.Second
	inspectTimeout = 10 * time.Second
)

// A Mailer sends notifications over SMTP.
type Mailer struct {
	host, port, from string
	implicitTLS      bool
	// login is nil if the URL has no password.
	login *url.Userinfo

	dial func(ctx context.Context, network, address string) (net.Conn, error)
	// roots are the authorities that are trusted; nil stands for the system's.
	roots *x509.CertPool
}

// New reads smtp://[user:password@]host[:port] or smtps://…. Its errors do not quote the URL.
func New(smtpURL, from string) (*Mailer, error) {
	u, err := url.Parse(smtpURL)
	if err != nil || u.Hostname() == "" || (u.Scheme != "smtp" && u.Scheme != "smtps") {
		return nil, errors.New("must be smtp://[user:password@]host[:port] or smtps://…")
	}
	m := &Mailer{host: u.Hostname(), from: from, implicitTLS: u.Scheme == "smtps", dial: new(net.Dialer).DialContext}
	m.port = cmp.Or(u.Port(), "587")
	if m.implicitTLS {
		m.port = cmp.Or(u.Port(), "465")
	}
	if port, err := strconv.ParseUint(m.port, 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	if _, ok := u.User.Password(); ok {
		m.login = u.User
	}
	return m, nil
}

func (m *Mailer) address() string { return net.JoinHostPort(m.host, m.port) }

// Send mails a notification to one address. The error is ErrNoSuchAddress if trying again is pointless.
func (m *Mailer) Send(ctx context.Context, n *models.Notification, to string) error {
	message, err := compose(n, m.from, to)
	if err != nil {
		return fmt.Errorf("write the message: %w", err)
	}
	session, err := m.open(ctx, SendTimeout)
	if err != nil {
		return err
	}
	defer session.close()
	return session.deliver(message)
}

func (s *smtpSession) deliver(message *mail.Msg) error {
	from, fromErr := message.GetSender(false)
	recipients, toErr := message.GetRecipients()
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	to := recipients[0]
	if err := s.client.Mail(from); err != nil {
		return fmt.Errorf("give the sender %s: %w", from, err)
	}
	if err := s.client.Rcpt(to); meansNoSuchAddress(err, from, to) {
		return fmt.Errorf("%w: %s: %w", ErrNoSuchAddress, to, err)
	} else if err != nil {
		return fmt.Errorf("give the recipient %s: %w", to, err)
	}
	body, err := s.client.Data()
	if err == nil {
		_, err = message.WriteTo(body)
	}
	if err == nil {
		err = body.Close()
	}
	if err != nil {
		return fmt.Errorf("send the message: %w", err)
	}
	return nil
}

// Inspect connects to the mail server, starts TLS and logs in, as a mail would, but sends nothing.
// It also works on a nil Mailer.
func (m *Mailer) Inspect(ctx context.Context) []models.Finding {
	const check = "Mail"
	if m == nil {
		return []models.Finding{models.Found(check,
			"not set up; to mail notifications to organisations' admins, set DOORSTEP_SMTP_URL and DOORSTEP_MAIL_FROM")}
	}
	session, err := m.open(ctx, inspectTimeout)
	if err != nil {
		return []models.Finding{{Check: check, Severity: models.Failure, Detail: err.Error(), Advice: mailAdvice(err)}}
	}
	defer session.close()
	login := "no login is set"
	if m.login != nil {
		login = "the login was accepted"
	}
	return []models.Finding{models.Found(check, "connected to %s %s; %s", m.address(), session.protection, login)}
}

func mailAdvice(err error) string {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unverified:
		return "use the name on the server's certificate in DOORSTEP_SMTP_URL, and set SSL_CERT_FILE if the authority is your own"
	case errors.Is(err, errNoSTARTTLS):
		return "turn on STARTTLS at the server, or use smtps:// in DOORSTEP_SMTP_URL"
	case errors.Is(err, errNoMechanism):
		return "turn on PLAIN or LOGIN at the server or, if it needs no login, take the password out of DOORSTEP_SMTP_URL"
	case errors.Is(err, errLogin):
		return "correct the user and password in DOORSTEP_SMTP_URL, with special characters percent-encoded"
	default:
		return "check that the server runs, and DOORSTEP_SMTP_URL: smtps:// is for port 465, and smtp:// for 587 and 25"
	}
}
