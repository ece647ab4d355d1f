// Package store keeps Doorstep's state in Postgres. Most queries go through bun. The few on the way
// of every event call SQL functions through pgx, with bound arrays, so that many callers share one.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"
	"golang.org/x/sync/semaphore"

	"doorstep/models"
)

// The SQLSTATE codes that are handled.
const (
	uniqueViolation  = "23505"
	deadlockDetected = "40P01"
	lockNotAvailable = "55P03"
)

// hotTimeout bounds a shared statement, so that a silent network cannot hold its callers for ever.
const hotTimeout = 20 * time.Second

// A Store is Doorstep's schema in one database.
type Store struct {
	db *bun.DB
	// The two pools keep slow reads from taking the connections that deliveries need.
	hot, general *pgxpool.Pool
	defaults     models.Policy
	pages        *semaphore.Weighted
}

// ParseURL checks a connection string.
func ParseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 8
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.PingTimeout, config.MaxConnIdleTime = 2*time.Second, 5*time.Minute
	params := config.ConnConfig.RuntimeParams
	if params["application_name"] == "" {
		params["application_name"] = "doorstep"
	}
	params["timezone"], params["client_encoding"] = "UTC", "UTF8"
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
		return nil
	}
	return config, nil
}

// Open makes a store that connects when it is first used. defaults is the operator's policy.
func Open(ctx context.Context, config *pgxpool.Config, defaults models.Policy) (*Store, error) {
	// Neither mode names a prepared statement, so both work behind PgBouncer.
	hotConfig, generalConfig := config.Copy(), config.Copy()
	hotConfig.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	generalConfig.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec // bun's texts are all different
	hot, err := pgxpool.NewWithConfig(ctx, hotConfig)
	if err != nil {
		return nil, err
	}
	general, err := pgxpool.NewWithConfig(ctx, generalConfig)
	if err != nil {
		hot.Close()
		return nil, err
	}
	db := bun.NewDB(stdlib.OpenDBFromPool(general), pgdialect.New(), bun.WithDiscardUnknownColumns())
	return &Store{db: db, hot: hot, general: general, defaults: defaults, pages: semaphore.NewWeighted(pageRoom)}, nil
}

// Close ends all connections.
func (s *Store) Close() {
	_ = s.db.Close() // it owns no connection
	s.general.Close()
	s.hot.Close()
}

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.hot.Ping(ctx) }

// Defaults returns the operator's policy.
func (s *Store) Defaults() models.Policy { return s.defaults }

// Pools returns the state of the connection pools, by name.
func (s *Store) Pools() map[string]*pgxpool.Stat {
	return map[string]*pgxpool.Stat{"delivery": s.hot.Stat(), "general": s.general.Stat()}
}

// IsUnavailable reports whether an error says that Postgres cannot be used just now.
func IsUnavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if code := sqlState(err); code != "" {
		// Connection, rollback, resources, operator intervention and system errors; read-only after a failover.
		return slices.Contains([]string{"08", "40", "53", "57", "58"}, code[:2]) || code == lockNotAvailable || code == "25006"
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, context.Canceled) || errors.Is(err, sql.ErrTxDone)
}

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// inTx runs a transaction, again if Postgres chose it to end a deadlock.
func (s *Store) inTx(ctx context.Context, run func(tx bun.Tx) error) (err error) {
	for range 3 {
		err = s.db.RunInTx(ctx, nil, func(_ context.Context, tx bun.Tx) error { return run(tx) })
		if sqlState(err) != deadlockDetected {
			break
		}
	}
	return err
}

// call runs a statement on the way of events and hands each row to scan.
func (s *Store) call(query string, args []any, scan func(pgx.Rows) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), hotTimeout)
	defer cancel()
	rows, err := s.hot.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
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
	if !models.IsID(id) {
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
