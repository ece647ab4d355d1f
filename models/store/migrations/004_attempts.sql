-- Why a delivery that came due at due_at has had to wait, or null. The longer kinds of wait come first.
CREATE FUNCTION doorstep.wait_reason(e doorstep.endpoints, due_at timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN e.probe_at IS NOT NULL OR due_at <= e.held_until THEN 'endpoint_down'
    WHEN due_at <= e.no_budget_until THEN 'per_minute'
    WHEN due_at <= e.no_slot_until THEN 'max_in_flight'
END;

-- Leases those of the deliveries that are due and free, and returns what their attempts need.
-- An urgent one, a probe or a send-again, passes the outage hold.
CREATE FUNCTION doorstep.lease_deliveries(event_ids uuid[], endpoint_pks bigint[], urgents boolean[], token bigint, default_timeout integer)
RETURNS TABLE (n integer, attempts integer, cycle integer, app_id text, environment text, type text, data bytea, route doorstep.routes)
LANGUAGE plpgsql AS $$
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

CREATE FUNCTION doorstep.notify(e doorstep.endpoints, kind text) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO doorstep.notifications (org_pk, kind, app_id, app_name, environment, endpoint_id, failing_since, mail_to, mail_due_at)
    SELECT o.pk, kind, a.id, a.name, e.environment, e.id, e.failing_since, o.admin_emails, CASE WHEN o.admin_emails <> '{}' THEN now() END
    FROM doorstep.apps a JOIN doorstep.orgs o ON o.pk = a.org_pk
    WHERE a.pk = e.app_pk AND e.deleted_at IS NULL
$$;

-- Starts the count of failures again and, if the endpoint was held, ends the hold.
-- With release, all that it had pending becomes due, within any Retry-After.
CREATE FUNCTION doorstep.end_hold(endpoint bigint, release boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Applies a run of attempts to their endpoint's health: perhaps a success, then some failures.
-- It returns whether that ended a hold.
CREATE FUNCTION doorstep.update_health(endpoint bigint, succeeded boolean, failures integer) RETURNS boolean
LANGUAGE plpgsql AS $$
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

-- Records what came of leases, and ends them. A kind is delivered, failed, fault (our own: no attempt
-- is used) or unused. A null wait means that no retry follows. A report whose lease was lost changes
-- nothing, and one from before a send-again is only logged. It returns when each endpoint has more to do.
CREATE FUNCTION doorstep.record_attempts(
    event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], numbers integer[], kinds text[], ats timestamptz[],
    urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], waits float8[], retry_afters float8[],
    waited_fors text[])
RETURNS TABLE (endpoint_pk bigint, due_in float8)
LANGUAGE plpgsql AS $$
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

-- Notes that endpoints are waiting for a ceiling. For per_minute, seconds is how long for. For
-- max_in_flight, null means until further notice and 0 until now. The reason clear ends such a notice.
CREATE FUNCTION doorstep.mark_waits(endpoint_pks bigint[], reasons text[], seconds float8[]) RETURNS void
LANGUAGE plpgsql AS $$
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

-- Ends as skipped a piece of what an endpoint that is off has pending: what is due or, if Doorstep
-- turned it off, everything. It returns how many.
CREATE FUNCTION doorstep.skip_deliveries(endpoint bigint, piece integer) RETURNS integer
LANGUAGE plpgsql AS $$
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
