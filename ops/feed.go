package ops

import (
	"cmp"
	"context"
	"slices"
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
		if !page.HasMore {
			if err := s.awaitNews(ctx, c.turn, waiting, deadline); err != nil || s.Stopping() {
				return page, err
			}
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
	behind, err := s.drainOutbox(ctx)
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

// drainOutbox shares one call among all readers, who thus take one of the connections that publishing uses. It never
// joins a call that has begun, which could miss what the reader has just committed.
func (s *Service) drainOutbox(ctx context.Context) (found bool, err error) {
	return s.drains.DoContext(ctx, struct{}{})
}

func (s *Service) drainForAll(readers []struct{}) ([]bool, error) {
	found, err := s.engine.Publisher.DrainOutbox()
	return slices.Repeat([]bool{found}, len(readers)), err
}

// awaitNews waits until the poll's app may have got an event, the deadline comes, or the process is stopping.
// The app's other requests have its turn meanwhile.
func (s *Service) awaitNews(ctx context.Context, turn *turn, p *poll, deadline time.Time) error {
	if err := turn.beginPoll(); err != nil {
		return err
	}
	turn.stepAside()
	s.feedWatch.add(p)
	goOn := p.news.Wait(s.stopping, time.Until(deadline))
	s.feedWatch.remove(p)
	if !goOn {
		return nil
	}
	return turn.await(ctx)
}

func (s *Service) readFeedEnds(appPKs []int64) ([]int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), feedWatchTimeout)
	defer cancel()
	if _, err := s.drainOutbox(ctx); err != nil {
		return nil, err
	}
	return s.store.FeedEnds(ctx, appPKs)
}

func (s *Service) readValidKeys(keyPKs []int64) ([]int64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), feedWatchTimeout)
	defer cancel()
	return s.store.ValidKeys(ctx, keyPKs)
}
