CREATE OR REPLACE FUNCTION doorstep.notify(e doorstep.endpoints, kind text) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO doorstep.notifications (org_pk, kind, app_id, app_name, environment, endpoint_id, failing_since, mail_to, mail_due_at)
    SELECT o.pk, kind, a.id, a.name, e.environment, e.id, e.failing_since, o.admin_emails, CASE WHEN o.admin_emails <> '{}' THEN now() END
    FROM doorstep.apps a JOIN doorstep.orgs o ON o.pk = a.org_pk
    WHERE a.pk = e.app_pk AND e.deleted_at IS NULL
$$;
