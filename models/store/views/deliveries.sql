-- Without the cast, Postgres cannot push a condition on the status into the two tables.
CREATE OR REPLACE VIEW doorstep.deliveries AS
    SELECT event_id, endpoint_pk, attempts, 'pending'::text COLLATE "C" AS status FROM doorstep.backlog
    UNION ALL
    SELECT event_id, endpoint_pk, attempts, status FROM doorstep.results;
