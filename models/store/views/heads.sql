-- When each endpoint's first free delivery is due. It reads one index entry an endpoint, so its cost
-- does not grow with a backlog's length, nor with idle organisations.
CREATE OR REPLACE RECURSIVE VIEW doorstep.heads (endpoint_pk, due_at) AS
    SELECT 0::bigint, NULL::timestamptz
    UNION ALL
    SELECT b.* FROM heads h, LATERAL (
        SELECT endpoint_pk, due_at FROM doorstep.backlog
        WHERE endpoint_pk > h.endpoint_pk AND due_at > '-infinity' AND (lease_until IS NULL OR lease_until <= now())
        ORDER BY endpoint_pk, due_at LIMIT 1) b;
