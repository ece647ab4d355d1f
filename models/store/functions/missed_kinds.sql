-- The ranges of the index events_missed_by_kind that hold what an endpoint has missed, and nothing else. It
-- reads one event of each of the app's ranges, so what only other endpoints missed costs next to nothing.
CREATE OR REPLACE FUNCTION doorstep.missed_kinds(endpoint bigint) RETURNS TABLE (off_hash bigint, type text)
LANGUAGE plpgsql STABLE ROWS 10
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_incremental_sort = off
AS $$
#variable_conflict use_column
DECLARE
    e doorstep.endpoints;
BEGIN
    SELECT * INTO e FROM doorstep.endpoints WHERE pk = endpoint;
    RETURN QUERY
    WITH RECURSIVE kinds (off_hash, type, off_endpoints) AS (
        SELECT (-9223372036854775808)::bigint, '' COLLATE "C", '{}'::bigint[]
        UNION ALL
        SELECT following.* FROM kinds k, LATERAL (
            SELECT hash_array_extended(v.off_endpoints, 0), v.type, v.off_endpoints FROM doorstep.events v
            WHERE v.app_pk = e.app_pk AND v.off_endpoints IS NOT NULL
              AND (hash_array_extended(v.off_endpoints, 0), v.type) > (k.off_hash, k.type)
            ORDER BY 1, 2 LIMIT 1) following)
    SELECT off_hash, type COLLATE "default" FROM kinds
    WHERE endpoint = ANY (off_endpoints) AND doorstep.filter_takes(e.event_types, type);
END $$;
