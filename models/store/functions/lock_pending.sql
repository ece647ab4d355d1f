-- Locks the pending deliveries of events that the caller has locked: all, or those to one endpoint. It returns the
-- events with one that someone else has locked, since to wait for it could deadlock with the recording of attempts.
CREATE OR REPLACE FUNCTION doorstep.lock_pending(event_ids uuid[], endpoint bigint, OUT busy uuid[], OUT org_pks bigint[])
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
DECLARE
    endpoint_pks bigint[];
BEGIN
    SELECT array_agg(event_id) FILTER (WHERE locked IS NULL), array_agg(DISTINCT endpoint_pk) INTO busy, endpoint_pks
    FROM (
        SELECT b.event_id, b.endpoint_pk, (SELECT true FROM doorstep.backlog WHERE ctid = b.ctid FOR UPDATE SKIP LOCKED) AS locked
        FROM doorstep.backlog b
        WHERE b.event_id = ANY (event_ids) AND (endpoint IS NULL OR b.endpoint_pk = endpoint) OFFSET 0) pending;
    org_pks := ARRAY(SELECT DISTINCT org_pk FROM doorstep.endpoints WHERE pk = ANY (endpoint_pks));
END $$;
