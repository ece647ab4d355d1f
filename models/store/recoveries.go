package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// CreateRecovery starts a recovery and returns its id. AdvanceRecovery does the work.
func (s *Store) CreateRecovery(ctx context.Context, endpoint *models.Endpoint, since, until time.Time) (string, error) {
	id := models.NewID("rec_")
	_, err := s.db.ExecContext(ctx, "INSERT INTO doorstep.recoveries (id, endpoint_pk, since, until, reached) VALUES (?, ?, ?, ?, ?)",
		id, endpoint.PK, since, until, models.FirstEventID(since))
	return id, err
}

// Recovery returns a recovery.
func (s *Store) Recovery(ctx context.Context, scope Scope, id string) (*models.Recovery, error) {
	recovery := &models.Recovery{}
	query := s.db.NewSelect().Model(recovery).ModelTableExpr("doorstep.recoveries r").
		ColumnExpr("r.id, r.since, r.until, r.queued, r.created_at, r.finished_at").
		ColumnExpr("e.id AS endpoint_id, CASE WHEN r.finished_at IS NULL THEN 'running' ELSE 'done' END AS status").
		Join("JOIN doorstep.endpoints e ON e.pk = r.endpoint_pk").Where("r.id = ?", id)
	return recovery, scanOne(ctx, scope.endpoints(query), "recovery", id)
}

// AdvanceRecovery queues the next piece of a recovery. It returns the organisation, or 0 if the
// recovery is done or another process is at it.
func (s *Store) AdvanceRecovery(ctx context.Context, id string) (orgPK int64, err error) {
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		var running []struct {
			EndpointPK, OrgPK, AppPK int64
			Environment              string
			EventTypes               []string `bun:",array"`
			Usable                   bool
			Reached                  models.EventID
			Until                    time.Time
		}
		err := tx.NewRaw(`
			SELECT r.endpoint_pk, r.reached, r.until, e.org_pk, e.app_pk, e.environment, e.event_types,
				e.status = 'active' AND e.deleted_at IS NULL AS usable
			FROM doorstep.recoveries r JOIN doorstep.endpoints e ON e.pk = r.endpoint_pk
			WHERE r.id = ? AND r.finished_at IS NULL FOR UPDATE OF r SKIP LOCKED`, id).Scan(ctx, &running)
		if err != nil || len(running) == 0 {
			return err
		}
		r := running[0]
		orgPK = r.OrgPK
		var looked []models.EventID
		if r.Usable {
			err = tx.NewRaw(`
				(SELECT event_id FROM doorstep.results WHERE endpoint_pk = ?0 AND status = 'failed' AND event_id > ?3 AND event_id < ?4 ORDER BY 1 LIMIT ?5)
				UNION
				(SELECT event_id FROM doorstep.results WHERE endpoint_pk = ?0 AND status = 'skipped' AND event_id > ?3 AND event_id < ?4 ORDER BY 1 LIMIT ?5)
				UNION
				(SELECT id FROM doorstep.events WHERE app_pk = ?1 AND environment = ?2 AND off_endpoints IS NOT NULL AND id > ?3 AND id < ?4 ORDER BY 1 LIMIT ?5)
				ORDER BY 1 LIMIT ?5`, r.EndpointPK, unseen(r.AppPK), r.Environment, r.Reached, models.FirstEventID(r.Until), piece).Scan(ctx, &looked)
			if err != nil {
				return err
			}
		}
		var queued int
		if len(looked) > 0 {
			r.Reached = looked[len(looked)-1]
			if queued, err = requeueMissed(ctx, tx, r.EndpointPK, r.EventTypes, looked); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, "UPDATE doorstep.recoveries SET reached = ?, queued = queued + ?, finished_at = CASE WHEN ? THEN now() END WHERE id = ?",
			r.Reached, queued, len(looked) < piece, id)
		return err
	})
	return orgPK, err
}

// requeueMissed makes pending those of the events that the endpoint missed, and counts them.
func requeueMissed(ctx context.Context, tx bun.Tx, endpoint int64, filter []string, events []models.EventID) (queued int, err error) {
	// The lock keeps out retention, send-again and other recoveries, and the next statement sees what they did.
	if _, err := tx.ExecContext(ctx, "SELECT FROM doorstep.events WHERE id = ANY (?::uuid[]) ORDER BY id FOR NO KEY UPDATE", uuids(events)); err != nil {
		return 0, err
	}
	err = tx.NewRaw(`
		WITH missed AS MATERIALIZED (
			SELECT id, octet_length(data) AS size FROM doorstep.events v
			WHERE id = ANY (?0::uuid[]) AND coalesce(
				(SELECT bool_and(status IN ('failed', 'skipped')) FROM doorstep.deliveries WHERE event_id = v.id AND endpoint_pk = ?1),
				?1 = ANY (off_endpoints) AND doorstep.filter_takes(?2, type))
		), forgotten AS (
			DELETE FROM doorstep.results WHERE event_id = ANY (ARRAY(SELECT id FROM missed)) AND endpoint_pk + 0 = ?1
		), routed AS (
			UPDATE doorstep.events SET unrouted = false WHERE id = ANY (ARRAY(SELECT id FROM missed)) AND unrouted
		), queued AS (
			INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, cycle) SELECT id, ?1, now(), size, 1 FROM missed
			ON CONFLICT DO NOTHING RETURNING 1)
		SELECT count(*) FROM queued`, uuids(events), endpoint, array(filter)).Scan(ctx, &queued)
	return queued, err
}
