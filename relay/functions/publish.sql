-- Leaves an event for the relay, inside the caller's transaction. Its arguments are those of the server's function.
-- Doorstep has yet to give the event an id, so it returns the caller's, or null.
CREATE OR REPLACE FUNCTION doorstep.publish(
    app text, type text, data anycompatible,
    environment text DEFAULT 'live', idempotency_key text DEFAULT NULL, tags text[] DEFAULT NULL,
    id text DEFAULT NULL, ordering_key text DEFAULT NULL)
RETURNS text
LANGUAGE plpgsql SECURITY DEFINER
-- The session is the product's, and its settings decide how this text is read.
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET array_nulls = on
AS $$
#variable_conflict use_variable
DECLARE
    checked record := doorstep.check_event(type, data, id, environment, idempotency_key, tags, ordering_key);
    key     text := checked.idempotency_key;
BEGIN
    IF app IS NULL OR length(app) > 64 OR app COLLATE "C" !~ '^[A-Za-z0-9_-]+$' THEN
        RAISE no_data_found USING MESSAGE = format('there is no app %L', app);
    END IF;
    IF id IS NULL AND key IS NULL THEN
        key := 'relay:' || gen_random_uuid();
    END IF;
    INSERT INTO doorstep.relay_outbox (app, environment, type, id, idempotency_key, ordering_key, tags, data)
    VALUES (app, checked.environment, type, id, key, checked.ordering_key, checked.tags, checked.bytes);
    RETURN id;
END $$;
