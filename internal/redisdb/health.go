package redisdb

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const checkEvery = 500 * time.Millisecond

// health is what the last Check found.
type health struct {
	up atomic.Bool

	mu sync.Mutex
	// outage is the kind of the present outage, or "" if there is none.
	outage string
	// claimedAs is the id under which this process last held the claim.
	claimedAs string
}

// Up reports whether Redis passed the last Check.
func (r *DB) Up() bool { return r.health.up.Load() }

// Check finds out whether Redis can be used, and logs a change. It asks about the user's rights, and
// renews the installation's claim: a write, since a Redis that is full or read-only still answers a ping.
// The error is ErrClaimed if another installation has the database.
func (r *DB) Check(ctx context.Context) error {
	r.health.mu.Lock()
	defer r.health.mu.Unlock()
	err := r.checkRights(ctx)
	if err == nil {
		err = r.renewClaim(ctx)
	}
	wasUp := r.health.up.Swap(err == nil)
	outage := kindOfOutage(err)
	if err == nil && !wasUp {
		r.log.Info("Redis is available")
	} else if outage != r.health.outage && ctx.Err() == nil {
		r.log.Error("Redis is unavailable; events are stored and attempts wait", "error", err)
	}
	r.health.outage = outage
	return err
}

// kindOfOutage tells apart the causes that call for different remedies, so that each is logged once.
func kindOfOutage(err error) string {
	_, lacksRights := errors.AsType[missingRightsError](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, ErrClaimed):
		return "claimed"
	case lacksRights || redis.IsPermissionError(err):
		return "rights"
	case redis.IsAuthError(err):
		return "login"
	default:
		return "unavailable"
	}
}

// Monitor keeps Up current until ctx ends.
func (r *DB) Monitor(ctx context.Context) {
	for ticks := time.Tick(checkEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = r.Check(ctx) // it logs a change
		}
	}
}
