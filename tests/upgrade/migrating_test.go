package upgrade

import (
	"bytes"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const sqlPublish = `SELECT doorstep.publish('unnoticed', 'invoice.paid', '{}')`

// A load calls something again and again, until it is stopped or fails.
type load struct {
	t     *testing.T
	calls atomic.Int64
	stop  func()
}

func startLoad(t *testing.T, call func() error) *load {
	l := &load{t: t}
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !stopped.Load() && l.calls.Load() < 1_000_000 && assert.NoError(t, call()) {
			l.calls.Add(1)
		}
	})
	l.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	t.Cleanup(l.stop)
	l.goesOn()
	return l
}

// goesOn waits for some more calls.
func (l *load) goesOn() {
	l.t.Helper()
	target := l.calls.Load() + 20
	h.Eventually(l.t, "the load to go on", func() bool { return l.calls.Load() >= target || l.t.Failed() })
}

// startProduct publishes from SQL with the product's rights. A wait of a second for a lock fails it.
func startProduct(t *testing.T, db *pgx.Conn, statement string) *load {
	t.Helper()
	_, err := db.Exec(t.Context(), "SET ROLE "+productRole+"; SET lock_timeout = '1s'")
	require.NoError(t, err)
	return startLoad(t, func() error {
		_, err := db.Exec(t.Context(), statement)
		return err
	})
}

func TestUpgradeHoldsUpNoProduct(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		// A migration must outlast these, which are meant for the product.
		running, leftOpen := s.Postgres(), s.Postgres()
		h.SetDefaults(t, s.url, "lock_timeout = '20ms'", "idle_in_transaction_session_timeout = '1s'")
		product := startProduct(t, running, sqlPublish)
		open, err := leftOpen.Begin(t.Context())
		require.NoError(t, err)
		_, err = open.Exec(t.Context(), sqlPublish)
		require.NoError(t, err)

		first := startMigrating(t, s.url)
		first.WaitOutput(`waiting for .*pid \d+|up to date`)
		second := startMigrating(t, s.url)
		second.WaitOutput(`Wait for another process|up to date`)
		product.goesOn()
		_, err = open.Exec(t.Context(), sqlPublish)
		require.NoError(t, err)
		require.NoError(t, open.Commit(t.Context()))
		require.Zero(t, first.ExitCode())
		require.Zero(t, second.ExitCode())
		product.goesOn()
		product.stop()

		const unnoticed = "SELECT count(*) FROM doorstep.events v JOIN doorstep.apps a ON a.pk = v.app_pk WHERE a.id = 'unnoticed'"
		assert.Equal(t, product.calls.Load()+3, h.Query[int64](t, s.url, unnoticed))
		app := s.Start(h.API).App("unnoticed", "unnoticed")
		assert.Len(t, feedIDs(app, "?limit=200"), int(product.calls.Load()+3))
	})
}

// The process is killed as it sends each statement that makes a change last: once before Postgres gets it, and once after.
func TestUpgradeSurvivesAKillAtEveryStep(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		for kills := 0; ; kills++ {
			pid := make(chan int, 1)
			var seen atomic.Int64
			proxy := h.NewProxy(t, s.url, func(sent []byte, pass func()) {
				lasts := bytes.Contains(sent, []byte("commit\x00")) || bytes.Contains(sent, []byte("INDEX CONCURRENTLY"))
				if !lasts || seen.Add(1) != int64(kills/2+1) {
					pass()
					return
				}
				assert.NoError(t, syscall.Kill(<-pid, syscall.SIGKILL)) //nolint:testifylint // This is not the test's goroutine.
				if kills%2 == 1 {
					pass()
				}
			})
			program := startMigrating(t, proxy.URL)
			pid <- program.PID()
			code := program.ExitCode()
			h.Exec(t, s.url, "BEGIN; SET ROLE "+productRole+"; "+sqlPublish+"; ROLLBACK")
			if code != -1 {
				require.Zero(t, code)
				t.Logf("killed %d times", kills)
				break
			}
		}
		requireFreshSchema(t, s.url)
		s.requireSameAnswers(t, s.Start(h.API))
	})
}
