package ops

import (
	"cmp"
	"context"
	"slices"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

// Cancel is for admins alone.
const Cancel Action = "cancel events, or erase them in bulk"

// CancelEvent cancels an event, and returns its row once no attempt of it can begin.
func (s *Service) CancelEvent(ctx context.Context, c Caller, appID, eventID string) (*models.Row, error) {
	scope, err := s.scope(ctx, c, Cancel, appID, "")
	if err != nil {
		return nil, err
	}
	if err := s.store.CancelEvent(ctx, c.author(), scope, eventID); err != nil {
		return nil, err
	}
	s.engine.Wake(scope.App.OrgPK)
	row, err := s.store.Row(ctx, scope, eventID)
	if err != nil || !slices.ContainsFunc(row.Deliveries, func(d models.Delivery) bool { return d.InFlight }) {
		return row, err
	}
	if !bell.Sleep(ctx.Done(), models.StartWindow) {
		return nil, ctx.Err()
	}
	return s.store.Row(ctx, scope, eventID)
}

// MayRun returns why the caller may not start, preview or stop a job with this action, or nil.
func (c Caller) MayRun(action models.BulkAction) error {
	if action.Sends() {
		return cmp.Or(c.mayReadAll(), c.May(Resend, ""))
	}
	return cmp.Or(c.mayReadAll(), c.May(Cancel, ""))
}

// selection looks up the organisation and the app that a filter names.
func (s *Service) selection(ctx context.Context, c Caller, filter models.EventFilter) (selection store.Selection, err error) {
	selection.Filter = filter
	if filter.Org != "" {
		if selection.Org, err = s.store.Org(ctx, filter.Org); err != nil {
			return selection, err
		}
	}
	if filter.App == "" {
		return selection, nil
	}
	if filter.App == models.SystemApp && !c.seesSystem() {
		return selection, models.NotFound("app", filter.App)
	}
	selection.App, err = s.store.App(ctx, filter.App)
	if err == nil && selection.Org != nil && selection.Org.PK != selection.App.OrgPK {
		err = models.NotFound("app in that organisation called", filter.App)
	}
	return selection, err
}

// jobOrder checks a request for a job. Unlike a list it refuses what does not exist, since a slip would do nothing.
func (s *Service) jobOrder(ctx context.Context, c Caller, job models.NewBulkJob) (order store.JobOrder, err error) {
	if err := cmp.Or(c.mayReadAll(), job.Check()); err != nil {
		return order, err
	}
	if err := c.MayRun(job.Action); err != nil {
		return order, err
	}
	order.Action = job.Action
	if order.Selection, err = s.selection(ctx, c, job.Filter); err != nil || job.Filter.EndpointID == "" {
		return order, err
	}
	order.Endpoint, err = s.store.Endpoint(ctx, store.Scope{App: order.App}, job.Filter.EndpointID)
	if err == nil && job.Action.Sends() && order.Endpoint.Status != models.Active {
		err = models.ErrEndpointOff
	}
	return order, err
}

// PreviewJob counts what a job would take on, and changes nothing.
func (s *Service) PreviewJob(ctx context.Context, c Caller, job models.NewBulkJob) (*models.BulkPreview, error) {
	order, err := s.jobOrder(ctx, c, job)
	if err != nil {
		return nil, err
	}
	return s.store.PreviewJob(ctx, order)
}

// StartJob starts a job on the events that its filter takes now.
func (s *Service) StartJob(ctx context.Context, c Caller, job models.NewBulkJob) (*models.BulkJob, error) {
	order, err := s.jobOrder(ctx, c, job)
	if err != nil {
		return nil, err
	}
	id, err := s.startJob(ctx, c, order)
	if err != nil {
		return nil, err
	}
	return s.store.Job(ctx, id)
}

func (s *Service) startJob(ctx context.Context, c Caller, order store.JobOrder) (id string, err error) {
	if id, err = s.store.StartJob(ctx, c.author(), order); err != nil {
		return "", err
	}
	// Most jobs are one piece, and so are done at once. A worker carries on with the rest.
	progress, err := s.store.AdvanceJob(ctx, id)
	if err != nil {
		s.engine.Observers.Complain("start a bulk job", err)
	}
	for _, org := range progress.Orgs {
		s.engine.Wake(org)
	}
	return id, nil
}

// Job returns a job with its progress.
func (s *Service) Job(ctx context.Context, c Caller, id string) (*models.BulkJob, error) {
	if err := c.mayReadAll(); err != nil {
		return nil, err
	}
	job, err := s.store.Job(ctx, id)
	if err == nil && job.Filter.App == models.SystemApp && !c.seesSystem() {
		return nil, models.NotFound("bulk job", id)
	}
	return job, err
}

// Jobs lists the jobs, newest first.
func (s *Service) Jobs(ctx context.Context, c Caller, page models.PageRequest) (models.Page[*models.BulkJob], error) {
	if err := c.mayReadAll(); err != nil {
		return models.Page[*models.BulkJob]{}, err
	}
	return s.store.Jobs(ctx, c.seesSystem(), page)
}

// StopJob stops a job if it is running, and returns it. What it has done stays done.
func (s *Service) StopJob(ctx context.Context, c Caller, id string) (*models.BulkJob, error) {
	job, err := s.Job(ctx, c, id)
	if err != nil {
		return nil, err
	}
	if err := c.MayRun(job.Action); err != nil {
		return nil, err
	}
	if err := s.store.StopJob(ctx, c.author(), id); err != nil {
		return nil, err
	}
	return s.store.Job(ctx, id)
}
