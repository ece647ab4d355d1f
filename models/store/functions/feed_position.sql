-- A seq that is below every event of the app created at or after since, found by bisection.
CREATE OR REPLACE FUNCTION doorstep.feed_position(app bigint, since timestamptz) RETURNS bigint
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    -- The margin is for events whose seq is not a time; see events.numbered_at.
    bound bigint := extract(epoch FROM since - interval '2 s') * 1000000;
    low   bigint := 0;
    high  bigint := (SELECT coalesce(max(seq), 0) FROM doorstep.events WHERE app_pk = app AND seq > 0);
    probe record;
BEGIN
    WHILE low < high LOOP
        SELECT seq, greatest(seq, doorstep.event_micros(id), extract(epoch FROM numbered_at) * 1000000) AS micros
        INTO probe FROM doorstep.events WHERE app_pk = app AND seq > (low + high) / 2 ORDER BY seq LIMIT 1;
        IF probe.micros < bound THEN
            low := probe.seq;
        ELSE
            high := (low + high) / 2;
        END IF;
    END LOOP;
    RETURN low;
END $$;
