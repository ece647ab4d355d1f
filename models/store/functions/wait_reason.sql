-- What a delivery that came due at due_at first had to wait for, or null.
CREATE OR REPLACE FUNCTION doorstep.wait_reason(e doorstep.endpoints, due_at timestamptz) RETURNS text
LANGUAGE sql AS $$
    SELECT doorstep.wait_spans(e, due_at, clock_timestamp()) -> 0 ->> 'reason'
$$;
