-- When a delivery that is blocked behind another began to wait, as nearly as is known.
CREATE OR REPLACE FUNCTION doorstep.blocked_since(event_id uuid, tried_at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(tried_at, to_timestamp(doorstep.event_micros(event_id) / 1e6));
END $$;
