package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/uptrace/bun"

	"doorstep/models"
)

// WaitOver is the reason of a WaitNote that ends an open wait for a slot.
const WaitOver models.WaitReason = "clear"

// A WaitNote says that an endpoint's due deliveries are waiting for a ceiling.
type WaitNote struct {
	Endpoint int64
	Reason   models.WaitReason
	// For is how much longer they will; nil is until a note of WaitOver.
	For *time.Duration
}

// NoteWaits stores notes. The log's throttled entries follow from them, and nothing goes inline past one.
func (s *Store) NoteWaits(notes []WaitNote) error {
	return s.pools.Call("SELECT doorstep.note_waits($1, $2, $3)",
		[]any{
			column(notes, func(n WaitNote) int64 { return n.Endpoint }),
			column(notes, func(n WaitNote) string { return string(n.Reason) }),
			column(notes, func(n WaitNote) pgtype.Float8 { return secondsOf(n.For) }),
		},
		func(pgx.Rows) error { return nil })
}

// EndRest ends the wait that an endpoint asked for with Retry-After.
func (s *Store) EndRest(ctx context.Context, endpoint int64) error {
	return endRest(ctx, s.db, endpoint)
}

func endRest(ctx context.Context, db bun.IDB, endpoints ...int64) error {
	_, err := db.ExecContext(ctx,
		"UPDATE doorstep.endpoints SET rest_until = now() WHERE pk = ANY (?::bigint[]) AND rest_until > now()", array(endpoints))
	return err
}
