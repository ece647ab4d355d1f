-- What an attempt needs to know about its endpoint. A new column goes last, or the view cannot be replaced under running programs.
CREATE OR REPLACE VIEW doorstep.routes AS
    SELECT e.pk AS endpoint_pk, e.id AS endpoint_id, e.app_pk, e.org_pk, o.id AS org_id, e.url,
        e.sealed_for, e.sealed_password, e.sealed_headers, e.sealed_secret,
        CASE WHEN now() < ANY (e.overlaps_until) THEN ARRAY(
            SELECT s.sealed FROM unnest(e.sealed_earlier_secrets, e.overlaps_until) s (sealed, until) WHERE s.until > now())
        END AS sealed_earlier_secrets,
        e.failing_since IS NOT NULL AS failing,
        (SELECT true FROM doorstep.endpoints p
         WHERE p.org_pk + 0 = e.org_pk AND p.pk <> e.pk AND p.deleted_at IS NULL
           AND p.status = 'active' AND p.failing_since IS NULL LIMIT 1) IS NOT NULL AS has_healthy_peer,
        o.retry_preset, o.retry_delays, o.timeout_seconds, o.per_minute,
        coalesce(e.format, o.format) AS format,
        CASE WHEN coalesce(e.format, o.format) IS NOT NULL
            THEN (SELECT spec FROM doorstep.formats WHERE name = coalesce(e.format, o.format)) END AS format_spec,
        e.per_minute AS own_per_minute, o.max_in_flight,
        e.sealed_oauth2, e.sealed_tls, e.url_revision, e.filter, e.transform
    FROM doorstep.endpoints e
    CROSS JOIN LATERAL (
        SELECT id, retry_preset, retry_delays, timeout_seconds, per_minute, max_in_flight, format
        FROM doorstep.orgs WHERE pk = e.org_pk OFFSET 0) o;
