-- The pk of the outbox's first row, or null if it is empty. seen is an earlier snapshot, or null for none, and
-- seen_head what this returned under it. A row with a lower pk can still come, from a transaction that seen does not show.
--
-- Beside an old snapshot, such as pg_dump's, deleted rows stay in the indexes. This keeps the relay off them.
CREATE OR REPLACE FUNCTION doorstep.relay_head(seen pg_snapshot, seen_head bigint) RETURNS bigint
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
AS $$
BEGIN
    IF seen IS NULL THEN
        RETURN (SELECT pk FROM doorstep.relay_outbox ORDER BY pk LIMIT 1);
    END IF;
    RETURN (
        SELECT min(pk) FROM (
            (SELECT pk FROM doorstep.relay_outbox WHERE pk >= seen_head ORDER BY pk LIMIT 1)
            UNION ALL
            SELECT o.pk FROM pg_snapshot_xip(seen) was_open, LATERAL (
                SELECT pk FROM doorstep.relay_outbox WHERE written_by = was_open OFFSET 0) o
            UNION ALL
            (SELECT pk FROM doorstep.relay_outbox WHERE written_by >= pg_snapshot_xmax(seen) OFFSET 0)) waiting);
END $$;
