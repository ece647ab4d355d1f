-- For each app that has rows in the outbox, an id that none of them is below. most bounds how many of
-- the rows that came after the bookmark are looked at; with null the answer is complete.
--
-- Beside an old snapshot, such as pg_dump's, deleted rows stay in the indexes. The bookmark keeps
-- every reader of the outbox off them. It is on the way of every publish, so it uses its caller's planner settings.
CREATE OR REPLACE FUNCTION doorstep.outbox_heads(most integer) RETURNS TABLE (app_pk bigint, event_id uuid)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    bookmark record;
BEGIN
    -- A bookmark that was copied from another server, as by a restore, speaks of that server's transactions.
    SELECT seen, app_pks, event_ids INTO bookmark
    FROM (SELECT xmin, written_by, seen, app_pks, event_ids FROM doorstep.outbox_bookmark ORDER BY pk DESC LIMIT 1) latest
    WHERE xmin = written_by::xid;

    RETURN QUERY
    SELECT app_pk, min(event_id::text COLLATE "C")::uuid FROM (
        SELECT app_pk, event_id FROM unnest(bookmark.app_pks, bookmark.event_ids) left_over (app_pk, event_id)
        UNION ALL
        (SELECT o.app_pk, o.event_id FROM pg_snapshot_xip(bookmark.seen) was_open, LATERAL (
            SELECT app_pk, event_id FROM doorstep.outbox WHERE written_by = was_open OFFSET 0) o LIMIT most)
        UNION ALL
        (SELECT app_pk, event_id FROM doorstep.outbox
         WHERE written_by >= coalesce(pg_snapshot_xmax(bookmark.seen), '0') LIMIT most)) waiting
    GROUP BY app_pk;
END $$;
