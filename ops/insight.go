package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"doorstep/models"
)

// Overview returns what needs attention across all organisations, with up to most items in each list.
func (s *Service) Overview(ctx context.Context, c Caller, most int) (*models.Overview, error) {
	if err := c.mayReadAll(); err != nil {
		return nil, err
	}
	overview, err := s.store.Overview(ctx, most, c.seesSystem())
	overview.QueuesUp = s.engine.Redis.Up()
	return overview, err
}

// mayReadAll guards what is not kept apart by app or environment.
func (c Caller) mayReadAll() error {
	if c.Environment != "" {
		return models.Forbidden("this key is confined to the %s environment", c.Environment)
	}
	return c.May(Oversee, "")
}

// Attempts returns the attempts of all endpoints over a span.
func (s *Service) Attempts(ctx context.Context, c Caller, span models.Span) (*models.Series, error) {
	if err := c.mayReadAll(); err != nil {
		return nil, err
	}
	return s.store.Series(ctx, nil, span, time.Now())
}

// EndpointHealth returns an endpoint with its attempts over a span.
func (s *Service) EndpointHealth(ctx context.Context, c Caller, appID, id string, span models.Span) (*models.Endpoint, *models.Series, error) {
	endpoint, err := s.Endpoint(ctx, c, appID, id)
	if err != nil {
		return nil, nil, err
	}
	series, err := s.store.Series(ctx, endpoint, span, time.Now())
	return endpoint, series, err
}

// Outcomes returns the attempts over a span of some of an app's endpoints, by id.
func (s *Service) Outcomes(ctx context.Context, c Caller, appID string, endpoints []*models.Endpoint, span models.Span) (map[string]*models.Tally, error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, "")
	if err != nil {
		return nil, err
	}
	return s.store.Outcomes(ctx, scope.App, endpoints, span, time.Now())
}

// Terms returns the policy that an app's deliveries go by, and whether they are going.
func (s *Service) Terms(ctx context.Context, c Caller, appID string) (models.Terms, error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, "")
	if err != nil {
		return models.Terms{}, err
	}
	org, err := s.store.Org(ctx, scope.App.OrgID)
	if err != nil {
		return models.Terms{}, err
	}
	paused, err := s.isPaused(ctx, org)
	return models.Terms{Policy: org.Policy, Paused: paused, QueuesUp: s.engine.Redis.Up()}, err
}

// Destinations returns the endpoints that have a delivery of an event or that missed it, by id.
func (s *Service) Destinations(ctx context.Context, c Caller, row *models.Row) (map[string]*models.Endpoint, error) {
	scope, err := s.scope(ctx, c, ReadApp, row.AppID, "")
	if err != nil {
		return nil, err
	}
	ids := slices.Clone(row.MissedBy)
	for _, delivery := range row.Deliveries {
		ids = append(ids, delivery.EndpointID)
	}
	return s.store.EndpointsByID(ctx, scope, ids)
}

// RowsAcrossApps lists all apps' events, newest first. An organisation or app that does not exist has none.
func (s *Service) RowsAcrossApps(ctx context.Context, c Caller, filter models.EventFilter, page models.PageRequest) (models.Page[*models.Row], error) {
	if err := cmp.Or(c.mayReadAll(), filter.Check()); err != nil {
		return models.Page[*models.Row]{}, err
	}
	selection, err := s.selection(ctx, c, filter)
	if models.IsNotFound(err) {
		return models.Page[*models.Row]{Data: []*models.Row{}}, nil
	} else if err != nil {
		return models.Page[*models.Row]{}, err
	}
	return s.store.Rows(ctx, selection, page)
}

// FindOrgs searches the organisations by the starts of the words in their own and their apps' ids and names.
func (s *Service) FindOrgs(ctx context.Context, c Caller, text string, most int) ([]*models.Org, error) {
	if err := cmp.Or(c.May(ReadOrgs, ""), models.CheckLine("search", text, 255)); err != nil {
		return nil, err
	}
	return s.store.FindOrgs(ctx, text, most)
}

// EventType returns an entry of the catalogue.
func (s *Service) EventType(ctx context.Context, c Caller, eventType string) (*models.EventType, error) {
	if err := cmp.Or(c.May(ReadCatalogue, ""), models.CheckEventType("type", eventType)); err != nil {
		return nil, err
	}
	return s.store.EventType(ctx, eventType)
}
