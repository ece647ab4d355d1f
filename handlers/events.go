package handlers

import (
	"cmp"
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type publishParams struct {
	InApp
	IdempotencyKey string `header:"Idempotency-Key" doc:"In place of idempotency_key."`
}

type batchParams struct {
	InApp
	IdempotencyKey string `header:"Idempotency-Key" doc:"Gives each event that has no id or idempotency_key a key made of this and its place in the batch."`
}

type feedParams struct {
	InApp
	models.FeedFilter
	models.PageRequest
}

// A Batch is events to publish, all or none.
type Batch struct {
	Events []models.NewEvent `json:"events" minItems:"1" maxItems:"1000" nullable:"false"`
}

// AcceptedBatch names a batch's events, in order.
type AcceptedBatch struct {
	Data []models.Accepted `json:"data" nullable:"false"`
}

func (a *api) eventRoutes() {
	const tag, events = "Events", " /v1/apps/{app}/events"
	conflict := []int{http.StatusConflict}

	add(a, route{id: "publish", at: "POST" + events, action: ops.Publish, status: http.StatusAccepted, errors: conflict,
		tag: tag, summary: "Publish an event"}, a.publish)

	add(a, route{id: "publishBatch", at: "POST" + events + "/batch", action: ops.Publish, status: http.StatusAccepted, errors: conflict, limit: &batchLimit,
		tag: tag, summary: "Publish up to 1,000 events, all or none"}, a.publishBatch)

	add(a, route{id: "listEvents", at: "GET" + events, action: ops.ReadFeed, waits: models.MaxFeedWait,
		tag: tag, summary: "Follow an app's events: each exactly once, in the order they became visible"},
		func(c call, p *feedParams, _ none) (models.FeedPage, error) {
			return a.ops.Feed(c, c.caller, p.App, p.FeedFilter, p.PageRequest)
		})

	addDelete(a, route{id: "eraseEvent", at: "DELETE" + events + "/{event_id}", action: ops.ChangeApp, tag: tag, summary: "Erase an event with its deliveries and logs"},
		func(c call, p *AtEvent) error { return a.ops.EraseEvent(c, c.caller, p.App, p.Event) })
}

func (a *api) publish(c call, p *publishParams, event models.NewEvent) (models.Accepted, error) {
	event.IdempotencyKey = cmp.Or(event.IdempotencyKey, p.IdempotencyKey)
	if p.IdempotencyKey != "" && p.IdempotencyKey != event.IdempotencyKey {
		return models.Accepted{}, models.Invalid("idempotency_key", "differs from the Idempotency-Key header; give one of them")
	}
	return a.ops.Publish(c, c.caller, p.App, event)
}

func (a *api) publishBatch(c call, p *batchParams, batch Batch) (AcceptedBatch, error) {
	if p.IdempotencyKey != "" {
		if err := models.ShareIdempotencyKey(batch.Events, p.IdempotencyKey); err != nil {
			return AcceptedBatch{}, err
		}
	}
	accepted, err := a.ops.PublishBatch(c, c.caller, p.App, batch.Events)
	return AcceptedBatch{accepted}, err
}
