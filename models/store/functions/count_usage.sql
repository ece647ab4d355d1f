-- Adds a piece of usage_notes to the days' counts, and returns whether there may be more.
CREATE OR REPLACE FUNCTION doorstep.count_usage() RETURNS boolean
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    piece constant integer := 5000;
    taken integer;
BEGIN
    PERFORM pg_advisory_xact_lock(1685024626, -61);
    WITH notes AS (
        DELETE FROM doorstep.usage_notes WHERE ctid = ANY (ARRAY(SELECT ctid FROM doorstep.usage_notes LIMIT piece))
        RETURNING (at AT TIME ZONE 'UTC')::date AS day, events, attempts, delivered, failed
    ), by_app AS (
        SELECT day, app_pk, sum(e) AS events, sum(a) AS attempts, sum(d) AS delivered, sum(f) AS failed FROM (
            SELECT day, unnest(events) AS app_pk, 1 AS e, 0 AS a, 0 AS d, 0 AS f FROM notes
            UNION ALL SELECT day, unnest(attempts), 0, 1, 0, 0 FROM notes
            UNION ALL SELECT day, unnest(delivered), 0, 0, 1, 0 FROM notes
            UNION ALL SELECT day, unnest(failed), 0, 0, 0, 1 FROM notes) one_each
        GROUP BY day, app_pk
    ), counted AS (
        INSERT INTO doorstep.usage AS u (org_id, day, events, attempts, delivered, failed)
        SELECT o.id, day, sum(events), sum(attempts), sum(delivered), sum(failed)
        FROM by_app, LATERAL (
            SELECT o.id FROM doorstep.apps a JOIN doorstep.orgs o ON o.pk = a.org_pk
            WHERE a.pk = by_app.app_pk AND a.pk <> doorstep.system_app() OFFSET 0) o
        GROUP BY o.id, day
        ON CONFLICT (org_id, day) DO UPDATE SET events = u.events + excluded.events, attempts = u.attempts + excluded.attempts,
            delivered = u.delivered + excluded.delivered, failed = u.failed + excluded.failed
    )
    SELECT count(*) INTO taken FROM notes;
    RETURN taken = piece;
END $$;
