-- Numbers committed events from the outbox, a piece for each of some apps, and says whose they were.
CREATE OR REPLACE FUNCTION doorstep.drain_outbox() RETURNS TABLE (org_pk bigint)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    piece    constant integer := 200;
    snapshot pg_snapshot;
    waiting  bigint[];
    heads    uuid[];
    served   bigint[];
    taken    uuid[];
BEGIN
    IF NOT EXISTS (SELECT FROM doorstep.outbox_heads(1)) THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(1685024626, -4); -- one writer of the bookmark at a time
    SELECT pg_current_snapshot(), array_agg(h.app_pk), array_agg(h.event_id) INTO snapshot, waiting, heads
    FROM (SELECT app_pk, event_id FROM doorstep.outbox_heads(NULL) ORDER BY random()) h;
    IF waiting IS NULL THEN
        RETURN;
    END IF;

    served := waiting[:piece];
    PERFORM doorstep.lock_feeds(served);
    WITH gone AS (
        DELETE FROM doorstep.outbox WHERE ctid = ANY (ARRAY(
            SELECT o.ctid FROM unnest(served, heads[:piece]) h (app_pk, event_id), LATERAL (
                SELECT ctid FROM doorstep.outbox WHERE app_pk = h.app_pk AND event_id >= h.event_id
                ORDER BY event_id LIMIT piece / cardinality(served)) o))
        RETURNING event_id)
    SELECT coalesce(array_agg(event_id), '{}') INTO taken FROM gone;
    PERFORM doorstep.number_events(taken);
    PERFORM doorstep.drop_orphans(taken);

    DELETE FROM doorstep.outbox_bookmark WHERE pk = (SELECT pk FROM doorstep.outbox_bookmark ORDER BY pk DESC LIMIT 1);
    INSERT INTO doorstep.outbox_bookmark (seen, app_pks, event_ids)
    SELECT snapshot, array_agg(h.app_pk), array_agg(left_over.event_id)
    FROM unnest(waiting, heads) h (app_pk, event_id), LATERAL (
        SELECT event_id FROM doorstep.outbox WHERE app_pk = h.app_pk AND event_id >= h.event_id ORDER BY event_id LIMIT 1) left_over;

    RETURN QUERY SELECT DISTINCT a.org_pk FROM doorstep.apps a WHERE a.pk = ANY (served);
END $$;
