-- Writes one actor's changes to the audit log, and publishes those that are system events too.
-- An empty org_id is the app's, a pk of 0 is none, and a change's fields are joined by commas.
CREATE OR REPLACE FUNCTION doorstep.record_changes(
    actor_kind text, actor_id text, actor_name text, by_customer boolean, ip text,
    ids uuid[], actions text[], org_ids text[], app_pks bigint[], endpoint_pks bigint[], targets text[], field_lists text[])
RETURNS void
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    INSERT INTO doorstep.audit_log (
        id, actor_kind, actor_id, actor_name, by_customer, ip, action, org_id, app_id, app_pk, endpoint_pk, target, fields)
    SELECT c.id, actor_kind, actor_id, actor_name, by_customer, ip, c.action,
        coalesce(nullif(c.org_id, ''), (SELECT id FROM doorstep.orgs WHERE pk = a.org_pk)),
        a.id, a.pk, nullif(c.endpoint_pk, 0), c.target, string_to_array(c.fields, ',')
    FROM unnest(ids, actions, org_ids, app_pks, endpoint_pks, targets, field_lists)
        c (id, action, org_id, app_pk, endpoint_pk, target, fields)
    LEFT JOIN LATERAL (SELECT pk, id, org_pk FROM doorstep.apps WHERE pk = c.app_pk OFFSET 0) a ON true;

    -- endpoint.disabled is published with its notification.
    PERFORM doorstep.publish_system_events(array_agg(c.action), array_agg(c.endpoint_pk), NULL, NULL)
    FROM unnest(actions, endpoint_pks) c (action, endpoint_pk)
    WHERE c.action IN ('endpoint.created', 'endpoint.updated', 'endpoint.deleted', 'endpoint.secret_rotated')
    HAVING count(*) > 0;
END $$;
