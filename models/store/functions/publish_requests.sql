-- Stores the events of several API requests in one commit. A request is all or none, and fails no other.
-- A row with a verdict is about the event ns[1], which was not stored. The other rows are an
-- endpoint each, with the events whose deliveries to it were leased, and whether any were not.
CREATE OR REPLACE FUNCTION doorstep.publish_requests(
    requests integer[], app_ids text[], ids uuid[], environments text[], types text[],
    datas bytea[], unpacked_sizes integer[], data_digests bytea[], keys text[],
    caller_ids text[], ordering_keys text[], traceparents text[], tag_lists text[], inlines boolean[],
    test_endpoint bigint, lock_wait_ms integer, offer jsonb)
RETURNS TABLE (verdict text, first_id uuid, ns integer[], queued boolean, route doorstep.routes)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    app_pks bigint[] := ARRAY(
        SELECT (SELECT pk FROM doorstep.apps WHERE id = app_id COLLATE "C" AND deleted_at IS NULL) FROM unnest(app_ids) app_id);
    earlier uuid[];
    refused integer[] := '{}';
    request integer;
    made    record;
BEGIN
    PERFORM set_config('lock_timeout', lock_wait_ms::text, true);
    PERFORM doorstep.lock_feeds(app_pks);
    -- What was committed from SQL just before keeps its place in the feed.
    earlier := ARRAY(
        SELECT o.event_id FROM doorstep.outbox_heads(1000) h, LATERAL (
            SELECT event_id FROM doorstep.outbox
            WHERE app_pk = h.app_pk AND event_id >= h.event_id ORDER BY event_id LIMIT 100) o
        WHERE h.app_pk = ANY (app_pks));
    IF earlier <> '{}' THEN
        PERFORM doorstep.number_events(earlier);
    END IF;

    IF array_position(app_pks, NULL) IS NOT NULL OR array_remove(keys || caller_ids, NULL) <> '{}' THEN
        -- A key may be held by a transaction of the product's, and the others must not wait for that.
        PERFORM set_config('lock_timeout', '20ms', true);
        FOR verdict, first_id, ns, request IN
            SELECT CASE WHEN i.app_pk IS NULL THEN 'no_app' ELSE e.verdict END, e.id, ARRAY[i.n], i.request
            FROM unnest(requests, app_pks, environments, types, datas, data_digests, keys, caller_ids)
                WITH ORDINALITY i (request, app_pk, environment, type, data, data_digest, key, caller_id, n)
            LEFT JOIN doorstep.key_holder(
                doorstep.idempotency_digest(i.app_pk, i.environment, i.key, i.caller_id),
                i.environment, i.type, i.data, i.data_digest) e ON true
            WHERE i.app_pk IS NULL OR e.id IS NOT NULL
        LOOP
            app_pks[ns[1]] := NULL;
            IF verdict <> 'repeat' THEN
                refused := refused || request;
            END IF;
            RETURN NEXT;
        END LOOP;
        IF refused <> '{}' THEN
            app_pks := ARRAY(SELECT CASE WHEN i.request <> ALL (refused) THEN i.pk END FROM unnest(requests, app_pks) i (request, pk));
        END IF;
    END IF;

    made := doorstep.store_events(ids, app_pks, environments, types, datas, keys, tag_lists, inlines,
        test_endpoint, true, offer, caller_ids, ordering_keys, traceparents, unpacked_sizes, data_digests);
    IF test_endpoint IS NOT NULL THEN
        UPDATE doorstep.backlog SET unfiltered = true WHERE event_id = ids[1] AND endpoint_pk + 0 = test_endpoint;
    END IF;
    -- Routes are read by a later statement, which sees an endpoint created while this one began.
    RETURN QUERY
    SELECT NULL::text, NULL::uuid, d.ns, d.queued, (SELECT r FROM doorstep.routes r WHERE r.endpoint_pk = d.endpoint_pk)
    FROM (
        SELECT s.endpoint_pk, array_agg(s.n) FILTER (WHERE s.lease_end IS NOT NULL) AS ns,
            bool_or(s.lease_end IS NULL) AS queued
        FROM unnest(made.ns, made.targets, made.lease_ends) s (n, endpoint_pk, lease_end)
        GROUP BY s.endpoint_pk) d;
END $$;
