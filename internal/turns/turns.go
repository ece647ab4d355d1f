// Package turns shares a few places fairly among owners, such as apps.
package turns

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Turns let a few pieces of work run at once, in the order they came. An owner has only as many
// waiting as can run, so that all of its own do not come before another's first.
type Turns struct {
	size   int64
	shared *semaphore.Weighted

	mu      sync.Mutex
	byOwner map[string]*ownTurns
}

type ownTurns struct {
	*semaphore.Weighted
	users int
}

// New returns turns for so many at once.
func New(size int64) *Turns {
	return &Turns{size: size, shared: semaphore.NewWeighted(size), byOwner: map[string]*ownTurns{}}
}

// Run calls work in its turn, unless ctx ends first.
func (t *Turns) Run(ctx context.Context, owner string, work func()) error {
	own := t.count(owner, 1)
	defer t.count(owner, -1)
	for _, limit := range []*semaphore.Weighted{own, t.shared} {
		if err := limit.Acquire(ctx, 1); err != nil {
			return err
		}
		defer limit.Release(1)
	}
	work()
	return nil
}

func (t *Turns) count(owner string, change int) *semaphore.Weighted {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.byOwner[owner]
	if own == nil {
		own = &ownTurns{Weighted: semaphore.NewWeighted(t.size)}
		t.byOwner[owner] = own
	}
	if own.users += change; own.users == 0 {
		delete(t.byOwner, owner)
	}
	return own.Weighted
}
