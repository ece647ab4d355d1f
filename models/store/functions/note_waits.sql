-- Notes that endpoints are waiting for a ceiling. For a budget, seconds is how long for. For
-- max_in_flight, null means until further notice and 0 until now. The reason clear ends such a notice.
CREATE OR REPLACE FUNCTION doorstep.note_waits(endpoint_pks bigint[], reasons text[], seconds float8[]) RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT pk, reason, coalesce(clock_timestamp() + make_interval(secs => s), 'infinity') AS until
        FROM unnest(endpoint_pks, reasons, seconds) WITH ORDINALITY u (pk, reason, s, n) ORDER BY pk, n
    LOOP
        UPDATE doorstep.endpoints SET
            no_budget_until = CASE m.reason WHEN 'per_minute' THEN m.until ELSE no_budget_until END,
            no_own_budget_until = CASE m.reason WHEN 'endpoint_per_minute' THEN m.until ELSE no_own_budget_until END,
            no_slot_until = CASE m.reason
                WHEN 'max_in_flight' THEN greatest(no_slot_until, m.until)
                WHEN 'clear' THEN least(no_slot_until, m.until)
                ELSE no_slot_until END
        WHERE pk = m.pk;
    END LOOP;
END $$;
