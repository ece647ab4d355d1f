package mailer

import (
	"errors"
	"html/template"
	"strings"

	"github.com/wneessen/go-mail"

	"doorstep/models"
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
