CREATE OR REPLACE FUNCTION doorstep.lease_end(timeout_seconds integer) RETURNS timestamptz
LANGUAGE sql
RETURN clock_timestamp() + make_interval(secs => timeout_seconds + 10);
