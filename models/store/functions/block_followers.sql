-- Of a piece of an ordered endpoint's due deliveries, takes the due time from those that are behind another. They then
-- cost nothing until unblock_next gives it back. The lock on the one ahead makes its end wait, and so see this.
CREATE OR REPLACE FUNCTION doorstep.block_followers(endpoint bigint, piece integer) RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    UPDATE doorstep.backlog SET due_at = NULL, lease = NULL, lease_until = NULL, wait_reason = 'ordered'
    WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM doorstep.backlog WHERE ctid = b.tid FOR NO KEY UPDATE SKIP LOCKED)
        FROM (
            SELECT ctid AS tid, order_key, seq FROM doorstep.backlog
            WHERE endpoint_pk = endpoint AND due_at <= now() AND NOT urgent AND (lease_until IS NULL OR lease_until <= now())
            ORDER BY due_at LIMIT piece) b,
        LATERAL (
            SELECT FROM doorstep.backlog a WHERE a.order_key = b.order_key AND a.endpoint_pk + 0 = endpoint AND a.seq < b.seq
            ORDER BY a.seq DESC LIMIT 1 FOR KEY SHARE SKIP LOCKED) ahead));
END $$;
