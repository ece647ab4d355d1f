-- Reads a page of an organisation's endpoints for each request n: those with a pk above its after and up to its
-- through, page_size at most. It gives a row for each that has work, with up to the request's want of its oldest
-- due deliveries, less those that are behind another in its order; or one row with a null endpoint; or none
-- if the organisation is deleted.
--
-- Deliveries are read from a floor, which passes over the dead index entries of what has just been delivered.
-- It is the endpoint's own if that is known, and else the request's.
CREATE OR REPLACE FUNCTION doorstep.survey_orgs(
    org_pks bigint[], afters bigint[], throughs bigint[], wants integer[], page_floors timestamptz[],
    known bigint[], floors timestamptz[], page_size integer)
RETURNS TABLE (
    n integer, org_id text, paused boolean, all_paused boolean, per_minute integer, max_in_flight integer, timeout_seconds integer,
    surveyed_at timestamptz, scanned integer, last_pk bigint,
    endpoint_pk bigint, endpoint_id text, environment text, status text, failing boolean, has_healthy_peer boolean,
    lacks_slot boolean, releasing boolean, unsorted boolean, own_per_minute integer,
    no_budget_until timestamptz, no_own_budget_until timestamptz, rest_until timestamptz, probe_at timestamptz,
    event_ids uuid[], sizes integer[], oldest_due timestamptz, next_due timestamptz, urgent_ids uuid[], urgent_sizes integer[])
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
    SELECT r.n::integer, o.id COLLATE "default", o.paused, (SELECT i.paused FROM doorstep.pause i WHERE i.only_row),
        o.per_minute, o.max_in_flight, o.timeout_seconds, asked_at,
        cardinality(page.pks), coalesce(page.pks[cardinality(page.pks)], r.after), w.*
    FROM unnest(org_pks, afters, throughs, wants, page_floors) WITH ORDINALITY r (org_pk, after, through, want, floor, n)
    CROSS JOIN LATERAL (
        SELECT id, paused, per_minute, max_in_flight, timeout_seconds FROM doorstep.orgs
        WHERE pk = r.org_pk AND deleted_at IS NULL OFFSET 0) o
    CROSS JOIN LATERAL (
        SELECT ARRAY(
            SELECT pk FROM doorstep.endpoints
            WHERE (org_pk, pk) > (r.org_pk, r.after) AND (org_pk, pk) <= (r.org_pk, r.through)
            ORDER BY org_pk, pk LIMIT page_size) AS pks OFFSET 0) page
    LEFT JOIN LATERAL (
        SELECT e.pk, e.id, e.environment, e.status, e.failing_since IS NOT NULL,
            (SELECT has_healthy_peer FROM doorstep.routes WHERE endpoint_pk = e.pk),
            e.no_slot_until = 'infinity', e.release_from IS NOT NULL,
            e.reordering OR due.any_behind IS TRUE, coalesce(e.per_minute, 0),
            greatest(e.no_budget_until, asked_at), greatest(e.no_own_budget_until, asked_at),
            greatest(e.rest_until, asked_at), e.probe_at,
            due.event_ids, due.sizes, due.oldest, later.due_at, resent.event_ids, resent.sizes
        FROM unnest(page.pks) listed (pk)
        CROSS JOIN LATERAL (
            SELECT pk, id, environment, status, failing_since, no_slot_until, no_budget_until, rest_until, probe_at, release_from,
                per_minute, no_own_budget_until, reorder_from IS NOT NULL AS reordering,
                coalesce(floors[array_position(known, pk)], r.floor, '-infinity') AS floor
            FROM doorstep.endpoints WHERE pk = listed.pk AND deleted_at IS NULL OFFSET 0) e
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) FILTER (WHERE is_free) AS event_ids, array_agg(size) FILTER (WHERE is_free) AS sizes,
                min(due_at) AS oldest, NOT bool_and(is_free) AS any_behind
            FROM (
                SELECT event_id, size, due_at, NOT e.reordering AND (
                    order_key IS NULL OR (SELECT true FROM doorstep.ahead_of(e.pk, order_key, seq, urgent)) IS NULL) AS is_free
                FROM doorstep.backlog
                WHERE endpoint_pk = e.pk AND due_at BETWEEN e.floor AND asked_at
                  AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY due_at LIMIT r.want) head) due
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) AS event_ids, array_agg(size) AS sizes FROM (
                SELECT event_id, size FROM doorstep.backlog
                WHERE due.oldest IS NOT NULL AND endpoint_pk = e.pk AND urgent AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY cycle LIMIT 16) head) resent
        LEFT JOIN LATERAL (
            SELECT due_at FROM doorstep.backlog WHERE endpoint_pk = e.pk AND due_at > asked_at ORDER BY due_at LIMIT 1) later ON true
        WHERE due.oldest IS NOT NULL OR later.due_at IS NOT NULL OR e.no_slot_until = 'infinity' OR e.release_from IS NOT NULL
           OR e.reordering) w ON true;
END $$;
