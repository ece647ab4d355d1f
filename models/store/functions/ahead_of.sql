-- The first of the deliveries that must end before one may go, if there is any. One that was sent again passes them.
-- It has no SET clause, so that it is planned with its caller.
CREATE OR REPLACE FUNCTION doorstep.ahead_of(endpoint bigint, its_key bigint, its_seq bigint, is_urgent boolean)
RETURNS TABLE (event_id uuid)
LANGUAGE sql STABLE AS $$
    SELECT a.event_id FROM doorstep.backlog a
    WHERE its_key IS NOT NULL AND NOT is_urgent AND a.order_key = its_key AND a.endpoint_pk + 0 = endpoint AND a.seq < its_seq
    ORDER BY a.seq LIMIT 1
$$;
