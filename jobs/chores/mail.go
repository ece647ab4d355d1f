package chores

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"doorstep/models"
)

const (
	// mailLease outlasts a mail to every address of an organisation.
	mailLease   = 2 * time.Minute
	maxMailWait = 5 * time.Minute
)

var mailPage = template.Must(template.New("mail").Parse(`<!doctype html>
<html lang="en"><body style="font-family: system-ui, sans-serif; line-height: 1.5; max-width: 36em">
<h1 style="font-size: 1.25em">{{.Title}}</h1>
{{range .Paragraphs}}<p>{{.}}</p>
{{end}}</body></html>`))

// compose writes a notification as a message to one address.
func compose(n *models.Notification, from, to string) (*mail.Msg, error) {
	message := mail.NewMsg()
	message.Subject(n.Title)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, n.Body+"\n")
	page := map[string]any{"Title": n.Title, "Paragraphs": strings.Split(n.Body, "\n\n")}
	return message, errors.Join(message.From(from), message.To(to), message.AddAlternativeHTMLTemplate(mailPage, page))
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
	sending, cancel := context.WithTimeout(ctx, mailLease-sendTimeout)
	defer cancel()
	var remaining []string
	var failures []error
	for _, to := range n.MailTo {
		err := r.Mailer.send(sending, n, to)
		if errors.Is(err, errNoSuchAddress) {
			r.Log.Warn("a notification was not mailed to one address, and will not be", "app", n.AppID, "error", err)
		} else if err != nil {
			remaining, failures = append(remaining, to), append(failures, fmt.Errorf("mail: %w", err))
		}
	}
	wait := min(time.Second<<min(n.MailAttempts, 10), maxMailWait)
	return errors.Join(append(failures, r.Store.SettleMail(context.WithoutCancel(ctx), pk, remaining, wait))...)
}
