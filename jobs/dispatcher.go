package jobs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/queue"
)

const (
	// maxLanes bounds a process's memory. Past it, lanes make way for each other.
	maxLanes   = 4096
	claimEvery = 200 * time.Millisecond
	claimLimit = 100
)

// A dispatcher opens a lane for each organisation that the board gives this worker.
type dispatcher struct {
	*Engine
	running sync.WaitGroup

	mu   sync.RWMutex
	open map[int64]*lane
}

func (d *dispatcher) run(ctx context.Context) {
	posted := bell.New()
	d.running.Go(func() { d.board.Listen(ctx, posted) })
	d.running.Go(func() {
		for bell.Sleep(ctx.Done(), queue.OwnerLife/3) {
			d.renew(ctx)
		}
	})
	for posted.Wait(ctx.Done(), claimEvery) {
		if !d.Redis.Up() {
			continue
		}
		orgs, err := d.board.Claim(ctx, claimLimit)
		if err != nil {
			d.Complain("read the board in Redis", err)
			continue
		}
		for _, org := range orgs {
			d.serve(ctx, org)
		}
		if len(orgs) >= claimLimit {
			posted.Ring()
		}
	}
	d.running.Wait()
}

// renew keeps the claims of the open lanes, and closes those that another worker took while this one was away.
func (d *dispatcher) renew(ctx context.Context) {
	if !d.Redis.Up() {
		return
	}
	if err := d.gate.Flush(); err != nil { // sends the releases that an outage held back
		d.Complain("free slots in Redis", err)
	}
	for orgs := range slices.Chunk(d.orgs(), 500) {
		lost, err := d.board.Renew(ctx, orgs)
		if err != nil {
			d.Complain("renew lanes in Redis", err)
			return
		}
		for _, org := range lost {
			if l := d.lane(org); l != nil {
				l.close()
			}
		}
	}
}

func (d *dispatcher) serve(ctx context.Context, org int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.open[org]; l != nil {
		l.feederBell.Ring()
		return
	}
	if len(d.open) >= maxLanes {
		for _, other := range d.open { // one at random; the sweep brings it back
			other.close()
			delete(d.open, other.org)
			break
		}
	}
	l := newLane(ctx, d.Engine, org)
	d.open[org] = l
	d.running.Go(l.run)
}

// retire takes a lane off the list, unless it is only idle and has just been rung.
func (d *dispatcher) retire(l *lane) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(l.feederBell) > 0 && l.ctx.Err() == nil {
		return false
	}
	if d.open[l.org] == l {
		delete(d.open, l.org)
	}
	return true
}

// ring has the organisation's lane look for work, and reports whether this process has one open.
func (d *dispatcher) ring(org int64) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	l := d.open[org]
	if l == nil || l.ctx.Err() != nil {
		return false
	}
	l.feederBell.Ring()
	return true
}

func (d *dispatcher) slotFreed(org int64) {
	if l := d.lane(org); l != nil {
		l.usherBell.Ring()
	}
}

func (d *dispatcher) lane(org int64) *lane {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.open[org]
}

func (d *dispatcher) orgs() []int64 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Collect(maps.Keys(d.open))
}
