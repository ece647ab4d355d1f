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
    SELECT e.org_pk, extract(epoch FROM min(CASE e.status
        WHEN 'active' THEN greatest(h.due_at, e.probe_at) WHEN 'auto_disabled' THEN now() ELSE h.due_at END) - now())::float8
    FROM doorstep.heads h, LATERAL (
        SELECT org_pk, status, probe_at FROM doorstep.endpoints WHERE pk = h.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
    GROUP BY e.org_pk;
END $$;
