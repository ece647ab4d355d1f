-- Records what came of leases, and ends them. A kind is delivered, failed, filtered, fault (our own: no attempt is used)
-- or unused, perhaps for a ceiling's refusal. A failure with no duration is an expression's, and says nothing of the
-- endpoint's health. A null wait means that no retry follows. A report whose
-- lease was lost changes nothing, and one from before a send-again is only logged, as is a failure from before a recovery.
-- live_apps has the app of each report that counts as usage. It returns when each endpoint has more to do.
CREATE OR REPLACE FUNCTION doorstep.record_attempts(
    event_ids uuid[], endpoint_pks bigint[], tokens bigint[], cycles integer[], numbers integer[], kinds text[], ats timestamptz[],
    urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], waits float8[], retry_afters float8[],
    refusals text[], bodies text[], live_apps bigint[])
RETURNS TABLE (endpoint_pk bigint, due_in float8)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
#variable_conflict use_column
DECLARE
    recorded_at timestamptz := clock_timestamp();
    tids        tid[];
    finished    tid[];
    in_order    bigint[];
    run         record;
BEGIN
    -- Locking first lets the later statements see a send-again that committed meanwhile.
    SELECT array_agg(b.tid),
        array_agg(b.tid) FILTER (WHERE (b.cycle = r.cycle OR (r.kind = 'delivered' AND NOT b.urgent))
            AND r.kind IN ('delivered', 'failed', 'filtered') AND r.wait IS NULL),
        array_agg(r.endpoint_pk) FILTER (WHERE b.order_key IS NOT NULL)
    INTO tids, finished, in_order
    FROM unnest(event_ids, endpoint_pks, tokens, cycles, kinds, waits) r (event_id, endpoint_pk, token, cycle, kind, wait)
    LEFT JOIN LATERAL (
        SELECT ctid AS tid, cycle, urgent, order_key FROM doorstep.backlog
        WHERE event_id = r.event_id AND endpoint_pk = r.endpoint_pk AND lease = r.token FOR UPDATE) b ON true;
    PERFORM doorstep.note_attempts(tids, finished, event_ids, endpoint_pks, tokens, cycles, kinds, live_apps);
    IF array_position(tids, NULL) IS NOT NULL THEN
        PERFORM doorstep.record_cancelled(
            event_ids, endpoint_pks, tokens, numbers, kinds, ats, urls, status_codes, errors, durations, responses, bodies);
    END IF;

    WITH report AS MATERIALIZED (
        SELECT r.*, b.event_id, b.endpoint_pk, b.due_at, b.tried_at, b.attempts, b.cycle, b.urgent, b.faulted, b.wait_reason AS reason
        FROM unnest(tids, cycles, numbers, kinds, ats, urls, status_codes, errors, durations, responses, waits, bodies)
            r (tid, reported_cycle, attempt, kind, at, url, status_code, error, duration_ms, response, wait, body),
        LATERAL (SELECT * FROM doorstep.backlog WHERE ctid = r.tid OFFSET 0) b
    ), logged AS (
        INSERT INTO doorstep.log (
            event_id, endpoint_pk, at, waited_since, wait_reason, attempt, outcome, url, status_code, error, duration_ms, response, body, waits)
        SELECT event_id, endpoint_pk, at,
            CASE WHEN reason = 'ordered' THEN doorstep.blocked_since(event_id, tried_at) WHEN reason IS NOT NULL THEN least(due_at, at) END, reason,
            CASE WHEN kind IN ('delivered', 'failed') THEN attempt END, CASE WHEN kind = 'fault' THEN 'failed' ELSE kind END,
            url, status_code, error, duration_ms, response, nullif(body, 'envelope'),
            CASE WHEN reason <> 'ordered' THEN doorstep.waits_to_log(endpoint_pk, due_at, at) END
        FROM report
        WHERE kind IN ('delivered', 'failed', 'filtered') OR (kind = 'fault' AND NOT faulted)
    ), removed AS (
        DELETE FROM doorstep.backlog WHERE ctid = ANY (finished)
    )
    INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status)
    SELECT event_id, endpoint_pk, attempts + (kind <> 'filtered')::integer, kind FROM report
    WHERE (cycle = reported_cycle OR (kind = 'delivered' AND NOT urgent)) AND kind IN ('delivered', 'failed', 'filtered') AND wait IS NULL
    ON CONFLICT (event_id, endpoint_pk) DO UPDATE SET attempts = excluded.attempts, status = excluded.status;

    IF cardinality(finished) IS DISTINCT FROM cardinality(tids) THEN
        RETURN QUERY
        WITH kept AS (
            UPDATE doorstep.backlog b SET
                lease = NULL, lease_until = NULL,
                wait_reason = CASE WHEN r.kind = 'unused' THEN coalesce(b.wait_reason, r.refusal) END,
                attempts = b.attempts + (b.cycle = r.cycle AND r.kind = 'failed')::integer,
                due_at = CASE
                    WHEN b.cycle <> r.cycle AND NOT b.urgent AND r.retry_after > 0 THEN recorded_at + make_interval(secs => r.retry_after)
                    WHEN b.cycle <> r.cycle OR r.wait IS NULL THEN b.due_at
                    -- A hold ended while the attempt ran, and released it with the rest.
                    WHEN r.kind = 'failed' AND recorded_at - r.duration_ms * interval '1 ms' < (SELECT held_until FROM doorstep.endpoints WHERE pk = b.endpoint_pk)
                        THEN recorded_at + make_interval(secs => coalesce(r.retry_after, 0))
                    ELSE recorded_at + make_interval(secs => r.wait) END,
                not_before = CASE WHEN r.kind = 'failed' THEN recorded_at + make_interval(secs => r.retry_after) ELSE b.not_before END,
                urgent = b.urgent AND (b.cycle <> r.cycle OR r.kind = 'unused'),
                tried_at = CASE WHEN r.kind = 'unused' THEN b.tried_at ELSE recorded_at END,
                faulted = r.kind = 'fault' OR (b.faulted AND r.kind = 'unused')
            FROM unnest(tids, cycles, kinds, waits, retry_afters, durations, refusals)
                r (tid, cycle, kind, wait, retry_after, duration_ms, refusal)
            WHERE b.ctid = r.tid
            RETURNING b.endpoint_pk, b.due_at)
        SELECT endpoint_pk, extract(epoch FROM min(due_at) - recorded_at)::float8 FROM kept GROUP BY endpoint_pk;
    END IF;

    IF finished IS NOT NULL AND 'failed' = ANY (kinds) THEN
        PERFORM doorstep.publish_failures(tids, finished, kinds, event_ids, endpoint_pks, status_codes, durations);
    END IF;
    IF in_order IS NOT NULL THEN
        RETURN QUERY SELECT DISTINCT unnest(in_order), 0::float8; -- the next of a key may be free
    END IF;

    -- A healthy endpoint that succeeds costs no write.
    FOR run IN
        SELECT endpoint_pk, last_success IS NOT NULL AS succeeded, retry_after, url, some_unsent,
            (SELECT count(*) FROM unnest(failed) f WHERE f > coalesce(last_success, 0))::integer AS failures
        FROM (
            SELECT endpoint_pk, max(n) FILTER (WHERE kind = 'delivered') AS last_success,
                array_agg(n) FILTER (WHERE kind = 'failed' AND duration_ms IS NOT NULL) AS failed, bool_or(duration_ms IS NULL) AS some_unsent,
                max(retry_after) AS retry_after, max(url) FILTER (WHERE retry_after IS NOT NULL) AS url
            FROM unnest(tids, endpoint_pks, kinds, retry_afters, urls, durations)
                WITH ORDINALITY r (tid, endpoint_pk, kind, retry_after, url, duration_ms, n)
            WHERE tid IS NOT NULL AND kind IN ('delivered', 'failed', 'filtered') GROUP BY endpoint_pk) runs
        WHERE failed IS NOT NULL OR (
            SELECT coalesce(failing_since, warned_at, probe_at) IS NOT NULL FROM doorstep.endpoints WHERE pk = runs.endpoint_pk)
        ORDER BY endpoint_pk
    LOOP
        IF doorstep.update_health(run.endpoint_pk, run.succeeded, run.failures) THEN
            RETURN QUERY VALUES (run.endpoint_pk, 0::float8);
        END IF;
        IF run.some_unsent THEN
            -- A probe that made no request has to be made again.
            RETURN QUERY UPDATE doorstep.endpoints SET probe_at = now() WHERE pk = run.endpoint_pk AND probe_at > now() RETURNING pk, 0::float8;
        END IF;
        IF run.retry_after IS NOT NULL THEN
            -- An answer from a URL that the endpoint has since left says nothing of the new one.
            UPDATE doorstep.endpoints SET rest_until = greatest(rest_until, recorded_at + make_interval(secs => least(run.retry_after, 300)))
            WHERE pk = run.endpoint_pk AND url = run.url;
        END IF;
    END LOOP;
END $$;
