-- Ends the leases of deliveries that were cancelled during their attempts. The arguments are record_attempts's. An
-- attempt is logged, and a success makes its delivery delivered; after anything else it stays cancelled.
CREATE OR REPLACE FUNCTION doorstep.record_cancelled(
    event_ids uuid[], endpoint_pks bigint[], tokens bigint[], numbers integer[], kinds text[], ats timestamptz[],
    urls text[], status_codes integer[], errors text[], durations integer[], responses bytea[], bodies text[])
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH held AS MATERIALIZED (
        SELECT r.n::integer, d.tid FROM unnest(event_ids, endpoint_pks, tokens) WITH ORDINALITY r (event_id, endpoint_pk, token, n),
        LATERAL (
            SELECT ctid AS tid FROM doorstep.results
            WHERE event_id = r.event_id AND endpoint_pk + 0 = r.endpoint_pk AND lease = r.token OFFSET 0) d
    ), ended AS (
        UPDATE doorstep.results d SET lease = NULL, lease_until = NULL, cycle = NULL,
            attempts = d.attempts + (kinds[h.n] IN ('delivered', 'failed'))::integer,
            status = CASE kinds[h.n] WHEN 'delivered' THEN 'delivered' ELSE d.status END
        FROM held h WHERE d.ctid = h.tid
        RETURNING h.n
    )
    INSERT INTO doorstep.log (event_id, endpoint_pk, at, attempt, outcome, url, status_code, error, duration_ms, response, body)
    SELECT event_ids[n], endpoint_pks[n], ats[n], numbers[n], kinds[n], urls[n], status_codes[n], errors[n], durations[n],
        responses[n], nullif(bodies[n], 'envelope')
    FROM ended WHERE kinds[n] IN ('delivered', 'failed');
END $$;
