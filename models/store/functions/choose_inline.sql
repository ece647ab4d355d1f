-- Chooses the new deliveries that go inline, and returns when each one's lease ends, or null.
-- ns are their events' places in inlines. A test passes its endpoint's waits.
CREATE OR REPLACE FUNCTION doorstep.choose_inline(ns integer[], targets bigint[], inlines boolean[], is_test boolean, offer doorstep.inline_offer)
RETURNS timestamptz[]
LANGUAGE plpgsql AS $$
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
