-- However deliveries end, makes due the next of each ordering key among them. If that one is still behind another,
-- it is blocked again. The lock passes on to the one after it if it is ending too.
CREATE OR REPLACE FUNCTION doorstep.unblock_next() RETURNS trigger
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
DECLARE
    followers tid[];
BEGIN
    IF NOT EXISTS (SELECT FROM ended WHERE order_key IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    followers := ARRAY(
        SELECT next.tid
        FROM (SELECT order_key, endpoint_pk, min(seq) AS seq FROM ended WHERE order_key IS NOT NULL GROUP BY 1, 2 ORDER BY 3) k,
        LATERAL (
            SELECT ctid AS tid, due_at FROM doorstep.backlog b
            WHERE b.order_key = k.order_key AND b.endpoint_pk + 0 = k.endpoint_pk AND b.seq > k.seq
            ORDER BY b.seq LIMIT 1 FOR NO KEY UPDATE) next
        WHERE next.due_at IS NULL);
    UPDATE doorstep.backlog SET due_at = clock_timestamp() WHERE ctid = ANY (followers);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER unblock_next AFTER DELETE ON doorstep.backlog REFERENCING OLD TABLE AS ended
    FOR EACH STATEMENT EXECUTE FUNCTION doorstep.unblock_next();
