package ops

import (
	"cmp"
	"context"

	"doorstep/models"
)

// An AuditPage is part of the audit log, newest first.
type AuditPage = models.Page[*models.AuditEntry]

// AuditLog lists the entries that a filter takes.
func (s *Service) AuditLog(ctx context.Context, c Caller, filter models.AuditFilter, request models.PageRequest) (AuditPage, error) {
	if err := cmp.Or(c.May(Administer, ""), filter.Check()); err != nil {
		return AuditPage{}, err
	}
	return s.store.AuditLog(ctx, filter, request)
}

// AppHistory lists an app's entries, in both environments.
func (s *Service) AppHistory(ctx context.Context, c Caller, appID string, request models.PageRequest) (AuditPage, error) {
	scope, err := s.scope(ctx, c, ReadHistory, appID, "")
	if err != nil {
		return AuditPage{}, err
	}
	page, err := s.store.AppHistory(ctx, scope.App, request)
	return c.asSeen(page), err
}

// EndpointHistory lists an endpoint's entries.
func (s *Service) EndpointHistory(ctx context.Context, c Caller, appID, id string, request models.PageRequest) (AuditPage, error) {
	_, endpoint, err := s.endpoint(ctx, c, ReadHistory, appID, id)
	if err != nil {
		return AuditPage{}, err
	}
	page, err := s.store.EndpointHistory(ctx, endpoint, request)
	return c.asSeen(page), err
}

func (c Caller) asSeen(page AuditPage) AuditPage {
	if c.May(Administer, "") != nil {
		for _, entry := range page.Data {
			entry.HideStaff()
		}
	}
	return page
}
