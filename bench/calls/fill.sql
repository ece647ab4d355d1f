-- A week of traffic. The first organisation has half of the events, and the rest share the others.
-- Of the deliveries, 2% have failed, 2% wait for a retry and 1% were skipped. Nothing here is ever sent.
INSERT INTO doorstep.orgs (id, name, admin_emails) SELECT 'org' || n, 'Customer ' || n, '{}' FROM generate_series(1, :orgs) n;
INSERT INTO doorstep.apps (id, org_pk, name) SELECT id, pk, name FROM doorstep.orgs WHERE pk > 0 ORDER BY pk;
INSERT INTO doorstep.keys (id, hash, name, role, app_pk) SELECT 'key_' || pk, int8send(pk), id, 'feed', pk FROM doorstep.apps WHERE pk > 0 ORDER BY pk;
INSERT INTO doorstep.event_types (type, description, example) SELECT 'type' || n || '.done', 'It is done.', '{"total":42}' FROM generate_series(0, 19) n;
INSERT INTO doorstep.endpoints (id, org_pk, app_pk, environment, url, event_types, description, header_names, status)
    SELECT 'ep_' || pk, pk, pk, 'live', 'https://receiver.invalid/' || id, '{*}', '', '{}', 'active' FROM doorstep.apps WHERE pk > 0 ORDER BY pk;
UPDATE doorstep.endpoints SET failing_since = now() - pk * interval '1 s' WHERE pk % 20 = 1;
UPDATE doorstep.endpoints SET no_budget_until = now() + interval '1 hour' WHERE pk % 50 = 1;
SELECT count(doorstep.notify(e, 'endpoint.failing')) FROM doorstep.endpoints e WHERE failing_since IS NOT NULL;

CREATE TEMPORARY TABLE made AS
    SELECT n, at, CASE WHEN n % 2 = 0 THEN 1 ELSE 1 + n / 2 % :orgs END AS owner,
        encode(int8send((extract(epoch FROM at) * 1000)::bigint << 16 | 28672) || int8send(n), 'hex')::uuid AS id,
        CASE WHEN n % 101 < 2 THEN 'failed' WHEN n % 101 < 4 THEN 'pending' WHEN n % 101 = 4 THEN 'skipped' ELSE 'delivered' END AS status
    FROM generate_series(1, :events) n, LATERAL (SELECT now() - interval '7 days' * (1 - n::float8 / :events) AS at) t;

INSERT INTO doorstep.events (id, app_pk, seq, numbered_at, unrouted, environment, type, tags, data)
    SELECT id, owner, n, at, false, 'live', 'type' || n / 2 % 20 || '.done', ARRAY['invoice:' || n, 'plan:pro'],
        convert_to('{"invoice":' || n || ',"note":"' || repeat('x', 200) || '"}', 'UTF8') FROM made;
INSERT INTO doorstep.event_tags (event_id, app_pk, tag) SELECT id, owner, unnest(ARRAY['invoice:' || n, 'plan:pro']) FROM made;
INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status) SELECT id, owner, 1, status FROM made WHERE status <> 'pending';
-- One in ten of the pending is overdue.
INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, attempts)
    SELECT id, owner, CASE WHEN n / 101 % 10 = 0 THEN at ELSE now() + interval '1 day' END, 230, 1 FROM made WHERE status = 'pending';
INSERT INTO doorstep.log (event_id, endpoint_pk, at, attempt, status_code, duration_ms, outcome, url)
    SELECT id, owner, at, 1, CASE status WHEN 'delivered' THEN 200 ELSE 503 END, 40, replace(status, 'pending', 'failed'), 'https://receiver.invalid/' FROM made;

INSERT INTO doorstep.rollups (endpoint_pk, at, hourly, delivered, retried, failed, durations)
    SELECT owner, step, hourly, count(*) FILTER (WHERE status = 'delivered'), count(*) FILTER (WHERE status = 'pending'), count(*) FILTER (WHERE status = 'failed'),
        array_fill(0::bigint, '{6}') || count(*) || array_fill(0::bigint, '{18}')
    FROM made, LATERAL (SELECT at < now() - interval '1 hour' AS hourly) h,
        LATERAL (SELECT date_trunc(CASE WHEN hourly THEN 'hour' ELSE 'minute' END, at) AS step) s
    WHERE status <> 'skipped' GROUP BY step, hourly, ROLLUP (owner);
