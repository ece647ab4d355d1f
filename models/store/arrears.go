package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// missedRange is the condition that an event v is of the kind k, a row of doorstep.missed_kinds.
const missedRange = `v.off_endpoints IS NOT NULL AND hash_array_extended(v.off_endpoints, 0) = k.off_hash AND v.type = k.type COLLATE "C"`

// Arrears counts what an endpoint has not had of the events of a period. Each count stops just past models.CountCap.
func (s *Store) Arrears(ctx context.Context, endpoint *models.Endpoint, since, until time.Time) (models.Arrears, error) {
	var found struct {
		models.Arrears
		OldestID *models.EventID
	}
	err := s.walkInOrder(ctx, func(tx bun.Tx) error {
		return tx.NewRaw(`
			WITH pending AS (
				SELECT event_id, attempts = 0 AND coalesce(lease_until > now(), false) AS on_its_way FROM doorstep.backlog
				WHERE endpoint_pk = ?0 AND event_id >= ?2 AND event_id < ?3 ORDER BY event_id LIMIT ?4
			), ended AS (
				SELECT wanted AS status, r.event_id FROM unnest('{failed,skipped}'::text[]) wanted, LATERAL (
					SELECT event_id FROM doorstep.results
					WHERE endpoint_pk = ?0 AND status = wanted AND event_id >= ?2 AND event_id < ?3 ORDER BY event_id LIMIT ?4) r
			), kinds AS (
				SELECT * FROM doorstep.missed_kinds(?0)
			), missed AS NOT MATERIALIZED (
				SELECT m.id FROM kinds k, LATERAL (
					SELECT id FROM doorstep.events v
					WHERE app_pk = ?1 AND `+missedRange+` AND id >= ?2 AND id < ?3 ORDER BY id LIMIT ?4) m
			), firsts AS (
				SELECT event_id FROM pending WHERE NOT on_its_way
				UNION ALL
				SELECT event_id FROM ended
				UNION ALL
				SELECT (SELECT id FROM doorstep.events v WHERE app_pk = ?1 AND `+missedRange+` AND id >= ?2 AND id < ?3 ORDER BY id LIMIT 1)
				FROM kinds k)
			SELECT (SELECT count(*) FROM pending) AS pending,
				(SELECT CASE count(*) WHEN ?4 THEN ?4 ELSE count(*) FILTER (WHERE NOT on_its_way) END FROM pending) AS waiting,
				(SELECT count(*) FROM ended WHERE status = 'failed') AS failed,
				(SELECT count(*) FROM (SELECT FROM ended WHERE status = 'skipped' UNION ALL SELECT FROM missed LIMIT ?4) m) AS missed,
				(SELECT true FROM doorstep.results WHERE endpoint_pk = ?0 AND status = 'filtered' AND event_id >= ?2 AND event_id < ?3 LIMIT 1)
					IS NOT NULL AS any_filtered,
				(SELECT min(event_id::text COLLATE "C")::uuid FROM firsts) AS oldest_id`,
			endpoint.PK, unseen(endpoint.AppPK), models.FirstEventID(since), models.FirstEventID(until), models.CountCap+1).Scan(ctx, &found)
	})
	if found.OldestID != nil {
		found.Oldest = found.OldestID.Time()
	}
	return found.Arrears, err
}
