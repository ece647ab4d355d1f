-- For each organisation, a row for each endpoint that has work, with its oldest due deliveries; or one
-- row with a null endpoint. A known endpoint is read from its floor, which passes over the dead index
-- entries of what has just been delivered, and up to its want.
CREATE FUNCTION doorstep.survey(org_pks bigint[], known bigint[], floors timestamptz[], wants integer[], default_want integer)
RETURNS TABLE (
    org_pk bigint, org_id text, paused boolean, per_minute integer, max_in_flight integer, timeout_seconds integer, surveyed_at timestamptz,
    endpoint_pk bigint, endpoint_id text, environment text, status text, failing boolean, has_healthy_peer boolean, lacks_slot boolean,
    no_budget_until timestamptz, probe_at timestamptz, event_ids uuid[], sizes integer[], oldest_due timestamptz, next_due timestamptz,
    urgent_ids uuid[], urgent_sizes integer[])
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    asked_at timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    SELECT o.pk, o.id COLLATE "default", o.paused, o.per_minute, o.max_in_flight, o.timeout_seconds, asked_at, w.*
    FROM doorstep.orgs o
    LEFT JOIN LATERAL (
        SELECT e.pk, e.id, e.environment, e.status, e.failing_since IS NOT NULL,
            (SELECT r.has_healthy_peer FROM doorstep.routes r WHERE r.endpoint_pk = e.pk),
            e.no_slot_until = 'infinity', greatest(e.no_budget_until, asked_at), e.probe_at, due.event_ids, due.sizes, due.oldest, later.due_at,
            resent.event_ids, resent.sizes
        FROM (SELECT *, array_position(known, pk) AS k FROM doorstep.endpoints WHERE org_pk = o.pk AND deleted_at IS NULL OFFSET 0) e
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) AS event_ids, array_agg(size) AS sizes, min(due_at) AS oldest FROM (
                SELECT event_id, size, due_at FROM doorstep.backlog
                WHERE endpoint_pk = e.pk AND due_at BETWEEN coalesce(floors[e.k], '-infinity') AND asked_at
                  AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY due_at LIMIT coalesce(wants[e.k], default_want)) head) due
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) AS event_ids, array_agg(size) AS sizes FROM (
                SELECT event_id, size FROM doorstep.backlog
                WHERE due.oldest IS NOT NULL AND endpoint_pk = e.pk AND urgent AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY cycle LIMIT 16) head) resent
        LEFT JOIN LATERAL (
            SELECT due_at FROM doorstep.backlog WHERE endpoint_pk = e.pk AND due_at > asked_at ORDER BY due_at LIMIT 1) later ON true
        WHERE due.oldest IS NOT NULL OR later.due_at IS NOT NULL OR e.no_slot_until = 'infinity') w ON true
    WHERE o.pk = ANY (org_pks) AND o.deleted_at IS NULL;
END $$;

-- If a held endpoint's probe is due, sets the time of the next and returns the due delivery tried least recently.
CREATE FUNCTION doorstep.claim_probe(endpoint bigint) RETURNS TABLE (event_id uuid, size integer)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    UPDATE doorstep.endpoints
    SET probe_gap_seconds = least(2 * probe_gap_seconds, 60), probe_at = now() + make_interval(secs => least(2 * probe_gap_seconds, 60))
    WHERE pk = endpoint AND probe_at <= now();
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- One that was never tried is usually at hand, which spares sorting the backlog.
    RETURN QUERY SELECT event_id, size FROM doorstep.backlog
        WHERE endpoint_pk = endpoint AND due_at <= now() AND tried_at IS NULL AND (lease_until IS NULL OR lease_until <= now())
        ORDER BY due_at LIMIT 1;
    IF NOT FOUND THEN
        RETURN QUERY SELECT event_id, size FROM doorstep.backlog
            WHERE endpoint_pk = endpoint AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())
            ORDER BY tried_at LIMIT 1;
    END IF;
END $$;

-- When each endpoint's first free delivery is due. It reads one index entry an endpoint, so its cost
-- does not grow with a backlog's length, nor with idle organisations.
CREATE RECURSIVE VIEW doorstep.heads (endpoint_pk, due_at) AS
    SELECT 0::bigint, NULL::timestamptz
    UNION ALL
    SELECT b.* FROM heads h, LATERAL (
        SELECT endpoint_pk, due_at FROM doorstep.backlog
        WHERE endpoint_pk > h.endpoint_pk AND due_at > '-infinity' AND (lease_until IS NULL OR lease_until <= now())
        ORDER BY endpoint_pk, due_at LIMIT 1) b;

-- When each organisation with pending deliveries next has something to do.
CREATE FUNCTION doorstep.sweep() RETURNS TABLE (org_pk bigint, due_in float8)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT e.org_pk, extract(epoch FROM min(CASE e.status
        WHEN 'active' THEN greatest(h.due_at, e.probe_at) WHEN 'auto_disabled' THEN now() ELSE h.due_at END) - now())::float8
    FROM doorstep.heads h, LATERAL (SELECT * FROM doorstep.endpoints WHERE pk = h.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
    GROUP BY e.org_pk;
END $$;

-- A seq that is below every event of the app created at or after since, found by bisection.
CREATE FUNCTION doorstep.feed_position(app bigint, since timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    low   bigint := 0;
    high  bigint := (SELECT coalesce(max(seq), 0) FROM doorstep.events WHERE app_pk = app AND seq > 0);
    probe record;
BEGIN
    WHILE low < high LOOP
        SELECT seq, numbered_at INTO probe FROM doorstep.events WHERE app_pk = app AND seq > (low + high) / 2 ORDER BY seq LIMIT 1;
        -- The margin is for a publishing process whose clock is ahead of the database's.
        IF probe.numbered_at < since - interval '2 s' THEN
            low := probe.seq;
        ELSE
            high := (low + high) / 2;
        END IF;
    END LOOP;
    RETURN low;
END $$;

-- These functions keep their plans, and their tables go from empty to millions of rows between two
-- analyses. The settings leave the planner only the index paths that the queries were written for.
DO $$
DECLARE
    f regprocedure;
BEGIN
    FOR f IN SELECT oid FROM pg_proc WHERE pronamespace = 'doorstep'::regnamespace AND proname IN (
        'publish_requests', 'publish', 'drain_outbox', 'lease_deliveries', 'record_attempts', 'end_hold', 'mark_waits',
        'skip_deliveries', 'survey', 'claim_probe', 'sweep', 'feed_position')
    LOOP
        EXECUTE format('ALTER FUNCTION %s SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off
            SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_sort = off
            SET max_parallel_workers_per_gather = 0', f);
    END LOOP;
END $$;
