-- Cancels events that the caller has locked, with their pending deliveries. With an endpoint it cancels only their way
-- to that one, and leaves the events unmarked. A lease moves to the result, where record_cancelled ends it.
-- It returns whether any was still running.
CREATE OR REPLACE FUNCTION doorstep.cancel_events(event_ids uuid[], endpoint bigint) RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    leased boolean;
    missed uuid[];
BEGIN
    UPDATE doorstep.results SET status = 'cancelled'
    WHERE event_id = ANY (event_ids) AND (endpoint IS NULL OR endpoint_pk = endpoint) AND status NOT IN ('delivered', 'cancelled');

    WITH gone AS (
        DELETE FROM doorstep.backlog WHERE event_id = ANY (event_ids) AND (endpoint IS NULL OR endpoint_pk = endpoint)
        RETURNING event_id, endpoint_pk, attempts, lease, lease_until, cycle
    ), ended AS (
        INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status, lease, lease_until, cycle)
        SELECT event_id, endpoint_pk, attempts, 'cancelled', lease, lease_until, CASE WHEN lease IS NOT NULL THEN cycle END FROM gone)
    SELECT EXISTS (SELECT FROM gone WHERE lease_until > now()) INTO leased;

    IF endpoint IS NOT NULL THEN
        -- What it missed gets a delivery, which says why it was not recovered.
        missed := ARRAY(
            SELECT id FROM (SELECT id, off_endpoints FROM doorstep.events WHERE id = ANY (event_ids) OFFSET 0) v
            WHERE endpoint = ANY (off_endpoints));
        INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status)
        SELECT unnest(missed), endpoint, 0, 'cancelled' ON CONFLICT DO NOTHING;
        PERFORM doorstep.mark_routed(missed, ARRAY[endpoint]);
        RETURN leased;
    END IF;

    WITH event AS MATERIALIZED (
        SELECT id, app_pk, unrouted, off_endpoints IS NOT NULL AS was_missed FROM doorstep.events WHERE id = ANY (event_ids)
    ), marked AS (
        INSERT INTO doorstep.cancellations AS c (event_id, app_pk, unrouted) SELECT id, app_pk, unrouted FROM event
        ON CONFLICT (event_id) DO UPDATE SET at = now(), lifted = false, unrouted = excluded.unrouted WHERE c.lifted)
    SELECT array_agg(id) INTO missed FROM event WHERE unrouted OR was_missed;
    -- It is no longer skipped, or missed by anyone, and leaves the indexes of those that are.
    UPDATE doorstep.events SET unrouted = false, off_endpoints = NULL WHERE id = ANY (missed);
    RETURN leased;
END $$;
