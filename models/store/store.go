// Package store keeps Doorstep's state in Postgres. Most queries go through bun. The few on the way
// of every event call SQL functions through pgx, with bound arrays, so that many callers share one.
package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"golang.org/x/sync/semaphore"

	"doorstep/internal/batch"
	"doorstep/models"
	"doorstep/models/store/postgres"
)

// A Store is Doorstep's schema in one database.
type Store struct {
	db       *bun.DB
	pools    *postgres.Pools
	guard    *schemaGuard
	defaults models.Policy
	pages    *semaphore.Weighted
	formats  *lru.Cache[storedFormat, *models.Format]

	keyLookups *batch.Group[[]byte, *models.Key]
}

// Open connects to a database whose schema has been migrated. defaults is the operator's policy.
func Open(ctx context.Context, config *pgxpool.Config, defaults models.Policy, log *slog.Logger) (*Store, error) {
	guard := &schemaGuard{refused: make(chan error, 1)}
	pools, err := postgres.Open(ctx, config, log, guard.admit)
	if err != nil {
		return nil, err
	}
	if err := pools.Ping(ctx); err != nil {
		pools.Close()
		return nil, err
	}
	s := &Store{db: newBun(pools.SQL()), pools: pools, guard: guard, defaults: defaults, pages: semaphore.NewWeighted(pageRoom)}
	s.formats, _ = lru.New[storedFormat, *models.Format](models.MaxFormats) // only a size below 1 fails
	s.keyLookups = &batch.Group[[]byte, *models.Key]{Run: s.keysByHash, Limit: keysPerLookup}
	return s, nil
}

// newBun ignores the columns that a later release has added.
func newBun(db *sql.DB) *bun.DB {
	return bun.NewDB(db, pgdialect.New(), bun.WithDiscardUnknownColumns())
}

// Close ends all connections.
func (s *Store) Close() {
	_ = s.db.Close() // it owns no connection
	s.pools.Close()
}

// Pools returns the connections.
func (s *Store) Pools() *postgres.Pools { return s.pools }

// Defaults returns the operator's policy.
func (s *Store) Defaults() models.Policy { return s.defaults }

// IsUnavailable reports whether an error says that this process cannot use Postgres just now.
func IsUnavailable(err error) bool { return postgres.IsUnavailable(err) || IsOutdated(err) }

// inTx runs a transaction, again if Postgres chose it to end a deadlock. What somebody asks for goes through change.
func (s *Store) inTx(ctx context.Context, run func(tx bun.Tx) error) (err error) {
	for range 3 {
		err = s.db.RunInTx(ctx, nil, func(_ context.Context, tx bun.Tx) error { return run(tx) })
		if postgres.SQLState(err) != postgres.DeadlockDetected {
			break
		}
	}
	return err
}

// exec runs statements in order, all with the same arguments, and returns how many rows the last touched.
func exec(ctx context.Context, db bun.IDB, args []any, statements ...string) (touched int64, err error) {
	for _, statement := range statements {
		result, err := db.ExecContext(ctx, statement, args...)
		if err != nil {
			return 0, err
		}
		if touched, err = result.RowsAffected(); err != nil {
			return 0, err
		}
	}
	return touched, nil
}

// scanOne reads the one row that a caller's id names.
func scanOne(ctx context.Context, query *bun.SelectQuery, kind, id string) error {
	if !models.IsID(id) && id != models.SystemApp {
		return models.NotFound(kind, id)
	}
	err := query.Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return models.NotFound(kind, id)
	}
	return err
}

// column returns one field of each item, as an array to bind.
func column[T, F any](items []T, field func(T) F) []F {
	values := make([]F, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}

// null returns nil for a zero value.
func null[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// array makes a slice one argument of a query through bun.
func array[T any](values []T) *pgdialect.ArrayValue { return pgdialect.Array(append([]T{}, values...)) }

func uuids(ids []models.EventID) *pgdialect.ArrayValue {
	return array(column(ids, func(id models.EventID) string { return hex.EncodeToString(id[:]) }))
}
