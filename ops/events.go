package ops

import (
	"cmp"
	"context"
	"errors"

	"doorstep/models"
	"doorstep/models/store"
)

// Publish stores an event and starts its deliveries.
func (s *Service) Publish(ctx context.Context, c Caller, appID string, event models.NewEvent) (models.Accepted, error) {
	if err := cmp.Or(mayPublish(c, appID), prepare(c, &event)); err != nil {
		return models.Accepted{}, err
	}
	accepted, err := s.publish(ctx, appID, []models.NewEvent{event}, false)
	if err != nil {
		return models.Accepted{}, err
	}
	return accepted[0], nil
}

// PublishBatch stores events, all or none, and returns their ids in order.
func (s *Service) PublishBatch(ctx context.Context, c Caller, appID string, events []models.NewEvent) ([]models.Accepted, error) {
	if err := mayPublish(c, appID); err != nil {
		return nil, err
	}
	if len(events) == 0 {
		return nil, models.Invalid("events", "must list at least one event")
	}
	if len(events) > models.MaxBatchEvents {
		return nil, models.ErrBatchTooLong
	}
	for i := range events {
		if refusal, ok := errors.AsType[*models.Error](prepare(c, &events[i])); ok {
			return nil, refusal.InItem(i)
		}
	}
	return s.publish(ctx, appID, events, true)
}

func (s *Service) publish(ctx context.Context, appID string, events []models.NewEvent, isBatch bool) ([]models.Accepted, error) {
	accepted, err := s.engine.Publisher.Publish(ctx, appID, events, isBatch)
	if err == nil {
		s.feedWatch.published(appID)
	}
	return accepted, err
}

func mayPublish(c Caller, appID string) error {
	if err := c.May(Publish, appID); err != nil || models.IsID(appID) {
		return err
	}
	return models.NotFound("app", appID)
}

// prepare checks an event and settles its environment.
func prepare(c Caller, event *models.NewEvent) error {
	environment, err := c.narrow(event.Environment)
	event.Environment = cmp.Or(environment, models.Live)
	return cmp.Or(err, event.Check())
}

// Rows lists an app's events with their deliveries, newest first.
func (s *Service) Rows(ctx context.Context, c Caller, appID string, filter models.RowFilter, page models.PageRequest) (models.Page[*models.Row], error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, filter.Environment)
	if err := cmp.Or(err, filter.Check()); err != nil {
		return models.Page[*models.Row]{}, err
	}
	filter.Environment = scope.Environment
	return s.store.Rows(ctx, store.Selection{App: scope.App, Filter: models.EventFilter{RowFilter: filter}}, page)
}

// Row returns an event with its deliveries and their logs.
func (s *Service) Row(ctx context.Context, c Caller, appID, eventID string) (*models.Row, error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, "")
	if err != nil {
		return nil, err
	}
	return s.store.Row(ctx, scope, eventID)
}

// EraseEvent deletes an event with its deliveries and logs.
func (s *Service) EraseEvent(ctx context.Context, c Caller, appID, eventID string) error {
	scope, err := s.scope(ctx, c, ChangeApp, appID, "")
	if err != nil {
		return err
	}
	defer s.engine.Wake(scope.App.OrgPK)
	return s.store.EraseEvent(ctx, c.author(), scope, eventID)
}

// RowsWithID lists the events of all apps that have an id, without their bodies.
func (s *Service) RowsWithID(ctx context.Context, c Caller, eventID string, page models.PageRequest) (models.Page[*models.Row], error) {
	if err := c.mayReadAll(); err != nil {
		return models.Page[*models.Row]{}, err
	}
	return s.store.RowsWithID(ctx, eventID, c.seesSystem(), page)
}
