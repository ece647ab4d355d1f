package relay

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"doorstep/models/store/postgres"
	"doorstep/sdk/doorstep"
)

// A round takes up to roundRows rows, and no more once it has roundBytes of data.
const (
	roundRows  = 4000
	roundBytes = 16 << 20
)

// bookmarkLife is how soon rows are found that no transaction of this server wrote, as after a restore into it.
const bookmarkLife = time.Minute

// silenceLimit is how long Postgres keeps the round of a relay that is frozen or cut off, before another can go on.
const silenceLimit = sendTimeout + 5*time.Second

// beginRound also leaves the planner the one path that each statement was written for.
var beginRound = fmt.Sprintf(`%s;
	SET LOCAL idle_in_transaction_session_timeout = %[2]d; SET LOCAL tcp_user_timeout = %[2]d;
	SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off`,
	postgres.Begin, silenceLimit.Milliseconds())

// A row is an event that waits in the outbox.
type row struct {
	pk    int64
	app   string
	event doorstep.NewEvent

	// Once the API has answered for the row, it is moved, or has the refusal that sets it aside.
	moved   bool
	refusal string
}

// An outbox is the table in the product's database.
type outbox struct {
	pools    *postgres.Pools
	bookmark atomic.Pointer[bookmark]
}

// A bookmark is what the outbox's head was under a snapshot. The SQL function relay_head goes on from it.
type bookmark struct {
	// server is when the snapshot's server started. On another, its transactions' numbers mean nothing.
	server   time.Time
	snapshot *string
	head     *int64
	// since is when the outbox was last read with no bookmark.
	since time.Time
}

// headFromBookmark is the first row's pk, in a statement whose arguments start with a bookmark's.
const headFromBookmark = `(SELECT doorstep.relay_head(
	CASE WHEN pg_postmaster_start_time() = $1 THEN $2::text::pg_snapshot END, $3))`

func (b *bookmark) arguments(others ...any) []any {
	return append([]any{b.server, b.snapshot, b.head}, others...)
}

func newOutbox(pools *postgres.Pools) *outbox {
	o := &outbox{pools: pools}
	o.dropBookmark()
	return o
}

func (o *outbox) dropBookmark() { o.bookmark.Store(&bookmark{since: time.Now()}) }

// hasRows reports whether any row waits, and moves the bookmark on.
func (o *outbox) hasRows() (bool, error) {
	if time.Since(o.bookmark.Load().since) > bookmarkLife {
		o.dropBookmark()
	}
	last := o.bookmark.Load()
	next := &bookmark{since: last.since}
	err := o.pools.Call("SELECT pg_postmaster_start_time(), pg_current_snapshot()::text, "+headFromBookmark,
		last.arguments(), func(rows pgx.Rows) error { return rows.Scan(&next.server, &next.snapshot, &next.head) })
	if err != nil {
		o.dropBookmark()
		return false, fmt.Errorf("look for rows: %w", err)
	}
	o.bookmark.Store(next)
	return next.head != nil, nil
}

// take hands the first rows to send, and then deletes those that it moved and sets aside those that were refused.
// While another relay has a round under way it takes none: one at a time keeps the rows in order.
// A crash leaves the rows where they were, and their ids and keys make sending them again harmless.
func (o *outbox) take(ctx context.Context, send func([]*row)) (rows []*row, err error) {
	err = pgx.BeginTxFunc(ctx, o.pools.Delivery, pgx.TxOptions{BeginQuery: beginRound}, func(tx pgx.Tx) error {
		var alone bool
		if err := tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock(1685024626, -100)").Scan(&alone); err != nil || !alone {
			return err
		}
		if rows, err = o.read(ctx, tx); err != nil {
			return err
		}
		send(rows)
		return settle(ctx, tx, rows)
	})
	if err != nil {
		o.dropBookmark()
		return nil, fmt.Errorf("take rows from the outbox: %w", err)
	}
	return rows, nil
}

// read finds the head in the same statement as the rows, so that none comes without those that committed before it.
func (o *outbox) read(ctx context.Context, tx pgx.Tx) ([]*row, error) {
	found, _ := tx.Query(ctx, `
		SELECT pk, app, environment, type, coalesce(id, ''), coalesce(idempotency_key, ''), coalesce(ordering_key, ''),
			array_replace(tags, NULL, ''), data
		FROM (
			SELECT *, sum(octet_length(data)) OVER (ORDER BY pk ROWS UNBOUNDED PRECEDING) - octet_length(data) AS bytes_before
			FROM doorstep.relay_outbox WHERE pk >= `+headFromBookmark+` ORDER BY pk LIMIT $4) first_rows
		WHERE bytes_before < $5 ORDER BY pk`,
		o.bookmark.Load().arguments(roundRows, roundBytes)...) // CollectRows returns the error
	return pgx.CollectRows(found, func(columns pgx.CollectableRow) (*row, error) {
		r := &row{}
		e := &r.event
		return r, columns.Scan(&r.pk, &r.app, (*string)(&e.Environment), &e.Type, &e.ID, &e.IdempotencyKey,
			&e.OrderingKey, &e.Tags, (*[]byte)(&e.Data))
	})
}

func settle(ctx context.Context, tx pgx.Tx, rows []*row) error {
	var answered, refused []int64
	var reasons []string
	for _, r := range rows {
		if r.refusal != "" {
			refused = append(refused, r.pk)
			reasons = append(reasons, r.refusal)
		}
		if r.moved || r.refusal != "" {
			answered = append(answered, r.pk)
		}
	}
	if len(refused) > 0 {
		_, err := tx.Exec(ctx, `
			INSERT INTO doorstep.relay_set_aside (
				pk, reason, created_at, app, environment, type, id, idempotency_key, ordering_key, tags, data)
			SELECT pk, reason, created_at, app, environment, type, id, idempotency_key, ordering_key, tags, data
			FROM unnest($1::bigint[], $2::text[]) refused (refused_pk, reason),
				LATERAL (SELECT * FROM doorstep.relay_outbox WHERE pk = refused_pk OFFSET 0) o`, refused, reasons)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, "DELETE FROM doorstep.relay_outbox WHERE pk = ANY ($1::bigint[])", answered)
	return err
}

// A backlog is what is left to do, for all relays together.
type backlog struct {
	waiting, setAside, oldestSeconds float64
}

func (o *outbox) backlog(ctx context.Context) (b backlog, err error) {
	err = o.pools.General.QueryRow(ctx, `
		SELECT count(*)::float8, (SELECT count(*) FROM doorstep.relay_set_aside)::float8,
			coalesce(extract(epoch FROM clock_timestamp() - min(created_at)), 0)::float8
		FROM doorstep.relay_outbox WHERE pk >= `+headFromBookmark,
		o.bookmark.Load().arguments()...).Scan(&b.waiting, &b.setAside, &b.oldestSeconds)
	return b, err
}
