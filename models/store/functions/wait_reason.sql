-- Why a delivery that came due at due_at has had to wait, or null. The longer kinds of wait come first.
CREATE OR REPLACE FUNCTION doorstep.wait_reason(e doorstep.endpoints, due_at timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN e.probe_at IS NOT NULL OR due_at <= e.held_until THEN 'endpoint_down'
    WHEN due_at <= e.no_budget_until THEN 'per_minute'
    WHEN due_at <= e.no_slot_until THEN 'max_in_flight'
END;
