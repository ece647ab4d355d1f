-- A version 7 UUID whose 12 bits after the version are the rest of the time in units of 256 ns, as in Go.
CREATE OR REPLACE FUNCTION doorstep.new_event_id() RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
    micros bigint := extract(epoch FROM clock_timestamp()) * 1000000;
BEGIN
    RETURN encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 1000 / 256))
        || substr(uuid_send(gen_random_uuid()), 9), 'hex');
END $$;
