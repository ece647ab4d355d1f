-- Leases those of the deliveries that are due and free, and returns what their attempts need.
-- An urgent one, a probe or a send-again, passes the outage hold and a rest. Only a send-again passes the order.
CREATE OR REPLACE FUNCTION doorstep.take_leases(event_ids uuid[], endpoint_pks bigint[], urgents boolean[], token bigint, default_timeout integer)
RETURNS TABLE (
    n integer, attempts integer, cycle integer, unfiltered boolean, app_id text, caller_id text, environment text, type text,
    tags text[], data bytea, traceparent text, waiting_since timestamptz, route doorstep.routes)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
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
              AND NOT (SELECT paused FROM doorstep.pause WHERE only_row)
              AND ((e.probe_at IS NULL AND e.rest_until <= asked_at) OR w.urgent) OFFSET 0) e,
        LATERAL (
            SELECT ctid AS tid, due_at FROM doorstep.backlog own
            WHERE event_id = w.event_id AND endpoint_pk = w.endpoint_pk AND greatest(coalesce(due_at, 'infinity'), lease_until) <= asked_at
              AND (own.urgent OR (e.endpoint).reorder_from IS NULL)
              AND (order_key IS NULL OR (SELECT true FROM doorstep.ahead_of(w.endpoint_pk, order_key, seq, own.urgent)) IS NULL)
            FOR UPDATE SKIP LOCKED) b
    ), leased AS (
        UPDATE doorstep.backlog b
        SET lease = token, lease_until = doorstep.lease_end(f.timeout_seconds),
            wait_reason = CASE b.wait_reason WHEN 'ordered' THEN 'ordered' ELSE coalesce(f.reason, b.wait_reason) END
        FROM free f WHERE b.ctid = f.tid
        RETURNING f.n, f.app_id, b.event_id, b.endpoint_pk, b.attempts, b.cycle, b.unfiltered, b.due_at, b.tried_at
    )
    SELECT l.n::integer, l.attempts, l.cycle, l.unfiltered, l.app_id COLLATE "default", coalesce(v.caller_id, '') COLLATE "default",
        v.environment COLLATE "default", v.type COLLATE "default", v.tags COLLATE "default", v.data, v.traceparent,
        CASE WHEN v.traceparent IS NULL THEN NULL
            WHEN l.cycle > 0 AND l.attempts = 0 THEN l.due_at -- sent again or recovered
            ELSE doorstep.blocked_since(l.event_id, l.tried_at) END,
        (SELECT r FROM doorstep.routes r WHERE r.endpoint_pk = l.endpoint_pk)
    FROM leased l, LATERAL (SELECT caller_id, environment, type, tags, data, traceparent FROM doorstep.events WHERE id = l.event_id OFFSET 0) v;
END $$;
