package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/internal/bell"
	"doorstep/stack"
	h "doorstep/tests/harness"
)

const relayWriters = 4

// writeOrders commits an order and its event together, and rolls one in four back, until ctx ends.
// After a crash nobody knows whether the last commit went through, so the table of orders is the truth.
func writeOrders(ctx context.Context, pool *pgxpool.Pool, app string, writer int, committed *atomic.Int64) {
	for n := 0; bell.Sleep(ctx.Done(), 5*time.Millisecond); n++ {
		err := pgx.BeginFunc(context.WithoutCancel(ctx), pool, func(tx pgx.Tx) error {
			_, err := tx.Exec(context.WithoutCancel(ctx), `
				WITH made AS (INSERT INTO orders VALUES ($1, $2) RETURNING *)
				SELECT doorstep.publish($3, 'order.made', to_json(made), ordering_key => writer::text,
					id => CASE WHEN n % 2 = 0 THEN writer || ':' || n END) FROM made`, writer, n, app)
			if err == nil && n%4 == 3 {
				return context.Canceled
			}
			return err
		})
		if err == nil {
			committed.Add(1)
		}
	}
}

// crashable starts a Postgres, and returns what crashes it and starts it again.
func crashable(t *testing.T) (url string, crash func()) {
	t.Helper()
	options := stack.PostgresOptions{Dir: h.TempDir(t), Port: freePort(t), Settings: map[string]string{"fsync": "off"}}
	server := h.StartPostgres(t, options)
	return server.URL("postgres"), func() {
		require.NoError(t, server.Crash())
		server = h.StartPostgres(t, options)
	}
}

func TestRelaysKilledAndDatabasesCrashed(t *testing.T) {
	t.Parallel()
	ownURL, crashOwn := crashable(t)
	productURL, crashProduct := crashable(t)
	server := h.Serve(t, h.Env{"DATABASE_URL": ownURL})
	apps := []*h.App{server.NewApp(), server.NewApp()}
	product := h.NewProduct(t, productURL)
	h.Exec(t, productURL, "CREATE TABLE orders (writer integer, n integer)")
	pool, err := pgxpool.New(t.Context(), productURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)

	env := h.Env{"DOORSTEP_URL": server.URL}
	relays := []*h.Program{product.Relay(env), product.Relay(env)}
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	var committed atomic.Int64
	for writer := range relayWriters {
		writers.Go(func() { writeOrders(ctx, pool, apps[writer%len(apps)].ID, writer, &committed) })
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	for turn := range scaled(12, 120) {
		goal := committed.Load() + 5 + random.Int64N(30)
		h.Eventually(t, "more commits", func() bool { return committed.Load() >= goal })
		switch turn % 12 {
		case 3:
			crashOwn()
		case 7:
			crashProduct()
		default:
			victim := random.IntN(len(relays))
			relays[victim].WaitOutput(`relaying|cannot be moved`)
			relays[victim].Kill()
			relays[victim] = product.Relay(env)
		}
	}
	stop()
	writers.Wait()
	product.WaitEmpty()

	got := make([][]int32, relayWriters)
	for _, app := range apps {
		for _, event := range app.Feed() {
			var order struct{ Writer, N int32 }
			require.NoError(t, json.Unmarshal(event.Data, &order))
			got[order.Writer] = append(got[order.Writer], order.N)
		}
	}
	for writer := range relayWriters {
		want := h.Query[[]int32](t, productURL, fmt.Sprintf("SELECT array_agg(n ORDER BY n) FROM orders WHERE writer = %d", writer))
		assert.Equal(t, want, got[writer], "the events of ordering key %d", writer)
	}
	assert.Zero(t, product.Count("relay_set_aside"))
}

func TestTwoRelaysBehindPgBouncer(t *testing.T) {
	t.Parallel()
	const rows = 1500
	server := h.Serve(t)
	app, direct := server.NewApp(), h.NewDatabase(t, "")
	_, pooledURL := startPgBouncer(t, freePort(t), direct)
	product := h.NewProduct(t, pooledURL)
	for range 2 {
		product.Relay(h.Env{"DOORSTEP_URL": server.URL}).WaitOutput("relaying")
	}
	product.URL = direct // the test's own statements are prepared
	h.Exec(t, direct, fmt.Sprintf("SELECT doorstep.publish('%s', 'a', n::text) FROM generate_series(1, %d) n", app.ID, rows))
	product.WaitEmpty()
	events := app.Feed()
	require.Len(t, events, rows)
	for i, event := range events {
		require.Equal(t, fmt.Sprint(i+1), string(event.Data))
	}
}

func TestARelayTakesOverFromOneThatIsFrozen(t *testing.T) {
	if !*long {
		t.Skip("Postgres takes 25 s to end the frozen relay's round")
	}
	t.Parallel()
	server, product := h.Serve(t), h.NewProduct(t, h.NewDatabase(t, ""))
	app, silent := server.NewApp(), h.NewReceiver(t, h.Hang)
	h.Exec(t, product.URL, "SELECT doorstep.publish('"+app.ID+"', 'a', '1')")
	frozen := product.Relay(h.Env{"DOORSTEP_URL": silent.URL})
	silent.Wait(1)
	frozen.Freeze()
	defer frozen.Kill()
	product.Relay(h.Env{"DOORSTEP_URL": server.URL})
	product.WaitEmpty()
	assert.Len(t, app.Feed(), 1)
}
