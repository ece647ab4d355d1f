package ops

import (
	"cmp"
	"context"

	"doorstep/models"
)

// PutEventType adds an entry to the catalogue, or replaces it.
func (s *Service) PutEventType(ctx context.Context, c Caller, eventType string, info models.EventTypeInfo) (*models.EventType, error) {
	entry := &models.EventType{Type: eventType, EventTypeInfo: info}
	if err := cmp.Or(c.May(Administer, ""), entry.Check()); err != nil {
		return nil, err
	}
	return entry, s.store.PutEventType(ctx, c.author(), entry)
}

// EventTypes lists the catalogue.
func (s *Service) EventTypes(ctx context.Context, c Caller, page models.PageRequest) (models.Page[*models.EventType], error) {
	if err := c.May(ReadCatalogue, ""); err != nil {
		return models.Page[*models.EventType]{}, err
	}
	return s.store.EventTypes(ctx, page)
}

// CatalogueOutline returns every type that an app's endpoints can choose from, with the start of its description.
func (s *Service) CatalogueOutline(ctx context.Context, c Caller, appID string) ([]*models.EventType, error) {
	if err := c.May(ReadCatalogue, appID); err != nil {
		return nil, err
	}
	if appID == models.SystemApp {
		return models.SystemEventTypes(), nil
	}
	return s.store.CatalogueOutline(ctx)
}

// TypesWithExamples names the types whose example an app's expressions can be tried on.
func (s *Service) TypesWithExamples(ctx context.Context, c Caller, appID string) ([]string, error) {
	if err := c.May(ReadCatalogue, appID); err != nil || appID == models.SystemApp {
		return nil, err
	}
	return s.store.TypesWithExamples(ctx)
}

// Example returns the data of a type's example.
func (s *Service) Example(ctx context.Context, c Caller, eventType string) ([]byte, error) {
	if err := cmp.Or(c.May(ReadCatalogue, ""), models.CheckEventType("type", eventType)); err != nil {
		return nil, err
	}
	return s.store.Example(ctx, eventType)
}

// DeleteEventType removes an entry from the catalogue.
func (s *Service) DeleteEventType(ctx context.Context, c Caller, eventType string) error {
	if err := cmp.Or(c.May(Administer, ""), models.CheckEventType("type", eventType)); err != nil {
		return err
	}
	return s.store.DeleteEventType(ctx, c.author(), eventType)
}
