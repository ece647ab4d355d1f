-- Deletes events that the caller has locked, with their deliveries, logs and tags. The backlog goes
-- first: that waits for any attempt being recorded, whose rows the later statements then see.
CREATE OR REPLACE FUNCTION doorstep.delete_events(event_ids uuid[]) RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    DELETE FROM doorstep.backlog WHERE event_id = ANY (event_ids);
    DELETE FROM doorstep.results WHERE event_id = ANY (event_ids);
    DELETE FROM doorstep.log WHERE event_id = ANY (event_ids);
    DELETE FROM doorstep.cancellations WHERE event_id = ANY (event_ids);
    WITH gone AS (DELETE FROM doorstep.events WHERE id = ANY (event_ids) RETURNING id, app_pk, tags)
    DELETE FROM doorstep.event_tags WHERE ctid = ANY (ARRAY(
        SELECT (
            SELECT ctid FROM doorstep.event_tags t
            WHERE t.tag = g.tag COLLATE "C" AND t.app_pk = g.app_pk AND t.event_id = g.id)
        FROM (SELECT id, app_pk, unnest(tags) AS tag FROM gone) g));
END $$;
