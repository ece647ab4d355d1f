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

// WaitsForDoorstep is the cause of a wait for which there is none of models.ThrottleReasons.
const WaitsForDoorstep = "doorstep"

// Vitals are the state of the whole installation.
type Vitals struct {
	Backlog int64
	Paused  bool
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
				(SELECT max(ran_at) FROM doorstep.periodic_runs), (SELECT min(applied_at) FROM doorstep.migrations)))::float8,
			(SELECT paused FROM doorstep.pause)
		FROM (SELECT FROM doorstep.backlog LIMIT ?0) counted`, exactBacklog).Scan(ctx, &v.Backlog, &v.HeartbeatAge, &v.Paused)
	if err != nil {
		return v, err
	}
	// A wait for a slot lasts until a worker ends it, so it is believed only while workers live.
	return v, s.db.NewRaw(`
		SELECT cause, count(*) AS endpoints,
			extract(epoch FROM now() - min(CASE cause WHEN ?1 THEN least(free_at, now()) ELSE due_at END))::float8 AS longest
		FROM doorstep.heads h,
			LATERAL (SELECT * FROM doorstep.endpoints WHERE pk = h.endpoint_pk AND deleted_at IS NULL OFFSET 0) e,
			LATERAL (
				SELECT greatest(h.due_at, max(coalesce(
					next_at, least(until, CASE WHEN is_ceiling THEN now() + make_interval(secs => ?0) END)))) AS free_at
				FROM unnest(doorstep.waits(e))) f,
			LATERAL (SELECT CASE WHEN free_at <= now() OR e.status <> 'active' THEN ?1
				ELSE (doorstep.present_wait(e, h.due_at, false)).reason END AS cause OFFSET 0) c
		WHERE h.due_at <= now() GROUP BY cause`,
		heartbeatLife.Seconds()-v.HeartbeatAge, WaitsForDoorstep).Scan(ctx, &v.Waits)
}
