package handlers

import (
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"doorstep/models"
	"doorstep/ops"
)

// countingTime is how much longer than other requests one may take to find a job's events.
const countingTime = 90 * time.Second

type allRowParams struct {
	models.EventFilter
	models.PageRequest
}

type atJob struct {
	ID string `path:"id"`
}

func (a *api) bulkRoutes() {
	const tag = "Bulk jobs"

	add(a, route{id: "listDeliveriesAcrossApps", at: "GET /v1/deliveries", action: ops.Oversee, tag: "Deliveries",
		summary: "List all apps' events with their deliveries, newest first"},
		func(c call, p *allRowParams, _ none) (models.Page[*models.Row], error) {
			return a.ops.RowsAcrossApps(c, c.caller, p.EventFilter, p.PageRequest)
		})

	add(a, route{id: "cancelEvent", at: "POST /v1/apps/{app}/events/{event_id}/cancel", action: ops.Cancel, tag: "Events",
		summary: "Cancel an event, so that nothing more of it is sent"},
		func(c call, p *AtEvent, _ none) (*models.Row, error) {
			return a.ops.CancelEvent(c, c.caller, p.App, p.Event)
		})

	register(a, route{id: "startBulkJob", at: "POST /v1/bulk", action: ops.Oversee, status: http.StatusAccepted, waits: countingTime,
		errors: []int{http.StatusNotFound, http.StatusConflict}, tag: tag, summary: "Cancel, recover, resend or erase all events that match a filter"},
		a.startJob)
	a.documentAnswer("/v1/bulk", "200", "What a dry run found", reflect.TypeFor[models.BulkPreview]())
	a.documentAnswer("/v1/bulk", "202", http.StatusText(http.StatusAccepted), reflect.TypeFor[models.BulkJob]())

	add(a, route{id: "listBulkJobs", at: "GET /v1/bulk", action: ops.Oversee, tag: tag, summary: "List bulk jobs, newest first"},
		func(c call, p *models.PageRequest, _ none) (models.Page[*models.BulkJob], error) {
			return a.ops.Jobs(c, c.caller, *p)
		})

	add(a, route{id: "getBulkJob", at: "GET /v1/bulk/{id}", action: ops.Oversee, tag: tag, summary: "Read a bulk job's progress"},
		func(c call, p *atJob, _ none) (*models.BulkJob, error) { return a.ops.Job(c, c.caller, p.ID) })

	add(a, route{id: "stopBulkJob", at: "POST /v1/bulk/{id}/stop", action: ops.Oversee, tag: tag, summary: "Stop a bulk job"},
		func(c call, p *atJob, _ none) (*models.BulkJob, error) { return a.ops.StopJob(c, c.caller, p.ID) })
}

func (a *api) startJob(c call, _ *none, request models.NewBulkJob) (*putReply[any], error) {
	if request.DryRun {
		preview, err := a.ops.PreviewJob(c, c.caller, request)
		return &putReply[any]{http.StatusOK, preview}, err
	}
	job, err := a.ops.StartJob(c, c.caller, request)
	return &putReply[any]{http.StatusAccepted, job}, err
}

// documentAnswer describes one of the answers of a POST that has several.
func (a *api) documentAnswer(path, status, description string, body reflect.Type) {
	document := a.huma.OpenAPI()
	document.Paths[path].Post.Responses[status] = &huma.Response{
		Description: description,
		Content:     map[string]*huma.MediaType{fiber.MIMEApplicationJSON: {Schema: document.Components.Schemas.Schema(body, true, "")}},
	}
}
