-- The event that holds an idempotency key, if any, and whether a publish of this type and data repeats it.
-- An erased event has no content left to differ from. It has no SET clause, so that it is planned with its caller.
CREATE OR REPLACE FUNCTION doorstep.key_holder(digest bytea, new_type text, new_data bytea)
RETURNS TABLE (id uuid, same boolean)
LANGUAGE sql STABLE AS $$
    SELECT e.id, e.type = new_type AND e.data = new_data FROM doorstep.events e WHERE e.idempotency = digest
    UNION ALL
    SELECT k.event_id, true FROM doorstep.erased_keys k WHERE k.idempotency = digest
    LIMIT 1
$$;
