-- All the patterns that take a type: *, each of its prefixes, and itself.
CREATE FUNCTION doorstep.patterns_for(type text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    patterns text[] := ARRAY[type];
    prefix   text := '';
    word     text;
BEGIN
    FOREACH word IN ARRAY string_to_array(type, '.') LOOP
        patterns := patterns || (prefix || '*');
        prefix := prefix || word || '.';
    END LOOP;
    RETURN patterns;
END $$;

CREATE FUNCTION doorstep.filter_takes(filter text[], type text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN filter && doorstep.patterns_for(type);

CREATE FUNCTION doorstep.idempotency_digest(app_pk bigint, environment text, key text) RETURNS bytea
LANGUAGE sql STABLE
RETURN substr(sha256(convert_to(app_pk::text || ' ' || environment || ' ' || key, 'UTF8')), 1, 20);

CREATE FUNCTION doorstep.lease_end(timeout_seconds integer) RETURNS timestamptz
LANGUAGE sql
RETURN clock_timestamp() + make_interval(secs => timeout_seconds + 10);

-- An event takes its seq under its app's lock, which is held to the commit, so an app's numbers
-- become visible in order and a cursor misses none. Only Doorstep's own short transactions take the
-- lock: an event published from SQL is numbered after its commit, by number_events.
CREATE FUNCTION doorstep.lock_feeds(app_pks bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1685024626, stripe)
    FROM (SELECT DISTINCT (pk % 64)::integer AS stripe FROM unnest(app_pks) pk ORDER BY 1) stripes;
END $$;

-- The caller holds lock_feeds.
CREATE FUNCTION doorstep.number_events(event_ids uuid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    event_id uuid;
BEGIN
    FOREACH event_id IN ARRAY event_ids LOOP
        UPDATE doorstep.events SET seq = nextval('doorstep.event_seq'), numbered_at = clock_timestamp()
        WHERE id = event_id AND seq IS NULL;
    END LOOP;
END $$;

-- Numbers committed events from the outbox, a piece for each of some apps, and says whose they were.
CREATE FUNCTION doorstep.drain_outbox() RETURNS TABLE (org_pk bigint)
LANGUAGE plpgsql AS $$
DECLARE
    app_pks bigint[];
    taken   uuid[];
BEGIN
    WITH RECURSIVE waiting AS (
        (SELECT app_pk FROM doorstep.outbox ORDER BY app_pk LIMIT 1)
        UNION ALL
        SELECT (SELECT app_pk FROM doorstep.outbox WHERE app_pk > w.app_pk ORDER BY app_pk LIMIT 1)
        FROM waiting w WHERE w.app_pk IS NOT NULL)
    SELECT array_agg(app_pk) INTO app_pks
    FROM (SELECT app_pk FROM waiting WHERE app_pk IS NOT NULL ORDER BY random() LIMIT 200) some_apps;
    IF app_pks IS NULL THEN
        RETURN;
    END IF;
    PERFORM doorstep.lock_feeds(app_pks);
    WITH gone AS (
        DELETE FROM doorstep.outbox WHERE ctid = ANY (ARRAY(
            SELECT o.ctid FROM unnest(app_pks) pk, LATERAL (
                SELECT ctid FROM doorstep.outbox WHERE app_pk = pk
                ORDER BY event_id LIMIT greatest(1, 200 / cardinality(app_pks))) o))
        RETURNING event_id)
    SELECT coalesce(array_agg(event_id ORDER BY event_id), '{}') INTO taken FROM gone;
    PERFORM doorstep.number_events(taken);
    RETURN QUERY SELECT DISTINCT a.org_pk FROM doorstep.apps a WHERE a.pk = ANY (app_pks);
END $$;

-- How many of a statement's deliveries the calling process can attempt inline.
CREATE TYPE doorstep.inline_offer AS (
    lease           bigint,
    room            integer,
    busy_room       integer, -- the part of room that busy_orgs may use
    busy_orgs       bigint[],
    rounds          integer, -- how many times its slots an organisation may have leased, if that is all it has
    rounds_from     integer, -- the fewest slots for that
    timeout_seconds integer, -- the operator's defaults
    max_in_flight   integer
);

-- Chooses the new deliveries that go inline, and returns when each one's lease ends, or null.
-- ns are their events' places in inlines. A test passes its endpoint's waits.
CREATE FUNCTION doorstep.choose_inline(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer doorstep.inline_offer)
RETURNS timestamptz[]
LANGUAGE plpgsql AS $$
DECLARE
    asked_at timestamptz := clock_timestamp();
BEGIN
    RETURN (
        WITH delivery AS (
            SELECT d.place, r.org_pk, r.timeout_seconds, r.max_in_flight, coalesce(r.ready AND inlines[ns[d.place]], false) AS ready
            FROM unnest(targets) WITH ORDINALITY d (endpoint_pk, place)
            LEFT JOIN LATERAL (
                SELECT e.org_pk, coalesce(o.timeout_seconds, offer.timeout_seconds) AS timeout_seconds,
                    coalesce(o.max_in_flight, offer.max_in_flight) AS max_in_flight,
                    NOT o.paused AND (is_test OR (e.probe_at IS NULL AND greatest(e.no_budget_until, e.no_slot_until) < asked_at)) AS ready
                FROM doorstep.endpoints e JOIN doorstep.orgs o ON o.pk = e.org_pk
                WHERE e.pk = d.endpoint_pk OFFSET 0) r ON true
        ), ranked AS (
            SELECT *, row_number() OVER by_org AS rank, ready AND (row_number() OVER by_org <= max_in_flight OR
                (max_in_flight >= offer.rounds_from AND count(*) OVER by_org <= offer.rounds::bigint * max_in_flight)) AS has_slot
            FROM delivery
            WINDOW by_org AS (PARTITION BY org_pk, ready ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        ), decided AS (
            -- Each organisation's first delivery is offered room before any one's second.
            SELECT place, timeout_seconds, has_slot AND
                count(*) FILTER (WHERE has_slot) OVER (ORDER BY rank ROWS UNBOUNDED PRECEDING) <=
                    CASE WHEN rank = 1 AND org_pk <> ALL (offer.busy_orgs) THEN offer.room ELSE offer.busy_room END AS leased
            FROM ranked
        )
        SELECT array_agg(CASE WHEN leased THEN doorstep.lease_end(timeout_seconds) END ORDER BY place) FROM decided);
END $$;

-- The fan-out, shared by the API and doorstep.publish. It stores the events that have an app_pk and
-- returns their deliveries, with ns the events' places in the arrays. Tags are joined by line feeds.
-- With test_endpoint, the event goes to that endpoint alone, whatever its filter or status.
-- If an idempotency key turns out to be taken, there are no deliveries and the caller must check.
-- The arrays are read by subscript, which unlike unnest does not copy the data.
CREATE FUNCTION doorstep.store_events(
    ids uuid[], app_pks bigint[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[],
    inlines boolean[], test_endpoint bigint, numbered boolean, offer doorstep.inline_offer,
    OUT ns integer[], OUT targets bigint[], OUT lease_ends timestamptz[])
LANGUAGE plpgsql AS $$
DECLARE
    stored_at timestamptz := clock_timestamp();
    complete  boolean;
BEGIN
    WITH input AS MATERIALIZED (
        SELECT i.app_pk, i.n::integer, e.takers, e.off
        FROM unnest(app_pks) WITH ORDINALITY i (app_pk, n),
        LATERAL (
            SELECT array_agg(pk) FILTER (WHERE CASE
                    WHEN test_endpoint IS NOT NULL THEN pk = test_endpoint
                    WHEN status <> 'active' THEN false
                    WHEN event_types = '{*}' THEN true
                    ELSE event_types && (SELECT doorstep.patterns_for(types[i.n])) END) AS takers,
                array_agg(pk) FILTER (WHERE status <> 'active' AND test_endpoint IS NULL) AS off
            FROM doorstep.endpoints
            WHERE app_pk = i.app_pk AND environment = environments[i.n] AND deleted_at IS NULL) e
        WHERE i.app_pk IS NOT NULL
    ), stored AS (
        INSERT INTO doorstep.events (id, app_pk, seq, numbered_at, unrouted, environment, type, tags, off_endpoints, idempotency, data)
        SELECT ids[n], app_pk, CASE WHEN numbered THEN nextval('doorstep.event_seq') END, CASE WHEN numbered THEN stored_at END,
            takers IS NULL, environments[n], types[n], string_to_array(tag_lists[n], E'\n'), off,
            doorstep.idempotency_digest(app_pk, environments[n], keys[n]), datas[n]
        FROM input
        ON CONFLICT (idempotency) WHERE idempotency IS NOT NULL DO NOTHING
        RETURNING true
    )
    SELECT array_agg(d.n), array_agg(d.target), (SELECT count(*) FROM stored) = cardinality(array_remove(app_pks, NULL))
    INTO ns, targets, complete
    FROM (SELECT n, unnest(takers) AS target FROM input) d;

    IF NOT complete AND numbered THEN
        RAISE unique_violation USING MESSAGE = 'an idempotency key was taken meanwhile';
    ELSIF NOT complete THEN
        ns := NULL;
        targets := NULL;
        RETURN;
    END IF;
    IF array_remove(tag_lists, NULL) <> '{}' THEN
        INSERT INTO doorstep.event_tags (event_id, app_pk, tag)
        SELECT id, app_pk, string_to_table(tags, E'\n') FROM unnest(ids, app_pks, tag_lists) t (id, app_pk, tags) WHERE app_pk IS NOT NULL;
    END IF;
    IF offer.room > 0 AND ns IS NOT NULL THEN
        lease_ends := doorstep.choose_inline(ns, targets, inlines, test_endpoint IS NOT NULL, offer);
    END IF;
    INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, lease, lease_until)
    SELECT ids[n], target, stored_at, octet_length(datas[n]), CASE WHEN lease_end IS NOT NULL THEN offer.lease END, lease_end
    FROM unnest(ns, targets, lease_ends) d (n, target, lease_end);
END $$;

-- Stores the events of several API requests in one commit. A request is all or none, and fails no other.
-- A row with a verdict is about the event ns[1], which was not stored. The other rows are an
-- endpoint each, with the events whose deliveries to it were leased.
CREATE FUNCTION doorstep.publish_requests(
    requests integer[], app_ids text[], ids uuid[], environments text[], types text[], datas bytea[], keys text[],
    tag_lists text[], inlines boolean[], test_endpoint bigint, lock_wait_ms integer, offer doorstep.inline_offer)
RETURNS TABLE (verdict text, first_id uuid, ns integer[], waiting boolean, route doorstep.routes)
LANGUAGE plpgsql AS $$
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
    earlier := ARRAY(SELECT o.event_id FROM (SELECT DISTINCT pk FROM unnest(app_pks) pk) a,
        LATERAL (SELECT event_id FROM doorstep.outbox WHERE app_pk = a.pk ORDER BY event_id LIMIT 100) o);
    IF earlier <> '{}' THEN
        PERFORM doorstep.number_events(earlier);
    END IF;

    IF array_position(app_pks, NULL) IS NOT NULL OR array_remove(keys, NULL) <> '{}' THEN
        -- A key may be held by a transaction of the product's, and the others must not wait for that.
        PERFORM set_config('lock_timeout', '20ms', true);
        FOR verdict, first_id, ns, request IN
            SELECT CASE WHEN i.app_pk IS NULL THEN 'no_app' WHEN e.same THEN 'repeat' ELSE 'conflict' END,
                e.id, ARRAY[i.n], i.request
            FROM unnest(requests, app_pks, environments, types, datas, keys)
                WITH ORDINALITY i (request, app_pk, environment, type, data, key, n)
            LEFT JOIN LATERAL (
                SELECT id, type = i.type AND data = i.data AS same FROM doorstep.events
                WHERE idempotency = doorstep.idempotency_digest(i.app_pk, i.environment, i.key) OFFSET 0) e ON true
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

    made := doorstep.store_events(ids, app_pks, environments, types, datas, keys, tag_lists, inlines, test_endpoint, true, offer);
    -- Routes are read by a later statement, which sees an endpoint created while this one began.
    RETURN QUERY
    SELECT NULL::text, NULL::uuid, d.ns, d.waiting, (SELECT r FROM doorstep.routes r WHERE r.endpoint_pk = d.endpoint_pk)
    FROM (
        SELECT s.endpoint_pk, array_agg(s.n) FILTER (WHERE s.lease_end IS NOT NULL) AS ns, bool_or(s.lease_end IS NULL) AS waiting
        FROM unnest(made.ns, made.targets, made.lease_ends) s (n, endpoint_pk, lease_end)
        GROUP BY s.endpoint_pk) d;
END $$;
