-- Deletes events that the caller has locked, and keeps their idempotency keys and callers' ids taken.
-- Only the digest stays: whoever repeats an id has just given it.
CREATE OR REPLACE FUNCTION doorstep.erase_events(event_ids uuid[]) RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
BEGIN
    -- OFFSET keeps the planner from the index of all the keys.
    INSERT INTO doorstep.erased_keys (event_id, app_pk, idempotency, environment)
    SELECT id, app_pk, idempotency, environment
    FROM (SELECT id, app_pk, idempotency, environment FROM doorstep.events WHERE id = ANY (event_ids) OFFSET 0) e
    WHERE idempotency IS NOT NULL;
    PERFORM doorstep.delete_events(event_ids);
END $$;
