package jobs

import (
	"maps"
	"slices"
	"sync"

	"doorstep/models/store"
)

// A load is a number of attempts and the bytes of their events.
type load struct{ count, bytes int }

func (l load) plus(other load) load  { return load{l.count + other.count, l.bytes + other.bytes} }
func (l load) minus(other load) load { return load{l.count - other.count, l.bytes - other.bytes} }

// fit returns how many attempts the load has space for, if none of their events is larger than bytes.
func (l load) fit(bytes int) int { return min(l.count, l.bytes/max(bytes, 1)) }

// Events past largeEvent fill a room's bytes long before its count, and must leave some for everybody's small ones.
const largeEvent = 16 << 10

// A room bounds the attempts that a process holds. A quarter of it is kept for organisations that
// have nothing in it, so receivers that hang cannot use it all.
type room struct {
	size load
	// even also stops an organisation from holding more than is left for the others.
	even bool

	mu    sync.Mutex
	used  load
	byOrg map[int64]load
}

func newRoom(count, bytes int, even bool) *room {
	return &room{size: load{count, bytes}, even: even, byOrg: map[int64]load{}}
}

func (r *room) openToBusy() load {
	return load{r.size.count - r.size.count/4, r.size.bytes - r.size.bytes/4}
}

// take reserves room for one attempt, if there is any.
func (r *room) take(org int64, bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	own, limit := r.byOrg[org], r.size
	if own.count > 0 {
		limit = r.openToBusy()
	} else if bytes > largeEvent {
		limit.bytes -= r.size.bytes / 8
	}
	left := limit.minus(r.used)
	if left.count < 1 || left.bytes < bytes || (r.even && (own.count > left.count || own.bytes > left.bytes)) {
		return false
	}
	r.add(org, load{1, bytes})
	return true
}

func (r *room) give(org int64, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(org, load{-1, -bytes})
}

func (r *room) add(org int64, change load) {
	r.used = r.used.plus(change)
	if r.byOrg[org] = r.byOrg[org].plus(change); r.byOrg[org].count == 0 {
		delete(r.byOrg, org)
	}
}

// offer says how many more attempts would fit, if none of their events were larger than bytes.
func (r *room) offer(bytes int) store.InlineOffer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return store.InlineOffer{Room: r.fit(r.size, bytes), BusyRoom: r.fit(r.openToBusy(), bytes), BusyOrgs: slices.Collect(maps.Keys(r.byOrg))}
}

// spare is the Room of an offer alone.
func (r *room) spare(bytes int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fit(r.size, bytes)
}

func (r *room) fit(limit load, bytes int) int { return limit.minus(r.used).fit(bytes) }

func (r *room) holds(org int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byOrg[org].count > 0
}

func (r *room) inUse() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used.count
}
