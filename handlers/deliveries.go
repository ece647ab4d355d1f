package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type rowParams struct {
	InApp
	models.RowFilter
	models.PageRequest
}

type retryParams struct {
	AtEvent
	EndpointID string `query:"endpoint_id" doc:"Send it to this endpoint only."`
}

type testParams struct {
	InApp
	InEnvironment
}

type atRecovery struct {
	InApp
	ID string `path:"id"`
}

// Skip names the endpoint whose delivery is passed over.
type Skip struct {
	EndpointID string `json:"endpoint_id"`
}

// Resent names an event that is queued again.
type Resent struct {
	EventID string `json:"event_id"`
}

func (a *api) deliveryRoutes() {
	const tag, app = "Deliveries", " /v1/apps/{app}"
	conflict := []int{http.StatusConflict}

	add(a, route{id: "listDeliveries", at: "GET" + app + "/webhook/deliveries", action: ops.ReadApp, tag: tag, summary: "List events with their deliveries, newest first"},
		func(c call, p *rowParams, _ none) (models.Page[*models.Row], error) {
			return a.ops.Rows(c, c.caller, p.App, p.RowFilter, p.PageRequest)
		})

	add(a, route{id: "getEvent", at: "GET" + app + "/webhook/events/{event_id}", action: ops.ReadApp, tag: tag, summary: "Read an event with its deliveries and their logs"},
		func(c call, p *AtEvent, _ none) (*models.Row, error) { return a.ops.Row(c, c.caller, p.App, p.Event) })

	add(a, route{id: "sendAgain", at: "POST" + app + "/webhook/deliveries/{event_id}/retry", action: ops.Resend, status: http.StatusAccepted, errors: conflict,
		tag: tag, summary: "Send an event again"},
		func(c call, p *retryParams, _ none) (Resent, error) {
			return Resent{p.Event}, a.ops.SendAgain(c, c.caller, p.App, p.Event, p.EndpointID)
		})

	add(a, route{id: "skipDelivery", at: "POST" + app + "/webhook/deliveries/{event_id}/skip", action: ops.Resend, errors: conflict,
		tag: tag, summary: "Pass over a pending delivery, so that those ordered behind it can go"},
		func(c call, p *AtEvent, body Skip) (*models.Row, error) {
			return a.ops.SkipDelivery(c, c.caller, p.App, p.Event, body.EndpointID)
		})

	add(a, route{id: "testApp", at: "POST" + app + "/webhook/test", action: ops.Resend, errors: conflict, tag: tag, summary: "Send a test event to the app's first endpoint"},
		func(c call, p *testParams, _ none) (*models.TestResult, error) {
			return a.ops.TestApp(c, c.caller, p.App, p.Environment)
		})

	add(a, route{id: "testEndpoint", at: "POST" + app + "/webhook-endpoints/{eid}/test", action: ops.Resend, errors: conflict, tag: tag, summary: "Send a test event to an endpoint"},
		func(c call, p *AtEndpoint, _ none) (*models.TestResult, error) {
			return a.ops.TestEndpoint(c, c.caller, p.App, p.Endpoint)
		})

	add(a, route{id: "recover", at: "POST" + app + "/webhook-endpoints/{eid}/recover", action: ops.Resend, status: http.StatusAccepted, errors: conflict,
		tag: tag, summary: "Send an endpoint all that is waiting, failed or missed"},
		func(c call, p *AtEndpoint, body models.Period) (*models.Recovery, error) {
			return a.ops.Recover(c, c.caller, p.App, p.Endpoint, body)
		})

	add(a, route{id: "previewEndpoint", at: "POST" + app + "/webhook-endpoints/{eid}/preview", action: ops.ReadEndpoints, status: http.StatusOK,
		tag: "Endpoints", summary: "Try a filter and a transform on an event, and send nothing"},
		func(c call, p *AtEndpoint, body models.PreviewRequest) (*models.Preview, error) {
			return a.ops.Preview(c, c.caller, p.App, p.Endpoint, body)
		})

	add(a, route{id: "getRecovery", at: "GET" + app + "/recoveries/{id}", action: ops.ReadApp, tag: tag, summary: "Read a recovery's progress"},
		func(c call, p *atRecovery, _ none) (*models.Recovery, error) {
			return a.ops.Recovery(c, c.caller, p.App, p.ID)
		})
}
