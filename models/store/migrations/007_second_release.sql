-- oldest program: 7

-- step: Let the log be deleted from in a database with a publication
ALTER TABLE doorstep.log REPLICA IDENTITY FULL;

-- step: Let the roll-ups be changed in a database with a publication
ALTER TABLE doorstep.rollups REPLICA IDENTITY FULL;

-- step: Note which transaction wrote each row of the outbox
-- A constant first, so that the table is not rewritten.
ALTER TABLE doorstep.outbox ADD written_by xid8 NOT NULL DEFAULT '0';
ALTER TABLE doorstep.outbox ALTER written_by SET DEFAULT pg_current_xact_id();

-- How far the outbox has been read. Its one row is replaced, not updated, so that it is always the index's last.
CREATE TABLE doorstep.outbox_bookmark (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    written_by xid8 NOT NULL DEFAULT pg_current_xact_id(),
    seen       pg_snapshot NOT NULL,
    -- Of the rows that seen shows, those that are left: their apps, and each one's first.
    app_pks    bigint[],
    event_ids  uuid[]
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

-- step: Index the outbox by transaction
CREATE INDEX CONCURRENTLY outbox_by_transaction ON doorstep.outbox (written_by);

-- step: Describe the feed's numbers
COMMENT ON COLUMN doorstep.events.numbered_at IS 'Set only where seq is a plain count, as at schema 6, and not a time';

-- step: Note who made each key
-- 'operator' or 'customer'. It was not recorded for earlier keys, which may be either's.
ALTER TABLE doorstep.keys ADD made_by text NOT NULL DEFAULT 'unknown';

-- step: Drop the functions that are no longer called
DROP FUNCTION IF EXISTS doorstep.lease_deliveries, doorstep.survey;
