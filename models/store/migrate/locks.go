package migrate

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"doorstep/internal/bell"
	"doorstep/models/store/postgres"
)

// Whoever wants a lock after a step has asked for it waits too. So a step asks briefly, a little longer
// each time, and rests in between.
const (
	firstLockWait   = 50 * time.Millisecond
	longestLockWait = 400 * time.Millisecond
	restsPerWait    = 3
	pollEvery       = 100 * time.Millisecond
)

// timeouts are the limits that a database or role can put on a session. A migration takes as long as it takes.
const timeouts = "('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')"

const begin = postgres.Begin + "; SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN " + timeouts

// awaitTurn takes the lock that keeps other runs out. It is a transaction's, since behind PgBouncer a
// session's would not hold. It polls, since an index being built would wait for a statement that blocks.
func (r *run) awaitTurn(ctx context.Context) error {
	r.current.Title = "Wait for another process that is migrating"
	for {
		tx, err := r.keeper.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
		if err != nil {
			return fmt.Errorf("lock the schema: %w", err)
		}
		var locked bool
		if err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock(1685024626, -3)").Scan(&locked); err != nil {
			return fmt.Errorf("lock the schema: %w", err)
		}
		if locked {
			return nil
		}
		if err := tx.Rollback(ctx); err != nil {
			return fmt.Errorf("lock the schema: %w", err)
		}
		r.note("its output shows its progress")
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// transact runs a transaction, again and again until it gets its locks without keeping anyone waiting.
func (r *run) transact(ctx context.Context, work func(pgx.Tx) error) error {
	for wait := firstLockWait; ; wait = min(2*wait, longestLockWait) {
		// What a superuser made in its own name, the servers could not use.
		setUp := fmt.Sprintf("%s; SET LOCAL lock_timeout = %d; SET LOCAL ROLE %s", begin, wait.Milliseconds(), r.rights.Owner)
		err := pgx.BeginTxFunc(ctx, r.conn, pgx.TxOptions{BeginQuery: setUp}, work)
		if code := postgres.SQLState(err); code != postgres.LockNotAvailable && code != postgres.DeadlockDetected {
			return err
		}
		holders, err := r.lockHolders(ctx)
		if err != nil {
			return err
		}
		r.note("waiting for a lock%s", describe(holders))
		if err := pause(ctx, restsPerWait*wait); err != nil {
			return err
		}
	}
}

var alteredTable = regexp.MustCompile(`(?m)^ALTER TABLE (doorstep\.\w+)`)

// lockOutAutovacuum takes autovacuum's own lock on a table, which holds up no reader or writer.
// Autovacuum gives way only to a wait as long as deadlock_timeout, which a step's own never is.
const lockOutAutovacuum = `
	DO $$ DECLARE
		brief text := current_setting('lock_timeout');
	BEGIN
		IF to_regclass('%[1]s') IS NOT NULL THEN
			PERFORM set_config('lock_timeout', (setting::integer + 1000)::text, true)
			FROM pg_settings WHERE name = 'deadlock_timeout';
			LOCK TABLE %[1]s IN SHARE UPDATE EXCLUSIVE MODE;
			PERFORM set_config('lock_timeout', brief, true);
		END IF;
	END $$`

// displaceAutovacuum ends any autovacuum of the tables that a step's statements alter.
func displaceAutovacuum(ctx context.Context, tx pgx.Tx, statements string) error {
	for _, match := range alteredTable.FindAllStringSubmatch(statements, -1) {
		if err := script(ctx, tx, fmt.Sprintf(lockOutAutovacuum, match[1])); err != nil {
			return fmt.Errorf("lock %s: %w", match[1], err)
		}
	}
	return nil
}

// executes returns a task's work that is one transaction of statements.
func (r *run) executes(statements string, args ...any) func(context.Context) error {
	return func(ctx context.Context) error {
		return r.transact(ctx, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, statements, args...)
			return err
		})
	}
}

// A holder is another session's transaction that has a lock in the schema.
type holder struct {
	Transaction string
	PID         int
	Program     string
	Writes      bool
}

// lockHolders lists the transactions that hold locks in the schema, oldest first.
func (r *run) lockHolders(ctx context.Context) ([]holder, error) {
	rows, _ := r.conn.Query(ctx, `
		SELECT l.virtualtransaction, l.pid, coalesce(a.application_name, ''),
			bool_or(l.mode = 'RowExclusiveLock' AND c.relkind <> 'i') -- a vacuum locks indexes so too
		FROM pg_locks l JOIN pg_class c ON c.oid = l.relation JOIN pg_stat_activity a ON a.pid = l.pid
		WHERE l.database = a.datid AND a.datname = current_database() AND l.pid <> pg_backend_pid()
		  AND c.relnamespace = to_regnamespace('doorstep')
		GROUP BY 1, 2, 3 ORDER BY min(a.xact_start) NULLS FIRST`) // CollectRows returns the error
	holders, err := pgx.CollectRows(rows, pgx.RowToStructByPos[holder])
	if err != nil {
		return nil, fmt.Errorf("list who holds locks: %w", err)
	}
	return holders, nil
}

// describe names the first few holders, to end a sentence.
func describe(holders []holder) string {
	var names []string
	for _, h := range holders[:min(len(holders), 3)] {
		name := fmt.Sprint("pid ", h.PID)
		if h.Program != "" {
			name += fmt.Sprintf(" (%q)", h.Program)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	return "; open transactions: " + strings.Join(names, ", ")
}

// awaitWriters waits, holding up no one, for the transactions that are writing to the schema now.
// They may be in the middle of a function that has been replaced.
func (r *run) awaitWriters(ctx context.Context) error {
	var earlier map[string]bool
	for {
		// The first pause lets a call that had only just begun take its first lock.
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
		holders, err := r.lockHolders(ctx)
		if err != nil {
			return err
		}
		var left []holder
		open := map[string]bool{}
		for _, h := range holders {
			if h.Writes && (earlier == nil || earlier[h.Transaction]) {
				left = append(left, h)
				open[h.Transaction] = true
			}
		}
		if len(left) == 0 {
			return nil
		}
		if earlier != nil {
			r.note("waiting for their last callers%s", describe(left))
		}
		earlier = open
	}
}

func pause(ctx context.Context, length time.Duration) error {
	bell.Sleep(ctx.Done(), length)
	return ctx.Err()
}
