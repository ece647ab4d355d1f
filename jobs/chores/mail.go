package chores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"doorstep/models"
)

const (
	mailTimeout = 15 * time.Second
	// mailLease outlasts a mail to every address of an organisation.
	mailLease   = 2 * time.Minute
	maxMailWait = 5 * time.Minute
)

var mailPage = template.Must(template.New("mail").Parse(`<!doctype html>
<html lang="en"><body style="font-family: system-ui, sans-serif; line-height: 1.5; max-width: 36em">
<h1 style="font-size: 1.25em">{{.Title}}</h1>
{{range .Paragraphs}}<p>{{.}}</p>
{{end}}</body></html>`))

// A Mailer sends notifications over SMTP.
type Mailer struct {
	host, from string
	options    []mail.Option
}

// NewMailer reads smtp://[user:password@]host[:port], which uses STARTTLS if it is offered and insists
// on it for a password, or smtps://. Its errors do not quote the URL.
func NewMailer(smtpURL, from string) (*Mailer, error) {
	u, err := url.Parse(smtpURL)
	if err != nil || u.Hostname() == "" || (u.Scheme != "smtp" && u.Scheme != "smtps") {
		return nil, errors.New("must be smtp://[user:password@]host[:port] or smtps://…")
	}
	m := &Mailer{host: u.Hostname(), from: from, options: []mail.Option{mail.WithTimeout(mailTimeout), mail.WithTLSPolicy(mail.TLSOpportunistic)}}
	defaultPort := "587"
	if u.Scheme == "smtps" {
		defaultPort, m.options = "465", append(m.options, mail.WithSSL())
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), defaultPort)) // NewClient checks it
	m.options = append(m.options, mail.WithPort(port))
	if password, ok := u.User.Password(); ok {
		auth := mail.SMTPAuthAutoDiscover
		if m.host == "localhost" || m.host == "127.0.0.1" || m.host == "::1" {
			auth = mail.SMTPAuthPlain // a relay on this machine may have no TLS
		} else {
			m.options = append(m.options, mail.WithTLSPolicy(mail.TLSMandatory))
		}
		m.options = append(m.options, mail.WithSMTPAuth(auth), mail.WithUsername(u.User.Username()), mail.WithPassword(password))
	}
	_, err = mail.NewClient(m.host, m.options...)
	return m, err
}

func (m *Mailer) send(ctx context.Context, n *models.Notification, to string) error {
	message := mail.NewMsg()
	message.Subject(n.Title)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, n.Body+"\n")
	page := map[string]any{"Title": n.Title, "Paragraphs": strings.Split(n.Body, "\n\n")}
	if err := errors.Join(message.From(m.from), message.To(to), message.AddAlternativeHTMLTemplate(mailPage, page)); err != nil {
		return err
	}
	client, err := mail.NewClient(m.host, m.options...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, message); err != nil && !message.IsDelivered() {
		return err
	}
	return nil
}

// mail sends a notification to each address by itself, so that one that is refused keeps it from no other.
func (r *Runner) mail(ctx context.Context, subject string) error {
	pk, err := strconv.ParseInt(subject, 10, 64)
	if err != nil {
		return err
	}
	n, err := r.Store.ClaimMail(ctx, pk, mailLease)
	if err != nil || n == nil {
		return err
	}
	if r.Mailer == nil {
		return r.Store.SettleMail(ctx, pk, nil, 0)
	}
	sending, cancel := context.WithTimeout(ctx, mailLease-2*mailTimeout)
	defer cancel()
	var remaining []string
	var failures []error
	for _, to := range n.MailTo {
		err := r.Mailer.send(sending, n, to)
		if refusal, ok := errors.AsType[*mail.SendError](err); ok && refusal.Reason == mail.ErrSMTPRcptTo && noSuchMailbox(refusal) {
			r.Log.Warn("the mail server knows no such address", "app", n.AppID, "error", err)
		} else if err != nil {
			remaining, failures = append(remaining, to), append(failures, fmt.Errorf("mail: %w", err))
		}
	}
	wait := min(time.Second<<min(n.MailAttempts, 10), maxMailWait)
	return errors.Join(append(failures, r.Store.SettleMail(context.WithoutCancel(ctx), pk, remaining, wait))...)
}

// noSuchMailbox tells a bad address from a server that will not relay, which its operator can mend.
func noSuchMailbox(refusal *mail.SendError) bool {
	return strings.HasPrefix(refusal.EnhancedStatusCode(), "5.1.")
}
