package ops

import (
	"cmp"
	"context"

	"doorstep/models"
)

// Usage lists what each organisation used in each period. Its first page counts all that has happened so far.
func (s *Service) Usage(ctx context.Context, c Caller, filter models.UsageFilter, page models.PageRequest) (models.Page[models.UsageRow], error) {
	err := cmp.Or(c.May(Administer, ""), filter.Check())
	if err == nil && page.Cursor == "" {
		err = s.store.CountUsage(ctx)
	}
	if err != nil {
		return models.Page[models.UsageRow]{}, err
	}
	return s.store.Usage(ctx, filter, page)
}

// UsageSummary adds up usage by period, and for up to most of the heaviest organisations.
func (s *Service) UsageSummary(ctx context.Context, c Caller, filter models.UsageFilter, most int) (models.UsageSummary, error) {
	if err := cmp.Or(c.May(Administer, ""), filter.Check()); err != nil {
		return models.UsageSummary{}, err
	}
	if err := s.store.CountUsage(ctx); err != nil {
		return models.UsageSummary{}, err
	}
	return s.store.UsageSummary(ctx, filter, most)
}
