-- Returns rows that were set aside to the outbox, all of them by default, and says how many.
-- They keep their pks, and so their order among themselves.
CREATE OR REPLACE FUNCTION doorstep.retry_set_aside(pks bigint[] DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$
    WITH taken AS (
        DELETE FROM doorstep.relay_set_aside WHERE pks IS NULL OR pk = ANY (pks) RETURNING *
    ), returned AS (
        INSERT INTO doorstep.relay_outbox (pk, app, environment, type, id, idempotency_key, ordering_key, tags, data)
        SELECT pk, app, environment, type, id, idempotency_key, ordering_key, tags, data FROM taken
        RETURNING pk
    )
    SELECT count(*) FROM returned
$$;
