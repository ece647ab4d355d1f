package ops

import (
	"cmp"
	"context"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// rulesFor returns the rules that a caller's endpoints go by.
func (s *Service) rulesFor(c Caller) models.EndpointRules {
	rules := s.rules
	rules.ForOperator = c.May(Provision, "") == nil
	return rules
}

// CreateEndpoint adds an endpoint to an app. Only this result holds its secret. For a day, the same API key with the
// same idempotency key, if that is not empty, gets the same endpoint.
func (s *Service) CreateEndpoint(ctx context.Context, c Caller, appID string, n models.NewEndpoint, idempotencyKey string,
) (*models.Endpoint, error) {
	scope, err := s.scope(ctx, c, ChangeEndpoints, appID, n.Environment)
	if err != nil {
		return nil, err
	}
	n.Environment = scope.Environment
	target, err := s.rules.Guard.TargetOf(ctx, n.EndpointChange)
	if err != nil {
		return nil, err
	}
	endpoint, err := s.rulesFor(c).New(n, target)
	if err != nil {
		return nil, err
	}
	if idempotencyKey == "" {
		return endpoint, s.store.CreateEndpoint(ctx, c.author(), scope.App, endpoint)
	}
	request, err := models.NewCreation(c.token, idempotencyKey, scope.App, n)
	if err != nil {
		return nil, err
	}
	first, made, err := s.store.CreateEndpointOnce(ctx, c.author(), scope.App, endpoint, request)
	if err != nil || first == nil {
		return made, err
	}
	return made, s.rules.Repeat(request, first, made)
}

// PutEndpoint creates the app's endpoint with an id, or changes the fields given. Only a new one holds its secret.
func (s *Service) PutEndpoint(ctx context.Context, c Caller, appID, id string, n models.NewEndpoint) (models.Put, error) {
	scope, err := s.scope(ctx, c, ChangeEndpoints, appID, n.Environment)
	if err := cmp.Or(err, models.CheckPathID(id, n.ID)); err != nil {
		return models.Put{}, err
	}
	n.ID = id
	n.Environment = scope.Environment
	target, err := s.rules.Guard.TargetOf(ctx, n.EndpointChange)
	if err != nil {
		return models.Put{}, err
	}
	put, err := s.store.PutEndpoint(ctx, c.author(), scope.App, id, func(stored *models.Endpoint) (models.Put, error) {
		if stored != nil && c.Environment != "" && stored.Environment != c.Environment {
			return models.Put{}, models.Conflict("already_exists", "an endpoint with the id %q exists in the other environment", id)
		}
		return s.rulesFor(c).Put(stored, n, target)
	})
	if put.Effect == models.Changed {
		s.engine.Wake(scope.App.OrgPK)
	}
	return put, err
}

// EndpointsWithID returns up to most of the endpoints, across apps, that have an id.
func (s *Service) EndpointsWithID(ctx context.Context, c Caller, id string, most int) ([]models.FoundEndpoint, error) {
	if err := c.mayReadAll(); err != nil {
		return nil, err
	}
	return s.store.EndpointsWithID(ctx, id, most, c.seesSystem())
}

// Endpoints lists an app's endpoints, in one environment if that is given.
func (s *Service) Endpoints(ctx context.Context, c Caller, appID string, environment models.Environment, page models.PageRequest) (models.Page[*models.Endpoint], error) {
	scope, err := s.scope(ctx, c, ReadEndpoints, appID, environment)
	if err != nil {
		return models.Page[*models.Endpoint]{}, err
	}
	return s.store.Endpoints(ctx, scope, page)
}

// Endpoint returns an endpoint.
func (s *Service) Endpoint(ctx context.Context, c Caller, appID, id string) (*models.Endpoint, error) {
	_, endpoint, err := s.endpoint(ctx, c, ReadEndpoints, appID, id)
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
	scope, err := s.scope(ctx, c, ChangeEndpoints, appID, "")
	if err != nil {
		return nil, err
	}
	target, err := s.rules.Guard.TargetOf(ctx, change)
	if err != nil {
		return nil, err
	}
	defer s.engine.Wake(scope.App.OrgPK)
	return s.store.UpdateEndpoint(ctx, c.author(), scope, id, func(e *models.Endpoint) error { return s.rulesFor(c).Apply(e, change, target) })
}

// RotateSecret gives an endpoint a new secret and returns it.
func (s *Service) RotateSecret(ctx context.Context, c Caller, appID, id string, rotation models.Rotation) (*models.Secret, error) {
	scope, endpoint, err := s.endpoint(ctx, c, ChangeEndpoints, appID, id)
	if err != nil {
		return nil, err
	}
	format, err := s.store.FormatOf(ctx, endpoint) // first, since a failure after the rotation would lose the secret
	if err != nil {
		return nil, err
	}
	defer s.engine.Wake(scope.App.OrgPK)
	var secret string
	endpoint, err = s.store.UpdateEndpoint(ctx, c.author(), scope, id, func(e *models.Endpoint) (err error) {
		secret, err = s.rulesFor(c).Rotate(e, rotation, time.Now())
		return err
	})
	if err != nil {
		return nil, err
	}
	return endpoint.Rotated(secret, format), nil
}

// DeleteEndpoint deletes an endpoint with its deliveries.
func (s *Service) DeleteEndpoint(ctx context.Context, c Caller, appID, id string) error {
	_, endpoint, err := s.endpoint(ctx, c, ChangeEndpoints, appID, id)
	if err != nil {
		return err
	}
	defer s.engine.Wake(endpoint.OrgPK)
	return s.store.DeleteEndpoint(ctx, c.author(), endpoint)
}
