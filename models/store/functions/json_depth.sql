CREATE OR REPLACE FUNCTION doorstep.json_depth(document text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN (
    SELECT coalesce(max(depth), 0) FROM (
        SELECT sum(CASE WHEN bracket IN ('[', '{') THEN 1 ELSE -1 END) OVER (ROWS UNBOUNDED PRECEDING) AS depth
        FROM string_to_table((
            -- With the escapes gone, every other piece between quotes is outside the strings.
            SELECT regexp_replace(string_agg(piece, ''), '[^][{}]+', '', 'g')
            FROM string_to_table(replace(replace(document, E'\\\\', ''), E'\\"', ''), '"') WITH ORDINALITY p (piece, place)
            WHERE place % 2 = 1), NULL) bracket) depths);
