-- Makes due a piece of the retries that were waiting when an endpoint's hold ended, within any Retry-After.
CREATE OR REPLACE FUNCTION doorstep.release_retries(endpoint bigint, piece integer) RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    e       record;
    reached timestamptz;
BEGIN
    SELECT release_from, held_until INTO e FROM doorstep.endpoints WHERE pk = endpoint AND release_from IS NOT NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    WITH waiting AS MATERIALIZED (
        SELECT ctid AS tid, due_at FROM doorstep.backlog
        WHERE endpoint_pk = endpoint AND due_at >= greatest(e.release_from, (SELECT clock_timestamp()))
          AND due_at > coalesce(not_before, '-infinity') AND coalesce(tried_at <= e.held_until, true)
        ORDER BY due_at LIMIT piece FOR UPDATE SKIP LOCKED
    ), released AS (
        UPDATE doorstep.backlog SET due_at = greatest(clock_timestamp(), not_before) WHERE ctid = ANY (ARRAY(SELECT tid FROM waiting))
    )
    SELECT CASE WHEN count(*) = piece THEN max(due_at) END INTO reached FROM waiting;
    -- Last, so that recording an attempt waits for no piece. A later hold's release starts afresh.
    UPDATE doorstep.endpoints SET release_from = reached WHERE pk = endpoint AND held_until = e.held_until;
END $$;
