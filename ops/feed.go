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
	for first := true; ; first = false {
		page, seq, err := s.feedPage(ctx, scope, filter, request)
		if err == nil && !first {
			// After the read, so that nothing published since the key was revoked gets out.
			if err := s.checkKey(ctx, c); err != nil {
				return models.FeedPage{}, err
			}
		}
		if err != nil || len(page.Data) > 0 || !time.Now().Before(deadline) {
			return page, err
		}
		// Eager only at first, so that a filter which takes little of a busy app does not read a page for each publish.
		waiting := &poll{appID: appID, appPK: scope.App.PK, keyPK: c.keyPK, seq: seq, eager: first, news: bell.New()}
		if !page.HasMore && !s.awaitNews(waiting, deadline) {
			return page, nil
		}
		request.Cursor = page.NextCursor
	}
}

// checkKey refuses a caller whose key has been revoked since the request came.
func (s *Service) checkKey(ctx context.Context, c Caller) error {
	if c.keyPK == 0 {
		return nil
	}
	valid, err := s.store.ValidKeys(ctx, []int64{c.keyPK})
	if err == nil && len(valid) == 0 {
		return ErrUnauthenticated
	}
	return err
}

// feedPage lets a reader find what it has just committed from SQL, without waiting for a worker.
func (s *Service) feedPage(ctx context.Context, scope store.Scope, filter models.FeedFilter, request models.PageRequest) (models.FeedPage, int64, error) {
	behind, err := s.engine.Publisher.DrainOutbox()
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
	if _, err := s.engine.Publisher.DrainOutbox(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), feedWatchTimeout)
	defer cancel()
	return s.store.FeedEnds(ctx, appPKs)
}

func (s *Service) readValidKeys(keyPKs []int64) ([]int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), feedWatchTimeout)
	defer cancel()
	return s.store.ValidKeys(ctx, keyPKs)
}
