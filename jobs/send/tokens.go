package send

import (
	"context"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/oauth2"

	"doorstep/models"
)

// maxTokens is for how many endpoints a process keeps a token.
const maxTokens = 8192

// tokens keeps each endpoint's token. Its key follows the stored endpoint, so a change needs no announcing.
type tokens struct {
	recent *lru.Cache[routeKey, *tokenSlot]
}

func newTokens() tokens {
	recent, _ := lru.New[routeKey, *tokenSlot](maxTokens) // only a size below 1 fails
	return tokens{recent: recent}
}

func (t tokens) slotOf(route *models.Route) *tokenSlot {
	key := keyOf(route, route.SealedOAuth2)
	if slot, found := t.recent.Get(key); found {
		return slot
	}
	fresh := &tokenSlot{style: oauth2.AuthStyleInHeader}
	if slot, found, _ := t.recent.PeekOrAdd(key, fresh); found {
		return slot
	}
	return fresh
}

// A tokenSlot holds one endpoint's latest fetch of a token.
type tokenSlot struct {
	mu     sync.Mutex
	latest *tokenFetch
	// style is the way of sending the client's credentials that last worked.
	style oauth2.AuthStyle
}

// A tokenFetch gives its result to every attempt that asks while it runs, so a server that is down is asked once.
type tokenFetch struct {
	done chan struct{}
	token
	err error
}

type token struct {
	value     string
	keepUntil time.Time
	style     oauth2.AuthStyle
}

// stale reports whether the fetch has ended with nothing that another attempt could use.
func (f *tokenFetch) stale() bool {
	select {
	case <-f.done:
		return f.err != nil || time.Now().After(f.keepUntil)
	default:
		return false
	}
}

// get returns the slot's token. If it has none, and no attempt is fetching one, this one does.
func (s *tokenSlot) get(ctx context.Context, fetch func(oauth2.AuthStyle) (token, error)) (*tokenFetch, error) {
	s.mu.Lock()
	leads := s.latest == nil || s.latest.stale()
	if leads {
		s.latest = &tokenFetch{done: make(chan struct{}), err: errors.New("the fetch was cut short")} // by a panic
	}
	latest, style := s.latest, s.style
	s.mu.Unlock()

	if leads {
		defer close(latest.done)
		if latest.token, latest.err = fetch(style); latest.err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.style = latest.style
		}
		return latest, latest.err
	}
	select {
	case <-latest.done:
		return latest, latest.err
	case <-ctx.Done():
		return nil, errFetchTimeout
	}
}

// drop forgets a token that the receiver refused, unless another attempt has replaced it already.
func (s *tokenSlot) drop(refused *tokenFetch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == refused {
		s.latest = nil
	}
}
