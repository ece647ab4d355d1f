-- All the patterns that take a type: *, each of its prefixes, and itself.
CREATE OR REPLACE FUNCTION doorstep.patterns_for(type text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    patterns text[] := ARRAY[type];
    prefix   text := '';
    word     text;
BEGIN
    FOREACH word IN ARRAY string_to_array(type, '.') LOOP
        patterns := patterns || (prefix || '*');
        prefix := prefix || word || '.';
    END LOOP;
    RETURN patterns;
END $$;
