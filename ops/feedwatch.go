package ops

import (
	"maps"
	"slices"
	"sync"
	"time"

	"doorstep/internal/bell"
)

const (
	// feedTick is how often a process looks for events that were published through another, or from SQL.
	feedTick = 50 * time.Millisecond
	// ticksPerKeyCheck is how often it also looks for polls whose key has been revoked.
	ticksPerKeyCheck = 10
	feedWatchTimeout = 5 * time.Second
)

// A poll is a long poll that has read its app's feed up to seq.
type poll struct {
	appID      string
	appPK, seq int64
	keyPK      int64 // 0 if no stored key is behind it
	// eager wakes it for any publish through this process, and not only on a tick.
	eager bool
	news  bell.Bell
}

// A feedWatch wakes long polls. However many there are, they share one query a tick.
type feedWatch struct {
	// ends returns the seq of each app's latest event.
	ends func(appPKs []int64) ([]int64, error)
	// validKeys returns those of the keys that still work.
	validKeys func(keyPKs []int64) ([]int64, error)

	mu      sync.Mutex
	polls   map[string]map[*poll]bool // by app id
	ticking bool
}

// add has the poll's bell rung when there may be news, until remove.
func (w *feedWatch) add(p *poll) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.polls[p.appID] == nil {
		w.polls[p.appID] = map[*poll]bool{}
	}
	w.polls[p.appID][p] = true
	if !w.ticking {
		w.ticking = true
		go w.tick()
	}
}

func (w *feedWatch) remove(p *poll) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.polls[p.appID], p); len(w.polls[p.appID]) == 0 {
		delete(w.polls, p.appID)
	}
}

// published says that this process has committed events to an app.
func (w *feedWatch) published(appID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p := range w.polls[appID] {
		if p.eager {
			p.news.Ring()
		}
	}
}

func (w *feedWatch) tick() {
	for ticks := 1; ; ticks++ {
		time.Sleep(feedTick)
		byApp := w.waiting()
		if len(byApp) == 0 {
			return
		}
		appPKs := slices.Collect(maps.Keys(byApp))
		ends, err := w.ends(appPKs)
		for i, appPK := range appPKs {
			for _, p := range byApp[appPK] {
				if err != nil || ends[i] > p.seq { // reading the page reports the error
					p.news.Ring()
				}
			}
		}
		if ticks%ticksPerKeyCheck == 0 {
			w.wakeRevoked(byApp)
		}
	}
}

// wakeRevoked wakes the polls whose key no longer works, which then end.
func (w *feedWatch) wakeRevoked(byApp map[int64][]*poll) {
	byKey := map[int64][]*poll{}
	for _, polls := range byApp {
		for _, p := range polls {
			if p.keyPK != 0 {
				byKey[p.keyPK] = append(byKey[p.keyPK], p)
			}
		}
	}
	if len(byKey) == 0 {
		return
	}
	valid, _ := w.validKeys(slices.Collect(maps.Keys(byKey))) // after an error all wake, and check for themselves
	for _, keyPK := range valid {
		delete(byKey, keyPK)
	}
	for _, polls := range byKey {
		for _, p := range polls {
			p.news.Ring()
		}
	}
}

// waiting returns the polls by their apps. If there are none, the ticks must end.
func (w *feedWatch) waiting() map[int64][]*poll {
	w.mu.Lock()
	defer w.mu.Unlock()
	byApp := make(map[int64][]*poll, len(w.polls))
	for _, polls := range w.polls {
		for p := range polls {
			byApp[p.appPK] = append(byApp[p.appPK], p)
		}
	}
	w.ticking = len(byApp) > 0
	return byApp
}
