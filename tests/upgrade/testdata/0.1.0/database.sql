--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: doorstep; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA doorstep;


--
-- Name: inline_offer; Type: TYPE; Schema: doorstep; Owner: -
--

CREATE TYPE doorstep.inline_offer AS (
	lease bigint,
	room integer,
	busy_room integer,
	busy_orgs bigint[],
	rounds integer,
	rounds_from integer,
	timeout_seconds integer,
	max_in_flight integer
);


--
-- Name: add_histograms(bigint[], bigint[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.add_histograms(a bigint[], b bigint[]) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE STRICT
    RETURN ARRAY(SELECT (u.x + u.y) FROM UNNEST(add_histograms.a, add_histograms.b) u(x, y));


--
-- Name: choose_inline(integer[], bigint[], boolean[], boolean, doorstep.inline_offer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.choose_inline(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer doorstep.inline_offer) RETURNS timestamp with time zone[]
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: claim_probe(bigint); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.claim_probe(endpoint bigint) RETURNS TABLE(event_id uuid, size integer)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
#variable_conflict use_column
BEGIN
    UPDATE doorstep.endpoints
    SET probe_gap_seconds = least(2 * probe_gap_seconds, 60), probe_at = now() + make_interval(secs => least(2 * probe_gap_seconds, 60))
    WHERE pk = endpoint AND probe_at <= now();
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- One that was never tried is usually at hand, which spares sorting the backlog.
    RETURN QUERY SELECT event_id, size FROM doorstep.backlog
        WHERE endpoint_pk = endpoint AND due_at <= now() AND tried_at IS NULL AND (lease_until IS NULL OR lease_until <= now())
        ORDER BY due_at LIMIT 1;
    IF NOT FOUND THEN
        RETURN QUERY SELECT event_id, size FROM doorstep.backlog
            WHERE endpoint_pk = endpoint AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())
            ORDER BY tried_at LIMIT 1;
    END IF;
END $$;


--
-- Name: drain_outbox(); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.drain_outbox() RETURNS TABLE(org_pk bigint)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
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


--
-- Name: end_hold(bigint, boolean); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.end_hold(endpoint bigint, release boolean) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    ended_at timestamptz := clock_timestamp();
BEGIN
    UPDATE doorstep.endpoints SET failures_in_a_row = 0, probe_at = NULL, probe_gap_seconds = NULL, held_until = ended_at
    WHERE pk = endpoint AND probe_at IS NOT NULL;
    IF NOT FOUND THEN
        UPDATE doorstep.endpoints SET failures_in_a_row = 0 WHERE pk = endpoint AND failures_in_a_row > 0;
        RETURN false;
    END IF;
    UPDATE doorstep.backlog SET due_at = greatest(ended_at + interval '1 microsecond', not_before)
    WHERE release AND ctid = ANY (ARRAY(
        SELECT ctid FROM doorstep.backlog WHERE endpoint_pk = endpoint AND due_at > ended_at ORDER BY due_at FOR UPDATE SKIP LOCKED));
    RETURN true;
END $$;


--
-- Name: feed_position(bigint, timestamp with time zone); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.feed_position(app bigint, since timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    low   bigint := 0;
    high  bigint := (SELECT coalesce(max(seq), 0) FROM doorstep.events WHERE app_pk = app AND seq > 0);
    probe record;
BEGIN
    WHILE low < high LOOP
        SELECT seq, numbered_at INTO probe FROM doorstep.events WHERE app_pk = app AND seq > (low + high) / 2 ORDER BY seq LIMIT 1;
        -- The margin is for a publishing process whose clock is ahead of the database's.
        IF probe.numbered_at < since - interval '2 s' THEN
            low := probe.seq;
        ELSE
            high := (low + high) / 2;
        END IF;
    END LOOP;
    RETURN low;
END $$;


--
-- Name: patterns_for(text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.patterns_for(type text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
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


--
-- Name: filter_takes(text[], text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.filter_takes(filter text[], type text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (filter && doorstep.patterns_for(type));


--
-- Name: idempotency_digest(bigint, text, text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.idempotency_digest(app_pk bigint, environment text, key text) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN substr(sha256(convert_to((((((app_pk)::text || ' '::text) || environment) || ' '::text) || key), 'UTF8'::name)), 1, 20);


--
-- Name: json_depth(text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.json_depth(document text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN (SELECT COALESCE(max(depths.depth), (0)::bigint) AS "coalesce" FROM (SELECT sum(CASE WHEN (bracket.bracket = ANY (ARRAY['['::text, '{'::text])) THEN 1 ELSE '-1'::integer END) OVER (ROWS UNBOUNDED PRECEDING) AS depth FROM string_to_table((SELECT regexp_replace(string_agg(p.piece, ''::text), '[^][{}]+'::text, ''::text, 'g'::text) AS regexp_replace FROM string_to_table(replace(replace(json_depth.document, '\\'::text, ''::text), '\"'::text, ''::text), '"'::text) WITH ORDINALITY p(piece, place) WHERE ((p.place % (2)::bigint) = 1)), NULL::text) bracket(bracket)) depths);


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: endpoints; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.endpoints (
    pk bigint NOT NULL,
    id text NOT NULL,
    org_pk bigint NOT NULL,
    app_pk bigint NOT NULL,
    environment text NOT NULL,
    url text NOT NULL,
    event_types text[] NOT NULL,
    description text NOT NULL,
    header_names text[] NOT NULL,
    sealed_password bytea,
    sealed_headers bytea,
    sealed_secret bytea,
    sealed_previous_secret bytea,
    previous_secret_until timestamp with time zone,
    status text NOT NULL,
    disabled_reason text,
    failing_since timestamp with time zone,
    last_failure_at timestamp with time zone,
    failures_in_a_row integer DEFAULT 0 NOT NULL,
    warned_at timestamp with time zone,
    probe_at timestamp with time zone,
    probe_gap_seconds integer,
    held_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    no_budget_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    no_slot_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone
)
WITH (fillfactor='70');


--
-- Name: orgs; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.orgs (
    pk bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    admin_emails text[] NOT NULL,
    retry_preset text,
    retry_delays integer[],
    timeout_seconds integer,
    max_endpoints integer,
    per_minute integer,
    max_in_flight integer,
    paused boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone
);


--
-- Name: routes; Type: VIEW; Schema: doorstep; Owner: -
--

CREATE VIEW doorstep.routes AS
 SELECT e.pk AS endpoint_pk,
    e.id AS endpoint_id,
    e.app_pk,
    e.org_pk,
    o.id AS org_id,
    e.url,
    e.sealed_password,
    e.sealed_headers,
    e.sealed_secret,
        CASE
            WHEN (e.previous_secret_until > now()) THEN e.sealed_previous_secret
            ELSE NULL::bytea
        END AS sealed_previous_secret,
    (e.failing_since IS NOT NULL) AS failing,
    (( SELECT true
           FROM doorstep.endpoints p
          WHERE ((p.org_pk = e.org_pk) AND (p.pk <> e.pk) AND (p.deleted_at IS NULL) AND (p.status = 'active'::text) AND (p.failing_since IS NULL))
         LIMIT 1) IS NOT NULL) AS has_healthy_peer,
    o.retry_preset,
    o.retry_delays,
    o.timeout_seconds,
    o.per_minute,
    o.max_in_flight
   FROM (doorstep.endpoints e
     CROSS JOIN LATERAL ( SELECT orgs.pk,
            orgs.id,
            orgs.name,
            orgs.admin_emails,
            orgs.retry_preset,
            orgs.retry_delays,
            orgs.timeout_seconds,
            orgs.max_endpoints,
            orgs.per_minute,
            orgs.max_in_flight,
            orgs.paused,
            orgs.created_at,
            orgs.deleted_at
           FROM doorstep.orgs
          WHERE (orgs.pk = e.org_pk)
         OFFSET 0) o);


--
-- Name: lease_deliveries(uuid[], bigint[], boolean[], bigint, integer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.lease_deliveries(event_ids uuid[], endpoint_pks bigint[], urgents boolean[], token bigint, default_timeout integer) RETURNS TABLE(n integer, attempts integer, cycle integer, app_id text, environment text, type text, data bytea, route doorstep.routes)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
#variable_conflict use_column
DECLARE
    asked_at timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    WITH free AS MATERIALIZED (
        SELECT w.n, b.tid, e.app_id, e.timeout_seconds,
            CASE WHEN NOT (w.urgent AND b.due_at > asked_at - interval '1 s') THEN doorstep.wait_reason(e.endpoint, b.due_at) END AS reason
        FROM unnest(event_ids, endpoint_pks, urgents) WITH ORDINALITY w (event_id, endpoint_pk, urgent, n),
        LATERAL (
            SELECT e AS endpoint, (SELECT id FROM doorstep.apps WHERE pk = e.app_pk) AS app_id,
                coalesce(o.timeout_seconds, default_timeout) AS timeout_seconds
            FROM doorstep.endpoints e JOIN doorstep.orgs o ON o.pk = e.org_pk
            WHERE e.pk = w.endpoint_pk AND e.deleted_at IS NULL AND e.status = 'active' AND NOT o.paused
              AND (e.probe_at IS NULL OR w.urgent) OFFSET 0) e,
        LATERAL (
            SELECT ctid AS tid, due_at FROM doorstep.backlog
            WHERE event_id = w.event_id AND endpoint_pk = w.endpoint_pk AND greatest(due_at, lease_until) <= asked_at
            FOR UPDATE SKIP LOCKED) b
    ), leased AS (
        UPDATE doorstep.backlog b
        SET lease = token, lease_until = doorstep.lease_end(f.timeout_seconds), wait_reason = f.reason
        FROM free f WHERE b.ctid = f.tid
        RETURNING f.n, f.app_id, b.event_id, b.endpoint_pk, b.attempts, b.cycle
    )
    SELECT l.n::integer, l.attempts, l.cycle, l.app_id COLLATE "default", v.environment COLLATE "default", v.type COLLATE "default", v.data,
        (SELECT r FROM doorstep.routes r WHERE r.endpoint_pk = l.endpoint_pk)
    FROM leased l, LATERAL (SELECT * FROM doorstep.events WHERE id = l.event_id OFFSET 0) v;
END $$;


--
-- Name: lease_end(integer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.lease_end(timeout_seconds integer) RETURNS timestamp with time zone
    LANGUAGE sql
    RETURN (clock_timestamp() + make_interval(secs => ((timeout_seconds + 10))::double precision));


--
-- Name: lock_feeds(bigint[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.lock_feeds(app_pks bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1685024626, stripe)
    FROM (SELECT DISTINCT (pk % 64)::integer AS stripe FROM unnest(app_pks) pk ORDER BY 1) stripes;
END $$;


--
-- Name: mark_waits(bigint[], text[], double precision[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.mark_waits(endpoint_pks bigint[], reasons text[], seconds double precision[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT pk, reason, coalesce(clock_timestamp() + make_interval(secs => s), 'infinity') AS until
        FROM unnest(endpoint_pks, reasons, seconds) WITH ORDINALITY u (pk, reason, s, n) ORDER BY pk, n
    LOOP
        UPDATE doorstep.endpoints SET
            no_budget_until = CASE m.reason WHEN 'per_minute' THEN m.until ELSE no_budget_until END,
            no_slot_until = CASE m.reason
                WHEN 'max_in_flight' THEN greatest(no_slot_until, m.until)
                WHEN 'clear' THEN least(no_slot_until, m.until)
                ELSE no_slot_until END
        WHERE pk = m.pk;
    END LOOP;
END $$;


--
-- Name: new_event_id(); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.new_event_id() RETURNS uuid
    LANGUAGE plpgsql
    AS $$
DECLARE
    micros bigint := extract(epoch FROM clock_timestamp()) * 1000000;
BEGIN
    RETURN encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 1000 / 256))
        || substr(uuid_send(gen_random_uuid()), 9), 'hex');
END $$;


--
-- Name: notify(doorstep.endpoints, text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.notify(e doorstep.endpoints, kind text) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO doorstep.notifications (org_pk, kind, app_id, app_name, environment, endpoint_id, failing_since, mail_to, mail_due_at)
    SELECT o.pk, kind, a.id, a.name, e.environment, e.id, e.failing_since, o.admin_emails, CASE WHEN o.admin_emails <> '{}' THEN now() END
    FROM doorstep.apps a JOIN doorstep.orgs o ON o.pk = a.org_pk
    WHERE a.pk = e.app_pk AND e.deleted_at IS NULL
$$;


--
-- Name: number_events(uuid[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.number_events(event_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    event_id uuid;
BEGIN
    FOREACH event_id IN ARRAY event_ids LOOP
        UPDATE doorstep.events SET seq = nextval('doorstep.event_seq'), numbered_at = clock_timestamp()
        WHERE id = event_id AND seq IS NULL;
    END LOOP;
END $$;


--
-- Name: publish(text, text, anycompatible, text, text, text[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.publish(app text, type text, data anycompatible, environment text DEFAULT 'live'::text, idempotency_key text DEFAULT NULL::text, tags text[] DEFAULT NULL::text[]) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $_$
#variable_conflict use_variable
DECLARE
    event_id uuid := doorstep.new_event_id();
    app_pk   bigint;
    document text;
    bytes    bytea;
    problem  text;
    first    record;
BEGIN
    -- The cast of a caller's own type could be the caller's own code, run with our rights.
    IF pg_typeof(data) NOT IN ('text'::regtype, 'varchar'::regtype, 'json'::regtype, 'jsonb'::regtype) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('data must be json, jsonb or text, not %s', pg_typeof(data));
    END IF;
    document := btrim(data::text, E' \t\r\n');
    bytes := convert_to(document, 'UTF8');
    environment := coalesce(environment, 'live');
    idempotency_key := nullif(idempotency_key, '');
    problem := CASE
        WHEN type IS NULL THEN 'type is required'
        WHEN length(type) > 255 OR type COLLATE "C" !~ '^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$'
            THEN 'type must be dotted words of letters, digits, _ and -, 255 characters at most'
        WHEN environment NOT IN ('live', 'test') THEN 'environment must be live or test'
        WHEN document IS NULL THEN 'data is required'
        WHEN octet_length(bytes) > 1048576 THEN 'data is larger than the limit of 1 MiB'
        WHEN length(idempotency_key) > 255 OR idempotency_key ~ '[\u0001-\u001f\u007f-\u009f]'
            THEN 'idempotency_key must be at most 255 characters, none of them a control character'
        WHEN cardinality(tags) > 5 THEN 'tags: an event takes at most 5'
    END;
    IF problem IS NULL AND tags IS NOT NULL THEN
        tags := ARRAY(SELECT btrim(tag, ' ') FROM unnest(tags) WITH ORDINALITY t (tag, n) GROUP BY 1 ORDER BY min(n));
        IF EXISTS (SELECT FROM unnest(tags) tag WHERE tag IS NULL OR length(tag) NOT BETWEEN 1 AND 255 OR tag ~ '[\u0001-\u001f\u007f-\u009f]') THEN
            problem := 'tags must each be 1 to 255 characters, none of them a control character';
        END IF;
    END IF;
    IF problem IS NULL AND octet_length(bytes) - octet_length(replace(replace(document, '[', ''), '{', '')) > 128 THEN
        problem := CASE WHEN doorstep.json_depth(document) > 128 THEN 'data is nested deeper than the limit of 128 levels' END;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    PERFORM document::json;

    SELECT a.pk INTO app_pk FROM doorstep.apps a WHERE a.id = app COLLATE "C" AND a.deleted_at IS NULL;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = format('there is no app %L', app);
    END IF;

    PERFORM doorstep.store_events(ARRAY[event_id], ARRAY[app_pk], ARRAY[environment], ARRAY[type], ARRAY[bytes],
        ARRAY[idempotency_key], ARRAY[nullif(array_to_string(tags, E'\n'), '')], '{false}', NULL, false, NULL);

    IF idempotency_key IS NOT NULL THEN
        SELECT e.id, e.type = type AND e.data = bytes AS same INTO STRICT first
        FROM doorstep.events e WHERE e.idempotency = doorstep.idempotency_digest(app_pk, environment, idempotency_key);
        IF NOT first.same THEN
            RAISE unique_violation USING MESSAGE = 'idempotency_conflict: this idempotency_key was used for an event with another type or data';
        ELSIF first.id <> event_id THEN
            RETURN 'evt_' || replace(first.id::text, '-', '');
        END IF;
    END IF;
    INSERT INTO doorstep.outbox VALUES (app_pk, event_id);
    RETURN 'evt_' || replace(event_id::text, '-', '');
END $_$;


--
-- Name: publish_requests(integer[], text[], uuid[], text[], text[], bytea[], text[], text[], boolean[], bigint, integer, doorstep.inline_offer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.publish_requests(requests integer[], app_ids text[], ids uuid[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, lock_wait_ms integer, offer doorstep.inline_offer) RETURNS TABLE(verdict text, first_id uuid, ns integer[], waiting boolean, route doorstep.routes)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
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


--
-- Name: record_attempts(uuid[], bigint[], bigint[], integer[], integer[], text[], timestamp with time zone[], text[], integer[], text[], integer[], bytea[], double precision[], double precision[], text[]); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.record_attempts(event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], numbers integer[], kinds text[], ats timestamp with time zone[], urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], waits double precision[], retry_afters double precision[], waited_fors text[]) RETURNS TABLE(endpoint_pk bigint, due_in double precision)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
#variable_conflict use_column
DECLARE
    recorded_at timestamptz := clock_timestamp();
    tids        tid[];
    finished    tid[];
    run         record;
BEGIN
    -- Locking first lets the later statements see a send-again that committed meanwhile.
    SELECT array_agg(b.tid),
        array_agg(b.tid) FILTER (WHERE b.cycle = r.cycle AND r.kind IN ('delivered', 'failed') AND r.wait IS NULL)
    INTO tids, finished
    FROM unnest(event_ids, endpoint_pks, tokens, cycles, kinds, waits) r (event_id, endpoint_pk, token, cycle, kind, wait)
    LEFT JOIN LATERAL (
        SELECT ctid AS tid, cycle FROM doorstep.backlog
        WHERE event_id = r.event_id AND endpoint_pk = r.endpoint_pk AND lease = r.token FOR UPDATE) b ON true;

    WITH report AS MATERIALIZED (
        SELECT r.*, b.*, coalesce(b.wait_reason, r.waited_for) AS reason
        FROM unnest(tids, cycles, numbers, kinds, ats, urls, status_codes, errors, durations, responses, waits, waited_fors)
            r (tid, reported_cycle, attempt, kind, at, url, status_code, error, duration_ms, response, wait, waited_for),
        LATERAL (SELECT * FROM doorstep.backlog WHERE ctid = r.tid OFFSET 0) b
    ), logged AS (
        INSERT INTO doorstep.log (event_id, endpoint_pk, at, waited_since, wait_reason, attempt, outcome, url, status_code, error, duration_ms, response)
        SELECT event_id, endpoint_pk, at, CASE WHEN reason IS NOT NULL THEN least(due_at, at) END, reason,
            CASE WHEN kind <> 'fault' THEN attempt END, CASE WHEN kind = 'fault' THEN 'failed' ELSE kind END,
            url, status_code, error, duration_ms, response
        FROM report
        WHERE kind IN ('delivered', 'failed') OR (kind = 'fault' AND NOT faulted)
    ), removed AS (
        DELETE FROM doorstep.backlog WHERE ctid = ANY (finished)
    )
    INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status)
    SELECT event_id, endpoint_pk, attempts + 1, kind FROM report
    WHERE cycle = reported_cycle AND kind IN ('delivered', 'failed') AND wait IS NULL
    ON CONFLICT (event_id, endpoint_pk) DO UPDATE SET attempts = excluded.attempts, status = excluded.status;

    IF cardinality(finished) IS DISTINCT FROM cardinality(tids) THEN
        RETURN QUERY
        WITH kept AS (
            UPDATE doorstep.backlog b SET
                lease = NULL, lease_until = NULL, wait_reason = NULL,
                attempts = b.attempts + (b.cycle = r.cycle AND r.kind = 'failed')::integer,
                due_at = CASE
                    WHEN b.cycle <> r.cycle OR r.wait IS NULL THEN b.due_at
                    -- A hold ended while the attempt ran, and released it with the rest.
                    WHEN r.kind = 'failed' AND recorded_at - r.duration_ms * interval '1 ms' < (SELECT held_until FROM doorstep.endpoints WHERE pk = b.endpoint_pk)
                        THEN recorded_at + make_interval(secs => coalesce(r.retry_after, 0))
                    ELSE recorded_at + make_interval(secs => r.wait) END,
                not_before = CASE WHEN r.kind = 'failed' THEN recorded_at + make_interval(secs => r.retry_after) ELSE b.not_before END,
                urgent = b.urgent AND (b.cycle <> r.cycle OR r.kind = 'unused'),
                tried_at = CASE WHEN r.kind = 'unused' THEN b.tried_at ELSE recorded_at END,
                faulted = r.kind = 'fault' OR (b.faulted AND r.kind = 'unused')
            FROM unnest(tids, cycles, kinds, waits, retry_afters, durations) r (tid, cycle, kind, wait, retry_after, duration_ms)
            WHERE b.ctid = r.tid
            RETURNING b.endpoint_pk, b.due_at)
        SELECT endpoint_pk, extract(epoch FROM min(due_at) - recorded_at)::float8 FROM kept GROUP BY endpoint_pk;
    END IF;

    -- A healthy endpoint that succeeds costs no write.
    FOR run IN
        SELECT endpoint_pk, last_success IS NOT NULL AS succeeded,
            (SELECT count(*) FROM unnest(failed) f WHERE f > coalesce(last_success, 0))::integer AS failures
        FROM (
            SELECT endpoint_pk, max(n) FILTER (WHERE kind = 'delivered') AS last_success, array_agg(n) FILTER (WHERE kind = 'failed') AS failed
            FROM unnest(tids, endpoint_pks, kinds) WITH ORDINALITY r (tid, endpoint_pk, kind, n)
            WHERE tid IS NOT NULL AND kind IN ('delivered', 'failed') GROUP BY endpoint_pk) runs
        WHERE failed IS NOT NULL OR (
            SELECT coalesce(failing_since, warned_at, probe_at) IS NOT NULL FROM doorstep.endpoints WHERE pk = runs.endpoint_pk)
        ORDER BY endpoint_pk
    LOOP
        IF doorstep.update_health(run.endpoint_pk, run.succeeded, run.failures) THEN
            RETURN QUERY VALUES (run.endpoint_pk, 0::float8);
        END IF;
    END LOOP;
END $$;


--
-- Name: skip_deliveries(bigint, integer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.skip_deliveries(endpoint bigint, piece integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    e       doorstep.endpoints;
    skipped integer;
BEGIN
    SELECT * INTO e FROM doorstep.endpoints WHERE pk = endpoint AND status <> 'active';
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    WITH gone AS (
        DELETE FROM doorstep.backlog WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM doorstep.backlog
            WHERE endpoint_pk = endpoint AND due_at <= CASE e.status WHEN 'auto_disabled' THEN 'infinity' ELSE now() END
              AND (lease_until IS NULL OR lease_until <= now())
            ORDER BY due_at LIMIT piece FOR UPDATE SKIP LOCKED))
        RETURNING event_id, attempts, due_at, CASE WHEN due_at < now() - interval '1 s' THEN doorstep.wait_reason(e, due_at) END AS reason
    ), logged AS (
        INSERT INTO doorstep.log (event_id, endpoint_pk, at, waited_since, wait_reason, outcome, error)
        SELECT event_id, endpoint, now(), CASE WHEN reason IS NOT NULL THEN due_at END, reason, 'skipped', 'the endpoint was off' FROM gone
    )
    INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status)
    SELECT event_id, endpoint, attempts, 'skipped' FROM gone
    ON CONFLICT (event_id, endpoint_pk) DO UPDATE SET attempts = excluded.attempts, status = excluded.status;
    GET DIAGNOSTICS skipped = ROW_COUNT;
    RETURN skipped;
END $$;


--
-- Name: store_events(uuid[], bigint[], text[], text[], bytea[], text[], text[], boolean[], bigint, boolean, doorstep.inline_offer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.store_events(ids uuid[], app_pks bigint[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, numbered boolean, offer doorstep.inline_offer, OUT ns integer[], OUT targets bigint[], OUT lease_ends timestamp with time zone[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: survey(bigint[], bigint[], timestamp with time zone[], integer[], integer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.survey(org_pks bigint[], known bigint[], floors timestamp with time zone[], wants integer[], default_want integer) RETURNS TABLE(org_pk bigint, org_id text, paused boolean, per_minute integer, max_in_flight integer, timeout_seconds integer, surveyed_at timestamp with time zone, endpoint_pk bigint, endpoint_id text, environment text, status text, failing boolean, has_healthy_peer boolean, lacks_slot boolean, no_budget_until timestamp with time zone, probe_at timestamp with time zone, event_ids uuid[], sizes integer[], oldest_due timestamp with time zone, next_due timestamp with time zone, urgent_ids uuid[], urgent_sizes integer[])
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
#variable_conflict use_column
DECLARE
    asked_at timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    SELECT o.pk, o.id COLLATE "default", o.paused, o.per_minute, o.max_in_flight, o.timeout_seconds, asked_at, w.*
    FROM doorstep.orgs o
    LEFT JOIN LATERAL (
        SELECT e.pk, e.id, e.environment, e.status, e.failing_since IS NOT NULL,
            (SELECT r.has_healthy_peer FROM doorstep.routes r WHERE r.endpoint_pk = e.pk),
            e.no_slot_until = 'infinity', greatest(e.no_budget_until, asked_at), e.probe_at, due.event_ids, due.sizes, due.oldest, later.due_at,
            resent.event_ids, resent.sizes
        FROM (SELECT *, array_position(known, pk) AS k FROM doorstep.endpoints WHERE org_pk = o.pk AND deleted_at IS NULL OFFSET 0) e
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) AS event_ids, array_agg(size) AS sizes, min(due_at) AS oldest FROM (
                SELECT event_id, size, due_at FROM doorstep.backlog
                WHERE endpoint_pk = e.pk AND due_at BETWEEN coalesce(floors[e.k], '-infinity') AND asked_at
                  AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY due_at LIMIT coalesce(wants[e.k], default_want)) head) due
        CROSS JOIN LATERAL (
            SELECT array_agg(event_id) AS event_ids, array_agg(size) AS sizes FROM (
                SELECT event_id, size FROM doorstep.backlog
                WHERE due.oldest IS NOT NULL AND endpoint_pk = e.pk AND urgent AND (lease_until IS NULL OR lease_until <= asked_at)
                ORDER BY cycle LIMIT 16) head) resent
        LEFT JOIN LATERAL (
            SELECT due_at FROM doorstep.backlog WHERE endpoint_pk = e.pk AND due_at > asked_at ORDER BY due_at LIMIT 1) later ON true
        WHERE due.oldest IS NOT NULL OR later.due_at IS NOT NULL OR e.no_slot_until = 'infinity') w ON true
    WHERE o.pk = ANY (org_pks) AND o.deleted_at IS NULL;
END $$;


--
-- Name: sweep(); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.sweep() RETURNS TABLE(org_pk bigint, due_in double precision)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_sort TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT e.org_pk, extract(epoch FROM min(CASE e.status
        WHEN 'active' THEN greatest(h.due_at, e.probe_at) WHEN 'auto_disabled' THEN now() ELSE h.due_at END) - now())::float8
    FROM doorstep.heads h, LATERAL (SELECT * FROM doorstep.endpoints WHERE pk = h.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
    GROUP BY e.org_pk;
END $$;


--
-- Name: update_health(bigint, boolean, integer); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.update_health(endpoint bigint, succeeded boolean, failures integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    e        doorstep.endpoints;
    released boolean := false;
BEGIN
    IF succeeded THEN
        SELECT * INTO e FROM doorstep.endpoints WHERE pk = endpoint FOR NO KEY UPDATE;
        IF e.warned_at IS NOT NULL THEN
            PERFORM doorstep.notify(e, 'endpoint.recovered');
        END IF;
        IF e.probe_at IS NOT NULL THEN
            released := doorstep.end_hold(endpoint, true);
        END IF;
        UPDATE doorstep.endpoints SET failing_since = NULL, warned_at = NULL, failures_in_a_row = 0 WHERE pk = endpoint;
    END IF;
    UPDATE doorstep.endpoints SET
        failing_since = coalesce(failing_since, now()),
        last_failure_at = now(),
        failures_in_a_row = least(failures_in_a_row + failures, 1000000),
        probe_at = coalesce(probe_at, CASE WHEN failures_in_a_row + failures >= 50 THEN now() + interval '5 s' END),
        probe_gap_seconds = coalesce(probe_gap_seconds, CASE WHEN failures_in_a_row + failures >= 50 THEN 5 END)
    WHERE pk = endpoint AND failures > 0;
    RETURN released;
END $$;


--
-- Name: wait_reason(doorstep.endpoints, timestamp with time zone); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.wait_reason(e doorstep.endpoints, due_at timestamp with time zone) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (((e).probe_at IS NOT NULL) OR (due_at <= (e).held_until)) THEN 'endpoint_down'::text WHEN (due_at <= (e).no_budget_until) THEN 'per_minute'::text WHEN (due_at <= (e).no_slot_until) THEN 'max_in_flight'::text ELSE NULL::text END;


--
-- Name: watch(); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.watch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO doorstep.watchlist VALUES (TG_ARGV[0], NEW.pk) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;


--
-- Name: words(text); Type: FUNCTION; Schema: doorstep; Owner: -
--

CREATE FUNCTION doorstep.words(phrase text) RETURNS tsvector
    LANGUAGE sql IMMUTABLE
    RETURN to_tsvector('simple'::regconfig, regexp_replace(phrase, '[[:punct:]]+'::text, ' '::text, 'g'::text));


--
-- Name: announce(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.announce() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
	BEGIN
		PERFORM doorstep.publish(app => NEW.customer, type => 'invoice.created', data => to_json(NEW), tags => ARRAY['invoice:' || NEW.id]);
		RETURN NULL;
	END $$;


--
-- Name: sum_histograms(bigint[]); Type: AGGREGATE; Schema: doorstep; Owner: -
--

CREATE AGGREGATE doorstep.sum_histograms(bigint[]) (
    SFUNC = doorstep.add_histograms,
    STYPE = bigint[]
);


--
-- Name: apps; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.apps (
    pk bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    org_pk bigint NOT NULL,
    name text NOT NULL,
    tested_at timestamp with time zone[] DEFAULT '{}'::timestamp with time zone[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone
);


--
-- Name: apps_pk_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

ALTER TABLE doorstep.apps ALTER COLUMN pk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME doorstep.apps_pk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: backlog; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.backlog (
    event_id uuid NOT NULL,
    endpoint_pk bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    size integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    cycle integer DEFAULT 0 NOT NULL,
    lease bigint,
    lease_until timestamp with time zone,
    tried_at timestamp with time zone,
    not_before timestamp with time zone,
    wait_reason text,
    urgent boolean DEFAULT false NOT NULL,
    faulted boolean DEFAULT false NOT NULL
)
WITH (fillfactor='60', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);


--
-- Name: results; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.results (
    event_id uuid NOT NULL,
    endpoint_pk bigint NOT NULL,
    attempts integer NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: deliveries; Type: VIEW; Schema: doorstep; Owner: -
--

CREATE VIEW doorstep.deliveries AS
 SELECT backlog.event_id,
    backlog.endpoint_pk,
    backlog.attempts,
    ('pending'::text COLLATE "C") AS status
   FROM doorstep.backlog
UNION ALL
 SELECT results.event_id,
    results.endpoint_pk,
    results.attempts,
    results.status
   FROM doorstep.results;


--
-- Name: endpoints_pk_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

ALTER TABLE doorstep.endpoints ALTER COLUMN pk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME doorstep.endpoints_pk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: event_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

CREATE SEQUENCE doorstep.event_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: event_tags; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.event_tags (
    event_id uuid NOT NULL,
    app_pk bigint NOT NULL,
    tag text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: event_types; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.event_types (
    type text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL,
    example bytea,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: events; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.events (
    id uuid NOT NULL,
    app_pk bigint NOT NULL,
    seq bigint,
    numbered_at timestamp with time zone,
    unrouted boolean NOT NULL,
    environment text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    tags text[],
    off_endpoints bigint[],
    idempotency bytea,
    data bytea NOT NULL
);
ALTER TABLE ONLY doorstep.events ALTER COLUMN app_pk SET (n_distinct=1000);
ALTER TABLE ONLY doorstep.events ALTER COLUMN data SET COMPRESSION lz4;


--
-- Name: heads; Type: VIEW; Schema: doorstep; Owner: -
--

CREATE VIEW doorstep.heads AS
 WITH RECURSIVE heads(endpoint_pk, due_at) AS (
         SELECT (0)::bigint AS int8,
            NULL::timestamp with time zone AS timestamptz
        UNION ALL
         SELECT b.endpoint_pk,
            b.due_at
           FROM heads h,
            LATERAL ( SELECT backlog.endpoint_pk,
                    backlog.due_at
                   FROM doorstep.backlog
                  WHERE ((backlog.endpoint_pk > h.endpoint_pk) AND (backlog.due_at > '-infinity'::timestamp with time zone) AND ((backlog.lease_until IS NULL) OR (backlog.lease_until <= now())))
                  ORDER BY backlog.endpoint_pk, backlog.due_at
                 LIMIT 1) b
        )
 SELECT heads.endpoint_pk,
    heads.due_at
   FROM heads;


--
-- Name: keys; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.keys (
    pk bigint NOT NULL,
    id text NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    app_pk bigint,
    environment text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: keys_pk_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

ALTER TABLE doorstep.keys ALTER COLUMN pk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME doorstep.keys_pk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: log; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.log (
    event_id uuid NOT NULL,
    endpoint_pk bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    waited_since timestamp with time zone,
    attempt integer,
    status_code integer,
    duration_ms integer,
    outcome text NOT NULL,
    wait_reason text,
    url text,
    error text,
    response bytea
);


--
-- Name: migrations; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: notifications; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.notifications (
    pk bigint NOT NULL,
    org_pk bigint NOT NULL,
    kind text NOT NULL,
    app_id text NOT NULL,
    app_name text NOT NULL,
    environment text NOT NULL,
    endpoint_id text NOT NULL,
    failing_since timestamp with time zone,
    mail_to text[] NOT NULL,
    mail_due_at timestamp with time zone,
    mail_attempts integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: notifications_pk_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

ALTER TABLE doorstep.notifications ALTER COLUMN pk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME doorstep.notifications_pk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: orgs_pk_seq; Type: SEQUENCE; Schema: doorstep; Owner: -
--

ALTER TABLE doorstep.orgs ALTER COLUMN pk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME doorstep.orgs_pk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: outbox; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.outbox (
    app_pk bigint NOT NULL,
    event_id uuid NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', vacuum_truncate=off);


--
-- Name: passes; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.passes (
    hash bytea NOT NULL,
    is_link boolean NOT NULL,
    key_pk bigint,
    app_pk bigint,
    admin_proof bytea,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT passes_check CHECK ((num_nonnulls(key_pk, app_pk, admin_proof) = 1))
);


--
-- Name: periodic_runs; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.periodic_runs (
    name text NOT NULL,
    ran_at timestamp with time zone NOT NULL
);


--
-- Name: recoveries; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.recoveries (
    id text NOT NULL,
    endpoint_pk bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    until timestamp with time zone NOT NULL,
    reached uuid NOT NULL,
    queued bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone
);


--
-- Name: rollups; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.rollups (
    endpoint_pk bigint,
    at timestamp with time zone NOT NULL,
    hourly boolean NOT NULL,
    delivered bigint NOT NULL,
    retried bigint NOT NULL,
    failed bigint NOT NULL,
    durations bigint[] NOT NULL
)
WITH (fillfactor='80');


--
-- Name: watchlist; Type: TABLE; Schema: doorstep; Owner: -
--

CREATE TABLE doorstep.watchlist (
    trouble text NOT NULL,
    endpoint_pk bigint NOT NULL
);


--
-- Name: invoices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.invoices (
    id bigint NOT NULL,
    customer text NOT NULL
);


--
-- Data for Name: apps; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.apps (pk, id, org_pk, name, tested_at, created_at, deleted_at) FROM stdin;
2	app_3fnbo5namq	1	app_3fnbo5namq	{}	2027-01-04 17:17:18.427653+00	\N
1	acme	1	Müller \\ "Söhne"	{"2027-01-04 17:17:18.50204+00"}	2027-01-04 17:17:18.425373+00	\N
3	retrying	2	retrying	{}	2027-01-04 17:17:18.60171+00	\N
4	thrifty	3	thrifty	{}	2027-01-04 17:17:20.345029+00	\N
5	troubled	4	troubled	{}	2027-01-04 17:17:20.382799+00	\N
6	paused	5	paused	{}	2027-01-04 17:17:20.453657+00	\N
7	deleted	6	deleted	{}	2027-01-04 17:17:21.499183+00	2027-01-04 17:17:21.527617+00
8	unnoticed	7	unnoticed	{}	2027-01-04 17:17:21.532156+00	\N
\.


--
-- Data for Name: backlog; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.backlog (event_id, endpoint_pk, due_at, size, attempts, cycle, lease, lease_until, tried_at, not_before, wait_reason, urgent, faulted) FROM stdin;
01a2e1b4-9e6d-7bcb-905d-186853bd7c50	4	2027-01-04 17:17:20.367522+00	1	0	0	\N	\N	\N	\N	\N	f	f
01a2e1b4-9eca-75fc-83b6-064d8a6640e2	6	2027-01-04 17:17:20.461309+00	2	0	0	\N	\N	\N	\N	\N	f	f
01a2e1b4-978d-7cd1-ab52-a84d81069977	3	2127-01-05 17:17:18.60776+00	2	1	0	\N	\N	2027-01-04 17:17:18.60776+00	\N	\N	f	f
01a2e1b4-a2e3-7ad5-aabf-8274c991e8c9	7	2027-01-04 17:17:21.516555+00	14	0	0	\N	\N	\N	\N	\N	f	f
01a2e1b4-a422-79cb-9518-3fc4f1f97245	8	2027-01-04 17:17:21.828381+00	2	0	0	\N	\N	\N	\N	\N	f	f
\.


--
-- Data for Name: endpoints; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.endpoints (pk, id, org_pk, app_pk, environment, url, event_types, description, header_names, sealed_password, sealed_headers, sealed_secret, sealed_previous_secret, previous_secret_until, status, disabled_reason, failing_since, last_failure_at, failures_in_a_row, warned_at, probe_at, probe_gap_seconds, held_until, no_budget_until, no_slot_until, created_at, deleted_at) FROM stdin;
7	ep_y344slgw5zr5yn4wm5rkee	6	7	live	http://receiver.invalid:1/deleted	{*}		{}	\N	\N	\N	\N	\N	active	\N	\N	\N	0	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:21.504989+00	2027-01-04 17:17:21.527617+00
8	ep_sbbsxifnhifydjzbzvlyf3	7	8	live	http://receiver.invalid:1/unnoticed	{*}		{}	\N	\N	\\x9b4fd5b1eea13842b2da7bd7e9debc24aa05bba4063dfc4608b3aa5e73bf0eb36acdb0583fd7703d3a2944cddadd7c48fbdcc2d4ea7f244d7b85a07a0bca714de344744d8574647399c700574cfb	\N	\N	active	\N	\N	\N	0	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:21.535044+00	\N
2	ep_2urmsxehtqe4buju6ngfre	1	1	test	http://receiver.invalid:1/acme-test	{*}		{}	\N	\N	\\x371670b4e64e5f308052a19689daf369376e88839fb690e9e851456a76daa45f548860888ccab84f6907dbee6ab49cc4b93b	\N	\N	active	\N	\N	\N	0	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:18.43505+00	\N
1	ep_ip3q5yvjxlkctz6i3eynw7	1	1	live	http://user:********@receiver.invalid:1/acme	{invoice.*}	Billing	{X-Token}	\\xe06170b07852469600c1530668f881eaeccba833d517062cfc6805ff4a5387d8	\\x5a09e04add421d31a34bb1b9b2ce6da3a36e0c550b4815678d4beaea22f12953f2de8da2eed0d709127fd76e94fd721c	\\x5a8390773108206d4442dd3974cc3abbdc3c6ad7233761711a34053496c3a5a91555e73b7202254d8cb4d526c4bf983a141a684f43abd89819b34f741014b52c28e20131421622544d4464fc6675	\\xa6df0cb433aa019308113136bac389cb2a63a36b3cc2b5600d8dac02cf07475227d82f476ee2e685780c1edba6d32c00d2e3a6c33e7832cd277ee31d8c66142c16e9fc01a4c025bacc6f711d9085	2127-01-05 17:17:18.436426+00	active	\N	\N	\N	0	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:18.429578+00	\N
3	ep_kcmor6recf4ldqx6dg2loj	2	3	live	http://receiver.invalid:1/down	{*}		{}	\N	\N	\\x58867253883f943d235d604455b1795898ae24862f463e62e466f4f8e4ee0be8a5287757b719639f913c513d5c1f81a122174c33216267345c77ef7be3fa1524f95caed9d50c7c92a9ebc46cb156	\N	\N	active	\N	2027-01-04 17:17:18.607667+00	2027-01-04 17:17:18.607667+00	1	2027-01-04 17:17:20.230831+00	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:18.604909+00	\N
4	ep_47s7e3o7ugd5nczjtx4mwp	3	4	live	http://receiver.invalid:1/thrifty	{*}		{}	\N	\N	\\xedf39b93c39de4d016e189b205c5a2133bd7b4b5fcd8e59a9f93f6a9b6e3344fbb9bb2848390b9209791a9e5f09a1a8a89fb479c775b4e7331ed906fc0016206f26604b3b406ce6423cdd5d37138	\N	\N	active	\N	\N	\N	0	\N	\N	\N	-infinity	2027-01-04 17:18:20.751785+00	-infinity	2027-01-04 17:17:20.348493+00	\N
5	ep_asgenbvdptgnzg6efj7il2	4	5	live	http://receiver.invalid:1/down	{*}		{}	\N	\N	\\xf7e635fdbf28e316d09da3a51a1d51ad0fc58bc42ec18781d4a221164aed126c81099f6c67250fda1bfa786510fc6a87581eb142f0af379e40e830cae8b41ae4473680568ffce4e7cae2d18fcd0f	\N	\N	disabled	\N	2027-01-04 17:17:20.392477+00	2027-01-04 17:17:20.420693+00	2	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:20.385571+00	\N
6	ep_mfpl7sht457rumvamsu6vd	5	6	live	http://receiver.invalid:1/paused	{*}		{}	\N	\N	\\xf713bcf83a3135d2c5083a8eeecdbfc2dfc71909a7f68497655a810b693006141e6609035dd7feece39fa4426839c06e2e5f96719508a5fbfa37a22df9756c9612524a3055f0dc5ef1215efa2f2a	\N	\N	active	\N	\N	\N	0	\N	\N	\N	-infinity	-infinity	-infinity	2027-01-04 17:17:20.455755+00	\N
\.


--
-- Data for Name: event_tags; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.event_tags (event_id, app_pk, tag) FROM stdin;
01a2e1b4-96e5-7434-8121-2d70f58d9e9e	1	invoice:1
01a2e1b4-9720-7645-b531-7a8e6ac8d604	1	invoice:1
\.


--
-- Data for Name: event_types; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.event_types (type, description, example, updated_at) FROM stdin;
invoice.paid	Payé.	\\x7b22746f74616c223a34327d	2027-01-04 17:17:18.424175+00
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.events (id, app_pk, seq, numbered_at, unrouted, environment, type, tags, off_endpoints, idempotency, data) FROM stdin;
01a2e1b4-96e5-7434-8121-2d70f58d9e9e	1	1	2027-01-04 17:17:18.443839+00	f	live	invoice.paid	{invoice:1}	\N	\\xed228ec16045b401e00c651cee4082ab9aa23723	\\x7b227a223a312c20202261223a312e31302c2022c3a9223a225c7530303030227d
01a2e1b4-96fa-78af-bf5c-2338f8485221	1	2	2027-01-04 17:17:18.460231+00	f	test	invoice.paid	\N	\N	\N	\\x32
01a2e1b4-9701-7dbb-8e94-7d29d2d5c9d4	1	3	2027-01-04 17:17:18.482368+00	t	live	order.placed	\N	\N	\N	\\x226e6f626f64792074616b6573207468697322
01a2e1b4-9720-7645-b531-7a8e6ac8d604	1	4	2027-01-04 17:17:18.503305+00	f	live	invoice.created	{invoice:1}	\N	\N	\\x7b226964223a312c22637573746f6d6572223a2261636d65227d
01a2e1b4-9726-7527-82eb-bb7f2c5a6761	1	5	2027-01-04 17:17:18.503425+00	f	live	webhook.test	\N	\N	\N	\\x7b22656e64706f696e745f6964223a2265705f697033713579766a786c6b63747a36693365796e7737222c226d657373616765223a225468697320697320612074657374206576656e742e227d
01a2e1b4-978d-7cd1-ab52-a84d81069977	3	6	2027-01-04 17:17:18.606266+00	f	live	invoice.paid	\N	\N	\N	\\x7b7d
01a2e1b4-9e5e-7a34-8119-a2fd88d9bc80	4	7	2027-01-04 17:17:20.35113+00	f	live	invoice.paid	\N	\N	\N	\\x31
01a2e1b4-9e6d-7bcb-905d-186853bd7c50	4	8	2027-01-04 17:17:20.367522+00	f	live	invoice.paid	\N	\N	\N	\\x32
01a2e1b4-9e83-7706-ab1e-53f883915b25	5	9	2027-01-04 17:17:20.388082+00	f	live	invoice.paid	\N	\N	\N	\\x226661696c656422
01a2e1b4-9ead-7e97-8c41-6d7335dd5160	5	10	2027-01-04 17:17:20.430527+00	f	live	invoice.paid	\N	\N	\N	\\x22736b697070656422
01a2e1b4-9ec2-79ef-920f-88d6cd69b861	5	11	2027-01-04 17:17:20.451073+00	t	live	invoice.paid	\N	{5}	\N	\\x226d697373656422
01a2e1b4-9eca-75fc-83b6-064d8a6640e2	6	12	2027-01-04 17:17:20.461309+00	f	live	invoice.paid	\N	\N	\N	\\x7b7d
01a2e1b4-a2e3-7ad5-aabf-8274c991e8c9	7	13	2027-01-04 17:17:21.516555+00	f	live	invoice.paid	\N	\N	\N	\\x22746f2062652070757267656422
01a2e1b4-a422-79cb-9518-3fc4f1f97245	8	\N	\N	f	live	invoice.paid	\N	\N	\N	\\x7b7d
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.keys (pk, id, hash, name, role, app_pk, environment, created_at) FROM stdin;
1	key_52srcrqxgf56jente4da27	\\xfea18cfb4f68b817cfdcf1b9c43cc52f7312e03418d7a09b79804de93150e469	admin key	admin	\N	\N	2027-01-04 17:17:18.595817+00
2	key_h2t2y3s54btetswu4f2jzf	\\x29c1fc6c87e3e539b06023ea77db583ace7f077d3bcb54a09ff1f6cad6800688	publisher key	publisher	\N	\N	2027-01-04 17:17:18.598477+00
3	key_qzhp3ae6uvcsw4ji545qzr	\\xd34b4098eade124064de7b5260703cf1a7f63e742c867b79bb3fa1d24708a53f	support key	support	\N	\N	2027-01-04 17:17:18.598826+00
4	key_yybh7qr6k2rdadmk3ruaco	\\xb5b444afbbdaee5c6787126f539c35ea7d0c08da07b75fbbfa0262be68362890	metrics key	metrics	\N	\N	2027-01-04 17:17:18.599092+00
5	key_nobaabvaloqkbk2qzq5egp	\\xe197dd0a46e6f61f4220fcefcfdf36f10ff58d3f839953f4f34453b9cbee2622	customer key	customer	1	live	2027-01-04 17:17:18.599692+00
6	key_wak753a5quhkn7qby2xbhz	\\xe6570b423730369635fab45a4a647693b24f2a5717bcd42ac5f477d267b123fb	feed key	feed	1	live	2027-01-04 17:17:18.600397+00
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.log (event_id, endpoint_pk, at, waited_since, attempt, status_code, duration_ms, outcome, wait_reason, url, error, response) FROM stdin;
01a2e1b4-96e5-7434-8121-2d70f58d9e9e	1	2027-01-04 17:17:18.450124+00	\N	1	200	3	delivered	\N	http://user:********@receiver.invalid:1/acme	\N	\N
01a2e1b4-96fa-78af-bf5c-2338f8485221	2	2027-01-04 17:17:18.466002+00	\N	1	200	3	delivered	\N	http://receiver.invalid:1/acme-test	\N	\N
01a2e1b4-9726-7527-82eb-bb7f2c5a6761	1	2027-01-04 17:17:18.503881+00	\N	1	200	0	delivered	\N	http://user:********@receiver.invalid:1/acme	\N	\N
01a2e1b4-9720-7645-b531-7a8e6ac8d604	1	2027-01-04 17:17:18.551659+00	\N	1	200	0	delivered	\N	http://user:********@receiver.invalid:1/acme	\N	\N
01a2e1b4-978d-7cd1-ab52-a84d81069977	3	2027-01-04 17:17:18.607216+00	\N	1	502	0	failed	\N	http://receiver.invalid:1/down	the receiver answered 502 Bad Gateway	\\x6ec3a4696e206569206bc3a479
01a2e1b4-9e5e-7a34-8119-a2fd88d9bc80	4	2027-01-04 17:17:20.352453+00	\N	1	200	2	delivered	\N	http://receiver.invalid:1/thrifty	\N	\N
01a2e1b4-9e83-7706-ab1e-53f883915b25	5	2027-01-04 17:17:20.390942+00	\N	1	502	0	failed	\N	http://receiver.invalid:1/down	the receiver answered 502 Bad Gateway	\\x6ec3a4696e206569206bc3a479
01a2e1b4-9e83-7706-ab1e-53f883915b25	5	2027-01-04 17:17:20.419804+00	\N	1	502	0	failed	\N	http://receiver.invalid:1/down	the receiver answered 502 Bad Gateway	\\x6ec3a4696e206569206bc3a479
01a2e1b4-9ead-7e97-8c41-6d7335dd5160	5	2027-01-04 17:17:20.439631+00	\N	\N	\N	\N	skipped	\N	\N	the endpoint was off	\N
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.migrations (version, applied_at) FROM stdin;
1	2027-01-04 17:17:18.212681+00
2	2027-01-04 17:17:18.212681+00
3	2027-01-04 17:17:18.212681+00
4	2027-01-04 17:17:18.212681+00
5	2027-01-04 17:17:18.212681+00
6	2027-01-04 17:17:18.212681+00
\.


--
-- Data for Name: notifications; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.notifications (pk, org_pk, kind, app_id, app_name, environment, endpoint_id, failing_since, mail_to, mail_due_at, mail_attempts, created_at) FROM stdin;
1	2	endpoint.failing	retrying	retrying	live	ep_kcmor6recf4ldqx6dg2loj	2027-01-04 17:17:18.607667+00	{}	\N	0	2027-01-04 17:17:20.230831+00
\.


--
-- Data for Name: orgs; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.orgs (pk, id, name, admin_emails, retry_preset, retry_delays, timeout_seconds, max_endpoints, per_minute, max_in_flight, paused, created_at, deleted_at) FROM stdin;
1	acme	Müller \\ "Söhne"	{ops@example.com}	brief	\N	15	\N	\N	\N	f	2027-01-04 17:17:18.425373+00	\N
2	retrying	retrying	{}	\N	{86400}	30	\N	\N	\N	f	2027-01-04 17:17:18.60171+00	\N
3	thrifty	thrifty	{}	\N	\N	\N	\N	1	1	f	2027-01-04 17:17:20.345029+00	\N
4	troubled	troubled	{}	\N	{}	30	\N	\N	\N	f	2027-01-04 17:17:20.382799+00	\N
5	paused	paused	{}	\N	\N	\N	\N	\N	\N	t	2027-01-04 17:17:20.453657+00	\N
6	deleted	deleted	{}	\N	\N	\N	\N	\N	\N	t	2027-01-04 17:17:21.499183+00	2027-01-04 17:17:21.527617+00
7	unnoticed	unnoticed	{}	\N	\N	\N	\N	\N	\N	f	2027-01-04 17:17:21.532156+00	\N
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.outbox (app_pk, event_id) FROM stdin;
8	01a2e1b4-a422-79cb-9518-3fc4f1f97245
\.


--
-- Data for Name: passes; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.passes (hash, is_link, key_pk, app_pk, admin_proof, expires_at) FROM stdin;
\\xfd068361c88ad4b6d802c2edf069880eb3882539800210ecaa2dadb1de9b0ff5	t	\N	1	\N	2127-01-04 18:17:18.6+00
\.


--
-- Data for Name: periodic_runs; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.periodic_runs (name, ran_at) FROM stdin;
health	2027-01-04 17:17:20.230076+00
tidy-queues	2027-01-04 17:17:20.23245+00
retention	2027-01-04 17:17:20.232666+00
\.


--
-- Data for Name: recoveries; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.recoveries (id, endpoint_pk, since, until, reached, queued, created_at, finished_at) FROM stdin;
rec_jltr5l4wgggbyqy6iaqu55	5	2027-01-04 16:17:20.40358+00	2027-01-04 17:17:20.404656+00	01a2e1b4-9e83-7706-ab1e-53f883915b25	1	2027-01-04 17:17:20.405119+00	2027-01-04 17:17:20.40554+00
\.


--
-- Data for Name: results; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.results (event_id, endpoint_pk, attempts, status) FROM stdin;
01a2e1b4-96e5-7434-8121-2d70f58d9e9e	1	1	delivered
01a2e1b4-96fa-78af-bf5c-2338f8485221	2	1	delivered
01a2e1b4-9726-7527-82eb-bb7f2c5a6761	1	1	delivered
01a2e1b4-9720-7645-b531-7a8e6ac8d604	1	1	delivered
01a2e1b4-9e5e-7a34-8119-a2fd88d9bc80	4	1	delivered
01a2e1b4-9e83-7706-ab1e-53f883915b25	5	1	failed
01a2e1b4-9ead-7e97-8c41-6d7335dd5160	5	0	skipped
\.


--
-- Data for Name: rollups; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.rollups (endpoint_pk, at, hourly, delivered, retried, failed, durations) FROM stdin;
\N	2027-01-04 17:17:00+00	f	5	1	2	{5,1,2,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
1	2027-01-04 17:17:00+00	f	3	0	0	{2,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
2	2027-01-04 17:17:00+00	f	1	0	0	{0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
3	2027-01-04 17:17:00+00	f	0	1	0	{1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
4	2027-01-04 17:17:00+00	f	1	0	0	{0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
5	2027-01-04 17:17:00+00	f	0	0	2	{2,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}
\.


--
-- Data for Name: watchlist; Type: TABLE DATA; Schema: doorstep; Owner: -
--

COPY doorstep.watchlist (trouble, endpoint_pk) FROM stdin;
failing	3
throttled	4
failing	5
\.


--
-- Data for Name: invoices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.invoices (id, customer) FROM stdin;
1	acme
\.


--
-- Name: apps_pk_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.apps_pk_seq', 8, true);


--
-- Name: endpoints_pk_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.endpoints_pk_seq', 8, true);


--
-- Name: event_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.event_seq', 13, true);


--
-- Name: keys_pk_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.keys_pk_seq', 6, true);


--
-- Name: notifications_pk_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.notifications_pk_seq', 1, true);


--
-- Name: orgs_pk_seq; Type: SEQUENCE SET; Schema: doorstep; Owner: -
--

SELECT pg_catalog.setval('doorstep.orgs_pk_seq', 7, true);


--
-- Name: apps apps_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.apps
    ADD CONSTRAINT apps_pkey PRIMARY KEY (pk);


--
-- Name: backlog backlog_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (event_id, endpoint_pk);


--
-- Name: endpoints endpoints_id_key; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.endpoints
    ADD CONSTRAINT endpoints_id_key UNIQUE (id);


--
-- Name: endpoints endpoints_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (pk);


--
-- Name: event_tags event_tags_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.event_tags
    ADD CONSTRAINT event_tags_pkey PRIMARY KEY (tag, app_pk, event_id);


--
-- Name: event_types event_types_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.event_types
    ADD CONSTRAINT event_types_pkey PRIMARY KEY (type);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


--
-- Name: keys keys_hash_key; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);


--
-- Name: keys keys_id_key; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.keys
    ADD CONSTRAINT keys_id_key UNIQUE (id);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (pk);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: notifications notifications_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (pk);


--
-- Name: orgs orgs_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.orgs
    ADD CONSTRAINT orgs_pkey PRIMARY KEY (pk);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (app_pk, event_id);


--
-- Name: passes passes_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.passes
    ADD CONSTRAINT passes_pkey PRIMARY KEY (hash);


--
-- Name: periodic_runs periodic_runs_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.periodic_runs
    ADD CONSTRAINT periodic_runs_pkey PRIMARY KEY (name);


--
-- Name: recoveries recoveries_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.recoveries
    ADD CONSTRAINT recoveries_pkey PRIMARY KEY (id);


--
-- Name: results results_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (event_id, endpoint_pk);


--
-- Name: rollups rollups_endpoint_pk_at_hourly_key; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.rollups
    ADD CONSTRAINT rollups_endpoint_pk_at_hourly_key UNIQUE NULLS NOT DISTINCT (endpoint_pk, at, hourly);


--
-- Name: watchlist watchlist_pkey; Type: CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.watchlist
    ADD CONSTRAINT watchlist_pkey PRIMARY KEY (trouble, endpoint_pk);


--
-- Name: invoices invoices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.invoices
    ADD CONSTRAINT invoices_pkey PRIMARY KEY (id);


--
-- Name: apps_by_id; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE UNIQUE INDEX apps_by_id ON doorstep.apps USING btree (id) WHERE (deleted_at IS NULL);


--
-- Name: apps_by_org; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX apps_by_org ON doorstep.apps USING btree (org_pk, pk);


--
-- Name: apps_deleted; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX apps_deleted ON doorstep.apps USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);


--
-- Name: backlog_by_due; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX backlog_by_due ON doorstep.backlog USING btree (endpoint_pk, due_at) WHERE (due_at IS NOT NULL);


--
-- Name: backlog_by_endpoint; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX backlog_by_endpoint ON doorstep.backlog USING btree (endpoint_pk, event_id) WHERE (endpoint_pk IS NOT NULL);


--
-- Name: backlog_urgent; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX backlog_urgent ON doorstep.backlog USING btree (endpoint_pk, cycle) WHERE urgent;


--
-- Name: endpoints_by_app; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX endpoints_by_app ON doorstep.endpoints USING btree (app_pk);


--
-- Name: endpoints_by_org; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX endpoints_by_org ON doorstep.endpoints USING btree (org_pk);


--
-- Name: endpoints_deleted; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX endpoints_deleted ON doorstep.endpoints USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);


--
-- Name: event_tags_across_apps; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX event_tags_across_apps ON doorstep.event_tags USING btree (tag, event_id) WHERE ((app_pk % (1)::bigint) = 0);


--
-- Name: events_by_environment; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX events_by_environment ON doorstep.events USING btree (app_pk, environment, id);


--
-- Name: events_by_idempotency; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE UNIQUE INDEX events_by_idempotency ON doorstep.events USING btree (idempotency) WHERE (idempotency IS NOT NULL);


--
-- Name: events_by_type; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX events_by_type ON doorstep.events USING btree (app_pk, type, environment, id);


--
-- Name: events_feed; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX events_feed ON doorstep.events USING btree (app_pk, seq) WHERE (seq IS NOT NULL);


--
-- Name: events_missed; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX events_missed ON doorstep.events USING btree (app_pk, environment, id) WHERE (off_endpoints IS NOT NULL);


--
-- Name: events_unrouted; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX events_unrouted ON doorstep.events USING btree (app_pk, environment, id) WHERE unrouted;


--
-- Name: keys_by_app; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX keys_by_app ON doorstep.keys USING btree (app_pk, pk);


--
-- Name: log_by_delivery; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX log_by_delivery ON doorstep.log USING btree (event_id, endpoint_pk);


--
-- Name: notifications_by_org; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX notifications_by_org ON doorstep.notifications USING btree (org_pk, pk);


--
-- Name: notifications_to_mail; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX notifications_to_mail ON doorstep.notifications USING btree (mail_due_at) WHERE (mail_due_at IS NOT NULL);


--
-- Name: orgs_by_id; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE UNIQUE INDEX orgs_by_id ON doorstep.orgs USING btree (id) WHERE (deleted_at IS NULL);


--
-- Name: orgs_by_word; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX orgs_by_word ON doorstep.orgs USING gin (doorstep.words(((id || ' '::text) || name))) WITH (fastupdate=off);


--
-- Name: orgs_deleted; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX orgs_deleted ON doorstep.orgs USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);


--
-- Name: orgs_paused; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX orgs_paused ON doorstep.orgs USING btree (pk) WHERE paused;


--
-- Name: passes_by_app; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX passes_by_app ON doorstep.passes USING btree (app_pk) WHERE (app_pk IS NOT NULL);


--
-- Name: passes_by_expiry; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX passes_by_expiry ON doorstep.passes USING btree (expires_at);


--
-- Name: passes_by_key; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX passes_by_key ON doorstep.passes USING btree (key_pk) WHERE (key_pk IS NOT NULL);


--
-- Name: recoveries_by_endpoint; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX recoveries_by_endpoint ON doorstep.recoveries USING btree (endpoint_pk, created_at);


--
-- Name: recoveries_running; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX recoveries_running ON doorstep.recoveries USING btree (created_at) WHERE (finished_at IS NULL);


--
-- Name: results_by_endpoint; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX results_by_endpoint ON doorstep.results USING btree (endpoint_pk, status, event_id);


--
-- Name: results_failed; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX results_failed ON doorstep.results USING btree (event_id) WHERE ((status = 'failed'::text) AND (attempts >= 0));


--
-- Name: rollups_by_age; Type: INDEX; Schema: doorstep; Owner: -
--

CREATE INDEX rollups_by_age ON doorstep.rollups USING btree (hourly, at);


--
-- Name: endpoints watch_failing; Type: TRIGGER; Schema: doorstep; Owner: -
--

CREATE TRIGGER watch_failing AFTER UPDATE OF failing_since ON doorstep.endpoints FOR EACH ROW WHEN (((old.failing_since IS NULL) AND (new.failing_since IS NOT NULL))) EXECUTE FUNCTION doorstep.watch('failing');


--
-- Name: endpoints watch_throttled; Type: TRIGGER; Schema: doorstep; Owner: -
--

CREATE TRIGGER watch_throttled AFTER UPDATE OF no_budget_until, no_slot_until ON doorstep.endpoints FOR EACH ROW WHEN (((new.no_budget_until > old.no_budget_until) OR (new.no_slot_until > old.no_slot_until))) EXECUTE FUNCTION doorstep.watch('throttled');


--
-- Name: invoices announce; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER announce AFTER INSERT ON public.invoices FOR EACH ROW EXECUTE FUNCTION public.announce();


--
-- Name: apps apps_org_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.apps
    ADD CONSTRAINT apps_org_pk_fkey FOREIGN KEY (org_pk) REFERENCES doorstep.orgs(pk);


--
-- Name: endpoints endpoints_app_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.endpoints
    ADD CONSTRAINT endpoints_app_pk_fkey FOREIGN KEY (app_pk) REFERENCES doorstep.apps(pk);


--
-- Name: keys keys_app_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.keys
    ADD CONSTRAINT keys_app_pk_fkey FOREIGN KEY (app_pk) REFERENCES doorstep.apps(pk) ON DELETE CASCADE;


--
-- Name: notifications notifications_org_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.notifications
    ADD CONSTRAINT notifications_org_pk_fkey FOREIGN KEY (org_pk) REFERENCES doorstep.orgs(pk) ON DELETE CASCADE;


--
-- Name: passes passes_app_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.passes
    ADD CONSTRAINT passes_app_pk_fkey FOREIGN KEY (app_pk) REFERENCES doorstep.apps(pk) ON DELETE CASCADE;


--
-- Name: passes passes_key_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.passes
    ADD CONSTRAINT passes_key_pk_fkey FOREIGN KEY (key_pk) REFERENCES doorstep.keys(pk) ON DELETE CASCADE;


--
-- Name: recoveries recoveries_endpoint_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.recoveries
    ADD CONSTRAINT recoveries_endpoint_pk_fkey FOREIGN KEY (endpoint_pk) REFERENCES doorstep.endpoints(pk) ON DELETE CASCADE;


--
-- Name: rollups rollups_endpoint_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.rollups
    ADD CONSTRAINT rollups_endpoint_pk_fkey FOREIGN KEY (endpoint_pk) REFERENCES doorstep.endpoints(pk) ON DELETE CASCADE;


--
-- Name: watchlist watchlist_endpoint_pk_fkey; Type: FK CONSTRAINT; Schema: doorstep; Owner: -
--

ALTER TABLE ONLY doorstep.watchlist
    ADD CONSTRAINT watchlist_endpoint_pk_fkey FOREIGN KEY (endpoint_pk) REFERENCES doorstep.endpoints(pk) ON DELETE CASCADE;


--
-- Name: SCHEMA doorstep; Type: ACL; Schema: -; Owner: -
--

GRANT USAGE ON SCHEMA doorstep TO stored_product;


--
-- Name: FUNCTION add_histograms(a bigint[], b bigint[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.add_histograms(a bigint[], b bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION choose_inline(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer doorstep.inline_offer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.choose_inline(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer doorstep.inline_offer) FROM PUBLIC;


--
-- Name: FUNCTION claim_probe(endpoint bigint); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.claim_probe(endpoint bigint) FROM PUBLIC;


--
-- Name: FUNCTION drain_outbox(); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.drain_outbox() FROM PUBLIC;


--
-- Name: FUNCTION end_hold(endpoint bigint, release boolean); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.end_hold(endpoint bigint, release boolean) FROM PUBLIC;


--
-- Name: FUNCTION feed_position(app bigint, since timestamp with time zone); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.feed_position(app bigint, since timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION patterns_for(type text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.patterns_for(type text) FROM PUBLIC;


--
-- Name: FUNCTION filter_takes(filter text[], type text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.filter_takes(filter text[], type text) FROM PUBLIC;


--
-- Name: FUNCTION idempotency_digest(app_pk bigint, environment text, key text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.idempotency_digest(app_pk bigint, environment text, key text) FROM PUBLIC;


--
-- Name: FUNCTION json_depth(document text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.json_depth(document text) FROM PUBLIC;


--
-- Name: FUNCTION lease_deliveries(event_ids uuid[], endpoint_pks bigint[], urgents boolean[], token bigint, default_timeout integer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.lease_deliveries(event_ids uuid[], endpoint_pks bigint[], urgents boolean[], token bigint, default_timeout integer) FROM PUBLIC;


--
-- Name: FUNCTION lease_end(timeout_seconds integer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.lease_end(timeout_seconds integer) FROM PUBLIC;


--
-- Name: FUNCTION lock_feeds(app_pks bigint[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.lock_feeds(app_pks bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION mark_waits(endpoint_pks bigint[], reasons text[], seconds double precision[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.mark_waits(endpoint_pks bigint[], reasons text[], seconds double precision[]) FROM PUBLIC;


--
-- Name: FUNCTION new_event_id(); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.new_event_id() FROM PUBLIC;


--
-- Name: FUNCTION notify(e doorstep.endpoints, kind text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.notify(e doorstep.endpoints, kind text) FROM PUBLIC;


--
-- Name: FUNCTION number_events(event_ids uuid[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.number_events(event_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION publish(app text, type text, data anycompatible, environment text, idempotency_key text, tags text[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.publish(app text, type text, data anycompatible, environment text, idempotency_key text, tags text[]) FROM PUBLIC;
GRANT ALL ON FUNCTION doorstep.publish(app text, type text, data anycompatible, environment text, idempotency_key text, tags text[]) TO stored_product;


--
-- Name: FUNCTION publish_requests(requests integer[], app_ids text[], ids uuid[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, lock_wait_ms integer, offer doorstep.inline_offer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.publish_requests(requests integer[], app_ids text[], ids uuid[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, lock_wait_ms integer, offer doorstep.inline_offer) FROM PUBLIC;


--
-- Name: FUNCTION record_attempts(event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], numbers integer[], kinds text[], ats timestamp with time zone[], urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], waits double precision[], retry_afters double precision[], waited_fors text[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.record_attempts(event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], numbers integer[], kinds text[], ats timestamp with time zone[], urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], waits double precision[], retry_afters double precision[], waited_fors text[]) FROM PUBLIC;


--
-- Name: FUNCTION skip_deliveries(endpoint bigint, piece integer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.skip_deliveries(endpoint bigint, piece integer) FROM PUBLIC;


--
-- Name: FUNCTION store_events(ids uuid[], app_pks bigint[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, numbered boolean, offer doorstep.inline_offer, OUT ns integer[], OUT targets bigint[], OUT lease_ends timestamp with time zone[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.store_events(ids uuid[], app_pks bigint[], environments text[], types text[], datas bytea[], keys text[], tag_lists text[], inlines boolean[], test_endpoint bigint, numbered boolean, offer doorstep.inline_offer, OUT ns integer[], OUT targets bigint[], OUT lease_ends timestamp with time zone[]) FROM PUBLIC;


--
-- Name: FUNCTION survey(org_pks bigint[], known bigint[], floors timestamp with time zone[], wants integer[], default_want integer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.survey(org_pks bigint[], known bigint[], floors timestamp with time zone[], wants integer[], default_want integer) FROM PUBLIC;


--
-- Name: FUNCTION sweep(); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.sweep() FROM PUBLIC;


--
-- Name: FUNCTION update_health(endpoint bigint, succeeded boolean, failures integer); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.update_health(endpoint bigint, succeeded boolean, failures integer) FROM PUBLIC;


--
-- Name: FUNCTION wait_reason(e doorstep.endpoints, due_at timestamp with time zone); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.wait_reason(e doorstep.endpoints, due_at timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION watch(); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.watch() FROM PUBLIC;


--
-- Name: FUNCTION words(phrase text); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.words(phrase text) FROM PUBLIC;


--
-- Name: FUNCTION sum_histograms(bigint[]); Type: ACL; Schema: doorstep; Owner: -
--

REVOKE ALL ON FUNCTION doorstep.sum_histograms(bigint[]) FROM PUBLIC;


--
-- Name: TABLE invoices; Type: ACL; Schema: public; Owner: -
--

GRANT INSERT ON TABLE public.invoices TO stored_product;


--
-- PostgreSQL database dump complete
--


