package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// piece is how many rows a background statement takes on, so that none holds its locks for long.
const piece = 1000

// EraseEvent deletes an event with its deliveries and logs. Its idempotency key or caller's id stays taken.
func (s *Store) EraseEvent(ctx context.Context, by models.Author, scope Scope, eventID string) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		event, err := lockEvent(ctx, tx.Tx, scope, eventID, "UPDATE")
		if err != nil {
			return err
		}
		tx.record(scope.App.Change(models.EventErased, event.ID.String())) // a caller's id may name a person
		return eraseEvents(ctx, tx.Tx, []models.EventID{event.ID})
	})
}

// eraseEvents deletes events that the transaction has locked, and keeps their idempotency keys taken.
func eraseEvents(ctx context.Context, tx bun.Tx, ids []models.EventID) error {
	_, err := tx.ExecContext(ctx, "SELECT doorstep.erase_events(?::uuid[])", uuids(ids))
	return err
}

// deleteEvents deletes events that the transaction has locked.
func deleteEvents(ctx context.Context, tx bun.Tx, ids []models.EventID) error {
	_, err := tx.ExecContext(ctx, "SELECT doorstep.delete_events(?::uuid[])", uuids(ids))
	return err
}

// ExpireEvents deletes a piece of the events after the given one that were created before the cutoff
// and have no pending delivery. It returns where to go on from, or nil at the end.
func (s *Store) ExpireEvents(ctx context.Context, after models.EventID, cutoff time.Time) (next *models.EventID, err error) {
	err = s.inTx(ctx, func(tx bun.Tx) error {
		var old, settled []models.EventID
		err := tx.NewRaw("SELECT id FROM doorstep.events WHERE id > ? AND id < ? ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED",
			after, models.FirstEventID(cutoff), piece).Scan(ctx, &old)
		if err != nil || len(old) == 0 {
			return err
		}
		next = &old[len(old)-1]
		// A statement of its own, to see a send-again that committed before the lock was taken.
		err = tx.NewRaw(`
			SELECT unnest(?0::uuid[])
			EXCEPT
			SELECT event_id FROM doorstep.backlog b WHERE event_id BETWEEN ?1 AND ?2
			  AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = b.endpoint_pk)`, uuids(old), old[0], *next).Scan(ctx, &settled)
		if err != nil {
			return err
		}
		return deleteEvents(ctx, tx, settled)
	})
	return next, err
}

// ExpireErasedKeys frees a piece of the idempotency keys of erased events that were created before the cutoff,
// and reports whether it found any.
func (s *Store) ExpireErasedKeys(ctx context.Context, cutoff time.Time) (found bool, err error) {
	err = s.walkInOrder(ctx, func(tx bun.Tx) (err error) {
		found, err = deleteErasedKeys(ctx, tx, "event_id < ?", models.FirstEventID(cutoff))
		return err
	})
	return found, err
}

// deleteErasedKeys deletes a piece of those that meet a condition, and reports whether there were any.
func deleteErasedKeys(ctx context.Context, tx bun.Tx, condition string, value any) (bool, error) {
	keys := tx.NewSelect().Column("event_id").TableExpr("doorstep.erased_keys").
		Where(condition, value).Order("event_id").Limit(piece)
	deleted, err := exec(ctx, tx, []any{keys}, "DELETE FROM doorstep.erased_keys WHERE event_id = ANY (ARRAY(?))")
	return deleted > 0, err
}

// ExpireRecords deletes the notifications and finished bulk jobs that are older than the cutoff.
func (s *Store) ExpireRecords(ctx context.Context, cutoff time.Time) error {
	_, err := exec(ctx, s.db, []any{cutoff},
		"DELETE FROM doorstep.notifications WHERE created_at < ?",
		"DELETE FROM doorstep.bulk_jobs WHERE finished_at < ?")
	return err
}
