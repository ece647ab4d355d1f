package jobs

import (
	"slices"
	"sync"
	"time"

	"doorstep/internal/bell"
	"doorstep/jobs/gate"
	"doorstep/models"
)

const (
	// foyerRounds is how many times the room's size may wait for it, and how many times its slots an organisation may hold.
	foyerRounds = 4
	// An organisation with fewer slots than foyerSlots frees them too rarely to wait for.
	foyerSlots    = 32
	foyerPatience = gate.ChangeLife / 4
	// lanePace is about the most deliveries a second that a core makes through the lanes. A slower room is not waited for.
	lanePace = 2000
	// stayMemory is how many attempts the mean stay in the room is taken over.
	stayMemory = 1024
	// Attempts that hang add nothing to that mean, so a room is also slow if half of it has been held for stuckAge.
	stuckAge = foyerPatience / 2
)

// A guest is a leased delivery on its way to an inline attempt.
type guest struct {
	*models.Lease
	room *room
	// since is when it came to the foyer or, once it has a room, to that.
	since  time.Time
	queued bool
}

func (g guest) org() int64 { return g.Route.OrgPK }
func (g guest) bytes() int { return len(g.Event.Data) }

// slots returns how many attempts the guest's organisation can be sure to get from the gate.
func (g guest) slots() int {
	slots := g.Route.Limits.MaxInFlight
	if g.waitsForSlots() && g.Route.HasHealthyPeer {
		slots--
	}
	return slots
}

func (g guest) waitsForSlots() bool { return g.Route.Limits.MaxInFlight >= foyerSlots }

// A party is one organisation's guests.
type party struct {
	running int
	waiting []guest
	fullAt  time.Time // when it last held all its slots
	// stalled is whether it has waited in vain, so that an endpoint that hangs does not make its siblings wait again.
	stalled bool
}

// A foyer lets inline attempts wait a moment for room, or for their organisation's other inline
// attempts, which costs half of what a task does. It is open only while the room turns over faster
// than the lanes could deliver, so it is the processor that is waited for and never a receiver.
type foyer struct {
	house func(org int64, bytes int) *room
	size  load
	// slowest is the mean stay at which a full room makes lanePace.
	slowest time.Duration
	half    int

	mu      sync.Mutex
	used    load
	parties map[int64]*party
	turns   []*party // those with guests waiting
	byApp   map[string]int
	stay    time.Duration
	running []time.Time // since when each guest has had its room, earliest first
	// lacksRoom is whether the next in turn waits for room, and not for a slot.
	lacksRoom bool
	// eased is closed when the foyer is no longer crowded, and nil while it is not.
	eased chan struct{}
}

func newFoyer(inline *room, cores int, house func(org int64, bytes int) *room) *foyer {
	places := inline.openToBusy().count
	return &foyer{
		house: house, size: load{foyerRounds * inline.size.count, inline.size.bytes},
		half: places / 2, slowest: time.Duration(places) * time.Second / time.Duration(lanePace*cores),
		parties: map[int64]*party{}, byApp: map[string]int{},
	}
}

// spare returns how many more guests could wait, if none of their events were larger than bytes.
func (f *foyer) spare(bytes int, now time.Time) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fit(bytes, now)
}

func (f *foyer) slow(now time.Time) bool {
	return f.stay >= f.slowest || (len(f.running) > f.half && now.Sub(f.running[f.half]) >= stuckAge)
}

func (f *foyer) fit(bytes int, now time.Time) int {
	if f.slow(now) {
		return 0
	}
	return f.size.minus(f.used).fit(bytes)
}

// enter returns the leases that have room now, and those that can neither go nor wait. The rest wait.
func (f *foyer) enter(leases []*models.Lease, now time.Time) (in, out []guest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, lease := range leases {
		g := guest{Lease: lease, since: now}
		p := f.parties[g.org()]
		if p == nil {
			p = &party{}
			f.parties[g.org()] = p
		}
		places := g.slots()
		if g.waitsForSlots() {
			places = foyerRounds * g.Route.Limits.MaxInFlight
		}
		mayWait := g.Event.Environment == models.Live && !p.stalled && p.running+len(p.waiting) < places && f.fit(g.bytes(), now) > 0
		if len(p.waiting) == 0 && (p.running < g.slots() || !mayWait) {
			g.room = f.house(g.org(), g.bytes())
		}
		switch {
		case g.room != nil:
			in = append(in, f.start(p, g, now))
		case mayWait:
			f.queue(p, g)
		default:
			f.forgetIfGone(g.org())
			out = append(out, g)
		}
	}
	return append(in, f.admit(now)...), out
}

