-- Of events that the caller has just inserted, deletes those whose key or id an erased event holds, and returns
-- whether there were any. A check before the insert could miss an erasure. After it, any erasure has been committed,
-- since the unique index of keys has let the new event in.
CREATE OR REPLACE FUNCTION doorstep.withdraw_erased_repeats(
    ids uuid[], app_pks bigint[], environments text[], keys text[], caller_ids text[])
RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    repeats uuid[];
    probes  tid[];
BEGIN
    IF current_setting('transaction_isolation') = 'read committed' THEN
        repeats := ARRAY(
            SELECT i.id FROM unnest(ids, app_pks, environments, keys, caller_ids) i (id, app_pk, environment, key, caller_id)
            WHERE (SELECT true FROM doorstep.erased_keys
                   WHERE idempotency = doorstep.idempotency_digest(i.app_pk, i.environment, i.key, i.caller_id)));
    ELSE
        -- The product's snapshot may be older than the erasure, and then only an insert meets the key. It fails
        -- with 40001, as it would for a key that an event took meanwhile.
        WITH keyed AS (
            SELECT * FROM unnest(ids, app_pks, environments, keys, caller_ids) i (id, app_pk, environment, key, caller_id)
            WHERE i.app_pk IS NOT NULL AND coalesce(i.key, i.caller_id) IS NOT NULL
        ), probe AS (
            INSERT INTO doorstep.erased_keys (event_id, app_pk, idempotency)
            SELECT id, app_pk, doorstep.idempotency_digest(app_pk, environment, key, caller_id) FROM keyed
            ON CONFLICT (idempotency) DO NOTHING
            RETURNING event_id, ctid AS place
        )
        SELECT ARRAY(SELECT id FROM keyed EXCEPT SELECT event_id FROM probe), ARRAY(SELECT place FROM probe)
        INTO repeats, probes;
        -- By place, since reading an index would make serializable publishers conflict with each other.
        DELETE FROM doorstep.erased_keys WHERE ctid = ANY (probes);
    END IF;
    IF repeats = '{}' THEN
        RETURN false;
    END IF;
    DELETE FROM doorstep.events WHERE id = ANY (repeats);
    RETURN true;
END $$;
