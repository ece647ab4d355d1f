CREATE OR REPLACE FUNCTION doorstep.add_histograms(a bigint[], b bigint[]) RETURNS bigint[]
LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT x + y FROM unnest(a, b) u (x, y));
