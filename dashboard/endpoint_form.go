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
	// ticked are the types chosen from the catalogue, and others the rest of the filter.
	ticked, others []string
}

func (v *visit) newEndpoint() error { return v.showEndpointForm(&models.Endpoint{}) }

func (v *visit) editEndpoint() error {
	endpoint, err := v.Service.Endpoint(v, v.caller, v.app.ID, v.endpointID())
	if err != nil {
		return err
	}
	return v.showEndpointForm(endpoint)
}

func (v *visit) showEndpointForm(endpoint *models.Endpoint) error {
	catalogue, err := v.Service.EventTypes(v, v.caller, models.PageRequest{Limit: models.MaxPageSize})
	if err != nil {
		return err
	}
	form := endpointForm{Endpoint: endpoint, catalogue: catalogue.Data}
	for _, pattern := range endpoint.EventTypes {
		if slices.ContainsFunc(form.catalogue, func(t *models.EventType) bool { return t.Type == pattern }) {
			form.ticked = append(form.ticked, pattern)
		} else if pattern != "*" || len(endpoint.EventTypes) > 1 {
			form.others = append(form.others, pattern)
		}
	}
	if v.posted() {
		form.ticked = v.form.Values["catalogue"]
	}
	return v.render(endpointFormPage(v, form))
}

func (f endpointForm) headerLines() string {
	var lines strings.Builder
	for _, name := range f.HeaderNames {
		lines.WriteString(name + ": " + models.Mask + "\n")
	}
	return lines.String()
}

func (v *visit) endpointChange() (models.EndpointChange, error) {
	headers := map[string]string{}
	for line := range strings.Lines(v.form.Get("headers")) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return models.EndpointChange{}, models.Invalid("headers", "must have one header a line, as Name: value")
		}
		if _, repeated := headers[name]; repeated {
			return models.EndpointChange{}, models.Invalid("headers", "holds %.80q twice", name)
		}
		headers[name] = value
	}
	return models.EndpointChange{
		URL: new(v.form.Get("url")), Description: new(v.form.Get("description")), Headers: &headers,
		EventTypes: new(slices.Concat(v.form.Values["catalogue"], v.form.List("event_types"))),
	}, nil
}

func (v *visit) importedSecret() *string {
	if v.form.Get("secret") == "" {
		return nil
	}
	return new(v.form.Values.Get("secret"))
}

func (v *visit) createEndpoint() error {
	change, err := v.endpointChange()
	if err != nil {
		return err
	}
	change.Environment, change.Secret = models.Environment(v.form.Get("environment")), v.importedSecret()
	endpoint, err := v.Service.CreateEndpoint(v, v.caller, v.app.ID, change)
	if err != nil {
		return err
	}
	v.secret = endpoint.Secret
	v.form.Values.Del("secret")
	return v.showEndpoint(endpoint.ID)
}

func (v *visit) updateEndpoint() error {
	change, err := v.endpointChange()
	if err == nil {
		_, err = v.Service.UpdateEndpoint(v, v.caller, v.app.ID, v.endpointID(), change)
	}
	return v.done(err, v.endpointPath(), saved)
}