// start counts a guest that has got room.
func (f *foyer) start(p *party, g guest, now time.Time) guest {
	g.since = now
	p.running++
	place, _ := slices.BinarySearchFunc(f.running, now, time.Time.Compare)
	f.running = slices.Insert(f.running, place, now)
	return g
}

func (f *foyer) queue(p *party, g guest) {
	if len(p.waiting) == 0 {
		f.turns = append(f.turns, p)
	}
	if p.running >= g.slots() {
		p.fullAt = g.since
	}
	g.queued = true
	p.waiting = append(p.waiting, g)
	f.used = f.used.plus(load{1, g.bytes()})
	f.byApp[g.Event.AppID]++
}

// next takes a party's first guest out of the foyer.
func (f *foyer) next(p *party) guest {
	g := p.waiting[0]
	p.waiting[0], p.waiting = guest{}, p.waiting[1:]
	f.used = f.used.minus(load{1, g.bytes()})
	if f.byApp[g.Event.AppID]--; f.byApp[g.Event.AppID] == 0 {
		delete(f.byApp, g.Event.AppID)
	}
	if !p.fullAt.Before(g.since) {
		g.Waited = models.WaitMaxInFlight
	}
	return g
}

// leave frees a guest's room, and returns those that have room because of it.
func (f *foyer) leave(g guest, now time.Time) []guest {
	g.room.give(g.org(), g.bytes())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stay += (now.Sub(g.since) - f.stay) / stayMemory
	place, _ := slices.BinarySearchFunc(f.running, g.since, time.Time.Compare)
	f.running = slices.Delete(f.running, place, place+1)
	p := f.parties[g.org()]
	// With nothing in the room it may use the part that is kept, for which those before it need not wait.
	if p.running--; p.running == 0 && len(p.waiting) > 0 {
		place := slices.Index(f.turns, p)
		copy(f.turns[1:], f.turns[:place])
		f.turns[0] = p
	}
	f.forgetIfGone(g.org())
	return f.admit(now)
}

// admit gives out the room that there is, to organisations in turn.
func (f *foyer) admit(now time.Time) (in []guest) {
	f.lacksRoom = false
	for passed := 0; passed < len(f.turns) && !f.lacksRoom; {
		p := f.turns[0]
		if first := p.waiting[0]; now.Sub(first.since) > foyerPatience {
			passed++
		} else if p.running >= first.slots() {
			passed, p.fullAt = passed+1, now
		} else if room := f.house(first.org(), first.bytes()); room == nil {
			f.lacksRoom = true
			continue
		} else {
			g := f.next(p)
			g.room = room
			in, passed = append(in, f.start(p, g, now)), 0
		}
		if f.turns = f.turns[1:]; len(p.waiting) > 0 {
			f.turns = append(f.turns, p)
		}
	}
	f.noteCrowd(now)
	return in
}

// evict returns all that an organisation has waiting.
func (f *foyer) evict(org int64, now time.Time) []guest {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.parties[org]
	if p == nil || len(p.waiting) == 0 {
		return nil
	}
	return f.empty(now, func(other *party) bool { return other == p })
}

// expire returns the guests of each organisation whose first has waited too long, or waits for a room
// that has become slow, and whether any still wait.
func (f *foyer) expire(now time.Time) (out []guest, more bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	out = f.empty(now, func(p *party) bool {
		first := p.waiting[0]
		p.stalled = now.Sub(first.since) > foyerPatience
		return p.stalled || (f.slow(now) && p.running < first.slots())
	})
	return out, len(f.turns) > 0
}

func (f *foyer) empty(now time.Time, which func(*party) bool) (out []guest) {
	f.turns = slices.DeleteFunc(f.turns, func(p *party) bool {
		if !which(p) {
			return false
		}
		org := p.waiting[0].org()
		for len(p.waiting) > 0 {
			out = append(out, f.next(p))
		}
		f.forgetIfGone(org)
		return true
	})
	f.noteCrowd(now)
	return out
}

func (f *foyer) forgetIfGone(org int64) {
	if p := f.parties[org]; p.running+len(p.waiting) == 0 {
		delete(f.parties, org)
	}
}

func (f *foyer) noteCrowd(now time.Time) {
	crowded := f.lacksRoom && !f.slow(now) && (f.used.count*foyerRounds >= f.size.count || f.used.bytes*foyerRounds >= f.size.bytes)
	if crowded && f.eased == nil {
		f.eased = make(chan struct{})
	} else if !crowded && f.eased != nil {
		close(f.eased)
		f.eased = nil
	}
}

// pace holds back a publish that would add to a crowd: a large one, or one to an app with guests waiting.
func (f *foyer) pace(appID string, large bool) {
	f.mu.Lock()
	eased, adds := f.eased, large || f.byApp[appID] > 0
	f.mu.Unlock()
	if eased != nil && adds {
		bell.Sleep(eased, foyerPatience)
	}
}
