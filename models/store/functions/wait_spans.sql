-- The waits that a delivery began between coming due and a later time: [{"reason", "at"}], oldest first,
-- or null. A wait for the ceilings is one span, however often they opened and closed.
CREATE OR REPLACE FUNCTION doorstep.wait_spans(e doorstep.endpoints, due_at timestamptz, up_to timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    waits  doorstep.wait[] := doorstep.waits(e);
    w      doorstep.wait;
    starts timestamptz := due_at;
    ends   timestamptz;
    spans  jsonb;
BEGIN
    LOOP
        ends := 'infinity';
        FOREACH w IN ARRAY waits LOOP
            IF w.since > starts THEN
                ends := least(ends, w.since);
            ELSIF w.until > starts THEN
                spans := coalesce(spans, '[]') || jsonb_build_object('reason', w.reason, 'at', starts);
                ends := CASE WHEN w.is_ceiling THEN ends ELSE least(ends, w.until) END;
                EXIT;
            END IF;
        END LOOP;
        EXIT WHEN ends > up_to;
        starts := ends;
    END LOOP;
    RETURN spans;
END $$;
