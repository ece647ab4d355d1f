// Package relay lets a product with a Postgres of its own publish inside its transactions. It installs
// doorstep.publish there, with an outbox behind it, and moves the committed rows to the API.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/internal/bell"
	"doorstep/models/store/postgres"
	"doorstep/sdk/doorstep"
)

const (
	// pollEvery bounds what an idle relay adds to a row's way. It polls, since NOTIFY would serialise
	// the product's commits and LISTEN does not work behind PgBouncer.
	pollEvery = 20 * time.Millisecond
	// The pause after a failure doubles up to longestPause, or is as long as the API asks, up to longestRetryAfter.
	longestPause      = 2 * time.Second
	longestRetryAfter = time.Minute
	// sendTimeout bounds a round's requests, and roundTimeout the whole of it.
	sendTimeout  = 20 * time.Second
	roundTimeout = sendTimeout + 10*time.Second
	// remindEvery is how often the log tells of a failure that lasts.
	remindEvery = 30 * time.Second
)

// A state is what the relay's last round came to.
type state string

const (
	starting        state = "starting"
	working         state = "ok"
	postgresFailing state = "postgres_failing"
	apiFailing      state = "api_failing"
)

// A Relay moves the rows of one outbox to one server.
type Relay struct {
	database *pgxpool.Config
	outbox   *outbox
	api      *doorstep.Client
	log      *slog.Logger

	state atomic.Pointer[state]
	moved atomic.Int64

	// The rest belongs to Run.
	checked      bool
	backoff      time.Duration
	complainedAt time.Time
}

// New returns a relay from a product's database to the API at a URL. It connects to neither until it runs.
func New(ctx context.Context, database *pgxpool.Config, url, key string, log *slog.Logger) (*Relay, error) {
	pools, err := postgres.Open(ctx, database, log, func(context.Context, *pgx.Conn) error { return nil })
	if err != nil {
		return nil, err
	}
	api := doorstep.NewClient(url, key)
	api.MaxRetries = 0 // the next round does that, and holds no transaction open meanwhile
	r := &Relay{database: database, outbox: newOutbox(pools), api: api, log: log}
	r.state.Store(new(starting))
	return r, nil
}

// Close ends the connections.
func (r *Relay) Close() { r.outbox.pools.Close() }

// Run moves rows until ctx ends. It outlasts any failure, except a database that is not set up for it.
func (r *Relay) Run(ctx context.Context) error {
	go r.outbox.pools.Watch(ctx)
	for pause := time.Duration(0); bell.Sleep(ctx.Done(), pause); {
		busy, postgresErr, apiErr := r.round(ctx)
		switch {
		case ctx.Err() != nil:
		case errors.As(postgresErr, &setupError{}):
			return postgresErr
		case postgresErr != nil:
			pause = r.failed(postgresFailing, postgresErr)
		case apiErr != nil:
			pause = r.failed(apiFailing, apiErr)
		case busy:
			r.succeeded()
			pause = 0
		default:
			r.succeeded()
			pause = pollEvery
		}
	}
	return nil
}

// round moves the outbox's first rows, and reports whether it took any.
func (r *Relay) round(ctx context.Context) (busy bool, postgresErr, apiErr error) {
	if !r.checked {
		if err := checkInstalled(ctx, r.database); err != nil {
			return false, fmt.Errorf("check the product's database: %w", err), nil
		}
		r.checked = true
	}
	if hasRows, err := r.outbox.hasRows(); !hasRows {
		return false, err, nil
	}
	// A stop ends the requests, and lets the round record what they did.
	roundCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
	defer cancel()
	rows, postgresErr := r.outbox.take(roundCtx, func(rows []*row) {
		sendCtx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		apiErr = sendAll(sendCtx, r.api, rows)
	})
	for _, row := range rows {
		if row.moved {
			r.moved.Add(1)
		} else if row.refusal != "" {
			r.log.Warn("a row was set aside", "pk", row.pk, "app", row.app, "type", row.event.Type, "reason", row.refusal)
		}
	}
	return len(rows) > 0, postgresErr, apiErr
}

func (r *Relay) succeeded() {
	r.backoff = 0
	if *r.state.Swap(new(working)) != working {
		r.log.Info("relaying")
	}
}

// failed notes a failure, and returns how long to wait.
func (r *Relay) failed(now state, err error) time.Duration {
	if *r.state.Swap(&now) != now || time.Since(r.complainedAt) > remindEvery {
		r.complainedAt = time.Now()
		r.log.Error("rows cannot be moved, and wait in the outbox", "state", now, "error", err)
	}
	r.backoff = min(cmp.Or(2*r.backoff, pollEvery), longestPause)
	if refusal, ok := errors.AsType[*doorstep.Error](err); ok {
		return max(r.backoff, min(refusal.RetryAfter, longestRetryAfter))
	}
	return r.backoff
}
