package store

import (
	"context"
	"fmt"
	"slices"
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
		ColumnExpr("r.id, r.since, r.until, r.queued, r.released, r.created_at, r.finished_at").
		ColumnExpr("e.id AS endpoint_id, CASE WHEN r.finished_at IS NULL THEN 'running' ELSE 'done' END AS status").
		Join("JOIN doorstep.endpoints e ON e.pk = r.endpoint_pk").Where("r.id = ?", id)
	return recovery, scanOne(ctx, scope.endpoints(query), "recovery", id)
}

// A runningRecovery is a recovery with what its next piece needs to know of its endpoint.
type runningRecovery struct {
	EndpointPK, OrgPK, AppPK int64
	Environment              string
	EventTypes               []string `bun:",array"`
	Usable                   bool
	Reached                  models.EventID
	Until                    time.Time
	Queued, Released         int64
}

// AdvanceRecovery does the next piece of a recovery. It returns the organisation, or 0 if the
// recovery is done or another process is at it.
func (s *Store) AdvanceRecovery(ctx context.Context, id string) (orgPK int64, err error) {
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		var running []*runningRecovery
		err := tx.NewRaw(`
			SELECT r.endpoint_pk, r.reached, r.until, r.queued, r.released, e.org_pk, e.app_pk, e.environment, e.event_types,
				e.status = 'active' AND e.deleted_at IS NULL AS usable
			FROM doorstep.recoveries r JOIN doorstep.endpoints e ON e.pk = r.endpoint_pk
			WHERE r.id = ? AND r.finished_at IS NULL FOR UPDATE OF r SKIP LOCKED`, id).Scan(ctx, &running)
		if err != nil || len(running) == 0 {
			return err
		}
		r := running[0]
		orgPK = r.OrgPK
		finished := true
		if r.Usable {
			if finished, err = r.advance(ctx, tx); err != nil {
				return fmt.Errorf("advance the recovery %s: %w", id, err)
			}
		}
		_, err = tx.ExecContext(ctx, `
			UPDATE doorstep.recoveries SET reached = ?, queued = ?, released = ?, finished_at = CASE WHEN ? THEN now() END
			WHERE id = ?`, r.Reached, r.Queued, r.Released, finished, id)
		return err
	})
	return orgPK, err
}

// advance recovers the next events, and reports whether they were the last.
func (r *runningRecovery) advance(ctx context.Context, tx bun.Tx) (finished bool, err error) {
	var candidates []models.EventID
	err = tx.NewRaw(`
		(SELECT event_id FROM doorstep.backlog WHERE endpoint_pk = ?0 AND event_id > ?3 AND event_id < ?4 ORDER BY 1 LIMIT ?5)
		UNION
		(SELECT event_id FROM doorstep.results WHERE endpoint_pk = ?0 AND status = 'failed' AND event_id > ?3 AND event_id < ?4 ORDER BY 1 LIMIT ?5)
		UNION
		(SELECT event_id FROM doorstep.results WHERE endpoint_pk = ?0 AND status = 'skipped' AND event_id > ?3 AND event_id < ?4 ORDER BY 1 LIMIT ?5)
		UNION
		(SELECT id FROM doorstep.events WHERE app_pk = ?1 AND environment = ?2 AND off_endpoints IS NOT NULL AND id > ?3 AND id < ?4
			AND EXISTS (SELECT FROM doorstep.missed_kinds(?0)) ORDER BY 1 LIMIT ?5)
		ORDER BY 1 LIMIT ?5`, r.EndpointPK, unseen(r.AppPK), r.Environment, r.Reached, models.FirstEventID(r.Until), piece).Scan(ctx, &candidates)
	if err != nil {
		return false, err
	}
	events, err := lockForRecovery(ctx, tx, r.EndpointPK, candidates)
	if err != nil || len(events) == 0 {
		return len(candidates) == 0, err
	}
	released, err := releasePending(ctx, tx, r.EndpointPK, events)
	if err != nil {
		return false, err
	}
	queued, err := requeueMissed(ctx, tx, r.EndpointPK, r.EventTypes, events)
	if err != nil {
		return false, err
	}
	// A held endpoint is probed at once, as soon as there is something to probe it with.
	if r.Queued+r.Released == 0 && queued+released > 0 {
		_, err = tx.ExecContext(ctx, "UPDATE doorstep.endpoints SET probe_at = now() WHERE pk = ? AND probe_at > now()", r.EndpointPK)
	}
	r.Reached = events[len(events)-1]
	r.Queued += queued
	r.Released += released
	return len(events) == len(candidates) && len(candidates) < piece, err
}

