-- For each organisation, a row for each endpoint that has work, with its oldest due deliveries; or one
-- row with a null endpoint. A known endpoint is read from its floor, which passes over the dead index
-- entries of what has just been delivered, and up to its want.
CREATE OR REPLACE FUNCTION doorstep.survey_orgs(org_pks bigint[], known bigint[], floors timestamptz[], wants integer[], default_want integer)
RETURNS TABLE (
    org_pk bigint, org_id text, paused boolean, per_minute integer, max_in_flight integer, timeout_seconds integer, surveyed_at timestamptz,
    endpoint_pk bigint, endpoint_id text, environment text, status text, failing boolean, has_healthy_peer boolean, lacks_slot boolean,
    no_budget_until timestamptz, probe_at timestamptz, event_ids uuid[], sizes integer[], oldest_due timestamptz, next_due timestamptz,
    urgent_ids uuid[], urgent_sizes integer[])
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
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
        FROM (
            SELECT pk, id, environment, status, failing_since, no_slot_until, no_budget_until, probe_at,
                array_position(known, pk) AS k
            FROM doorstep.endpoints WHERE org_pk = o.pk AND deleted_at IS NULL OFFSET 0) e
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
