-- Removes what a product's transaction stored for an app or endpoint that was deleted before it committed.
-- The purge could not see those rows. The caller has locked the events.
CREATE OR REPLACE FUNCTION doorstep.drop_orphans(event_ids uuid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    homeless uuid[] := ARRAY(
        SELECT v.id FROM doorstep.events v WHERE v.id = ANY (event_ids)
        AND (SELECT deleted_at IS NULL FROM doorstep.apps WHERE pk = v.app_pk) IS NOT TRUE);
    rerouted uuid[];
BEGIN
    IF homeless <> '{}' THEN
        PERFORM doorstep.delete_events(homeless);
    END IF;
    WITH gone AS (
        DELETE FROM doorstep.backlog b WHERE b.event_id = ANY (event_ids)
        AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = b.endpoint_pk) IS NOT TRUE
        RETURNING b.event_id)
    SELECT array_agg(event_id) INTO rerouted FROM gone;
    UPDATE doorstep.events v SET unrouted = true, endpoint_deleted = true WHERE v.id = ANY (rerouted)
    AND NOT EXISTS (SELECT FROM doorstep.deliveries d WHERE d.event_id = v.id OFFSET 0);
END $$;
