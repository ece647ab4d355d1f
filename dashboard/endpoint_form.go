package dashboard

import (
	"slices"
	"strings"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

var secretField = ui.Field{Name: "secret", Label: "Your own secret (optional)", Code: true, Hint: "Leave it empty to have one made."}

// An endpointForm creates an endpoint, or edits one if it has an id.
type endpointForm struct {
	*models.Endpoint
	catalogue []*models.EventType
	groups    []typeGroup
	formats   []ui.Option
	editor    expressionEditor
	// listed are the stored types that are in the catalogue, and others the rest of the stored filter.
	listed, others []string
	// ticked and unmatched follow what the visitor sent, once there is that.
	ticked, unmatched []string
}

func (v *visit) newEndpoint() error { return v.showEndpointForm(&models.Endpoint{}) }

func (v *visit) editEndpoint() error { return v.showEndpointForm(v.subjectEndpoint) }

func (v *visit) showEndpointForm(endpoint *models.Endpoint) error {
	catalogue, err := v.Service.CatalogueOutline(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	form := endpointForm{Endpoint: endpoint, catalogue: catalogue, groups: groupTypes(catalogue)}
	if form.formats, err = v.formatOptions("The organisation's"); err != nil {
		return err
	}
	if form.editor, err = v.expressionEditor(endpoint); err != nil {
		return err
	}
	for _, pattern := range endpoint.EventTypes {
		if isListed(catalogue, pattern) {
			form.listed = append(form.listed, pattern)
		} else if pattern != "*" || len(endpoint.EventTypes) > 1 {
			form.others = append(form.others, pattern)
		}
	}
	form.ticked = form.listed
	form.unmatched = unmatched(catalogue, form.others)
	if v.posted() {
		form.ticked = v.form.Values["catalogue"]
		form.unmatched = unmatched(catalogue, v.form.List("event_types"))
		form.keepTicked()
	}
	v.form.Editing = endpoint.ID != ""
	return v.render(endpointFormPage(v, form))
}

// keepTicked still offers the ticked types that have left the catalogue. Without them the filter might take everything.
func (f *endpointForm) keepTicked() {
	gone := typeGroup{name: "No longer in the catalogue"}
	for _, eventType := range f.ticked {
		if !isListed(f.catalogue, eventType) {
			gone.types = append(gone.types, &models.EventType{Type: eventType})
		}
	}
	if len(gone.types) > 0 {
		f.groups = slices.Insert(f.groups, 0, gone)
	}
}

func (f endpointForm) headerLines() string {
	var lines strings.Builder
	for _, name := range f.HeaderNames {
		lines.WriteString(name + ": " + models.Mask + "\n")
	}
	return lines.String()
}

func (v *visit) endpointChange() (change models.EndpointChange, err error) {
	change = models.EndpointChange{URL: v.form.Edit("url"), Description: v.form.Edit("description"), Format: v.formatChange()}
	if change.Metadata, err = v.metadataChange(); err != nil {
		return change, err
	}
	if v.form.Edited("catalogue", "event_types") {
		change.EventTypes = new(slices.Concat(v.form.Values["catalogue"], v.form.List("event_types")))
	}
	if v.form.Edited("headers") {
		headers, err := v.headers()
		if err != nil {
			return change, err
		}
		change.Headers = &headers
	}
	err = v.readOptions(&change)
	return change, err
}

func (v *visit) headers() (map[string]string, error) {
	headers := map[string]string{}
	for line := range strings.Lines(v.form.Get("headers")) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, models.Invalid("headers", "must have one header a line, as Name: value")
		}
		if _, repeated := headers[name]; repeated {
			return nil, models.Invalid("headers", "holds %.80q twice", name)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}

func (v *visit) importedSecret() *string {
	if v.form.Get("secret") == "" {
		return nil
	}
	return new(v.form.Values.Get("secret"))
}

func (v *visit) createEndpoint() error {
	if v.wantsPreview() {
		return v.newEndpoint()
	}
	change, err := v.endpointChange()
	if err != nil {
		return err
	}
	change.Environment, change.Secret = models.Environment(v.form.Get("environment")), v.importedSecret()
	endpoint, err := v.Service.CreateEndpoint(v, v.caller, v.app.ID, models.NewEndpoint{ID: v.form.Get("id"), EndpointChange: change}, "")
	if err != nil {
		return besideID(err)
	}
	v.subjectEndpoint = endpoint
	v.reveal(endpoint.Secret)
	return v.showEndpoint(endpoint.ID)
}

func (v *visit) updateEndpoint() error {
	if v.wantsPreview() {
		return v.editEndpoint()
	}
	change, err := v.endpointChange()
	if err == nil {
		_, err = v.Service.UpdateEndpoint(v, v.caller, v.app.ID, v.endpointID(), change)
	}
	return v.edited(err, v.endpointPath())
}

// unmatchedAfterChange returns, on the page that follows a change, those of an endpoint's patterns that may be misspelt.
func (v *visit) unmatchedAfterChange(endpoint *models.Endpoint) ([]string, error) {
	if v.secret == "" && outcome(v.form.Get("done")) != saved {
		return nil, nil
	}
	catalogue, err := v.Service.CatalogueOutline(v, v.caller, v.app.ID)
	return unmatched(catalogue, endpoint.EventTypes), err
}
