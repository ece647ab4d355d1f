package main

import (
	"context"
	"log"
	"sync"
	"sync/atomic"
	"time"
)

// A stream publishes events and remembers which were accepted.
type stream struct {
	driver driver
	org    func(request int) int
	seqs   *atomic.Int64 // the latest event number; streams to one receiver share it
	ledger *ledger       // if set, it is told of the events, and accepted stays empty

	mu       sync.Mutex
	accepted []int
	rejected int
	last     time.Time // of the latest answer
}

func roundRobin(orgs int) func(int) int { return func(request int) int { return request % orgs } }

func only(org int) func(int) int { return func(int) int { return org } }

func (s *stream) publish(ctx context.Context, request, events int) {
	first := int(s.seqs.Add(int64(events))) - events + 1
	seqs := make([]int, events)
	for i := range seqs {
		seqs[i] = first + i
	}
	if s.ledger != nil {
		s.ledger.expect(seqs)
	}
	err := s.driver.publish(ctx, s.org(request), seqs)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = time.Now()
	if s.ledger != nil {
		s.ledger.answered(seqs, err == nil)
	} else if err == nil {
		s.accepted = append(s.accepted, seqs...)
	}
	if err == nil {
		return
	}
	if s.rejected == 0 && ctx.Err() == nil {
		log.Print("first rejection: ", err)
	}
	s.rejected += events
}

// closedLoop publishes n events as fast as they are accepted.
func (s *stream) closedLoop(ctx context.Context, n, batch, publishers int) {
	s.publishWhile(ctx, publishers, func(request int) int { return min(batch, n-request*batch) })
}

// closedLoopUntil is closedLoop for a time. Requests under way at the end are answered.
func (s *stream) closedLoopUntil(ctx context.Context, end time.Time, batch, publishers int) {
	s.publishWhile(ctx, publishers, func(int) int {
		if time.Now().After(end) {
			return 0
		}
		return batch
	})
}

// publishWhile keeps the publishers busy for as long as eventsIn gives a request any events.
func (s *stream) publishWhile(ctx context.Context, publishers int, eventsIn func(request int) int) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range publishers {
		wg.Go(func() {
			for ctx.Err() == nil {
				request := int(next.Add(1)) - 1
				events := eventsIn(request)
				if events <= 0 {
					return
				}
				s.publish(ctx, request, events)
			}
		})
	}
	wg.Wait()
}

// openLoop publishes n events on schedule, whether or not earlier ones have been answered.
func (s *stream) openLoop(ctx context.Context, n, rate int) {
	s.paceWhile(ctx, rate, func(request int) bool { return request < n })
}

// startOpenLoop is openLoop until stop is called, which waits for the requests under way.
func (s *stream) startOpenLoop(ctx context.Context, rate int) (stop func()) {
	var stopped atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() { s.paceWhile(ctx, rate, func(int) bool { return rate > 0 && !stopped.Load() }) })
	return func() {
		stopped.Store(true)
		wg.Wait()
	}
}

func (s *stream) paceWhile(ctx context.Context, rate int, more func(request int) bool) {
	var wg sync.WaitGroup
	start := time.Now()
	for i := 0; more(i) && ctx.Err() == nil; i++ {
		sleep(ctx, time.Until(start.Add(time.Duration(i)*time.Second/time.Duration(rate))))
		wg.Go(func() { s.publish(ctx, i, 1) })
	}
	wg.Wait()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// await polls until done is true, and reports whether it was before the deadline.
func await(ctx context.Context, deadline time.Time, every time.Duration, done func() bool) bool {
	for !done() {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		sleep(ctx, every)
	}
	return true
}
