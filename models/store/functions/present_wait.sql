-- What a pending delivery that is not in flight waits for now, and the earliest that this can change, if known.
CREATE OR REPLACE FUNCTION doorstep.present_wait(
    e doorstep.endpoints, due_at timestamptz, urgent boolean, OUT reason text, OUT until timestamptz)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    w doorstep.wait;
BEGIN
    IF e.status <> 'active' THEN
        reason := 'endpoint_off';
        until := CASE WHEN e.status = 'disabled' AND due_at > now() THEN due_at END;
        RETURN;
    END IF;
    IF due_at IS NULL THEN
        reason := 'ordered';
        RETURN;
    END IF;
    FOREACH w IN ARRAY doorstep.waits(e) LOOP
        CONTINUE WHEN w.until <= due_at OR (urgent AND w.reason IN ('endpoint_down', 'retry_after'));
        -- A ceiling's mark that has only just lapsed is about to be renewed.
        IF (CASE WHEN w.is_ceiling THEN due_at <= now() AND w.until > now() - interval '2 s' ELSE w.until > now() END) THEN
            reason := w.reason;
            until := CASE WHEN w.next_at > now() AND isfinite(w.next_at) THEN w.next_at END;
            RETURN;
        END IF;
    END LOOP;
    reason := CASE WHEN due_at > now() THEN 'retry' ELSE 'turn' END;
    until := CASE WHEN due_at > now() THEN due_at END;
END $$;
