package jobs

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/models"
	"doorstep/tests/seeded"
)

func foyerBefore(size int) (*foyer, *room) {
	r := newRoom(size, inlineBytes, false)
	return newFoyer(r, 1, func(org int64, bytes int) *room {
		if r.take(org, bytes) {
			return r
		}
		return nil
	}), r
}

func leasesFor(org int64, slots, count int) (leases []*models.Lease) {
	route := &models.Route{OrgPK: org}
	route.Limits.MaxInFlight = slots
	for range count {
		leases = append(leases, &models.Lease{Route: route, Event: &models.Event{AppID: string(rune('a' + org)), Environment: models.Live, Data: []byte("1")}})
	}
	return leases
}

func TestEachLeaseLeavesTheFoyerOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		f, r := foyerBefore(rapid.SampledFrom([]int{4, 64, 256}).Draw(t, "room"))
		now, slots := time.Now(), []int{3, foyerSlots, 64}
		orgs := rapid.Int64Range(0, int64(len(slots)-1))
		var running []guest
		waiting := map[*models.Lease]time.Time{}
		settle := func(in, out []guest) {
			for _, g := range slices.Concat(in, out) {
				require.Contains(t, waiting, g.Lease)
			}
			for _, g := range in {
				require.LessOrEqual(t, now.Sub(waiting[g.Lease]), foyerPatience, "a change could have been forgotten by now")
				require.True(t, g.queued || now.Equal(waiting[g.Lease]), "it waited, and will not ask about changes")
			}
			for _, g := range slices.Concat(in, out) {
				delete(waiting, g.Lease)
			}
			running = append(running, in...)
		}
		leave := func(i int) {
			g := running[i]
			running = slices.Delete(running, i, i+1)
			settle(f.leave(g, now), nil)
		}
		expire := func() {
			out, more := f.expire(now)
			settle(nil, out)
			require.Equal(t, len(waiting) > 0, more)
			require.False(t, slices.ContainsFunc(slices.Collect(maps.Values(waiting)), func(since time.Time) bool { return now.Sub(since) > foyerPatience }))
		}
		t.Repeat(map[string]func(*rapid.T){
			"enter": func(t *rapid.T) {
				org := orgs.Draw(t, "org")
				leases := leasesFor(org, slots[org], rapid.IntRange(1, 100).Draw(t, "leases"))
				for _, lease := range leases {
					waiting[lease] = now
				}
				settle(f.enter(leases, now))
			},
			"leave": func(t *rapid.T) {
				for range rapid.IntRange(0, len(running)).Draw(t, "attempts") {
					leave(0)
				}
			},
			"evict": func(t *rapid.T) { settle(nil, f.evict(orgs.Draw(t, "org"), now)) },
			"wait": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(1, 150).Draw(t, "ms")) * time.Millisecond)
			},
			"expire": func(*rapid.T) { expire() },
			"": func(t *rapid.T) {
				require.Equal(t, load{len(waiting), len(waiting)}, f.used)
				require.LessOrEqual(t, len(waiting), f.size.count)
				require.Equal(t, len(running), r.inUse())
			},
		})
		now = now.Add(2 * foyerPatience)
		for expire(); len(running) > 0; {
			leave(0)
		}
		require.True(t, len(f.running)+len(f.parties)+len(f.turns)+len(f.byApp) == 0 && f.eased == nil, "something was left behind")
	})
}

func TestOrganisationsTakeTurnsInTheFoyer(t *testing.T) {
	f, _ := foyerBefore(64)
	now := time.Now()
	running, _ := f.enter(slices.Concat(leasesFor(1, 64, 1), leasesFor(2, 64, 100), leasesFor(1, 64, 10)), now)
	var turns []int64
	for _, g := range running[1:7] {
		for _, next := range f.leave(g, now) {
			turns = append(turns, next.org())
		}
	}
	assert.Equal(t, []int64{2, 1, 2, 1, 2, 1}, turns)
}

func TestOrganisationThatWaitedInVainWaitsNoMore(t *testing.T) {
	f, _ := foyerBefore(256)
	now := time.Now()
	hanging, _ := f.enter(leasesFor(1, foyerSlots, foyerSlots+5), now)
	require.Len(t, hanging, foyerSlots)
	now = now.Add(2 * foyerPatience)
	out, _ := f.expire(now)
	require.Len(t, out, 5)
	assert.Equal(t, models.WaitMaxInFlight, out[0].Waited)

	in, _ := f.enter(leasesFor(1, foyerSlots, 1), now)
	assert.Len(t, in, 1, "the gate may have kept a slot for this endpoint")
	assert.Positive(t, f.spare(1, now), "other organisations may still wait")
}

func TestPublishersWaitForTheProcessorAndNotForReceivers(t *testing.T) {
	f, _ := foyerBefore(64)
	now := time.Now()
	f.enter(leasesFor(1, 64, 200), now)
	require.NotNil(t, f.eased)

	now = now.Add(stuckAge)
	_, more := f.expire(now)
	assert.False(t, more)
	assert.Nil(t, f.eased)
	_, out := f.enter(leasesFor(1, 64, 200), now)
	assert.Len(t, out, 200)
	assert.Nil(t, f.eased)
	assert.Zero(t, f.spare(1, now))
}

func TestOrganisationWithNothingInTheRoomGoesFirst(t *testing.T) {
	f, _ := foyerBefore(64)
	now := time.Now()
	f.enter(leasesFor(1, 64, 100), now)
	in, out := f.enter(leasesFor(2, 3, 2), now)
	require.Len(t, append(in, out...), 1)
	next := f.leave(in[0], now)
	require.Len(t, next, 1)
	assert.EqualValues(t, 2, next[0].org())
}

func TestTestEventDoesNotPassLiveOnesThatWait(t *testing.T) {
	f, _ := foyerBefore(256)
	leases := leasesFor(1, foyerSlots, foyerSlots+2)
	last := leases[len(leases)-1]
	last.Event.Environment = models.Test
	_, out := f.enter(leases, time.Now())
	require.Len(t, out, 1)
	assert.Same(t, last, out[0].Lease)
}
