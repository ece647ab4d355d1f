package store

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// SortBacklog does a piece of what keeps an endpoint's deliveries in order.
func (s *Store) SortBacklog(ctx context.Context, endpoint int64) error {
	return s.inTx(ctx, func(tx bun.Tx) error {
		_, err := tx.ExecContext(ctx, "SELECT doorstep.block_followers(?0, ?1) WHERE NOT doorstep.reorder_backlog(?0, ?1)", endpoint, piece)
		return err
	})
}

// SkipDelivery ends an event's pending delivery to an endpoint as skipped, which lets those behind it go.
func (s *Store) SkipDelivery(ctx context.Context, by models.Author, scope Scope, eventID string, endpoint *models.Endpoint) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		event, err := lockEvent(ctx, tx.Tx, scope, eventID, "NO KEY UPDATE")
		if err != nil {
			return err
		}
		const own = " FROM doorstep.backlog WHERE event_id = ?0 AND endpoint_pk = ?1"
		var inFlight []bool
		if err := tx.NewRaw("SELECT coalesce(lease_until > now(), false)"+own+" FOR UPDATE", event.ID, endpoint.PK).Scan(ctx, &inFlight); err != nil {
			return fmt.Errorf("lock a delivery: %w", err)
		}
		switch {
		case len(inFlight) == 0:
			return models.Conflict("not_pending", "this event has no pending delivery to that endpoint")
		case inFlight[0]:
			return models.Conflict("in_flight", "an attempt of this delivery is running; try again when it has ended")
		}
		tx.record(models.Change{Action: models.DeliverySkipped, AppPK: endpoint.AppPK, EndpointPK: endpoint.PK, Target: event.ID.String()})
		_, err = exec(ctx, tx, []any{event.ID, endpoint.PK, models.PassedOver},
			"INSERT INTO doorstep.log (event_id, endpoint_pk, at, outcome, error) VALUES (?0, ?1, now(), 'skipped', ?2)",
			"INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status) SELECT event_id, endpoint_pk, attempts, 'skipped'"+own,
			"DELETE"+own)
		return err
	})
}
