-- The time in an event's id, in microseconds since 1970 and rounded down. See new_event_id.
CREATE OR REPLACE FUNCTION doorstep.event_micros(id uuid) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    bits bigint := ('x' || encode(substr(uuid_send(id), 1, 8), 'hex'))::bit(64)::bigint;
BEGIN
    RETURN (bits >> 16) * 1000 + (bits & 4095) * 256 / 1000;
END $$;
