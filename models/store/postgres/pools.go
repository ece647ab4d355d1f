package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// callTimeout bounds a shared statement, so that a silent network cannot hold its callers for ever.
const callTimeout = 20 * time.Second

// Pools are a process's connections. There are two, so that slow reads cannot take those that deliveries need.
type Pools struct {
	Delivery, General *pgxpool.Pool

	config *pgxpool.Config
	log    *slog.Logger
	admit  func(context.Context, *pgx.Conn) error
	full   atomic.Bool

	mu sync.Mutex
	// servers has the start time of the server that each open socket leads to.
	servers map[net.Conn]time.Time
}

// Open makes pools that connect when they are first used. admit is asked before each use of a connection,
// and its error refuses that use.
func Open(ctx context.Context, config *pgxpool.Config, log *slog.Logger, admit func(context.Context, *pgx.Conn) error) (*Pools, error) {
	p := &Pools{config: config, log: log, admit: admit, servers: map[net.Conn]time.Time{}}
	var err error
	// Neither mode names a prepared statement, so both work behind PgBouncer. bun's texts are all different.
	if p.Delivery, err = p.newPool(ctx, pgx.QueryExecModeCacheDescribe); err != nil {
		return nil, err
	}
	if p.General, err = p.newPool(ctx, pgx.QueryExecModeExec); err != nil {
		p.Delivery.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pools) newPool(ctx context.Context, mode pgx.QueryExecMode) (*pgxpool.Pool, error) {
	config := p.config.Copy()
	config.ConnConfig.DefaultQueryExecMode = mode
	config.ConnConfig.Tracer = diskTracer{p}
	config.AfterConnect = p.welcome
	config.PrepareConn = p.prepare
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // prepare does more
	config.BeforeClose = p.forget
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make a pool of connections: %w", err)
	}
	return pool, nil
}

// SQL returns the general pool for database/sql.
func (p *Pools) SQL() *sql.DB {
	db := sql.OpenDB(connector{stdlib.GetPoolConnector(p.General)})
	db.SetMaxIdleConns(0) // they wait in the pool, where they are checked
	return db
}

// Close ends all connections.
func (p *Pools) Close() {
	p.General.Close()
	p.Delivery.Close()
}

// Call runs a statement on the way of events, and hands each row to scan.
func (p *Pools) Call(query string, args []any, scan func(pgx.Rows) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return p.Delivery.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		run := func(pgx.Tx) error { return eachRow(ctx, conn.Conn(), query, args, scan) }
		if sessionOf(conn.Conn()).unusual {
			return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: Begin}, run)
		}
		return run(nil)
	})
}

func eachRow(ctx context.Context, conn *pgx.Conn, query string, args []any, scan func(pgx.Rows) error) error {
	rows, err := conn.Query(ctx, query, args...)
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

// Ping returns why Postgres cannot be used, or nil.
func (p *Pools) Ping(ctx context.Context) error {
	_, err := p.ping(ctx)
	return err
}

// ping checks one of the pool's connections, and returns the server that it leads to.
func (p *Pools) ping(ctx context.Context) (server time.Time, err error) {
	err = p.Delivery.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		if err := p.check(ctx, conn.Conn(), checkTimeout); err != nil {
			_ = conn.Conn().Close(ctx) // so that the pool drops it
			return err
		}
		server = sessionOf(conn.Conn()).server
		return nil
	})
	return server, err
}

// Watch notices a failover that leaves connections silent, and the end of a full disk, until ctx ends.
func (p *Pools) Watch(ctx context.Context) {
	var server time.Time
	for ticks := time.Tick(checkEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			server = p.followServer(ctx, server)
			p.probeDisk(ctx)
		}
	}
}
