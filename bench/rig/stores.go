package rig

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Stores is the state of Postgres and Redis at one moment. The connections leave out the benchmark's own.
type Stores struct {
	DatabaseBytes, WALBytes, RedisBytes   float64
	PostgresConnections, RedisConnections int
}

// Stores reads that state.
func (r *Rig) Stores(ctx context.Context) (s Stores, err error) {
	err = r.db.QueryRow(ctx, `SELECT pg_database_size(current_database())::float8, (pg_current_wal_insert_lsn() - '0/0')::float8,
		(SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend')`,
	).Scan(&s.DatabaseBytes, &s.WALBytes, &s.PostgresConnections)
	if err != nil {
		return s, err
	}
	info := r.cache.InfoMap(ctx)
	if err := info.Err(); err != nil {
		return s, err
	}
	clients, err := strconv.Atoi(info.Item("Clients", "connected_clients"))
	s.RedisBytes, s.RedisConnections = sum(info.Item("Memory", "used_memory")), clients-1
	return s, err
}

// TableBytes returns the size of Doorstep's tables and of their indexes.
func (r *Rig) TableBytes(ctx context.Context) (tables, indexes float64, err error) {
	err = r.db.QueryRow(ctx, `SELECT sum(pg_table_size(oid))::float8, sum(pg_indexes_size(oid))::float8
		FROM pg_class WHERE relkind = 'r' AND relnamespace = 'doorstep'::regnamespace`).Scan(&tables, &indexes)
	return tables, indexes, err
}

// DB returns the benchmark's own connection to the database, for one caller at a time.
func (r *Rig) DB() *pgx.Conn { return r.db }

// Vacuum does now what autovacuum and the checkpointer would have done to rows that had come slowly.
func (r *Rig) Vacuum(ctx context.Context) error {
	for _, statement := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if _, err := r.db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// Pool connects to Doorstep's database, as a product that shares it would. The caller closes it.
func (r *Rig) Pool(ctx context.Context, size int) (*pgxpool.Pool, error) {
	return newPool(ctx, r.databaseURL, size)
}

func newPool(ctx context.Context, url string, size int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(size)
	return pgxpool.NewWithConfig(ctx, config)
}

// StartProfile clears the counters that Profile reads.
func (r *Rig) StartProfile(ctx context.Context) error {
	if _, err := r.db.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()"); err != nil {
		return err
	}
	return r.cache.ConfigResetStat(ctx).Err()
}

// Profile returns a report of the costliest statements, the largest tables and indexes, and Redis's commands.
func (r *Rig) Profile(ctx context.Context) (string, error) {
	var report strings.Builder
	for _, section := range []struct{ heading, query string }{
		{"  total ms      calls       rows     WAL kB  statement (those inside a function are indented)",
			`SELECT format('%10s %10s %10s %10s  %s%s', round(total_exec_time), calls, rows, round(wal_bytes / 1024),
				CASE WHEN NOT toplevel THEN '  ' END, left(regexp_replace(query, '\s+', ' ', 'g'), 240))
			FROM pg_stat_statements ORDER BY total_exec_time DESC LIMIT 40`},
		{"        kB  table or index",
			`SELECT format('%10s  %s', pg_table_size(oid) / 1024, oid::regclass) FROM pg_class
			WHERE relkind IN ('r', 'i') AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'pg_toast'::regnamespace, 'information_schema'::regnamespace)
			ORDER BY pg_table_size(oid) DESC LIMIT 25`},
	} {
		rows, _ := r.db.Query(ctx, section.query) // CollectRows returns the error
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&report, "%s\n%s\n\n", section.heading, strings.Join(lines, "\n"))
	}
	commands, err := r.cache.Info(ctx, "commandstats").Result()
	return report.String() + strings.ReplaceAll(commands, "\r", ""), err
}
