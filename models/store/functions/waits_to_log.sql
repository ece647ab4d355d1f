-- The waits before an attempt, if there were several. One that began in the last moments is not worth an entry.
CREATE OR REPLACE FUNCTION doorstep.waits_to_log(endpoint bigint, due_at timestamptz, attempted_at timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    spans jsonb;
BEGIN
    SELECT doorstep.wait_spans(e, due_at, attempted_at - interval '2 s') INTO spans FROM doorstep.endpoints e WHERE pk = endpoint;
    RETURN CASE WHEN jsonb_array_length(spans) > 1 THEN spans END;
END $$;
