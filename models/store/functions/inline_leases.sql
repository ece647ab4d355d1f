-- Returns when the lease of each new delivery ends, or null for one that is left to the queue: its endpoint
-- is waiting or ordered, or its organisation could not have a slot for it. A test passes its endpoint's waits.
-- ns are the deliveries' events' places in inlines.
CREATE OR REPLACE FUNCTION doorstep.inline_leases(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer jsonb)
RETURNS timestamptz[]
LANGUAGE plpgsql AS $$
DECLARE
    asked_at        timestamptz := clock_timestamp();
    default_timeout integer := offer -> 'timeout_seconds';
    default_slots   integer := offer -> 'max_in_flight';
    most            integer := offer -> 'most';
BEGIN
    RETURN (
        WITH delivery AS (
            SELECT d.place, r.timeout_seconds,
                r.is_open AND row_number() OVER (PARTITION BY r.org_pk, r.is_open ORDER BY d.place) <= least(r.slots, most) AS leased
            FROM unnest(targets) WITH ORDINALITY d (endpoint_pk, place)
            LEFT JOIN LATERAL (
                SELECT e.org_pk, coalesce(o.timeout_seconds, default_timeout) AS timeout_seconds,
                    coalesce(o.max_in_flight, default_slots) AS slots,
                    inlines[ns[d.place]] AND NOT o.paused AND NOT (SELECT paused FROM doorstep.pause WHERE only_row)
                    AND (is_test OR (
                        NOT e.ordered AND e.probe_at IS NULL
                        AND greatest(e.no_budget_until, e.no_own_budget_until, e.no_slot_until, e.rest_until) < asked_at)) AS is_open
                FROM doorstep.endpoints e JOIN doorstep.orgs o ON o.pk = e.org_pk
                WHERE e.pk = d.endpoint_pk OFFSET 0) r ON true)
        SELECT array_agg(CASE WHEN leased THEN doorstep.lease_end(timeout_seconds) END ORDER BY place) FROM delivery);
END $$;
