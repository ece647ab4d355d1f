-- Gives events their places in the feed, in the order of their ids. The caller holds lock_feeds.
CREATE OR REPLACE FUNCTION doorstep.number_events(event_ids uuid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    in_order  uuid[] := ARRAY(SELECT unnest(event_ids) ORDER BY 1);
    first_seq bigint := doorstep.reserve_seqs(cardinality(in_order), in_order[cardinality(in_order)]);
BEGIN
    FOR n IN 1 .. cardinality(in_order) LOOP
        UPDATE doorstep.events SET seq = first_seq + n - 1 WHERE id = in_order[n] AND seq IS NULL;
    END LOOP;
    -- Their deliveries to ordered endpoints have waited for this.
    UPDATE doorstep.backlog b SET seq = (SELECT seq FROM doorstep.events WHERE id = b.event_id), due_at = coalesce(due_at, now())
    WHERE event_id = ANY (in_order) AND order_key + 0 IS NOT NULL AND seq IS NULL;
END $$;
