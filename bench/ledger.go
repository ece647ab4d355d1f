package main

import (
	"slices"
	"sync"
)

// A ledger counts deliveries and remembers only the events still owed, so a long run does not make it grow.
type ledger struct {
	endpoints int

	mu         sync.Mutex
	owed       map[int][]string // event number -> the endpoints that it has reached
	counts     counts           // Lost is what has not arrived yet
	duplicates int
}

func newLedger(endpoints int) *ledger { return &ledger{endpoints: endpoints, owed: map[int][]string{}} }

// expect comes before the publish, because a delivery can overtake its answer.
func (l *ledger) expect(seqs []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, seq := range seqs {
		l.owed[seq] = nil
	}
	l.counts.Lost += len(seqs) * l.endpoints
}

func (l *ledger) answered(seqs []int, accepted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if accepted {
		l.counts.Accepted += len(seqs)
		return
	}
	l.counts.Rejected += len(seqs)
	for _, seq := range seqs {
		if reached, owed := l.owed[seq]; owed {
			l.counts.Lost -= l.endpoints - len(reached)
			delete(l.owed, seq)
		}
	}
}

func (l *ledger) arrive(seq int, path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached, owed := l.owed[seq]
	switch {
	case !owed || slices.Contains(reached, path):
		l.duplicates++
		return
	case len(reached)+1 == l.endpoints:
		delete(l.owed, seq)
	default:
		l.owed[seq] = append(reached, path)
	}
	l.counts.Delivered++
	l.counts.Lost--
}

func (l *ledger) read() (c counts, duplicates int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts, l.duplicates
}
