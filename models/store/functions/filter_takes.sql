CREATE OR REPLACE FUNCTION doorstep.filter_takes(filter text[], type text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT filter && doorstep.patterns_for(type)
$$;
