package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type atFormat struct {
	Name string `path:"name" doc:"The format's name." example:"acme"`
}

type inAppEnvironment struct {
	InApp
	InEnvironment
}

// FormatsInUse are those that an app's receivers get.
type FormatsInUse struct {
	Data []*models.Format `json:"data" nullable:"false" doc:"The most used first. An app with no endpoint has its organisation's."`
}

func (a *api) formatRoutes() {
	const tag, one = "Formats", " /v1/formats/{name}"
	conflict := []int{http.StatusConflict}

	add(a, route{id: "putFormat", at: "PUT" + one, action: ops.Administer, errors: conflict, tag: tag, summary: "Create a format, or replace it"},
		func(c call, p *atFormat, body models.FormatSpec) (*models.Format, error) {
			return a.ops.PutFormat(c, c.caller, p.Name, body)
		})

	add(a, route{id: "listFormats", at: "GET /v1/formats", action: ops.Administer, tag: tag, summary: "List formats, the built-in ones too"},
		func(c call, p *models.PageRequest, _ none) (models.Page[*models.Format], error) {
			return a.ops.Formats(c, c.caller, *p)
		})

	add(a, route{id: "getFormat", at: "GET" + one, action: ops.Administer, tag: tag, summary: "Read a format"},
		func(c call, p *atFormat, _ none) (*models.Format, error) { return a.ops.Format(c, c.caller, p.Name) })

	addDelete(a, route{id: "deleteFormat", at: "DELETE" + one, action: ops.Administer, errors: conflict, tag: tag, summary: "Delete a format that nothing uses"},
		func(c call, p *atFormat) error { return a.ops.DeleteFormat(c, c.caller, p.Name) })

	add(a, route{id: "getFormatsInUse", at: "GET /v1/apps/{app}/formats", action: ops.ReadFeed, tag: tag, summary: "Read the formats that an app's receivers get"},
		func(c call, p *inAppEnvironment, _ none) (FormatsInUse, error) {
			formats, err := a.ops.FormatsInUse(c, c.caller, p.App, p.Environment)
			return FormatsInUse{formats}, err
		})
}
