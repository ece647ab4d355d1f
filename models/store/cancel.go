package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/uptrace/bun"

	"doorstep/internal/bell"
	"doorstep/models"
)

var errDeliveryBusy = errors.New("a delivery is being leased or recorded")

// CancelEvent cancels an event, with all its deliveries that are not delivered.
func (s *Store) CancelEvent(ctx context.Context, by models.Author, scope Scope, eventID string) error {
	for {
		err := s.change(ctx, by, func(tx *changeTx) error {
			event, err := lockEvent(ctx, tx.Tx, scope, eventID, "NO KEY UPDATE")
			if err != nil {
				return err
			}
			ids := []models.EventID{event.ID}
			if busy, _, err := lockPending(ctx, tx.Tx, ids, nil); err != nil {
				return err
			} else if len(busy) > 0 {
				return errDeliveryBusy
			}
			tx.record(scope.App.Change(models.EventCancelled, event.ID.String()))
			_, err = cancelEvents(ctx, tx.Tx, ids, nil)
			return err
		})
		if !errors.Is(err, errDeliveryBusy) {
			return err
		}
		if !bell.Sleep(ctx.Done(), 5*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// lockPending locks the pending deliveries of events that the transaction has locked, to one endpoint or to all.
// It returns the events with one that it could not lock, and the organisations that have any.
func lockPending(ctx context.Context, tx bun.Tx, ids []models.EventID, endpointPK *int64) (busy []models.EventID, orgs []int64, err error) {
	var found struct {
		Busy   []models.EventID `bun:",array"`
		OrgPKs []int64          `bun:"org_pks,array"`
	}
	err = tx.NewRaw("SELECT busy, org_pks FROM doorstep.lock_pending(?::uuid[], ?)", uuids(ids), endpointPK).Scan(ctx, &found)
	if err != nil {
		return nil, nil, fmt.Errorf("lock the pending deliveries: %w", err)
	}
	return found.Busy, found.OrgPKs, nil
}

// cancelEvents follows lockPending, and reports whether any of the deliveries was leased.
func cancelEvents(ctx context.Context, tx bun.Tx, ids []models.EventID, endpointPK *int64) (leased bool, err error) {
	if err := tx.NewRaw("SELECT doorstep.cancel_events(?::uuid[], ?)", uuids(ids), endpointPK).Scan(ctx, &leased); err != nil {
		return false, fmt.Errorf("cancel the events: %w", err)
	}
	return leased, nil
}

// StillPending reports of each lease whether it is still held, on a delivery that has been neither cancelled nor erased,
// to an endpoint that has been neither paused nor deleted.
func (s *Store) StillPending(leases []*models.Lease) ([]bool, error) {
	pending := make([]bool, len(leases))
	err := s.pools.Call(`
		SELECT n::integer FROM unnest($1::uuid[], $2::bigint[], $3::bigint[]) WITH ORDINALITY w (event_id, endpoint_pk, token, n)
		WHERE (SELECT lease = w.token FROM doorstep.backlog WHERE event_id = w.event_id AND endpoint_pk = w.endpoint_pk)
		  AND NOT (SELECT paused FROM doorstep.pause WHERE only_row) AND (
			SELECT e.deleted_at IS NULL AND NOT (SELECT paused FROM doorstep.orgs WHERE pk = e.org_pk)
			FROM doorstep.endpoints e WHERE e.pk = w.endpoint_pk)`,
		[]any{
			column(leases, func(l *models.Lease) pgtype.UUID { return uuidOf(l.Event.ID) }),
			column(leases, func(l *models.Lease) int64 { return l.Route.EndpointPK }),
			column(leases, func(l *models.Lease) int64 { return l.Token }),
		},
		func(rows pgx.Rows) error {
			var n int
			if err := rows.Scan(&n); err != nil {
				return err
			}
			pending[n-1] = true
			return nil
		})
	return pending, err
}
