package handlers

import (
	"doorstep/models"
	"doorstep/ops"
)

type atEventType struct {
	Type string `path:"type" example:"invoice.paid"`
}

func (a *api) catalogueRoutes() {
	const tag = "Event types"

	add(a, route{id: "putEventType", at: "PUT /v1/event-types/{type}", action: ops.Administer, tag: tag, summary: "Add a type to the catalogue, or replace it"},
		func(c call, p *atEventType, body models.EventTypeInfo) (*models.EventType, error) {
			return a.ops.PutEventType(c, c.caller, p.Type, body)
		})

	add(a, route{id: "listEventTypes", at: "GET /v1/event-types", action: ops.ReadCatalogue, tag: tag, summary: "List the catalogue"},
		func(c call, p *models.PageRequest, _ none) (models.Page[*models.EventType], error) {
			return a.ops.EventTypes(c, c.caller, *p)
		})

	addDelete(a, route{id: "deleteEventType", at: "DELETE /v1/event-types/{type}", action: ops.Administer, tag: tag, summary: "Remove a type from the catalogue"},
		func(c call, p *atEventType) error { return a.ops.DeleteEventType(c, c.caller, p.Type) })
}
