-- Refuses an event from SQL that breaks a rule, and returns its arguments tidied, with data as bytes.
-- The relay installs this file too, so it reads no table. It relies on its caller's SET clauses.
CREATE OR REPLACE FUNCTION doorstep.check_event(
    type text, data anycompatible, id text,
    INOUT environment text, INOUT idempotency_key text, INOUT tags text[], INOUT ordering_key text, OUT bytes bytea)
LANGUAGE plpgsql AS $$
DECLARE
    control  constant text := '[\u0001-\u001f\u007f-\u009f]';
    document text;
    problem  text;
BEGIN
    -- The cast of a caller's own type could be the caller's own code, run with our rights.
    IF pg_typeof(data) NOT IN ('text'::regtype, 'varchar'::regtype, 'json'::regtype, 'jsonb'::regtype) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('data must be json, jsonb or text, not %s', pg_typeof(data));
    END IF;
    document := btrim(data::text, E' \t\r\n');
    bytes := convert_to(document, 'UTF8');
    environment := coalesce(environment, 'live');
    idempotency_key := nullif(idempotency_key, '');
    ordering_key := nullif(ordering_key, '');
    problem := CASE
        WHEN type IS NULL THEN 'type is required'
        WHEN length(type) > 255 OR type COLLATE "C" !~ '^[A-Za-z0-9_:/-]+(\.[A-Za-z0-9_:/-]+)*$'
            THEN 'type must be dotted words of letters, digits, _, -, : and /, 255 characters at most'
        WHEN environment NOT IN ('live', 'test') THEN 'environment must be live or test'
        WHEN document IS NULL THEN 'data is required'
        WHEN octet_length(bytes) > 1048576 THEN 'data is larger than the limit of 1 MiB'
        WHEN length(id) > 128 OR id COLLATE "C" !~ '^[A-Za-z0-9_:-]+$'
            THEN 'id must be 1 to 128 letters, digits, _, - or :'
        WHEN id COLLATE "C" ~ '^evt_[0-9A-Fa-f]{32}$'
            THEN 'id must not have the form of Doorstep''s own ids, evt_ and 32 hexadecimal digits'
        WHEN id IS NOT NULL AND idempotency_key IS NOT NULL
            THEN 'id already makes a repeat harmless, and cannot be given with an idempotency_key'
        WHEN length(idempotency_key) > 255 OR idempotency_key ~ control
            THEN 'idempotency_key must be at most 255 characters, none of them a control character'
        WHEN length(ordering_key) > 255 OR ordering_key ~ control
            THEN 'ordering_key must be at most 255 characters, none of them a control character'
        WHEN cardinality(tags) > 5 THEN 'tags: an event takes at most 5'
    END;
    IF problem IS NULL AND tags IS NOT NULL THEN
        tags := ARRAY(SELECT btrim(tag, ' ') FROM unnest(tags) WITH ORDINALITY t (tag, n) GROUP BY 1 ORDER BY min(n));
        IF EXISTS (SELECT FROM unnest(tags) tag WHERE tag IS NULL OR length(tag) NOT BETWEEN 1 AND 255 OR tag ~ control) THEN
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
END $$;
