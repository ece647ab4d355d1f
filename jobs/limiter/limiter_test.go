package limiter

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/models"
	"doorstep/stack"
	"doorstep/tests/seeded"
)

// A ledger is what the limiter should know of one organisation. A case ends well within a minute, so no budget comes back.
type ledger struct {
	limits models.Limits
	peers  bool
	held   []*Slot
	spent  int
	// ownBudget is that of endpoint 1, and ownSpent what it has used.
	ownBudget, ownSpent int
}

// expect returns the answer that an ask for a healthy endpoint is owed.
func (l *ledger) expect(endpoint int64) (reason models.WaitReason, overShare bool) {
	holdsAll := len(l.held) > 0 && !slices.ContainsFunc(l.held, func(s *Slot) bool { return s.endpoint != endpoint })
	switch {
	case endpoint == 1 && l.ownBudget > 0 && l.ownSpent >= l.ownBudget:
		return models.WaitOwnPerMinute, false
	case l.limits.PerMinute > 0 && l.spent >= l.limits.PerMinute:
		return models.WaitPerMinute, false
	case len(l.held) >= l.limits.MaxInFlight:
		return models.WaitMaxInFlight, false
	case l.peers && holdsAll && len(l.held) == l.limits.MaxInFlight-1:
		return models.WaitMaxInFlight, true
	}
	return "", false
}

func (l *ledger) spend(slot *Slot, attempts int) {
	l.spent += attempts
	if slot.endpoint == 1 {
		l.ownSpent += attempts
	}
}

type alwaysUp struct{ *redis.Client }

func (alwaysUp) Up() bool { return true }

// ask asks for a slot. Only the first endpoint has a budget of its own.
func (l *ledger) ask(org, endpoint int64) Ask {
	ask := Ask{Org: org, Endpoint: endpoint, Limits: l.limits, Timeout: time.Minute, HasHealthyPeer: l.peers}
	if endpoint == 1 {
		ask.OwnPerMinute = l.ownBudget
	}
	return ask
}

func startRedis(t *testing.T) alwaysUp {
	t.Helper()
	server, err := stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	options, err := redis.ParseURL(server.URL())
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return alwaysUp{client}
}

func TestLimiterGrantsExactlyWhatTheCeilingsAllow(t *testing.T) {
	client := startRedis(t)
	processes := rapid.SampledFrom([]*Limiter{New(client), New(client)})

	seeded.Check(t, func(t *rapid.T) {
		require.NoError(t, client.FlushAll(t.Context()).Err())
		ledgers := make([]ledger, 2)
		for org := range ledgers {
			limits := models.Limits{MaxInFlight: rapid.IntRange(1, 4).Draw(t, "slots"), PerMinute: rapid.IntRange(0, 12).Draw(t, "budget")}
			ledgers[org] = ledger{limits: limits, peers: rapid.Bool().Draw(t, "peers"), ownBudget: rapid.IntRange(0, 4).Draw(t, "own budget")}
		}
		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				asks := make([]Ask, rapid.IntRange(1, 4).Draw(t, "asks"))
				for i := range asks {
					org := rapid.Int64Range(0, 1).Draw(t, "org")
					asks[i] = ledgers[org].ask(org, rapid.Int64Range(1, 2).Draw(t, "endpoint"))
				}
				answers, err := processes.Draw(t, "process").Acquire(asks)
				require.NoError(t, err)
				for i, answer := range answers {
					l := &ledgers[asks[i].Org]
					reason, overShare := l.expect(asks[i].Endpoint)
					require.Equal(t, []any{reason, overShare, reason == ""}, []any{answer.Reason, answer.OverShare, answer.Slot != nil})
					require.Equal(t, reason == models.WaitPerMinute || reason == models.WaitOwnPerMinute, answer.Wait > 0 && answer.Wait <= 61*time.Second)
					if answer.Slot != nil {
						l.held = append(l.held, answer.Slot)
						l.spend(answer.Slot, 1)
					}
				}
			},
			"release": func(t *rapid.T) {
				l := &ledgers[rapid.IntRange(0, 1).Draw(t, "org")]
				if len(l.held) == 0 {
					t.Skip()
				}
				i, limiter, startedAt := rapid.IntRange(0, len(l.held)-1).Draw(t, "slot"), processes.Draw(t, "process"), time.Now()
				if rapid.Bool().Draw(t, "unused") {
					startedAt = time.Time{}
					l.spend(l.held[i], -1)
				}
				limiter.Release(l.held[i], startedAt, false)
				l.held = slices.Delete(l.held, i, i+1)
				require.NoError(t, limiter.Flush())
			},
		})
		for org, l := range ledgers {
			inFlight, started, err := New(client).Usage(t.Context(), int64(org))
			require.NoError(t, err)
			require.Equal(t, []int{len(l.held), l.spent}, []int{inFlight, started})
		}
	})
}
