-- What a repeat of an event is known by: its idempotency key or its caller's id, or null with neither.
-- An id's digest is longer than a key's, so the two never meet. It leaves out the environment, and ends
-- with the app, so that one range of the index has an id's events in all apps.
CREATE OR REPLACE FUNCTION doorstep.idempotency_digest(
    app_pk bigint, environment text, key text, caller_id text DEFAULT NULL)
RETURNS bytea
LANGUAGE sql STABLE
RETURN CASE WHEN caller_id IS NULL
    THEN substr(sha256(convert_to(app_pk::text || ' ' || environment || ' ' || key, 'UTF8')), 1, 20)
    ELSE substr(sha256(convert_to(caller_id, 'UTF8')), 1, 20) || int8send(app_pk) END;
