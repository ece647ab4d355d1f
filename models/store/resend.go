package store

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// Resend makes an event's deliveries pending again from their first attempt: the one to the endpoint
// if that is not nil, else all whose endpoints are on.
// An attempt that is running keeps its lease, even if it was cancelled, so the new one follows it.
func (s *Store) Resend(ctx context.Context, by models.Author, scope Scope, eventID string, endpoint *models.Endpoint) (due []DueDelivery, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		event, err := lockEvent(ctx, tx.Tx, scope, eventID, "NO KEY UPDATE")
		if err != nil {
			return err
		}
		targets, err := resendTargets(ctx, tx.Tx, scope.App, event, endpoint)
		if err != nil {
			return err
		}
		change := scope.App.Change(models.EventResent, event.ID.String())
		if len(targets) == 1 {
			change.EndpointPK = targets[0]
		}
		tx.record(change)
		args := []any{event.ID, array(targets)}
		due, err = scanUrgent(ctx, tx.NewRaw(`
			INSERT INTO doorstep.backlog AS b (event_id, endpoint_pk, due_at, size, cycle, urgent, unfiltered, lease, lease_until)
			SELECT id, target, now(), `+dataSize+`, coalesce(r.cycle, 0) + 1, true, true, r.lease, r.lease_until
			FROM doorstep.events v CROSS JOIN unnest(?1::bigint[]) target LEFT JOIN LATERAL (
				SELECT cycle, lease, lease_until FROM doorstep.results
				WHERE event_id = ?0 AND endpoint_pk = target AND lease IS NOT NULL FOR UPDATE) r ON true
			WHERE id = ?0
			ON CONFLICT (event_id, endpoint_pk) DO UPDATE SET
				attempts = 0, cycle = b.cycle + 1, not_before = NULL, tried_at = NULL, faulted = false, urgent = true, unfiltered = true,
				due_at = CASE WHEN b.lease_until > now() THEN now() ELSE least(b.due_at, now()) END
			RETURNING event_id, endpoint_pk, size`, args...))
		if err != nil {
			return err
		}
		// With the backlog's rows locked, no attempt can write a result after this.
		_, err = exec(ctx, tx, args,
			"DELETE FROM doorstep.results WHERE event_id = ?0 AND endpoint_pk = ANY (?1)",
			"UPDATE doorstep.cancellations SET lifted = true, unrouted = false WHERE event_id = ?0",
			"SELECT doorstep.mark_routed(ARRAY[?0]::uuid[], ?1)")
		return err
	})
	return due, err
}

func resendTargets(ctx context.Context, tx bun.Tx, app *models.App, event storedEvent, named *models.Endpoint) (targets []int64, err error) {
	if named != nil {
		if named.Environment != event.Environment {
			return nil, models.Conflict("environment_mismatch", "the event is in the %s environment and the endpoint in %s", event.Environment, named.Environment)
		}
		if named.Status != models.Active {
			return nil, models.ErrEndpointOff
		}
		return []int64{named.PK}, nil
	}
	var candidates []struct {
		PK     int64
		Status models.EndpointStatus
	}
	err = tx.NewRaw(`
		WITH own AS (
			SELECT e.pk, e.status FROM doorstep.deliveries d JOIN doorstep.endpoints e ON e.pk = d.endpoint_pk
			WHERE d.event_id = ?0 AND e.deleted_at IS NULL)
		SELECT pk, status FROM own
		UNION
		SELECT pk, status FROM doorstep.endpoints
		WHERE NOT EXISTS (SELECT FROM own) AND app_pk = ?1 AND environment = ?2 AND deleted_at IS NULL
		  AND doorstep.filter_takes(event_types, ?3)
		  AND (status = 'active' OR pk IN (SELECT unnest(off_endpoints) FROM doorstep.events WHERE id = ?0))
		ORDER BY pk`, event.ID, app.PK, event.Environment, event.Type).Scan(ctx, &candidates)
	if err != nil {
		return nil, fmt.Errorf("find the endpoints to send to: %w", err)
	}
	for _, candidate := range candidates {
		if candidate.Status == models.Active {
			targets = append(targets, candidate.PK)
		}
	}
	switch {
	case len(candidates) == 0:
		return nil, models.Conflict("no_webhook",
			"the event has no delivery, and no active endpoint in the %s environment takes %s", event.Environment, event.Type)
	case len(targets) == 0:
		return nil, models.ErrEndpointOff
	}
	return targets, nil
}
