-- Tells an endpoint's organisation, and the system app, of its health. Only the organisation is told of certificates.
CREATE OR REPLACE FUNCTION doorstep.notify(e doorstep.endpoints, kind text, certificates jsonb DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF e.deleted_at IS NOT NULL THEN
        RETURN;
    END IF;
    INSERT INTO doorstep.notifications (org_pk, kind, app_id, app_name, environment, endpoint_id, failing_since, certificates,
        mail_to, mail_due_at)
    SELECT o.pk, kind, a.id, a.name, e.environment, e.id, e.failing_since, certificates,
        o.admin_emails, CASE WHEN o.admin_emails <> '{}' THEN now() END
    FROM doorstep.apps a JOIN doorstep.orgs o ON o.pk = a.org_pk
    WHERE a.pk = e.app_pk;
    IF certificates IS NOT NULL THEN
        RETURN;
    END IF;
    PERFORM doorstep.publish_system_events(
        ARRAY[kind], ARRAY[e.pk], NULL, ARRAY[CASE WHEN kind = 'endpoint.disabled' THEN e.disabled_reason END]);
END $$;
