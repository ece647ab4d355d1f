-- Notes attempts as usage, before they are logged. The arguments are record_attempts's. An attempt counts though its
-- delivery was cancelled or erased while it ran. A delivery counts as delivered once.
CREATE OR REPLACE FUNCTION doorstep.note_attempts(
    tids tid[], finished tid[], event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], kinds text[], live_apps bigint[])
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO doorstep.usage_notes (at, attempts, delivered, failed)
    SELECT clock_timestamp(), array_agg(app_pk),
        array_agg(app_pk) FILTER (WHERE kind = 'delivered' AND (r.cycle = 0 OR (
            SELECT true FROM doorstep.log l
            WHERE l.event_id = r.event_id AND l.endpoint_pk = r.endpoint_pk AND l.outcome = 'delivered' LIMIT 1) IS NULL)),
        array_agg(app_pk) FILTER (WHERE CASE WHEN kind = 'failed' THEN tid = ANY (finished) END)
    FROM unnest(tids, event_ids, endpoint_pks, tokens, cycles, kinds, live_apps) r (tid, event_id, endpoint_pk, token, cycle, kind, app_pk)
    WHERE app_pk IS NOT NULL AND kind IN ('delivered', 'failed') AND (tid IS NOT NULL OR coalesce(
        (SELECT false FROM doorstep.backlog b WHERE b.event_id = r.event_id AND b.endpoint_pk + 0 = r.endpoint_pk),
        (SELECT d.lease IS NOT DISTINCT FROM r.token FROM doorstep.results d WHERE d.event_id = r.event_id AND d.endpoint_pk + 0 = r.endpoint_pk),
        true))
    HAVING count(*) > 0;
END $$;
