-- Ends as skipped a piece of what an endpoint that is off has pending: what is due or, if Doorstep
-- turned it off, everything. It returns how many.
CREATE OR REPLACE FUNCTION doorstep.skip_deliveries(endpoint bigint, piece integer) RETURNS integer
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    e       doorstep.endpoints;
    tids    tid[];
    skipped integer;
BEGIN
    SELECT * INTO e FROM doorstep.endpoints WHERE pk = endpoint AND status <> 'active';
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    tids := ARRAY(
        SELECT ctid FROM doorstep.backlog
        WHERE endpoint_pk = endpoint AND due_at <= CASE e.status WHEN 'auto_disabled' THEN 'infinity' ELSE now() END
          AND (lease_until IS NULL OR lease_until <= now())
        ORDER BY due_at LIMIT piece FOR UPDATE SKIP LOCKED);
    IF e.ordered AND tids <> '{}' THEN
        -- Those that are blocked behind them would come due one at a time.
        tids := tids || ARRAY(
            SELECT behind.tid FROM doorstep.backlog b, LATERAL (
                SELECT ctid AS tid FROM doorstep.backlog f
                WHERE f.order_key = b.order_key AND f.endpoint_pk + 0 = endpoint AND f.seq > b.seq AND f.due_at IS NULL
                ORDER BY f.seq LIMIT piece / cardinality(tids) FOR UPDATE SKIP LOCKED) behind
            WHERE b.ctid = ANY (tids));
    END IF;
    WITH gone AS (
        DELETE FROM doorstep.backlog WHERE ctid = ANY (tids)
        RETURNING event_id, attempts, due_at, CASE WHEN due_at < now() - interval '1 s' THEN doorstep.wait_reason(e, due_at) END AS reason
    ), logged AS (
        INSERT INTO doorstep.log (event_id, endpoint_pk, at, waited_since, wait_reason, waits, outcome, error)
        SELECT event_id, endpoint, now(), CASE WHEN reason IS NOT NULL THEN due_at END, reason,
            CASE WHEN reason IS NOT NULL THEN doorstep.waits_to_log(endpoint, due_at, now()) END, 'skipped', 'the endpoint was off'
        FROM gone
    )
    INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status)
    SELECT event_id, endpoint, attempts, 'skipped' FROM gone
    ON CONFLICT (event_id, endpoint_pk) DO UPDATE SET attempts = excluded.attempts, status = excluded.status;
    GET DIAGNOSTICS skipped = ROW_COUNT;
    RETURN skipped;
END $$;
