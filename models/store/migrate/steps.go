package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

var concurrentIndex = regexp.MustCompile(`(?m)^(CREATE|DROP) (?:UNIQUE )?INDEX CONCURRENTLY (\w+)`)

// apply does a step, unless an earlier run has.
func (r *run) apply(ctx context.Context, s step) error {
	index := concurrentIndex.FindStringSubmatch(s.sql)
	switch {
	case s.backfill:
		return r.backfill(ctx, s)
	case index != nil && !r.isNew():
		return r.applyConcurrently(ctx, s, index[1] == "CREATE", index[2])
	case index != nil:
		// With nobody to hold up, there is no reason to wait for every other transaction in the database.
		s.sql = strings.Replace(s.sql, "INDEX CONCURRENTLY", "INDEX", 1)
	}
	_, err := r.advance(ctx, s, func(tx pgx.Tx, _ *string) (*string, error) {
		if err := displaceAutovacuum(ctx, tx, s.sql); err != nil {
			return nil, err
		}
		return nil, script(ctx, tx, s.sql)
	})
	return err
}

// advance does a piece of a step and notes it, in one transaction. work returns where to go on from, or nil at the end.
func (r *run) advance(ctx context.Context, s step, work func(tx pgx.Tx, from *string) (*string, error)) (done bool, err error) {
	err = r.transact(ctx, func(tx pgx.Tx) error {
		var position *string
		err := tx.QueryRow(ctx, `
			INSERT INTO doorstep.migration_steps AS s (version, step) VALUES ($1, $2)
			ON CONFLICT (version, step) DO UPDATE SET done = s.done RETURNING position, done`, s.version, s.number).Scan(&position, &done)
		if err != nil || done {
			return err
		}
		if position, err = work(tx, position); err != nil {
			return err
		}
		done = position == nil
		_, err = tx.Exec(ctx, "UPDATE doorstep.migration_steps SET position = $3, done = $4 WHERE version = $1 AND step = $2",
			s.version, s.number, position, done)
		return err
	})
	return done, err
}

func (r *run) backfill(ctx context.Context, s step) error {
	var total int64
	for {
		var rows int64
		done, err := r.advance(ctx, s, func(tx pgx.Tx, from *string) (next *string, err error) {
			return next, tx.QueryRow(ctx, s.sql, from).Scan(&next, &rows)
		})
		if err != nil || done {
			return err
		}
		total += rows
		r.note("%d rows so far", total)
	}
}

// applyConcurrently builds or drops an index outside any transaction. That blocks no reader or writer,
// but waits for the transactions that are older.
func (r *run) applyConcurrently(ctx context.Context, s step, creates bool, index string) error {
	var done bool
	err := r.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM doorstep.migration_steps WHERE version = $1 AND step = $2 AND done)",
		s.version, s.number).Scan(&done)
	if err != nil || done {
		return err
	}
	statements := []string{s.sql}
	if creates {
		// A build goes on after its process is killed, and then either ends or leaves an index that is not valid.
		switch valid, err := r.awaitBuild(ctx, index); {
		case err != nil:
			return err
		case valid:
			statements = nil
		default:
			statements = []string{"DROP INDEX CONCURRENTLY IF EXISTS doorstep." + index, s.sql}
		}
	}
	for _, statement := range statements {
		if err := r.execWatched(ctx, statement); err != nil {
			return err
		}
	}
	_, err = r.advance(ctx, s, func(pgx.Tx, *string) (*string, error) { return nil, nil })
	return err
}

// awaitBuild waits until no index is being built in the schema, and reports whether this one is valid.
func (r *run) awaitBuild(ctx context.Context, index string) (valid bool, err error) {
	for {
		building, err := r.noteBuild(ctx)
		if err != nil {
			return false, err
		}
		if !building {
			break
		}
		if err := pause(ctx, pollEvery); err != nil {
			return false, err
		}
	}
	err = r.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid)",
		"doorstep."+index).Scan(&valid)
	return valid, err
}

// execWatched runs a statement that cannot be in a transaction, with no timeout, and reports on it meanwhile.
func (r *run) execWatched(ctx context.Context, statement string) error {
	finished := make(chan error, 1)
	go func() { finished <- r.execUnlimited(ctx, statement) }()
	for {
		select {
		case err := <-finished:
			return err
		case <-time.After(5 * pollEvery):
			_, _ = r.noteBuild(ctx) // the statement's own error is the one that matters
		}
	}
}

// execUnlimited sends the statement between those that lift and restore the session's timeouts, all at once.
// PgBouncer then keeps the three on one connection, and gives it to no one else in between.
func (r *run) execUnlimited(ctx context.Context, statement string) error {
	const limits = " FROM pg_settings WHERE reset_val <> '0' AND name IN " + timeouts
	const lift = "SELECT set_config(name, '0', false)" + limits
	const restore = "SELECT set_config(name, reset_val, false)" + limits
	pipeline := r.conn.PgConn().StartPipeline(ctx)
	for _, sql := range []string{lift, statement, restore} {
		pipeline.SendQueryParams(sql, nil, nil, nil, nil)
		pipeline.SendPipelineSync() // each is a transaction of its own
	}
	return cmp.Or(pipeline.Flush(), pipeline.Close())
}

// noteBuild reports on an index that is being built in the schema, and returns whether there is one.
func (r *run) noteBuild(ctx context.Context) (building bool, err error) {
	if _, err := r.keeper.Exec(ctx, "SELECT pg_stat_clear_snapshot()"); err != nil {
		return false, fmt.Errorf("look at an index being built: %w", err)
	}
	var phase string
	err = r.keeper.QueryRow(ctx, `
		SELECT concat_ws(', ', phase, CASE
			WHEN phase LIKE 'waiting%' THEN 'pid ' || nullif(current_locker_pid, 0)
			ELSE 100 * blocks_done / nullif(blocks_total, 0) || '%' END)
		FROM pg_stat_progress_create_index p JOIN pg_class c ON c.oid = p.relid
		WHERE datname = current_database() AND c.relnamespace = to_regnamespace('doorstep')`).Scan(&phase)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("look at an index being built: %w", err)
	}
	r.note("%s", phase)
	return true, nil
}

// script runs statements exactly as they are written.
func script(ctx context.Context, tx pgx.Tx, statements string) error {
	return tx.Conn().PgConn().Exec(ctx, statements).Close()
}
