-- The pk of the system app, and of its organisation. Being below 0, it has a stripe of lock_feeds to itself.
CREATE OR REPLACE FUNCTION doorstep.system_app() RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT -63::bigint
$$;
