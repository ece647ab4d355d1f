-- When each organisation with pending deliveries next has something to do.
CREATE OR REPLACE FUNCTION doorstep.sweep() RETURNS TABLE (org_pk bigint, due_in float8)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT e.org_pk, extract(epoch FROM min(CASE
        WHEN e.status = 'auto_disabled' OR e.release_from IS NOT NULL OR e.reorder_from IS NOT NULL THEN now()
        WHEN e.status = 'active' THEN greatest(h.due_at, e.probe_at, e.no_budget_until, e.no_own_budget_until, e.rest_until)
        ELSE h.due_at END) - now())::float8
    FROM doorstep.heads h, LATERAL (
        SELECT org_pk, status, probe_at, no_budget_until, no_own_budget_until, rest_until, release_from, reorder_from
        FROM doorstep.endpoints WHERE pk = h.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
    WHERE e.status <> 'active'
       OR (e.org_pk NOT IN (SELECT pk FROM doorstep.orgs WHERE paused) AND NOT (SELECT paused FROM doorstep.pause WHERE only_row))
    GROUP BY e.org_pk;
END $$;
