package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type endpointPage struct {
	InApp
	InEnvironment
	models.PageRequest
}

type createEndpointParams struct {
	InApp
	IdempotencyKey string `header:"Idempotency-Key" doc:"For a day, the same request from the same API key returns the same endpoint."`
}

func (a *api) endpointRoutes() {
	const tag, all = "Endpoints", " /v1/apps/{app}/webhook-endpoints"
	const one = all + "/{eid}"

	add(a, route{id: "createEndpoint", at: "POST" + all, action: ops.ChangeEndpoints, status: http.StatusCreated, errors: []int{http.StatusConflict},
		tag: tag, summary: "Create an endpoint; its secret is shown once"},
		func(c call, p *createEndpointParams, body models.NewEndpoint) (*models.Endpoint, error) {
			return a.ops.CreateEndpoint(c, c.caller, p.App, body, p.IdempotencyKey)
		})

	addPut(a, route{id: "putEndpoint", at: "PUT" + one, action: ops.ChangeEndpoints, errors: []int{http.StatusConflict},
		tag: tag, summary: "Create an endpoint with this id, or change it"},
		func(c call, p *AtEndpoint, body models.NewEndpoint) (*models.Endpoint, bool, error) {
			put, err := a.ops.PutEndpoint(c, c.caller, p.App, p.Endpoint, body)
			return put.Endpoint, put.Effect == models.Created, err
		})

	add(a, route{id: "listEndpoints", at: "GET" + all, action: ops.ReadEndpoints, tag: tag, summary: "List endpoints"},
		func(c call, p *endpointPage, _ none) (models.Page[*models.Endpoint], error) {
			return a.ops.Endpoints(c, c.caller, p.App, p.Environment, p.PageRequest)
		})

	add(a, route{id: "getEndpoint", at: "GET" + one, action: ops.ReadEndpoints, tag: tag, summary: "Read an endpoint"},
		func(c call, p *AtEndpoint, _ none) (*models.Endpoint, error) {
			return a.ops.Endpoint(c, c.caller, p.App, p.Endpoint)
		})

	add(a, route{id: "updateEndpoint", at: "PATCH" + one, action: ops.ChangeEndpoints, tag: tag, summary: "Change an endpoint, or turn it off or on"},
		func(c call, p *AtEndpoint, body models.EndpointChange) (*models.Endpoint, error) {
			return a.ops.UpdateEndpoint(c, c.caller, p.App, p.Endpoint, body)
		})

	addDelete(a, route{id: "deleteEndpoint", at: "DELETE" + one, action: ops.ChangeEndpoints, tag: tag, summary: "Delete an endpoint with its deliveries"},
		func(c call, p *AtEndpoint) error { return a.ops.DeleteEndpoint(c, c.caller, p.App, p.Endpoint) })

	add(a, route{id: "rotateSecret", at: "POST" + one + "/rotate-secret", action: ops.ChangeEndpoints, tag: tag, summary: "Replace an endpoint's secret"},
		func(c call, p *AtEndpoint, body models.Rotation) (*models.Secret, error) {
			return a.ops.RotateSecret(c, c.caller, p.App, p.Endpoint, body)
		})
}
