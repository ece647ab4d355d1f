// Package limiter enforces each organisation's ceilings on attempts, in Redis, across all processes.
package limiter

import (
	"context"
	"crypto/rand"
	_ "embed"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"doorstep/internal/batch"
	"doorstep/models"
)

//go:embed limiter.lua
var source string

var script = redis.NewScript(source)

// These mirror limiter.lua.
const (
	granted    = 0
	noSlot     = -1
	overShare  = -2
	bucketSize = 250 * time.Millisecond
)

// An Ask is a request for a slot and one attempt's worth of budget.
type Ask struct {
	Org, Endpoint           int64
	Limits                  models.Limits
	Timeout                 time.Duration
	Failing, HasHealthyPeer bool
	// OwnPerMinute is the endpoint's budget within Limits, or 0.
	OwnPerMinute int
}

// An Answer has a Slot, or the Reason why not.
type Answer struct {
	Slot   *Slot
	Reason models.WaitReason
	// Wait is how long until there is budget.
	Wait time.Duration
	// OverShare means that a slot is free, but for another endpoint.
	OverShare bool
}

// A Slot lets one attempt run. It frees itself if its holder dies.
type Slot struct {
	org, endpoint int64
	member        string
	bucket        int64
	hasOwnBudget  bool
	askedAt       time.Time
	life          time.Duration
}

// Until returns a time before which the slot is sure to be held.
func (s *Slot) Until() time.Time { return s.askedAt.Add(s.life) }

type release struct {
	slot      *Slot
	startedAt time.Time
	failed    bool
}

type request struct {
	asks    []Ask
	release release
}

// Redis is a client that knows whether its server is up.
type Redis interface {
	redis.Cmdable
	Up() bool
}

// A Limiter grants slots. All that its callers do at one time is one script.
type Limiter struct {
	redis  Redis
	holder string
	serial atomic.Int64
	group  batch.Group[request, []Answer]
	// unsent are releases that Redis may have missed. Only the group's run touches them.
	unsent []release
}

// New returns a limiter.
func New(client Redis) *Limiter {
	l := &Limiter{redis: client, holder: ":" + rand.Text()[:8]}
	l.group.Run, l.group.Limit = l.run, 2000
	l.group.Weight = func(r request) int { return max(1, len(r.asks)) }
	return l
}

// Acquire answers asks in order. With an error, each answer has neither a slot nor a reason.
func (l *Limiter) Acquire(asks []Ask) ([]Answer, error) {
	answers, err := l.group.Do(request{asks: asks})
	if err != nil {
		return make([]Answer, len(asks)), err
	}
	return answers, nil
}

// Flush sends the releases that have not been sent.
func (l *Limiter) Flush() error {
	_, err := l.Acquire(nil)
	return err
}

// Up reports whether Redis can be asked.
func (l *Limiter) Up() bool { return l.redis.Up() }

// Release frees the slot of an attempt, ahead of any later Acquire.
func (l *Limiter) Release(slot *Slot, startedAt time.Time, failed bool) {
	l.group.Start(request{release: release{slot, startedAt, failed}})
}

// Refund frees a slot that was not used, and gives back its budget.
func (l *Limiter) Refund(slot *Slot) { l.Release(slot, time.Time{}, false) }

// An orgWork is one organisation's part of a script.
type orgWork struct {
	releases []release
	asks     []Ask
	answers  []*Answer
}

func (l *Limiter) run(requests []request) ([][]Answer, error) {
	var orgs []int64
	work := map[int64]*orgWork{}
	of := func(org int64) *orgWork {
		if work[org] == nil {
			work[org], orgs = &orgWork{}, append(orgs, org)
		}
		return work[org]
	}
	releases, now := l.unsent, time.Now()
	answers := make([][]Answer, len(requests))
	for i, r := range requests {
		if r.release.slot != nil {
			releases = append(releases, r.release)
		}
		answers[i] = make([]Answer, len(r.asks))
		for j, ask := range r.asks {
			answers[i][j].Slot = l.newSlot(ask, now)
			w := of(ask.Org)
			w.asks, w.answers = append(w.asks, ask), append(w.answers, &answers[i][j])
		}
	}
	for _, r := range releases {
		w := of(r.slot.org)
		w.releases = append(w.releases, r)
	}
	var args []any
	for _, org := range orgs {
		args = work[org].appendAsks(work[org].appendReleases(append(args, keyPrefix(org))))
	}
	l.unsent = nil
	verdicts, err := script.Run(context.Background(), l.redis, nil, args...).Int64Slice()
	if err != nil {
		l.keepUnsent(work, now)
		return nil, err
	}
	bucket, verdicts := verdicts[0], verdicts[1:]
	for _, org := range orgs {
		for _, answer := range work[org].answers {
			answer.settle(verdicts[0], bucket)
			verdicts = verdicts[1:]
		}
	}
	return answers, nil
}

