-- Publishes inside the caller's transaction. data is text, json or jsonb; the first two keep their bytes.
CREATE OR REPLACE FUNCTION doorstep.publish(
    app text, type text, data anycompatible,
    environment text DEFAULT 'live', idempotency_key text DEFAULT NULL, tags text[] DEFAULT NULL)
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
    app_pk   bigint;
    document text;
    bytes    bytea;
    problem  text;
    first    record;
BEGIN
    -- The cast of a caller's own type could be the caller's own code, run with our rights.
    IF pg_typeof(data) NOT IN ('text'::regtype, 'varchar'::regtype, 'json'::regtype, 'jsonb'::regtype) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('data must be json, jsonb or text, not %s', pg_typeof(data));
    END IF;
    document := btrim(data::text, E' \t\r\n');
    bytes := convert_to(document, 'UTF8');
    environment := coalesce(environment, 'live');
    idempotency_key := nullif(idempotency_key, '');
    problem := CASE
        WHEN type IS NULL THEN 'type is required'
        WHEN length(type) > 255 OR type COLLATE "C" !~ '^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$'
            THEN 'type must be dotted words of letters, digits, _ and -, 255 characters at most'
        WHEN environment NOT IN ('live', 'test') THEN 'environment must be live or test'
        WHEN document IS NULL THEN 'data is required'
        WHEN octet_length(bytes) > 1048576 THEN 'data is larger than the limit of 1 MiB'
        WHEN length(idempotency_key) > 255 OR idempotency_key ~ '[\u0001-\u001f\u007f-\u009f]'
            THEN 'idempotency_key must be at most 255 characters, none of them a control character'
        WHEN cardinality(tags) > 5 THEN 'tags: an event takes at most 5'
    END;
    IF problem IS NULL AND tags IS NOT NULL THEN
        tags := ARRAY(SELECT btrim(tag, ' ') FROM unnest(tags) WITH ORDINALITY t (tag, n) GROUP BY 1 ORDER BY min(n));
        IF EXISTS (SELECT FROM unnest(tags) tag WHERE tag IS NULL OR length(tag) NOT BETWEEN 1 AND 255 OR tag ~ '[\u0001-\u001f\u007f-\u009f]') THEN
            problem := 'tags must each be 1 to 255 characters, none of them a control character';
        END IF;
    END IF;
    IF problem IS NULL AND octet_length(bytes) - octet_length(replace(replace(document, '[', ''), '{', '')) > 128 THEN
        problem := CASE WHEN doorstep.json_depth(document) > 128 THEN 'data is nested deeper than the limit of 128 levels' END;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    PERFORM document::json;

    SELECT a.pk INTO app_pk FROM doorstep.apps a WHERE a.id = app COLLATE "C" AND a.deleted_at IS NULL;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('there is no app %L', app);
    END IF;

    PERFORM doorstep.store_events(ARRAY[event_id], ARRAY[app_pk], ARRAY[environment], ARRAY[type], ARRAY[bytes],
        ARRAY[idempotency_key], ARRAY[nullif(array_to_string(tags, E'\n'), '')], '{false}', NULL, false, NULL);

    IF idempotency_key IS NOT NULL THEN
        SELECT e.id, e.same INTO STRICT first
        FROM doorstep.key_holder(doorstep.idempotency_digest(app_pk, environment, idempotency_key), type, bytes) e;
        IF NOT first.same THEN
            RAISE unique_violation USING MESSAGE = 'idempotency_conflict: this idempotency_key was used for an event with another type or data';
        ELSIF first.id <> event_id THEN
            RETURN 'evt_' || replace(first.id::text, '-', '');
        END IF;
    END IF;
    INSERT INTO doorstep.outbox (app_pk, event_id) VALUES (app_pk, event_id);
    RETURN 'evt_' || replace(event_id::text, '-', '');
END $$;
