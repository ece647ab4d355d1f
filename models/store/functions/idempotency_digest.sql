CREATE OR REPLACE FUNCTION doorstep.idempotency_digest(app_pk bigint, environment text, key text) RETURNS bytea
LANGUAGE sql STABLE
RETURN substr(sha256(convert_to(app_pk::text || ' ' || environment || ' ' || key, 'UTF8')), 1, 20);
