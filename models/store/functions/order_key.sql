-- What the backlog knows an ordering key by. Events with none share one.
CREATE OR REPLACE FUNCTION doorstep.order_key(ordering_key text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hashtextextended(coalesce(ordering_key, '') COLLATE "C", 0);
