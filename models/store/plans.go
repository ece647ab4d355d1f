package store

import (
	"context"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"
)

// Statistics lag, and say nothing of when an app's events came. These transactions leave the planner
// only the paths that their queries were written for.

const (
	noScans = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0"
	noSorts = noScans + "; SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off"
)

// asJob is for a bulk job's transactions. The pages that they push out of Postgres's cache go on to the disk as they
// come; left to pile up, they would hold up everyone's commits at the next checkpoint.
const asJob = noSorts + "; SET LOCAL backend_flush_after = '256kB'"

// walkIndexes runs queries that are written to read a little of an index.
func (s *Store) walkIndexes(ctx context.Context, run func(tx bun.Tx) error) error {
	return s.inTxWith(ctx, noScans, run)
}

// walkInOrder runs queries that are written to read an index in its order and stop at a limit.
func (s *Store) walkInOrder(ctx context.Context, run func(tx bun.Tx) error) error {
	return s.inTxWith(ctx, noSorts, run)
}

func (s *Store) inTxWith(ctx context.Context, settings string, run func(tx bun.Tx) error) error {
	return s.inTx(ctx, func(tx bun.Tx) error {
		if _, err := tx.ExecContext(ctx, settings); err != nil {
			return err
		}
		return run(tx)
	})
}

// unseen hides an app's pk from the planner, which then takes the app to have few of the events. If it knew
// that the app has many, it would look for them in the primary key, among everybody's newer ones.
func unseen(appPK int64) schema.QueryWithArgs { return bun.SafeQuery("(SELECT ?::bigint)", appPK) }
