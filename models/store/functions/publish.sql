-- Publishes inside the caller's transaction. data is text, json or jsonb; the first two keep their bytes.
CREATE OR REPLACE FUNCTION doorstep.publish(
    app text, type text, data anycompatible,
    environment text DEFAULT 'live', idempotency_key text DEFAULT NULL, tags text[] DEFAULT NULL,
    id text DEFAULT NULL, ordering_key text DEFAULT NULL)
RETURNS text
LANGUAGE plpgsql SECURITY DEFINER
-- The session is the product's, and its settings decide how this text is read.
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET array_nulls = on
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_variable
DECLARE
    event_id uuid := doorstep.new_event_id();
    checked  record := doorstep.check_event(type, data, id, environment, idempotency_key, tags, ordering_key);
    app_pk   bigint;
    first    record;
BEGIN
    SELECT a.pk INTO app_pk FROM doorstep.apps a WHERE a.id = app COLLATE "C" AND a.deleted_at IS NULL;
    IF NOT FOUND OR app = 'doorstep.system' THEN
        RAISE no_data_found USING MESSAGE = format('there is no app %L', app);
    END IF;

    PERFORM doorstep.store_events(ARRAY[event_id], ARRAY[app_pk], ARRAY[checked.environment], ARRAY[type],
        ARRAY[checked.bytes], ARRAY[checked.idempotency_key], ARRAY[nullif(array_to_string(checked.tags, E'\n'), '')],
        '{false}', NULL, false, NULL, ARRAY[id], ARRAY[checked.ordering_key]);

    IF id IS NOT NULL OR checked.idempotency_key IS NOT NULL THEN
        SELECT e.id, e.verdict INTO STRICT first FROM doorstep.key_holder(
            doorstep.idempotency_digest(app_pk, checked.environment, checked.idempotency_key, id),
            checked.environment, type, checked.bytes) e;
        IF first.verdict = 'other_environment' THEN
            RAISE unique_violation USING MESSAGE = 'idempotency_conflict: this id was used for an event in the other environment';
        ELSIF first.verdict = 'conflict' THEN
            RAISE unique_violation USING MESSAGE = format(
                'idempotency_conflict: this %s was used for an event with another type or data',
                CASE WHEN id IS NULL THEN 'idempotency_key' ELSE 'id' END);
        ELSIF first.id <> event_id THEN
            RETURN coalesce(id, 'evt_' || replace(first.id::text, '-', ''));
        END IF;
    END IF;
    INSERT INTO doorstep.outbox (app_pk, event_id) VALUES (app_pk, event_id);
    RETURN coalesce(id, 'evt_' || replace(event_id::text, '-', ''));
END $$;
