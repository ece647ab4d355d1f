-- Publishes delivery.failed for those of record_attempts' reports that ended their deliveries so, if an endpoint of
-- the system app takes it. An attempt's error is left out, since it can quote the receiver.
CREATE OR REPLACE FUNCTION doorstep.publish_failures(
    tids tid[], finished tid[], kinds text[], event_ids uuid[], endpoint_pks bigint[], status_codes integer[], durations integer[])
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM doorstep.endpoints
        WHERE app_pk = doorstep.system_app() AND environment = 'live' AND status = 'active' AND deleted_at IS NULL
          AND doorstep.filter_takes(event_types, 'delivery.failed'))
    THEN
        RETURN;
    END IF;
    PERFORM doorstep.publish_system_events(
        array_agg('delivery.failed'::text), array_agg(r.endpoint_pk),
        array_agg(coalesce((SELECT caller_id FROM doorstep.events WHERE id = r.event_id) COLLATE "default",
            'evt_' || replace(r.event_id::text, '-', ''))),
        array_agg(coalesce('HTTP ' || r.status_code, CASE WHEN r.duration_ms IS NULL THEN 'an expression failed' ELSE 'no answer' END)))
    FROM unnest(tids, kinds, event_ids, endpoint_pks, status_codes, durations) r (tid, kind, event_id, endpoint_pk, status_code, duration_ms)
    WHERE r.kind = 'failed' AND r.tid = ANY (finished)
      AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = r.endpoint_pk);
END $$;
