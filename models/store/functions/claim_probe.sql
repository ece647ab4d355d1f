-- If a held endpoint's probe is due, sets the time of the next and returns the due delivery tried least recently.
CREATE OR REPLACE FUNCTION doorstep.claim_probe(endpoint bigint) RETURNS TABLE (event_id uuid, size integer)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_column
BEGIN
    UPDATE doorstep.endpoints
    SET probe_gap_seconds = least(2 * probe_gap_seconds, 60), probe_at = now() + make_interval(secs => least(2 * probe_gap_seconds, 60))
    WHERE pk = endpoint AND probe_at <= now();
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- One that was never tried is usually at hand, which spares sorting the backlog.
    RETURN QUERY SELECT event_id, size FROM doorstep.backlog
        WHERE endpoint_pk = endpoint AND due_at <= now() AND tried_at IS NULL AND (lease_until IS NULL OR lease_until <= now())
          AND (SELECT true FROM doorstep.ahead_of(endpoint, order_key, seq, urgent)) IS NULL
        ORDER BY due_at LIMIT 1;
    IF NOT FOUND THEN
        RETURN QUERY SELECT event_id, size FROM doorstep.backlog
            WHERE endpoint_pk = endpoint AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())
              AND (SELECT true FROM doorstep.ahead_of(endpoint, order_key, seq, urgent)) IS NULL
            ORDER BY tried_at LIMIT 1;
    END IF;
END $$;
