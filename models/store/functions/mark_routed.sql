-- Notes on events that the caller has locked that they now have deliveries to these endpoints, which so no longer miss them.
CREATE OR REPLACE FUNCTION doorstep.mark_routed(event_ids uuid[], endpoint_pks bigint[]) RETURNS void
LANGUAGE sql AS $$
    UPDATE doorstep.events SET unrouted = false, endpoint_deleted = false,
        off_endpoints = nullif(ARRAY(SELECT pk FROM unnest(off_endpoints) pk WHERE pk <> ALL (endpoint_pks)), '{}')
    WHERE id = ANY (event_ids) AND (unrouted OR off_endpoints && endpoint_pks)
$$;
