-- 'operator' or 'customer'. It was not recorded for earlier keys, which may be either's.
ALTER TABLE doorstep.keys ADD COLUMN made_by text NOT NULL DEFAULT 'unknown';
