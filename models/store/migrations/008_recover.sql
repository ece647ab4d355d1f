-- oldest program: 8

-- step: Count what each recovery brought forward
ALTER TABLE doorstep.recoveries ADD released bigint NOT NULL DEFAULT 0;

-- step: Note which events lost their last delivery with its endpoint
ALTER TABLE doorstep.events ADD endpoint_deleted boolean NOT NULL DEFAULT false;

-- step: Index missed events by who was off, and by type
-- The hash stands for the list, which can be too long for an index. See missed_kinds.
CREATE INDEX CONCURRENTLY events_missed_by_kind ON doorstep.events (app_pk, hash_array_extended(off_endpoints, 0), type, id)
    WHERE off_endpoints IS NOT NULL;

-- step: Mark pauses on endpoints, like the other waits
ALTER TABLE doorstep.endpoints
    ADD paused_since timestamptz NOT NULL DEFAULT '-infinity',
    ADD paused_until timestamptz NOT NULL DEFAULT '-infinity';
-- A time in which an endpoint's deliveries could not go. See waits.
CREATE TYPE doorstep.wait AS (
    reason     text,
    since      timestamptz,
    until      timestamptz,
    next_at    timestamptz,
    is_ceiling boolean
);

-- step: Let the log hold several waits before one attempt
ALTER TABLE doorstep.log ADD waits jsonb; -- from wait_spans, if there was more than one

-- after functions

-- backfill: Mark the endpoints of paused organisations
WITH piece AS (
    UPDATE doorstep.endpoints SET paused_until = 'infinity' WHERE pk IN (
        SELECT e.pk FROM doorstep.orgs o JOIN doorstep.endpoints e ON e.org_pk = o.pk
        WHERE o.paused AND e.pk > coalesce($1::text::bigint, 0) ORDER BY e.pk LIMIT 1000 FOR SHARE OF o)
    RETURNING pk)
SELECT max(pk)::text, count(*) FROM piece;

-- backfill: Forget that an endpoint was off for the events that it has been sent since
WITH piece AS (
    SELECT app_pk, environment, id FROM doorstep.events
    WHERE off_endpoints IS NOT NULL AND (app_pk, environment, id) > (
        split_part(coalesce($1::text, '0'), ' ', 1)::bigint,
        split_part(coalesce($1::text, ''), ' ', 2),
        split_part(coalesce($1::text, '00000000000000000000000000000000'), ' ', -1)::uuid)
    ORDER BY app_pk, environment, id LIMIT 1000
), tidied AS (
    UPDATE doorstep.events v SET off_endpoints = nullif(ARRAY(
        SELECT unnest(v.off_endpoints) EXCEPT SELECT endpoint_pk FROM doorstep.deliveries WHERE event_id = v.id), '{}')
    WHERE id = ANY (ARRAY(SELECT id FROM piece))
      AND off_endpoints && ARRAY(SELECT endpoint_pk FROM doorstep.deliveries WHERE event_id = v.id))
SELECT (SELECT concat_ws(' ', app_pk, environment, id) FROM piece ORDER BY app_pk DESC, environment DESC, id DESC LIMIT 1), count(*)
FROM piece;
