package store

import (
	"cmp"
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// Overview returns what needs attention, with up to most items in each list. withSystem adds the system app's endpoints.
func (s *Store) Overview(ctx context.Context, most int, withSystem bool) (*models.Overview, error) {
	hidden := bun.SafeQuery("ARRAY(SELECT pk FROM doorstep.endpoints WHERE app_pk = doorstep.system_app() AND NOT ?)", withSystem)
	o := &models.Overview{}
	var oldest []*models.OldestPending
	err := s.walkIndexes(ctx, func(tx bun.Tx) error {
		return cmp.Or(
			tx.NewRaw(`
				SELECT CASE WHEN count(*) > ?0 THEN greatest(count(*), pg_stat_get_live_tuples('doorstep.backlog'::regclass)) ELSE count(*) END
				FROM (SELECT FROM doorstep.backlog WHERE endpoint_pk <> ALL (?1) LIMIT ?0 + 1) b`,
				models.CountCap, hidden).Scan(ctx, &o.Backlog),
			tx.NewRaw(`
				SELECT b.event_id, (SELECT id FROM doorstep.apps WHERE pk = e.app_pk) AS app_id,
					(SELECT caller_id FROM doorstep.events WHERE id = b.event_id)
				FROM (SELECT event_id, endpoint_pk FROM doorstep.backlog WHERE endpoint_pk <> ALL (?) ORDER BY event_id LIMIT ?) b,
					LATERAL (SELECT app_pk FROM doorstep.endpoints WHERE pk = b.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
				ORDER BY b.event_id LIMIT 1`, hidden, models.CountCap).Scan(ctx, &oldest),
			tx.NewRaw(`
				SELECT f.*, a.id AS app_id, a.name AS app_name FROM (
					SELECT e.* FROM doorstep.watchlist w, LATERAL (
						SELECT id, url, app_pk, environment, failing_since, probe_at IS NOT NULL AS held FROM doorstep.endpoints
						WHERE pk = w.endpoint_pk AND failing_since IS NOT NULL AND status = 'active' AND deleted_at IS NULL OFFSET 0) e
					WHERE w.trouble = 'failing' AND w.endpoint_pk <> ALL (?) LIMIT 200) f,
					LATERAL (SELECT id, name FROM doorstep.apps WHERE pk = f.app_pk OFFSET 0) a
				ORDER BY f.failing_since LIMIT ?`, hidden, most).Scan(ctx, &o.Failing),
			tx.NewRaw(`
				(SELECT id, name, ?1 AS reason, NULL::timestamptz AS since FROM doorstep.orgs WHERE paused AND deleted_at IS NULL LIMIT ?0)
				UNION ALL
				(SELECT o.id, o.name, t.reason, t.since FROM (
					SELECT org_pk, max(reason) AS reason, min(due_at) AS since FROM (
						SELECT e.org_pk, wait.reason, b.due_at
						FROM doorstep.watchlist w, LATERAL (SELECT * FROM doorstep.endpoints WHERE pk = w.endpoint_pk AND deleted_at IS NULL OFFSET 0) e,
							LATERAL (SELECT due_at FROM doorstep.backlog WHERE endpoint_pk = e.pk AND due_at <= now()
								AND (lease_until IS NULL OR lease_until <= now()) ORDER BY due_at LIMIT 1) b,
							doorstep.present_wait(e, b.due_at, false) wait
						WHERE w.trouble = 'throttled' AND e.org_pk <> doorstep.system_app()
						  AND wait.reason IN (SELECT reason FROM unnest(doorstep.waits(e)) WHERE is_ceiling) LIMIT 200) waiting
					GROUP BY org_pk) t, LATERAL (SELECT id, name FROM doorstep.orgs WHERE pk = t.org_pk AND NOT paused OFFSET 0) o)
				ORDER BY since NULLS LAST, id LIMIT ?0`, most, models.WaitPaused).Scan(ctx, &o.Throttled),
			tx.NewSelect().Model(&o.Notifications).Where("(SELECT deleted_at IS NULL FROM doorstep.orgs WHERE pk = n.org_pk)").
				Where("? OR n.org_pk <> doorstep.system_app()", withSystem).
				OrderExpr("n.pk DESC").Limit(int64(most)).Scan(ctx),
		)
	})
	if len(oldest) > 0 {
		o.Oldest = oldest[0]
	}
	return o, err
}

// EndpointsByID returns those of the endpoints that are in the scope.
func (s *Store) EndpointsByID(ctx context.Context, scope Scope, ids []string) (map[string]*models.Endpoint, error) {
	var found []*models.Endpoint
	err := scope.endpoints(s.db.NewSelect().Model(&found)).Where("e.id = ANY (?)", array(ids)).Scan(ctx)
	byID := map[string]*models.Endpoint{}
	for _, endpoint := range found {
		byID[endpoint.ID] = endpoint
	}
	return byID, err
}
