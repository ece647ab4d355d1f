package redisdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"doorstep/internal/bell"
)

const (
	// claimKey holds the id of the installation that uses this Redis database. Two would share queues and counters.
	claimKey = "doorstep:installation"
	// claimLife is short, so that a new or restored Postgres database need not wait long for the claim.
	claimLife = 4 * time.Second
	claimPoll = 100 * time.Millisecond

	claimedDetail = "another Doorstep installation, on another Postgres database, is using this Redis database"
	claimedAdvice = "give each installation its own database number in REDIS_URL, as in redis://host:6379/1, " +
		"or stop the other's processes"
)

// ErrClaimed means that another installation holds the claim on the Redis database.
var ErrClaimed = errors.New(claimedDetail + "; " + claimedAdvice)

// It takes or renews the claim, and returns 0 if another has it. A claim under the id that the caller had
// before, as after a switchover, is its own.
var renewClaimScript = redis.NewScript(`
local id, formerID, life = ARGV[1], ARGV[2], ARGV[3]
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= id and holder ~= formerID then return 0 end
redis.call('SET', KEYS[1], id, 'PX', life)
return 1`)

// renewClaim takes or renews the claim. The caller holds health.mu.
func (r *DB) renewClaim(ctx context.Context) error {
	formerID := r.health.claimedAs
	id := cmp.Or(r.installation(), formerID)
	if id == "" {
		return errors.New("claim the Redis database: the installation's id has not been read from Postgres")
	}
	held, err := renewClaimScript.Run(ctx, r.Client, []string{claimKey}, id, formerID, claimLife.Milliseconds()).Bool()
	if err != nil {
		return fmt.Errorf("claim the Redis database: %w", err)
	}
	if !held {
		return ErrClaimed
	}
	r.health.claimedAs = id
	return nil
}

// claimedByAnother reports whether the claim has an id other than this installation's.
func (r *DB) claimedByAnother(ctx context.Context) (bool, error) {
	holder, err := r.Get(ctx, claimKey).Result()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return err == nil && holder != r.installation(), err
}

// claimIsRenewed reports whether another installation's claim outlasts claimLife. One that was left behind lapses.
func (r *DB) claimIsRenewed(ctx context.Context) (bool, error) {
	deadline := time.Now().Add(claimLife + checkEvery)
	for bell.Sleep(ctx.Done(), claimPoll) {
		late := time.Now().After(deadline)
		if claimed, err := r.claimedByAnother(ctx); !claimed || late {
			return claimed, err
		}
	}
	return false, ctx.Err()
}
