-- Makes pending, with their schedule started afresh, the deliveries of some statuses to endpoints that are on: to all,
-- or to one. The caller has locked the events and their pending deliveries. It counts what it did for each endpoint.
--
-- With skipped, a recovery also sends an event to those that missed it, as does a resend to one endpoint. Any other
-- resend sends an event that has no delivery to those that take it now. A cancelled event goes only with cancelled.
-- A recovery keeps to an endpoint's order and filter, as does the undoing of a cancel. Any other resend passes them.
CREATE OR REPLACE FUNCTION doorstep.requeue_events(event_ids uuid[], endpoint bigint, statuses text[], is_recovery boolean)
RETURNS TABLE (endpoint_pk bigint, org_pk bigint, queued bigint, released bigint)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH event AS MATERIALIZED (
        SELECT * FROM (
            SELECT id, app_pk, environment, type, off_endpoints, unrouted, coalesce(unpacked_size, octet_length(data)) AS size,
                (SELECT NOT lifted FROM doorstep.cancellations WHERE event_id = v.id) IS TRUE AS cancelled
            FROM doorstep.events v WHERE id = ANY (event_ids) OFFSET 0) v
        WHERE NOT cancelled OR 'cancelled' = ANY (statuses)
    ), taken AS MATERIALIZED (
        SELECT v.id, v.size, v.cancelled, d.* FROM event v, LATERAL (
            SELECT ctid AS tid, endpoint_pk, 'pending' AS status,
                -- One that was sent again is afresh already.
                NOT urgent AND (attempts > 0 OR due_at > now() OR lease_until > now()) AS restarts,
                lease, lease_until, cycle
            FROM doorstep.backlog WHERE event_id = v.id
            UNION ALL
            SELECT ctid, endpoint_pk, status, false, lease, lease_until, cycle FROM doorstep.results WHERE event_id = v.id OFFSET 0) d
        WHERE d.status = ANY (statuses) AND (endpoint IS NULL OR d.endpoint_pk = endpoint)
          AND (SELECT status = 'active' AND deleted_at IS NULL FROM doorstep.endpoints WHERE pk = d.endpoint_pk)
    ), routed AS MATERIALIZED (
        SELECT v.id, v.size, v.cancelled, ARRAY(
            SELECT e.pk FROM (SELECT * FROM doorstep.endpoints WHERE app_pk = v.app_pk OFFSET 0) e
            WHERE e.environment = v.environment AND e.status = 'active' AND e.deleted_at IS NULL
              AND (endpoint IS NULL OR e.pk = endpoint)
              AND (e.pk = ANY (v.off_endpoints) OR (endpoint IS NULL AND NOT is_recovery))
              AND (e.event_types = '{*}' OR doorstep.filter_takes(e.event_types, v.type))) AS targets
        FROM event v
        WHERE (v.cancelled OR 'skipped' = ANY (statuses)) AND CASE
            WHEN is_recovery OR endpoint IS NOT NULL THEN v.off_endpoints IS NOT NULL
            ELSE NOT EXISTS (
                SELECT FROM doorstep.deliveries d WHERE d.event_id = v.id
                AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = d.endpoint_pk) OFFSET 0) END
    ), restarted AS (
        -- An attempt that is running keeps its lease; the new cycle makes the next follow at once if it fails.
        UPDATE doorstep.backlog SET attempts = 0, cycle = cycle + 1, unfiltered = unfiltered OR NOT is_recovery,
            due_at = CASE WHEN due_at > now() OR lease_until > now() THEN greatest(now(), not_before) ELSE due_at END
        WHERE ctid = ANY (ARRAY(SELECT tid FROM taken WHERE restarts))
    ), reopened AS (
        DELETE FROM doorstep.results WHERE ctid = ANY (ARRAY(SELECT tid FROM taken WHERE status <> 'pending' AND lease IS NULL))
    ), reclaimed AS (
        -- One that was cancelled during an attempt takes its lease back, unless that attempt has just succeeded.
        DELETE FROM doorstep.results r USING taken t
        WHERE t.status <> 'pending' AND t.lease IS NOT NULL AND r.event_id = t.id AND r.endpoint_pk + 0 = t.endpoint_pk
          AND r.status = 'cancelled'
        RETURNING t.id, t.endpoint_pk, t.size, r.lease, r.lease_until, r.cycle, true
    ), added AS (
        INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, cycle, lease, lease_until, order_key, seq, unfiltered)
        SELECT id, endpoint_pk, CASE WHEN place.order_key IS NULL OR place.seq IS NOT NULL THEN greatest(now(), head.lease_until) END,
            size, coalesce(cycle, 0) + 1, lease, due.lease_until, place.order_key, place.seq, NOT (is_recovery OR was_cancelled)
        FROM (
            SELECT id, endpoint_pk, size, lease, lease_until, cycle, status = 'cancelled' AS was_cancelled
            FROM taken WHERE status <> 'pending' AND lease IS NULL
            UNION ALL
            SELECT * FROM reclaimed
            UNION ALL
            SELECT id, unnest(targets), size, NULL, NULL, NULL, cancelled FROM routed) due
        LEFT JOIN LATERAL (
            SELECT doorstep.order_key(v.ordering_key) AS order_key, v.seq FROM doorstep.events v
            WHERE (is_recovery OR was_cancelled) AND (SELECT ordered FROM doorstep.endpoints WHERE pk = due.endpoint_pk)
              AND v.id = due.id OFFSET 0) place ON true
        -- It must not start beside a later one of its key that is running.
        LEFT JOIN LATERAL (
            SELECT b.seq, b.lease_until FROM doorstep.backlog b
            WHERE place.order_key IS NOT NULL AND b.order_key = place.order_key AND b.endpoint_pk + 0 = due.endpoint_pk
            ORDER BY b.seq LIMIT 1) head ON head.seq > place.seq
        ORDER BY id
        ON CONFLICT DO NOTHING RETURNING endpoint_pk
    ), noted AS (
        UPDATE doorstep.events v SET unrouted = false, endpoint_deleted = false,
            off_endpoints = nullif(ARRAY(SELECT pk FROM unnest(v.off_endpoints) pk WHERE pk <> ALL (r.targets)), '{}')
        FROM routed r WHERE v.id = r.id AND r.targets <> '{}'
    ), lifted AS (
        UPDATE doorstep.cancellations SET lifted = true, unrouted = false WHERE event_id = ANY (ARRAY(
            SELECT id FROM taken WHERE cancelled UNION ALL SELECT id FROM routed WHERE cancelled AND targets <> '{}')))
    SELECT endpoint_pk, (SELECT org_pk FROM doorstep.endpoints WHERE pk = touched.endpoint_pk),
        count(*) FILTER (WHERE is_new), count(*) FILTER (WHERE NOT is_new)
    FROM (SELECT endpoint_pk, true AS is_new FROM added UNION ALL SELECT endpoint_pk, false FROM taken WHERE status = 'pending') touched
    GROUP BY endpoint_pk;
END $$;
