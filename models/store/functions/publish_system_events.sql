-- Publishes events about endpoints to the system app, leaving out any about its own. They go through the outbox,
-- as events from SQL do, so the calling transaction takes no lock that a publish or another change could wait for.
CREATE OR REPLACE FUNCTION doorstep.publish_system_events(types text[], endpoint_pks bigint[], event_ids text[], reasons text[])
RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    system_app constant bigint := doorstep.system_app();
    made       record;
BEGIN
    SELECT array_agg(doorstep.new_event_id()) AS ids, array_agg(system_app) AS app_pks, array_agg('live'::text) AS environments,
        array_agg(n.type) AS types, array_agg(convert_to(json_strip_nulls(to_json(data))::text, 'UTF8')) AS datas
    INTO made
    FROM unnest(types, endpoint_pks, event_ids, reasons) n (type, endpoint_pk, event_id, reason), LATERAL (
        SELECT (SELECT id FROM doorstep.orgs WHERE pk = e.org_pk) AS org_id,
            (SELECT id FROM doorstep.apps WHERE pk = e.app_pk) AS app_id,
            e.id AS endpoint_id, e.environment, n.event_id, n.reason
        FROM doorstep.endpoints e WHERE e.pk = n.endpoint_pk AND e.app_pk <> system_app OFFSET 0) data;
    IF made.ids IS NOT NULL THEN
        PERFORM doorstep.store_events(
            made.ids, made.app_pks, made.environments, made.types, made.datas, NULL, NULL, NULL, NULL, false, NULL);
        INSERT INTO doorstep.outbox (app_pk, event_id) SELECT system_app, unnest(made.ids);
    END IF;
END $$;
