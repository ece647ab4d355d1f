package models

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strings"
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
				change := line.EndpointChange
				change.URL = cmp.Or(change.URL, new("")) // a line must have one
				line.Target, line.Fault = g.targetOf(ctx, change, lookUpOnce)
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in the lines
}

// TargetOf checks and tidies the URLs that a change has.
func (g Guard) TargetOf(ctx context.Context, change EndpointChange) (*Target, error) {
	return g.targetOf(ctx, change, g.Lookup)
}

func (g Guard) targetOf(ctx context.Context, change EndpointChange, lookUp lookupFunc) (_ *Target, err error) {
	var target Target
	if change.URL != nil {
		if target, err = g.target(ctx, *change.URL, lookUp); err != nil {
			return nil, err
		}
	}
	if grant, absent := change.OAuth2.Get(); absent == nil {
		target.TokenURL, err = g.tokenURL(ctx, grant.TokenURL, lookUp)
	}
	return &target, err
}

// tokenURL applies the rules of an endpoint's URL to a token server's.
func (g Guard) tokenURL(ctx context.Context, pasted string, lookUp lookupFunc) (string, error) {
	const field = "oauth2.token_url"
	target, err := g.target(ctx, pasted, lookUp)
	if refusal, ok := errors.AsType[*Error](err); ok {
		reason := strings.TrimPrefix(refusal.Detail, refusal.Field+" ")
		return "", Invalid(field, "%s", strings.Replace(reason, "/webhooks", "/oauth/token", 1))
	}
	if parsed, parseErr := url.Parse(target.URL); parseErr == nil && parsed.User != nil {
		return "", Invalid(field, "must not hold a user or password: the client's id and secret are its credentials")
	}
	return target.URL, err
}
