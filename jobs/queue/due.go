package queue

import (
	"context"
	"crypto/rand"
	_ "embed"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"doorstep/internal/batch"
	"doorstep/internal/bell"
)

const (
	dueChannel = "doorstep:due:news"
	// ClaimLife is how long a worker keeps an organisation without renewing its claim.
	ClaimLife = 6 * time.Second
)

//go:embed due.lua
var dueSource string

var dueScript = redis.NewScript(dueSource)

// A DueSet says when each organisation next has work, and gives each to one worker at a time, so that its
// endpoints' turns are decided in one place. Two at once is harmless: the limiter and the leases still hold.
// Changes are sent in the background. If one is lost, the sweep makes up for it.
type DueSet struct {
	redis   *Redis
	worker  string
	changes batch.Group[change, struct{}]
}

// A change is one of due.lua's, for one organisation.
type change struct {
	kind string
	org  int64
	in   time.Duration
}

// NewDueSet returns this process's view of the set.
func (r *Redis) NewDueSet() *DueSet {
	d := &DueSet{redis: r, worker: rand.Text()}
	d.changes = batch.Group[change, struct{}]{Run: d.send, Limit: 1000}
	return d
}

// Add says that an organisation has work after a time.
func (d *DueSet) Add(org int64, in time.Duration) { d.change(change{"due", org, in}) }

// AddNew says that an organisation has new work. It does not wait behind a wave of retries.
func (d *DueSet) AddNew(org int64) { d.change(change{kind: "new", org: org}) }

// Release lets any worker claim an organisation.
func (d *DueSet) Release(org int64) { d.change(change{kind: "release", org: org}) }

// Flush waits for the changes to be sent.
func (d *DueSet) Flush() { d.changes.Flush() }

func (d *DueSet) change(c change) {
	if d.redis.Up() {
		d.changes.Start(c)
	}
}

func (d *DueSet) send(changes []change) ([]struct{}, error) {
	if !d.redis.Up() {
		return nil, nil
	}
	var args []any
	sent := map[change]bool{}
	for _, c := range changes {
		if !sent[c] {
			sent[c] = true
			args = append(args, c.kind, c.org, max(0, (c.in+time.Millisecond-1).Milliseconds()))
		}
	}
	_, err := d.run(context.Background(), "change", args...)
	return nil, err
}

// Claim returns organisations that have work now and are this worker's to serve: those that it has already, and
// up to limit more. othersWait is whether some were left.
func (d *DueSet) Claim(ctx context.Context, limit int) (orgs []int64, othersWait bool, err error) {
	reply, err := d.run(ctx, "claim", limit)
	if err != nil {
		return nil, false, err
	}
	return reply[1:], reply[0] > 0, nil
}

// Renew keeps this worker's claims, and returns the organisations that another has taken.
func (d *DueSet) Renew(ctx context.Context, orgs []int64) (lost []int64, err error) {
	args := make([]any, len(orgs))
	for i, org := range orgs {
		args[i] = strconv.FormatInt(org, 10)
	}
	return d.run(ctx, "renew", args...)
}

func (d *DueSet) run(ctx context.Context, verb string, args ...any) ([]int64, error) {
	args = append([]any{verb, d.worker, ClaimLife.Milliseconds()}, args...)
	return dueScript.Run(ctx, d.redis, nil, args...).Int64Slice()
}

// Listen rings whenever there may be something to claim, until ctx ends.
func (d *DueSet) Listen(ctx context.Context, news bell.Bell) {
	subscription := d.redis.Subscribe(ctx, dueChannel)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for range subscription.Channel() {
		news.Ring()
	}
}
