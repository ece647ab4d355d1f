// Package capacity is the one bound on the attempts that a process holds, inline and queued.
package capacity

import (
	"context"
	"slices"
	"sync"
)

// A Capacity is counted in units. An attempt takes one, or as many as its event's bytes need, so
// one number bounds both connections and memory.
type Capacity struct {
	size, unitBytes int

	mu      sync.Mutex
	used    int
	byOrg   map[int64]int
	waiters []*waiter
}

type waiter struct {
	org     int64
	units   int
	granted chan struct{}
}

// New returns a capacity for so many attempts, whose events have so many bytes in all.
func New(attempts, bytes int) *Capacity {
	return &Capacity{size: attempts, unitBytes: bytes / attempts, byOrg: map[int64]int{}}
}

func (c *Capacity) units(bytes int) int { return 1 + bytes/c.unitBytes }

// fits keeps receivers that hang from using it all. The last quarter is for organisations with nothing in
// flight, and the last eighth for their small events. No organisation holds more than is left for the others.
func (c *Capacity) fits(org int64, units int) bool {
	own, left := c.byOrg[org], c.size-c.used-units
	switch {
	case own > 0:
		return left >= c.size/4 && own <= left
	case units > 1:
		return left >= c.size/8
	default:
		return left >= 0
	}
}

func (c *Capacity) add(org int64, units int) {
	c.used += units
	if c.byOrg[org] += units; c.byOrg[org] == 0 {
		delete(c.byOrg, org)
	}
}

// TryTake takes capacity for one attempt, if there is any now.
func (c *Capacity) TryTake(org int64, bytes int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fits := c.fits(org, c.units(bytes))
	if fits {
		c.add(org, c.units(bytes))
	}
	return fits
}

// Take waits for capacity for one attempt, behind those who asked earlier. It reports false if ctx ends first.
func (c *Capacity) Take(ctx context.Context, org int64, bytes int) bool {
	w := &waiter{org: org, units: c.units(bytes), granted: make(chan struct{})}
	c.mu.Lock()
	c.waiters = append(c.waiters, w)
	c.grant()
	c.mu.Unlock()
	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	place := slices.Index(c.waiters, w)
	if place >= 0 {
		c.waiters = slices.Delete(c.waiters, place, place+1)
	}
	return place < 0
}

// Release gives back what an attempt took. Those who wait get it before anyone else can.
func (c *Capacity) Release(org int64, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(org, -c.units(bytes))
	c.grant()
}

func (c *Capacity) grant() {
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		if c.used == c.size || !c.fits(w.org, w.units) {
			return false
		}
		c.add(w.org, w.units)
		close(w.granted)
		return true
	})
}
