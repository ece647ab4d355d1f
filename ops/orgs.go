package ops

import (
	"cmp"
	"context"
	"errors"

	"doorstep/models"
)

// CreateOrg creates an organisation and an app with the same id.
func (s *Service) CreateOrg(ctx context.Context, c Caller, n models.NewOrg) (*models.Org, error) {
	if err := c.mayChangeOrg(n.OrgChange); err != nil {
		return nil, err
	}
	org, err := n.Org()
	if err != nil {
		return nil, err
	}
	return org, s.store.CreateOrg(ctx, c.author(), org)
}

// mayChangeOrg keeps to admins the fields that decide how much of the installation an organisation gets.
func (c Caller) mayChangeOrg(change models.OrgChange) error {
	if err := c.May(Provision, ""); err != nil {
		return err
	}
	if (change.Limits != nil || change.Retry != nil || change.Paused != nil) && c.May(Administer, "") != nil {
		return models.Forbidden("a key of the role %s may not set limits, retry or paused", c.Role)
	}
	return nil
}

// PutOrg creates the organisation with an id, or changes the fields given.
func (s *Service) PutOrg(ctx context.Context, c Caller, id string, n models.NewOrg) (org *models.Org, created bool, err error) {
	if err := cmp.Or(c.mayChangeOrg(n.OrgChange), models.CheckPathID(id, n.ID)); err != nil {
		return nil, false, err
	}
	if org, err = s.UpdateOrg(ctx, c, id, n.OrgChange); !models.IsNotFound(err) {
		return org, false, err
	}
	n.ID = id
	org, err = s.CreateOrg(ctx, c, n)
	refusal, refused := errors.AsType[*models.Error](err)
	if !refused || refusal.Code != "already_exists" {
		return org, err == nil, err
	}
	// Another request has just created it, or else another organisation's app has the id.
	if org, err = s.UpdateOrg(ctx, c, id, n.OrgChange); models.IsNotFound(err) {
		return nil, false, refusal
	}
	return org, false, err
}

// Orgs lists the organisations.
func (s *Service) Orgs(ctx context.Context, c Caller, page models.PageRequest) (models.Page[*models.Org], error) {
	if err := c.May(ReadOrgs, ""); err != nil {
		return models.Page[*models.Org]{}, err
	}
	return s.store.Orgs(ctx, page)
}

// OrgWithoutUsage returns an organisation, at the cost of one look-up.
func (s *Service) OrgWithoutUsage(ctx context.Context, c Caller, id string) (*models.Org, error) {
	if err := c.mayInOrg(ReadOrgs, id); err != nil {
		return nil, err
	}
	return s.store.Org(ctx, id)
}

// Org returns an organisation with its usage.
func (s *Service) Org(ctx context.Context, c Caller, id string) (*models.Org, error) {
	org, err := s.OrgWithoutUsage(ctx, c, id)
	if err != nil {
		return nil, err
	}
	org.Usage, err = s.engine.Usage(ctx, org)
	return org, err
}

// UpdateOrg changes an organisation. New limits, and a pause, apply at once.
func (s *Service) UpdateOrg(ctx context.Context, c Caller, id string, change models.OrgChange) (*models.Org, error) {
	if err := cmp.Or(c.mayChangeOrg(change), c.mayInOrg(Provision, id)); err != nil {
		return nil, err
	}
	org, err := s.store.UpdateOrg(ctx, c.author(), id, change)
	if err != nil {
		return nil, err
	}
	if change.Paused != nil && s.engine.Redis.Up() {
		_ = s.engine.Redis.Queue(org.ID).ShowPaused(ctx, org.Paused) // only for show, and put right by housekeeping
	}
	s.engine.Wake(org.PK)
	return org, nil
}

// DeleteOrg deletes an organisation with all that it has.
func (s *Service) DeleteOrg(ctx context.Context, c Caller, id string) error {
	if err := c.mayInOrg(Provision, id); err != nil {
		return err
	}
	org, err := s.store.Org(ctx, id)
	if err != nil {
		return err
	}
	defer s.engine.Wake(org.PK)
	return s.store.DeleteOrg(ctx, c.author(), id)
}

// Notifications lists what an organisation has been told.
func (s *Service) Notifications(ctx context.Context, c Caller, orgID string, page models.PageRequest) (models.Page[*models.Notification], error) {
	org, err := s.OrgWithoutUsage(ctx, c, orgID)
	if err != nil {
		return models.Page[*models.Notification]{}, err
	}
	return s.store.Notifications(ctx, org, c.Environment, page)
}

// CreateApp adds an app to an organisation.
func (s *Service) CreateApp(ctx context.Context, c Caller, orgID string, n models.NewApp) (*models.App, error) {
	if err := c.mayInOrg(Provision, orgID); err != nil {
		return nil, err
	}
	app, err := n.App()
	if err != nil {
		return nil, err
	}
	return app, s.store.CreateApp(ctx, c.author(), orgID, app)
}

// Apps lists an organisation's apps.
func (s *Service) Apps(ctx context.Context, c Caller, orgID string, page models.PageRequest) (models.Page[*models.App], error) {
	org, err := s.OrgWithoutUsage(ctx, c, orgID)
	if err != nil {
		return models.Page[*models.App]{}, err
	}
	return s.store.Apps(ctx, org, page)
}

// App returns an app.
func (s *Service) App(ctx context.Context, c Caller, id string) (*models.App, error) {
	scope, err := s.scope(ctx, c, ReadEndpoints, id, "")
	return scope.App, err
}

// UpdateApp changes an app.
func (s *Service) UpdateApp(ctx context.Context, c Caller, id string, change models.AppChange) (*models.App, error) {
	scope, err := s.scope(ctx, c, Provision, id, "")
	if err != nil {
		return nil, err
	}
	if change == (models.AppChange{}) {
		return scope.App, nil // storing what was read could undo another's change
	}
	if err := scope.App.Apply(change); err != nil {
		return nil, err
	}
	return scope.App, s.store.UpdateApp(ctx, c.author(), scope.App)
}

// DeleteApp deletes an app with its keys, endpoints and events.
func (s *Service) DeleteApp(ctx context.Context, c Caller, id string) error {
	scope, err := s.scope(ctx, c, Provision, id, "")
	if err != nil {
		return err
	}
	defer s.engine.Wake(scope.App.OrgPK)
	return s.store.DeleteApp(ctx, c.author(), scope.App)
}
