-- Every kind of wait, with the last time that it held up an endpoint's deliveries. Where two overlap, the
-- earlier line is the reason. until is 'infinity' while the end is not known, and next_at is when something
-- can next go. A ceiling lets deliveries through a few at a time, so it holds up only what is due, and its
-- mark lapses and is renewed all through one wait.
CREATE OR REPLACE FUNCTION doorstep.waits(e doorstep.endpoints) RETURNS doorstep.wait[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    i doorstep.pause;
BEGIN
    SELECT * INTO i FROM doorstep.pause WHERE only_row;
    RETURN ARRAY[
        -- reason, since, until, next_at, is_ceiling
        ('paused', e.paused_since, e.paused_until, NULL, false),
        ('paused', i.paused_since, i.paused_until, NULL, false),
        ('retry_after', '-infinity', e.rest_until, e.rest_until, false),
        ('endpoint_down', '-infinity', CASE WHEN e.probe_at IS NULL THEN e.held_until ELSE 'infinity' END, e.probe_at, false),
        ('endpoint_per_minute', '-infinity', e.no_own_budget_until, e.no_own_budget_until, true),
        ('per_minute', '-infinity', e.no_budget_until, e.no_budget_until, true),
        ('max_in_flight', '-infinity', e.no_slot_until, NULL, true)
    ]::doorstep.wait[];
END $$;
