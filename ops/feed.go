package ops

import (
	"cmp"
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
)

// Feed returns the next page of an app's events, waiting for one if the filter says so.
func (s *Service) Feed(ctx context.Context, c Caller, appID string, filter models.FeedFilter, request models.PageRequest) (models.FeedPage, error) {
	scope, err := s.scope(ctx, c, ReadFeed, appID, filter.Environment)
	if err := cmp.Or(err, filter.Check()); err != nil {
		return models.FeedPage{}, err
	}
	deadline := time.Now().Add(time.Duration(min(filter.Wait, int(models.MaxFeedWait.Seconds()))) * time.Second)
	// Eager only at first, so that a filter which takes little of a busy app does not read a page for each publish.
	for eager := true; ; eager = false {
		page, seq, err := s.feedPage(ctx, scope, filter, request)
		if err != nil || len(page.Data) > 0 || !time.Now().Before(deadline) {
			return page, err
		}
		if !page.HasMore && !s.awaitNews(&poll{appID: appID, appPK: scope.App.PK, seq: seq, eager: eager, news: bell.New()}, deadline) {
			return page, nil
		}
		request.Cursor = page.NextCursor
	}
}

// feedPage lets a reader find what it has just committed from SQL, without waiting for a worker.
func (s *Service) feedPage(ctx context.Context, scope store.Scope, filter models.FeedFilter, request models.PageRequest) (models.FeedPage, int64, error) {
	behind, err := s.engine.DrainOutbox()
	if behind && err == nil {
		behind, err = s.store.HasOutbox(ctx, scope.App)
	}
	if err != nil {
		return models.FeedPage{}, 0, err
	}
	page, seq, err := s.store.Feed(ctx, scope, filter, request)
	page.HasMore = page.HasMore || behind
	return page, seq, err
}

// awaitNews waits until the poll's app may have got an event, or the deadline. It returns false if the process is stopping.
func (s *Service) awaitNews(p *poll, deadline time.Time) bool {
	s.feedWatch.add(p)
	defer s.feedWatch.remove(p)
	return p.news.Wait(s.stopping, time.Until(deadline))
}

func (s *Service) readFeedEnds(appPKs []int64) ([]int64, error) {
	if _, err := s.engine.DrainOutbox(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return s.store.FeedEnds(ctx, appPKs)
}
