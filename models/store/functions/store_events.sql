-- The fan-out, shared by the API and doorstep.publish. It stores the events that have an app_pk and
-- returns their deliveries, with ns the events' places in the arrays. Tags are joined by line feeds.
-- With test_endpoint, the event goes to that endpoint alone, whatever its filter or status.
-- If an idempotency key or a caller's id turns out to be taken, there are no deliveries and the caller must check.
-- With an offer, it leases the deliveries that can go inline.
-- For numbered, the caller holds lock_feeds and the ids ascend.
-- The arrays are read by subscript, which unlike unnest does not copy the data.
CREATE OR REPLACE FUNCTION doorstep.store_events(
    ids uuid[], app_pks bigint[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[],
    inlines boolean[], test_endpoint bigint, numbered boolean, offer jsonb,
    caller_ids text[] DEFAULT NULL, ordering_keys text[] DEFAULT NULL, traceparents text[] DEFAULT NULL,
    unpacked_sizes integer[] DEFAULT NULL, data_digests bytea[] DEFAULT NULL,
    OUT ns integer[], OUT targets bigint[], OUT lease_ends timestamptz[])
LANGUAGE plpgsql AS $$
DECLARE
    stored_at timestamptz := clock_timestamp();
    complete  boolean;
    in_order  boolean[];
    first_seq bigint;
    lease_token bigint := offer -> 'lease';
BEGIN
    IF numbered THEN
        first_seq := doorstep.reserve_seqs(cardinality(ids), ids[cardinality(ids)]);
    END IF;
    WITH input AS MATERIALIZED (
        SELECT i.app_pk, i.n::integer, e.takers, e.off, e.ordered
        FROM unnest(app_pks) WITH ORDINALITY i (app_pk, n),
        LATERAL (
            SELECT array_agg(pk) FILTER (WHERE CASE
                    WHEN test_endpoint IS NOT NULL THEN pk = test_endpoint
                    WHEN status <> 'active' THEN false
                    WHEN event_types = '{*}' THEN true
                    ELSE event_types && (SELECT doorstep.patterns_for(types[i.n])) END) AS takers,
                array_agg(pk) FILTER (WHERE status <> 'active' AND test_endpoint IS NULL) AS off,
                array_agg(pk) FILTER (WHERE ordered AND test_endpoint IS NULL) AS ordered
            FROM doorstep.endpoints
            WHERE app_pk = i.app_pk AND environment = environments[i.n] AND deleted_at IS NULL) e
        WHERE i.app_pk IS NOT NULL
    ), stored AS (
        INSERT INTO doorstep.events (
            id, app_pk, seq, unrouted, environment, type, tags, off_endpoints, idempotency, data, caller_id, ordering_key,
            traceparent, unpacked_size, data_digest)
        SELECT ids[n], app_pk, first_seq + n - 1, takers IS NULL, environments[n], types[n], string_to_array(tag_lists[n], E'\n'), off,
            doorstep.idempotency_digest(app_pk, environments[n], keys[n], caller_ids[n]), datas[n], caller_ids[n], ordering_keys[n],
            traceparents[n], unpacked_sizes[n], data_digests[n]
        FROM input
        ON CONFLICT (idempotency) WHERE idempotency IS NOT NULL DO NOTHING
        RETURNING true
    )
    SELECT array_agg(d.n), array_agg(d.target), array_agg(d.target = ANY (d.ordered)),
        (SELECT count(*) FROM stored) = cardinality(array_remove(app_pks, NULL))
    INTO ns, targets, in_order, complete
    FROM (SELECT n, ordered, unnest(takers) AS target FROM input) d;

    IF complete AND array_remove(keys || caller_ids, NULL) <> '{}' THEN
        complete := NOT doorstep.withdraw_erased_repeats(ids, app_pks, environments, keys, caller_ids);
    END IF;
    IF NOT complete AND numbered THEN
        RAISE unique_violation USING MESSAGE = 'an idempotency key was taken meanwhile';
    ELSIF NOT complete THEN
        ns := NULL;
        targets := NULL;
        RETURN;
    END IF;
    INSERT INTO doorstep.usage_notes (at, events)
    SELECT stored_at, array_agg(app_pk) FROM unnest(app_pks, environments) i (app_pk, environment)
    WHERE app_pk IS NOT NULL AND environment = 'live' HAVING count(*) > 0;
    IF array_remove(tag_lists, NULL) <> '{}' THEN
        INSERT INTO doorstep.event_tags (event_id, app_pk, tag)
        SELECT id, app_pk, string_to_table(tags, E'\n') FROM unnest(ids, app_pks, tag_lists) t (id, app_pk, tags) WHERE app_pk IS NOT NULL;
    END IF;
    IF offer IS NOT NULL AND ns IS NOT NULL THEN
        lease_ends := doorstep.inline_leases(ns, targets, inlines, test_endpoint IS NOT NULL, offer);
    END IF;
    INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, lease, lease_until, order_key, seq)
    SELECT ids[n], target, CASE WHEN numbered OR ordered IS NOT TRUE THEN stored_at END,
        coalesce(unpacked_sizes[n], octet_length(datas[n])),
        CASE WHEN lease_end IS NOT NULL THEN lease_token END, lease_end,
        CASE WHEN ordered THEN doorstep.order_key(ordering_keys[n]) END, CASE WHEN ordered THEN first_seq + n - 1 END
    FROM unnest(ns, targets, lease_ends, in_order) d (n, target, lease_end, ordered);
END $$;
