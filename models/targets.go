package models

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	lookupsAtOnce = 32
	// lookupsTimeout leaves a request time for its other work when a nameserver is silent.
	lookupsTimeout = lookupTimeout + 3*time.Second
)

// SetTargets gives each line that has no fault its target, or else a fault. It looks a host up once, and several
// hosts at a time.
func (g Guard) SetTargets(ctx context.Context, lines []*ImportLine) {
	ctx, cancel := context.WithTimeout(ctx, lookupsTimeout)
	defer cancel()
	var mu sync.Mutex
	answers := map[string]func() ([]netip.Addr, error){}
	lookUpOnce := func(ctx context.Context, host string) ([]netip.Addr, error) {
		mu.Lock()
		if answers[host] == nil {
			answers[host] = sync.OnceValues(func() ([]netip.Addr, error) { return g.Lookup(ctx, host) })
		}
		answer := answers[host]
		mu.Unlock()
		return answer()
	}
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	for _, line := range lines {
		if line.Fault == nil {
			group.Go(func() error {
				line.Target = &Target{}
				*line.Target, line.Fault = g.target(ctx, valueOr(line.URL, ""), lookUpOnce)
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in the lines
}

// TargetOf returns the target of a change's URL, or nil if it has none.
func (g Guard) TargetOf(ctx context.Context, change EndpointChange) (*Target, error) {
	if change.URL == nil {
		return nil, nil
	}
	target, err := g.Target(ctx, *change.URL)
	return &target, err
}
