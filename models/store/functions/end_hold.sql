-- Starts the count of failures again and, if the endpoint was held, ends the hold.
-- With release, all that it had pending becomes due: a few at once, and the rest in pieces, by a worker.
CREATE OR REPLACE FUNCTION doorstep.end_hold(endpoint bigint, release boolean) RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    ended_at timestamptz := clock_timestamp();
BEGIN
    UPDATE doorstep.endpoints SET failures_in_a_row = 0, probe_at = NULL, probe_gap_seconds = NULL, held_until = ended_at,
        release_from = CASE WHEN release THEN ended_at ELSE release_from END
    WHERE pk = endpoint AND probe_at IS NOT NULL;
    IF NOT FOUND THEN
        UPDATE doorstep.endpoints SET failures_in_a_row = 0 WHERE pk = endpoint AND failures_in_a_row > 0;
        RETURN false;
    END IF;
    PERFORM doorstep.release_retries(endpoint, 100);
    RETURN true;
END $$;
