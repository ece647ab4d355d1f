-- An event takes its seq under its app's lock, which is held to the commit, so an app's numbers
-- become visible in order and a cursor misses none. Only Doorstep's own short transactions take the
-- lock: an event published from SQL is numbered after its commit, by number_events.
-- Apps share 1,024 locks, which bounds what a transaction takes of Postgres's table of locks.
CREATE OR REPLACE FUNCTION doorstep.lock_feeds(app_pks bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1685024626, stripe)
    FROM (SELECT DISTINCT (pk % 1024)::integer AS stripe FROM unnest(app_pks) pk ORDER BY 1) stripes;
END $$;
