package store

import (
	"context"
	"time"
)

const (
	// exactBacklog is the most deliveries that are counted. Past it, Postgres's running estimate is used.
	exactBacklog = 20_000
	// heartbeatLife is three times the longest gap between a worker's periodic tasks.
	heartbeatLife = 30 * time.Second
)

// What an endpoint's due deliveries can wait for, besides a models.WaitReason.
const (
	WaitsForDoorstep = "doorstep"
	WaitsForResume   = "paused"
)

// Vitals are the state of the whole installation.
type Vitals struct {
	Backlog int64
	// HeartbeatAge is the seconds since a worker last ran a periodic task, which takes both Redis and Postgres.
	HeartbeatAge float64
	Waits        []Wait
}

// A Wait is the endpoints whose due deliveries wait for the same thing.
type Wait struct {
	Cause     string
	Endpoints int64
	// Longest is the seconds since the oldest came due or, for WaitsForDoorstep, since nothing else held it back.
	Longest float64
}

// Vitals reads one index entry for each endpoint with pending deliveries, so its cost does not grow with the backlog.
func (s *Store) Vitals(ctx context.Context) (v Vitals, err error) {
	err = s.db.NewRaw(`
		SELECT CASE WHEN count(*) < ?0 THEN count(*) ELSE greatest(?0, pg_stat_get_live_tuples('doorstep.backlog'::regclass)) END,
			extract(epoch FROM now() - coalesce(
				(SELECT max(ran_at) FROM doorstep.periodic_runs), (SELECT min(applied_at) FROM doorstep.migrations)))::float8
		FROM (SELECT FROM doorstep.backlog LIMIT ?0) counted`, exactBacklog).Scan(ctx, &v.Backlog, &v.HeartbeatAge)
	if err != nil {
		return v, err
	}
	// A wait for a slot lasts until a worker ends it, so it is believed only while workers live.
	return v, s.db.NewRaw(`
		SELECT cause, count(*) AS endpoints,
			extract(epoch FROM now() - min(CASE cause WHEN ?1 THEN free_at ELSE due_at END))::float8 AS longest
		FROM doorstep.heads h, LATERAL (
			SELECT e.probe_at, e.no_budget_until, o.paused, greatest(h.due_at, e.probe_at, e.held_until, e.no_budget_until,
				least(e.no_slot_until, now() + make_interval(secs => ?0))) AS free_at
			FROM doorstep.endpoints e JOIN doorstep.orgs o ON o.pk = e.org_pk
			WHERE e.pk = h.endpoint_pk AND e.deleted_at IS NULL OFFSET 0) e,
		LATERAL (SELECT CASE
			WHEN paused THEN ?2
			WHEN free_at <= now() THEN ?1
			WHEN probe_at IS NOT NULL THEN 'endpoint_down'
			WHEN no_budget_until > now() THEN 'per_minute'
			ELSE 'max_in_flight' END AS cause) c
		WHERE h.due_at <= now() GROUP BY cause`,
		heartbeatLife.Seconds()-v.HeartbeatAge, WaitsForDoorstep, WaitsForResume).Scan(ctx, &v.Waits)
}
