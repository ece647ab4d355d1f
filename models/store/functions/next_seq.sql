-- The lowest seq that these apps' next events may take, the newest of which has the given id.
-- The caller holds lock_feeds.
--
-- A seq is a time in microseconds, moved on past the app's last one and the event's own. Unlike a
-- counter, the time does not go back with a restore or a failover, so an earlier cursor stays behind it.
CREATE OR REPLACE FUNCTION doorstep.next_seq(app_pks bigint[], newest uuid) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    RETURN greatest(
        (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
        doorstep.event_micros(newest),
        (SELECT max(last.seq) + 1 FROM (SELECT DISTINCT unnest(app_pks) AS pk) a, LATERAL (
            SELECT seq FROM doorstep.events WHERE app_pk = a.pk AND seq > 0 ORDER BY seq DESC LIMIT 1) last));
END $$;
