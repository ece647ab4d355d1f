package dashboard

import (
	"errors"
	"strings"

	"github.com/oapi-codegen/nullable"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// A sample's value is an event's id or a type, after one of these.
const (
	eventSample   = "event "
	exampleSample = "example "
	recentSamples = 10
)

// starters are transforms for chat services' incoming webhooks. Slack's and Discord's keep text from becoming a mention.
var starters = []struct{ name, transform string }{
	{"Slack", `{"text": (type + " " + id).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}`},
	{"Discord", `{"content": type + " " + id, "allowed_mentions": {"parse": []}}`},
	{"Microsoft Teams", `{"type": "message", "attachments": [{
  "contentType": "application/vnd.microsoft.card.adaptive",
  "content": {"type": "AdaptiveCard", "version": "1.2", "body": [
    {"type": "TextBlock", "text": type, "weight": "Bolder"},
    {"type": "TextBlock", "text": id, "wrap": true}]}}]}`},
}

// An expressionEditor has the events that expressions can be tried on, and what came of trying them.
type expressionEditor struct {
	samples []ui.Option
	preview *models.Preview
	refusal *models.Error
}

func (v *visit) wantsPreview() bool { return v.form.Get("preview") != "" }

func (v *visit) expressionEditor(endpoint *models.Endpoint) (editor expressionEditor, err error) {
	if editor.samples, err = v.samples(endpoint); err != nil || !v.wantsPreview() {
		return editor, err
	}
	editor.preview, err = v.preview(endpoint)
	if errors.As(err, &editor.refusal) {
		return editor, nil
	}
	return editor, err
}

func (v *visit) samples(endpoint *models.Endpoint) (samples []ui.Option, err error) {
	filter := models.RowFilter{Environment: endpoint.Environment}
	recent, err := v.Service.Rows(v, v.caller, v.app.ID, filter, models.PageRequest{Limit: recentSamples})
	if err != nil {
		return nil, err
	}
	for _, row := range recent.Data {
		samples = append(samples, ui.Option{Value: eventSample + row.EventID, Label: row.Type + " (" + row.EventID + ")"})
	}
	types, err := v.Service.TypesWithExamples(v, v.caller, v.app.ID)
	for _, eventType := range types {
		samples = append(samples, ui.Option{Value: exampleSample + eventType, Label: eventType + " (the catalogue's example)"})
	}
	return samples, err
}

func (v *visit) preview(endpoint *models.Endpoint) (_ *models.Preview, err error) {
	var request models.PreviewRequest
	request.Filter.Set(v.form.Text("filter"))
	request.Transform.Set(v.form.Text("transform"))
	if eventType, isExample := strings.CutPrefix(v.form.Get("sample"), exampleSample); isExample {
		request.Type = eventType
		if request.Data, err = v.Service.Example(v, v.caller, eventType); err != nil {
			return nil, err
		}
	} else {
		request.EventID = strings.TrimPrefix(v.form.Get("sample"), eventSample)
	}
	return v.Service.Preview(v, v.caller, v.app.ID, endpoint.ID, request)
}

func (v *visit) editedExpression(name string) (change nullable.Nullable[string]) {
	if v.form.Edited(name) {
		change.Set(v.form.Text(name))
	}
	return change
}
