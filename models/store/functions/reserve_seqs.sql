-- Reserves places in the feed for events of which the newest has the given id, and returns the first.
-- The caller holds lock_feeds.
--
-- A seq is a time in microseconds, moved on past the last one and the event's own. Unlike a counter,
-- the time does not go back with a restore or a failover, so an earlier cursor stays behind it.
CREATE OR REPLACE FUNCTION doorstep.reserve_seqs(count integer, newest uuid) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    first bigint := greatest((date_part('epoch', clock_timestamp()) * 1e6)::bigint, doorstep.event_micros(newest));
BEGIN
    -- Leaving the block by an error frees the lock at once, and does not undo setval.
    BEGIN
        PERFORM pg_advisory_xact_lock(1685024626, -5);
        first := greatest(first, nextval('doorstep.event_seq'));
        PERFORM setval('doorstep.event_seq', first + count);
        RAISE raise_exception;
    EXCEPTION WHEN raise_exception THEN
        RETURN first;
    END;
END $$;
