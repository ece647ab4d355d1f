-- Gives a piece of an endpoint's pending deliveries their places in the order or, if it is not ordered, takes those away.
-- It returns false if there was no such work.
CREATE OR REPLACE FUNCTION doorstep.reorder_backlog(endpoint bigint, piece integer) RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    e      record;
    events uuid[];
BEGIN
    SELECT app_pk, ordered, reorder_from INTO e FROM doorstep.endpoints WHERE pk = endpoint AND reorder_from IS NOT NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM doorstep.lock_feeds(ARRAY[e.app_pk]); -- so that no event is stored or numbered unseen
    events := ARRAY(
        SELECT event_id FROM doorstep.backlog WHERE endpoint_pk = endpoint AND event_id > e.reorder_from ORDER BY event_id LIMIT piece);
    UPDATE doorstep.backlog b SET (order_key, seq, due_at) = (
        SELECT CASE WHEN e.ordered THEN doorstep.order_key(v.ordering_key) END, CASE WHEN e.ordered THEN v.seq END,
            CASE WHEN v.seq IS NOT NULL OR NOT e.ordered THEN coalesce(b.due_at, now()) END
        FROM doorstep.events v WHERE v.id = b.event_id)
    WHERE b.event_id = ANY (events) AND b.endpoint_pk + 0 = endpoint;
    -- A change meanwhile has started it afresh.
    UPDATE doorstep.endpoints SET reorder_from = events[piece]
    WHERE pk = endpoint AND ordered = e.ordered AND reorder_from = e.reorder_from;
    RETURN true;
END $$;
