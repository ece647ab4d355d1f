package ops

import (
	"cmp"
	"context"

	"doorstep/models"
	"doorstep/models/store"
)

// Preview tries a filter and a transform on an event, and sends nothing. With no endpointID it is for one not yet created.
func (s *Service) Preview(ctx context.Context, c Caller, appID, endpointID string, request models.PreviewRequest) (*models.Preview, error) {
	scope, err := s.scope(ctx, c, ReadEndpoints, appID, "")
	if err != nil {
		return nil, err
	}
	endpoint := &models.Endpoint{OrgPK: scope.App.OrgPK, Environment: cmp.Or(scope.Environment, models.Live)}
	if endpointID != "" {
		if endpoint, err = s.store.Endpoint(ctx, scope, endpointID); err != nil {
			return nil, err
		}
	}
	event, err := s.previewedEvent(ctx, c, scope, endpoint.Environment, request)
	if err != nil {
		return nil, err
	}
	if err := endpoint.Apply(request.ExpressionsChange); err != nil {
		return nil, err
	}
	format, err := s.store.FormatOf(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	result, err := s.engine.Evaluator.Evaluate(ctx, scope.App.OrgID, endpoint.Pair(), event.Variables())
	if err != nil {
		return nil, models.Unavailable("busy", "other expressions are using all the time that there is for them; try again shortly")
	}
	return models.NewPreview(result, event.Message("", format.Body).Body), nil
}

func (s *Service) previewedEvent(
	ctx context.Context, c Caller, scope store.Scope, environment models.Environment, request models.PreviewRequest,
) (*models.Event, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	if request.EventID == "" {
		return request.MadeUp(scope.App.ID, environment)
	}
	if err := c.May(ReadApp, scope.App.ID); err != nil {
		return nil, err
	}
	return s.store.Event(ctx, scope, request.EventID)
}
