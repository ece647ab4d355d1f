package ops

import (
	"context"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// CreateEndpoint adds an endpoint to an app. Only this result holds its secret.
func (s *Service) CreateEndpoint(ctx context.Context, c Caller, appID string, n models.EndpointChange) (*models.Endpoint, error) {
	scope, err := s.scope(ctx, c, ChangeApp, appID, n.Environment)
	if err != nil {
		return nil, err
	}
	n.Environment = scope.Environment
	endpoint, err := s.rules.New(ctx, n)
	if err != nil {
		return nil, err
	}
	return endpoint, s.store.CreateEndpoint(ctx, scope.App, endpoint)
}

// Endpoints lists an app's endpoints, in one environment if that is given.
func (s *Service) Endpoints(ctx context.Context, c Caller, appID string, environment models.Environment, page models.PageRequest) (models.Page[*models.Endpoint], error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, environment)
	if err != nil {
		return models.Page[*models.Endpoint]{}, err
	}
	return s.store.Endpoints(ctx, scope, page)
}

// Endpoint returns an endpoint.
func (s *Service) Endpoint(ctx context.Context, c Caller, appID, id string) (*models.Endpoint, error) {
	_, endpoint, err := s.endpoint(ctx, c, ReadApp, appID, id)
	return endpoint, err
}

func (s *Service) endpoint(ctx context.Context, c Caller, action Action, appID, id string) (store.Scope, *models.Endpoint, error) {
	scope, err := s.scope(ctx, c, action, appID, "")
	if err != nil {
		return scope, nil, err
	}
	endpoint, err := s.store.Endpoint(ctx, scope, id)
	return scope, endpoint, err
}

// UpdateEndpoint changes an endpoint. The change applies to the next attempt of every delivery.
func (s *Service) UpdateEndpoint(ctx context.Context, c Caller, appID, id string, change models.EndpointChange) (*models.Endpoint, error) {
	scope, err := s.scope(ctx, c, ChangeApp, appID, "")
	if err != nil {
		return nil, err
	}
	var target *models.Target
	if change.URL != nil {
		tidy, err := s.rules.Guard.Target(ctx, *change.URL)
		if err != nil {
			return nil, err
		}
		target = &tidy
	}
	defer s.engine.Wake(scope.App.OrgPK)
	return s.store.UpdateEndpoint(ctx, scope, id, func(e *models.Endpoint) error { return s.rules.Apply(e, change, target) })
}

// RotateSecret gives an endpoint a new secret and returns it.
func (s *Service) RotateSecret(ctx context.Context, c Caller, appID, id string, rotation models.Rotation) (secret string, err error) {
	scope, err := s.scope(ctx, c, ChangeApp, appID, "")
	if err != nil {
		return "", err
	}
	defer s.engine.Wake(scope.App.OrgPK)
	_, err = s.store.UpdateEndpoint(ctx, scope, id, func(e *models.Endpoint) (err error) {
		secret, err = s.rules.Rotate(e, rotation, time.Now())
		return err
	})
	return secret, err
}

// DeleteEndpoint deletes an endpoint with its deliveries.
func (s *Service) DeleteEndpoint(ctx context.Context, c Caller, appID, id string) error {
	_, endpoint, err := s.endpoint(ctx, c, ChangeApp, appID, id)
	if err != nil {
		return err
	}
	defer s.engine.Wake(endpoint.OrgPK)
	return s.store.DeleteEndpoint(ctx, endpoint)
}
