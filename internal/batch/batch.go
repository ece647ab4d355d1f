// Package batch lets concurrent callers share one round trip. A group takes whatever is waiting when
// the last trip returns, so an idle server adds no delay and a busy one makes few trips.
package batch

import (
	"sync"
	"time"
)

// The rest after a trip grows with its calls, from busyTrip to busiestTrip.
const busyTrip, busiestTrip = 4, 16

// A Group runs its calls in order, several at a time.
type Group[In, Out any] struct {
	// Run makes one trip. It returns an Out for each In, or nil if they are all zero, or an error for all.
	Run func([]In) ([]Out, error)
	// Limit is the most that one trip takes, counted by Weight.
	Limit int
	// Weight is 1 for each call if it is nil.
	Weight func(In) int
	// Rest is the longest that calls are left to gather after a busy trip. A trip has a fixed cost,
	// which a saturated server does better to pay less often.
	Rest time.Duration

	mu      sync.Mutex
	waiting []*Call[In, Out]
	latest  *Call[In, Out]
	running bool
}

// A Call is one caller's part of a trip.
type Call[In, Out any] struct {
	in   In
	out  Out
	err  error
	done sync.WaitGroup
}

// Wait returns the call's result once its trip is over.
func (c *Call[In, Out]) Wait() (Out, error) {
	c.done.Wait()
	return c.out, c.err
}

// Do joins the next trip and waits for it.
func (g *Group[In, Out]) Do(in In) (Out, error) { return g.Start(in).Wait() }

// Start joins the next trip.
func (g *Group[In, Out]) Start(in In) *Call[In, Out] {
	call := &Call[In, Out]{in: in}
	call.done.Add(1)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting, g.latest = append(g.waiting, call), call
	if !g.running {
		g.running = true
		go g.drain()
	}
	return call
}

// Flush waits for the calls that have been started.
func (g *Group[In, Out]) Flush() {
	g.mu.Lock()
	latest := g.latest
	g.mu.Unlock()
	if latest != nil {
		latest.done.Wait()
	}
}

func (g *Group[In, Out]) drain() {
	for calls := g.take(); len(calls) > 0; calls = g.take() {
		ins := make([]In, len(calls))
		for i, call := range calls {
			ins[i] = call.in
		}
		outs, err := g.Run(ins)
		for i, call := range calls {
			if call.err = err; err == nil && outs != nil {
				call.out = outs[i]
			}
			call.done.Done()
		}
		if g.Rest > 0 && len(calls) >= busyTrip && !g.full() {
			time.Sleep(g.Rest * time.Duration(min(len(calls), busiestTrip)) / busiestTrip)
		}
	}
}

func (g *Group[In, Out]) full() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, weight := g.nextTrip()
	return weight >= g.Limit
}

func (g *Group[In, Out]) nextTrip() (count, weight int) {
	for ; count < len(g.waiting) && weight < g.Limit; count++ {
		if g.Weight == nil {
			weight++
		} else {
			weight += g.Weight(g.waiting[count].in)
		}
	}
	return count, weight
}

func (g *Group[In, Out]) take() []*Call[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()
	count, _ := g.nextTrip()
	calls := g.waiting[:count]
	g.waiting = append([]*Call[In, Out](nil), g.waiting[count:]...) // a copy, so that finished calls are freed
	if g.running = count > 0; !g.running {
		g.latest = nil
	}
	return calls
}
