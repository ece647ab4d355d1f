-- The event that holds an idempotency key or a caller's id, if any, and what a new publish is to it: a repeat,
-- a conflict, or in the other_environment. An erased event has no content left to differ from.
-- It has no SET clause, so that it is planned with its caller.
CREATE OR REPLACE FUNCTION doorstep.key_holder(
    digest bytea, new_environment text, new_type text, new_data bytea, new_data_digest bytea DEFAULT NULL)
RETURNS TABLE (id uuid, verdict text)
LANGUAGE sql STABLE AS $$
    SELECT e.id, CASE
        WHEN e.environment <> new_environment THEN 'other_environment'
        WHEN e.type = new_type AND coalesce(e.data_digest, sha256(e.data)) = coalesce(new_data_digest, sha256(new_data)) THEN 'repeat'
        ELSE 'conflict' END
    FROM doorstep.events e WHERE e.idempotency = digest
    UNION ALL
    SELECT k.event_id, CASE WHEN k.environment <> new_environment THEN 'other_environment' ELSE 'repeat' END
    FROM doorstep.erased_keys k WHERE k.idempotency = digest
    LIMIT 1
$$;
