package ops

import (
	"context"

	"doorstep/models"
)

// SkipDelivery ends an event's pending delivery to an endpoint as skipped, so that those ordered behind it can go.
func (s *Service) SkipDelivery(ctx context.Context, c Caller, appID, eventID, endpointID string) (*models.Row, error) {
	scope, err := s.scope(ctx, c, Resend, appID, "")
	if err != nil {
		return nil, err
	}
	if endpointID == "" {
		return nil, models.Invalid("endpoint_id", "is required")
	}
	endpoint, err := s.store.Endpoint(ctx, scope, endpointID)
	if err != nil {
		return nil, err
	}
	if err := s.store.SkipDelivery(ctx, c.author(), scope, eventID, endpoint); err != nil {
		return nil, err
	}
	s.engine.Wake(endpoint.OrgPK)
	return s.store.Row(ctx, scope, eventID)
}
