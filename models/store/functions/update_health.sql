-- Applies a run of attempts to their endpoint's health: perhaps a success, then some failures.
-- It returns whether that ended a hold.
CREATE OR REPLACE FUNCTION doorstep.update_health(endpoint bigint, succeeded boolean, failures integer) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    e        doorstep.endpoints;
    released boolean := false;
BEGIN
    IF succeeded THEN
        SELECT * INTO e FROM doorstep.endpoints WHERE pk = endpoint FOR NO KEY UPDATE;
        IF e.warned_at IS NOT NULL THEN
            PERFORM doorstep.notify(e, 'endpoint.recovered');
        END IF;
        IF e.probe_at IS NOT NULL THEN
            released := doorstep.end_hold(endpoint, true);
        END IF;
        UPDATE doorstep.endpoints SET failing_since = NULL, warned_at = NULL, failures_in_a_row = 0 WHERE pk = endpoint;
    END IF;
    UPDATE doorstep.endpoints SET
        failing_since = coalesce(failing_since, now()),
        last_failure_at = now(),
        failures_in_a_row = least(failures_in_a_row + failures, 1000000),
        probe_at = coalesce(probe_at, CASE WHEN failures_in_a_row + failures >= 50 THEN now() + interval '5 s' END),
        probe_gap_seconds = coalesce(probe_gap_seconds, CASE WHEN failures_in_a_row + failures >= 50 THEN 5 END)
    WHERE pk = endpoint AND failures > 0;
    RETURN released;
END $$;