// pendingOfEvents is the backlog's rows b for some events, in their order, and an endpoint.
const pendingOfEvents = `unnest(?::uuid[]) w (id),
	LATERAL (SELECT ctid AS tid, * FROM doorstep.backlog WHERE event_id = w.id AND endpoint_pk = ? OFFSET 0) b`

// lockForRecovery locks events and their pending deliveries to the endpoint, and returns the events up to the first
// whose delivery someone else has locked. To wait for that one could deadlock with the recording of attempts.
func lockForRecovery(ctx context.Context, tx bun.Tx, endpoint int64, events []models.EventID) ([]models.EventID, error) {
	// This keeps out retention, send-again and other recoveries, and the next statements see what they did.
	_, err := tx.ExecContext(ctx, "SELECT FROM doorstep.events WHERE id = ANY (?::uuid[]) ORDER BY id FOR NO KEY UPDATE", uuids(events))
	if err != nil {
		return nil, err
	}
	var busy []models.EventID
	err = tx.NewRaw(`
		SELECT b.event_id FROM `+pendingOfEvents+`
		WHERE (SELECT true FROM doorstep.backlog WHERE ctid = b.tid FOR UPDATE SKIP LOCKED) IS NULL LIMIT 1`, uuids(events), endpoint).Scan(ctx, &busy)
	if len(busy) > 0 {
		events = events[:slices.Index(events, busy[0])]
	}
	return events, err
}

// releasePending makes the events' pending deliveries due, with their schedule started afresh, and counts them.
// An attempt that is running keeps its lease; the new cycle makes the next follow at once if it fails.
// One that was sent again is afresh already.
func releasePending(ctx context.Context, tx bun.Tx, endpoint int64, events []models.EventID) (released int64, err error) {
	err = tx.NewRaw(`
		WITH pending AS MATERIALIZED (
			SELECT tid, NOT urgent AND (attempts > 0 OR due_at > now() OR lease_until > now()) AS changes
			FROM `+pendingOfEvents+`
		), changed AS (
			UPDATE doorstep.backlog SET attempts = 0, cycle = cycle + 1,
				due_at = CASE WHEN due_at > now() OR lease_until > now() THEN greatest(now(), not_before) ELSE due_at END
			WHERE ctid = ANY (ARRAY(SELECT tid FROM pending WHERE changes)))
		SELECT count(*) FROM pending`, uuids(events), endpoint).Scan(ctx, &released)
	return released, err
}

// requeueMissed makes pending those of the events that the endpoint failed, skipped or missed, and counts them.
func requeueMissed(ctx context.Context, tx bun.Tx, endpoint int64, filter []string, events []models.EventID) (queued int64, err error) {
	err = tx.NewRaw(`
		WITH missed AS MATERIALIZED (
			SELECT id, octet_length(data) AS size FROM doorstep.events v
			WHERE id = ANY (?0::uuid[]) AND coalesce(
				(SELECT bool_and(status IN ('failed', 'skipped')) FROM doorstep.deliveries WHERE event_id = v.id AND endpoint_pk = ?1),
				?1 = ANY (off_endpoints) AND doorstep.filter_takes(?2, type))
		), forgotten AS (
			DELETE FROM doorstep.results WHERE event_id = ANY (ARRAY(SELECT id FROM missed)) AND endpoint_pk + 0 = ?1
		), queued AS (
			INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, cycle) SELECT id, ?1, now(), size, 1 FROM missed
			ON CONFLICT DO NOTHING RETURNING 1)
		SELECT (SELECT count(*) FROM queued) FROM doorstep.mark_routed(ARRAY(SELECT id FROM missed), ARRAY[?1]::bigint[])`,
		uuids(events), endpoint, array(filter)).Scan(ctx, &queued)
	return queued, err
}
