package queue

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"doorstep/internal/batch"
	"doorstep/internal/bell"
)

const (
	boardKey     = "doorstep:board:due"
	boardChannel = "doorstep:board:due"
	ownerPrefix  = "doorstep:board:owner:"
	inboxPrefix  = "doorstep:board:inbox:"
	// OwnerLife is how long a worker keeps an organisation without renewing its claim.
	OwnerLife = 6 * time.Second
)

const luaNow = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`

// The arguments are pairs of an organisation and the milliseconds until it has work.
var postScript = redis.NewScript(luaNow + `
local urgent = false
for i = 1, #ARGV, 2 do
	local due, posted = now + ARGV[i + 1], tonumber(redis.call('ZSCORE', KEYS[1], ARGV[i]))
	if not posted or due < posted then
		redis.call('ZADD', KEYS[1], due, ARGV[i])
		urgent = urgent or due <= now
	end
end
if urgent then redis.call('PUBLISH', '` + boardChannel + `', '') end
return 0`)

// It takes what is due, and passes what belongs to another worker to that worker's inbox.
var claimScript = redis.NewScript(luaNow + `
local me, life = ARGV[1], ARGV[2]
local orgs = redis.call('SMEMBERS', '` + inboxPrefix + `' .. me)
if #orgs > 0 then redis.call('DEL', '` + inboxPrefix + `' .. me) end
for _, org in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[3])) do
	redis.call('ZREM', KEYS[1], org)
	orgs[#orgs + 1] = org
end
local mine, passed = {}, false
for _, org in ipairs(orgs) do
	local owner = redis.call('GET', '` + ownerPrefix + `' .. org)
	if owner and owner ~= me then
		passed = redis.call('SADD', '` + inboxPrefix + `' .. owner, org) == 1 or passed
		redis.call('PEXPIRE', '` + inboxPrefix + `' .. owner, life)
	else
		redis.call('SET', '` + ownerPrefix + `' .. org, me, 'PX', life)
		mine[#mine + 1] = org
	end
end
if passed then redis.call('PUBLISH', '` + boardChannel + `', '') end
return mine`)

// It renews the worker's claims, or with a life of 0 ends them, and returns those that another worker has.
var renewScript = redis.NewScript(`
local me, life, lost = ARGV[1], ARGV[2], {}
for i = 3, #ARGV do
	local key = '` + ownerPrefix + `' .. ARGV[i]
	local owner = redis.call('GET', key)
	if owner and owner ~= me then
		lost[#lost + 1] = ARGV[i]
	elseif life == '0' then
		redis.call('DEL', key)
	else
		redis.call('SET', key, me, 'PX', life)
	end
end
return lost`)

// A Board lists when each organisation next has work, and gives each to one worker at a time, so
// that its endpoints' turns are decided in one place. Two at once is harmless: the gate and the leases still hold.
type Board struct {
	redis  *Redis
	worker string
	posts  batch.Group[post, struct{}]
}

type post struct {
	org int64
	in  time.Duration
}

// NewBoard returns this process's view of the board.
func (r *Redis) NewBoard() *Board {
	b := &Board{redis: r, worker: rand.Text()}
	b.posts.Run, b.posts.Limit = b.post, 1000
	return b
}

// Post says that an organisation has work after a time. It does not wait, and if it is lost the sweep posts it again.
func (b *Board) Post(org int64, in time.Duration) {
	if b.redis.Up() {
		b.posts.Start(post{org, in})
	}
}

// Flush waits for earlier posts to be sent.
func (b *Board) Flush() { b.posts.Flush() }

func (b *Board) post(posts []post) ([]struct{}, error) {
	soonest := map[int64]time.Duration{}
	for _, p := range posts {
		if in, seen := soonest[p.org]; !seen || p.in < in {
			soonest[p.org] = p.in
		}
	}
	if !b.redis.Up() {
		return nil, nil
	}
	args := make([]any, 0, 2*len(soonest))
	for org, in := range soonest {
		args = append(args, org, max(0, (in+time.Millisecond-1).Milliseconds()))
	}
	return nil, postScript.Run(context.Background(), b.redis, []string{boardKey}, args...).Err()
}

// Claim returns up to about limit organisations that have work now and are this worker's to serve.
func (b *Board) Claim(ctx context.Context, limit int) ([]int64, error) {
	return parseOrgs(claimScript.Run(ctx, b.redis, []string{boardKey}, b.worker, OwnerLife.Milliseconds(), limit).StringSlice())
}

// Renew keeps this worker's claims, and returns the organisations that another has taken.
func (b *Board) Renew(ctx context.Context, orgs []int64) (lost []int64, err error) {
	return b.renew(ctx, OwnerLife, orgs)
}

// Leave lets any worker take an organisation.
func (b *Board) Leave(org int64) {
	if b.redis.Up() {
		_, _ = b.renew(context.Background(), 0, []int64{org}) // else the claim runs out by itself
	}
}

func (b *Board) renew(ctx context.Context, life time.Duration, orgs []int64) ([]int64, error) {
	args := []any{b.worker, life.Milliseconds()}
	for _, org := range orgs {
		args = append(args, org)
	}
	return parseOrgs(renewScript.Run(ctx, b.redis, nil, args...).StringSlice())
}

// Listen rings whenever there may be something to claim, until ctx ends.
func (b *Board) Listen(ctx context.Context, posted bell.Bell) {
	subscription := b.redis.Subscribe(ctx, boardChannel)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for range subscription.Channel() {
		posted.Ring()
	}
}

func parseOrgs(texts []string, err error) ([]int64, error) {
	orgs := make([]int64, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		orgs[i], err = strconv.ParseInt(texts[i], 10, 64)
	}
	return orgs, err
}
