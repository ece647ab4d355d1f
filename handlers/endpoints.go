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

// A Secret signs an endpoint's webhooks.
type Secret struct {
	Secret string `json:"secret" doc:"Shown once."`
}

func (a *api) endpointRoutes() {
	const tag, all = "Endpoints", " /v1/apps/{app}/webhook-endpoints"
	const one = all + "/{eid}"

	add(a, route{id: "createEndpoint", at: "POST" + all, action: ops.ChangeApp, status: http.StatusCreated, errors: []int{http.StatusConflict},
		tag: tag, summary: "Create an endpoint; its secret is shown once"},
		func(c call, p *InApp, body models.EndpointChange) (*models.Endpoint, error) {
			return a.ops.CreateEndpoint(c, c.caller, p.App, body)
		})

	add(a, route{id: "listEndpoints", at: "GET" + all, action: ops.ReadApp, tag: tag, summary: "List endpoints"},
		func(c call, p *endpointPage, _ none) (models.Page[*models.Endpoint], error) {
			return a.ops.Endpoints(c, c.caller, p.App, p.Environment, p.PageRequest)
		})

	add(a, route{id: "getEndpoint", at: "GET" + one, action: ops.ReadApp, tag: tag, summary: "Read an endpoint"},
		func(c call, p *AtEndpoint, _ none) (*models.Endpoint, error) {
			return a.ops.Endpoint(c, c.caller, p.App, p.Endpoint)
		})

	add(a, route{id: "updateEndpoint", at: "PATCH" + one, action: ops.ChangeApp, tag: tag, summary: "Change an endpoint, or turn it off or on"},
		func(c call, p *AtEndpoint, body models.EndpointChange) (*models.Endpoint, error) {
			return a.ops.UpdateEndpoint(c, c.caller, p.App, p.Endpoint, body)
		})

	addDelete(a, route{id: "deleteEndpoint", at: "DELETE" + one, action: ops.ChangeApp, tag: tag, summary: "Delete an endpoint with its deliveries"},
		func(c call, p *AtEndpoint) error { return a.ops.DeleteEndpoint(c, c.caller, p.App, p.Endpoint) })

	add(a, route{id: "rotateSecret", at: "POST" + one + "/rotate-secret", action: ops.ChangeApp, tag: tag, summary: "Replace an endpoint's secret"},
		func(c call, p *AtEndpoint, body models.Rotation) (Secret, error) {
			secret, err := a.ops.RotateSecret(c, c.caller, p.App, p.Endpoint, body)
			return Secret{secret}, err
		})
}