func (l *Limiter) newSlot(ask Ask, now time.Time) *Slot {
	health := "h"
	if ask.Failing {
		health = "f"
	}
	member := health + strconv.FormatInt(ask.Endpoint, 10) + l.holder + strconv.FormatInt(l.serial.Add(1), 36)
	return &Slot{
		org: ask.Org, endpoint: ask.Endpoint, member: member, askedAt: now, life: ask.Timeout + models.LeaseMargin,
		hasOwnBudget: ask.OwnPerMinute > 0,
	}
}

// keepUnsent arranges to free, on the next trip, every slot of a script that may or may not have run.
// The budget is left as it is: giving it back twice would break the ceiling.
func (l *Limiter) keepUnsent(work map[int64]*orgWork, now time.Time) {
	for _, w := range work {
		for _, answer := range w.answers {
			w.releases = append(w.releases, release{slot: answer.Slot})
		}
		for _, r := range w.releases {
			if r.slot.Until().After(now) {
				l.unsent = append(l.unsent, release{slot: r.slot, startedAt: r.slot.askedAt})
			}
		}
	}
}

// bucket returns where the attempt belongs in the window, if not where it was granted; 0 is nowhere.
// The window has one bucket to spare for the time from a grant to the receiver.
func (r release) bucket() (bucket int64, moved bool) {
	if r.startedAt.IsZero() {
		return 0, true
	}
	late := r.startedAt.Sub(r.slot.askedAt)
	return r.slot.bucket + int64(late/bucketSize) + 1, late > bucketSize/2
}

func (w *orgWork) appendReleases(args []any) []any {
	var moves, failures []any
	args = append(args, len(w.releases))
	for _, r := range w.releases {
		args = append(args, r.slot.member)
		if to, moved := r.bucket(); moved {
			moves = append(moves, "", r.slot.bucket, to)
			if r.slot.hasOwnBudget {
				moves = append(moves, ":"+strconv.FormatInt(r.slot.endpoint, 10), r.slot.bucket, to)
			}
		}
		if r.failed {
			failures = append(failures, r.slot.endpoint, r.slot.life.Milliseconds())
		}
	}
	args = append(append(args, len(moves)/3), moves...)
	return append(append(args, len(failures)/2), failures...)
}

func (w *orgWork) appendAsks(args []any) []any {
	if args = append(args, len(w.asks)); len(w.asks) == 0 {
		return args
	}
	var life time.Duration
	for _, answer := range w.answers {
		life = max(life, answer.Slot.life)
	}
	latest := w.asks[len(w.asks)-1].Limits
	args = append(args, latest.PerMinute, latest.MaxInFlight, life.Milliseconds())
	for i, ask := range w.asks {
		args = append(args, w.answers[i].Slot.member, ask.HasHealthyPeer, ask.OwnPerMinute)
	}
	return args
}

func (a *Answer) settle(verdict, bucket int64) {
	switch {
	case verdict == granted:
		a.Slot.bucket = bucket
	case verdict == noSlot || verdict == overShare:
		*a = Answer{Reason: models.WaitMaxInFlight, OverShare: verdict == overShare}
	case verdict < overShare:
		*a = Answer{Reason: models.WaitOwnPerMinute, Wait: time.Duration(overShare-verdict) * time.Millisecond}
	default:
		*a = Answer{Reason: models.WaitPerMinute, Wait: time.Duration(verdict) * time.Millisecond}
	}
}

func keyPrefix(org int64) string { return "doorstep:limiter:" + strconv.FormatInt(org, 10) + ":" }

// Usage returns an organisation's attempts in flight, and those started in the last minute.
func (l *Limiter) Usage(ctx context.Context, org int64) (inFlight, started int, err error) {
	now, err := l.redis.Time(ctx).Result()
	if err != nil {
		return 0, 0, err
	}
	held, err := l.redis.ZCount(ctx, keyPrefix(org)+"slots", strconv.FormatInt(now.UnixMilli(), 10), "+inf").Result()
	if err != nil {
		return 0, 0, err
	}
	spent, err := l.redis.HGetAll(ctx, keyPrefix(org)+"spent").Result()
	oldest := now.Add(-time.Minute).UnixMilli() / bucketSize.Milliseconds()
	for field, value := range spent {
		if bucket, err := strconv.ParseInt(field, 10, 64); err == nil && bucket >= oldest {
			count, _ := strconv.Atoi(value) // written by HINCRBY
			started += count
		}
	}
	return int(held), started, err
}
