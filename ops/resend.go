package ops

import (
	"context"
	"net/http"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

const testsPerMinute = 20

// SendAgain sends an event again: to the endpoint if one is named, else wherever it went or would go now.
func (s *Service) SendAgain(ctx context.Context, c Caller, appID, eventID, endpointID string) error {
	scope, err := s.scope(ctx, c, Resend, appID, "")
	if err != nil {
		return err
	}
	var endpoint *models.Endpoint
	if endpointID != "" {
		if endpoint, err = s.store.Endpoint(ctx, scope, endpointID); err != nil {
			return err
		}
	}
	return s.engine.Publisher.Resend(ctx, c.author(), scope, eventID, endpoint)
}

// TestApp sends a test event to the app's first endpoint, in one environment if that is given.
func (s *Service) TestApp(ctx context.Context, c Caller, appID string, environment models.Environment) (*models.TestResult, error) {
	scope, err := s.scope(ctx, c, Resend, appID, environment)
	if err != nil {
		return nil, err
	}
	first, err := s.store.Endpoints(ctx, scope, models.PageRequest{Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(first.Data) == 0 {
		return nil, models.Conflict("no_webhook", "the app has no endpoint to test")
	}
	return s.test(ctx, c, scope.App, first.Data[0])
}

// TestEndpoint sends a test event to an endpoint, whatever its filter or status.
func (s *Service) TestEndpoint(ctx context.Context, c Caller, appID, id string) (*models.TestResult, error) {
	scope, endpoint, err := s.endpoint(ctx, c, Resend, appID, id)
	if err != nil {
		return nil, err
	}
	return s.test(ctx, c, scope.App, endpoint)
}

func (s *Service) test(ctx context.Context, c Caller, app *models.App, endpoint *models.Endpoint) (*models.TestResult, error) {
	org, err := s.store.Org(ctx, app.OrgID)
	if err != nil {
		return nil, err
	}
	if paused, err := s.isPaused(ctx, org); err != nil {
		return nil, err
	} else if paused {
		return nil, models.Conflict("paused", "deliveries to this organisation are paused, and so are tests")
	}
	wait, err := s.store.SpendTest(ctx, c.author(), endpoint, testsPerMinute)
	if err != nil {
		return nil, err
	}
	if wait > 0 {
		refusal := models.Refuse(http.StatusTooManyRequests, "rate_limited", "an app gets %d tests a minute; try again shortly", testsPerMinute)
		refusal.RetryAfter = wait
		return nil, refusal
	}
	c.turn.stepAside() // the receiver may take a minute, and tests have their own limit
	return s.engine.Publisher.Test(ctx, app, endpoint)
}

// Recover starts sending an endpoint all that it has not had of a period's events.
func (s *Service) Recover(ctx context.Context, c Caller, appID, endpointID string, period models.Period) (*models.Recovery, error) {
	scope, endpoint, err := s.endpoint(ctx, c, Resend, appID, endpointID)
	if err != nil {
		return nil, err
	}
	since, until, err := period.Bounds(time.Now())
	if err != nil {
		return nil, err
	}
	if endpoint.Status != models.Active {
		return nil, models.ErrEndpointOff
	}
	filter := models.RowFilter{EndpointID: endpoint.ID, Since: models.At(since), Until: models.At(until)}
	if period.IncludeFiltered {
		filter.Statuses = models.Recoverable
	}
	id, err := s.startJob(ctx, c, store.JobOrder{
		App: scope.App, Filter: models.EventFilter{App: scope.App.ID, RowFilter: filter},
		Action: models.BulkRecover, Endpoint: endpoint, IsRecovery: true,
	})
	if err != nil {
		return nil, err
	}
	return s.store.Recovery(ctx, scope, id)
}

// Arrears counts what a recovery of a period would send an endpoint.
func (s *Service) Arrears(ctx context.Context, c Caller, appID, endpointID string, period models.Period) (models.Arrears, error) {
	_, endpoint, err := s.endpoint(ctx, c, ReadApp, appID, endpointID)
	if err != nil {
		return models.Arrears{}, err
	}
	since, until, err := period.Bounds(time.Now())
	if err != nil {
		return models.Arrears{}, err
	}
	return s.store.Arrears(ctx, endpoint, since, until)
}

// Recovery returns a recovery with its progress.
func (s *Service) Recovery(ctx context.Context, c Caller, appID, id string) (*models.Recovery, error) {
	scope, err := s.scope(ctx, c, ReadApp, appID, "")
	if err != nil {
		return nil, err
	}
	return s.store.Recovery(ctx, scope, id)
}
