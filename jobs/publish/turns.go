package publish

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns let a few commits run at once, in the order they came. An app has only as many
// waiting as can run, so that all of its own do not come before another app's first.
type turns struct {
	size   int64
	shared *semaphore.Weighted

	mu    sync.Mutex
	byApp map[string]*appTurns
}

type appTurns struct {
	*semaphore.Weighted
	users int
}

func newTurns(size int64) *turns {
	return &turns{size: size, shared: semaphore.NewWeighted(size), byApp: map[string]*appTurns{}}
}

// run calls work in its turn, unless ctx ends first.
func (t *turns) run(ctx context.Context, appID string, work func()) error {
	own := t.count(appID, 1)
	defer t.count(appID, -1)
	for _, limit := range []*semaphore.Weighted{own, t.shared} {
		if err := limit.Acquire(ctx, 1); err != nil {
			return err
		}
		defer limit.Release(1)
	}
	work()
	return nil
}

func (t *turns) count(appID string, change int) *semaphore.Weighted {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byApp[appID]
	if own == nil {
		own = &appTurns{Weighted: semaphore.NewWeighted(t.size)}
		t.byApp[appID] = own
	}
	if own.users += change; own.users == 0 {
		delete(t.byApp, appID)
	}
	return own.Weighted
}
