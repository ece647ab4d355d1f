-- A pass is a link that signs in, or a browser's session. It stands for a key, for an app's customer,
-- or for DOORSTEP_ADMIN_KEY, and ends with it.
CREATE TABLE doorstep.passes (
    hash        bytea PRIMARY KEY,
    is_link     boolean NOT NULL,
    key_pk      bigint REFERENCES doorstep.keys ON DELETE CASCADE,
    app_pk      bigint REFERENCES doorstep.apps ON DELETE CASCADE,
    admin_proof bytea,
    expires_at  timestamptz NOT NULL,
    CHECK (num_nonnulls(key_pk, app_pk, admin_proof) = 1)
);
CREATE INDEX passes_by_key ON doorstep.passes (key_pk) WHERE key_pk IS NOT NULL;
CREATE INDEX passes_by_app ON doorstep.passes (app_pk) WHERE app_pk IS NOT NULL;
CREATE INDEX passes_by_expiry ON doorstep.passes (expires_at);

-- Attempts counted by the minute, and later merged into hours. A null endpoint is all of them together.
CREATE TABLE doorstep.rollups (
    endpoint_pk bigint REFERENCES doorstep.endpoints ON DELETE CASCADE,
    at          timestamptz NOT NULL,
    hourly      boolean NOT NULL,
    delivered   bigint NOT NULL,
    retried     bigint NOT NULL,
    failed      bigint NOT NULL,
    durations   bigint[] NOT NULL, -- a histogram; see models.DurationBounds
    UNIQUE NULLS NOT DISTINCT (endpoint_pk, at, hourly)
) WITH (fillfactor = 80);
CREATE INDEX rollups_by_age ON doorstep.rollups (hourly, at);

CREATE FUNCTION doorstep.add_histograms(a bigint[], b bigint[]) RETURNS bigint[]
LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT x + y FROM unnest(a, b) u (x, y));

CREATE AGGREGATE doorstep.sum_histograms(bigint[]) (SFUNC = doorstep.add_histograms, STYPE = bigint[]);

-- Endpoints that have lately been failing or throttled, so that the overview need not scan for them.
-- An index on those columns of endpoints would slow every update of them; this is written once a spell.
CREATE TABLE doorstep.watchlist (
    trouble     text NOT NULL,
    endpoint_pk bigint NOT NULL REFERENCES doorstep.endpoints ON DELETE CASCADE,
    PRIMARY KEY (trouble, endpoint_pk)
);

CREATE FUNCTION doorstep.watch() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO doorstep.watchlist VALUES (TG_ARGV[0], NEW.pk) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER watch_failing AFTER UPDATE OF failing_since ON doorstep.endpoints FOR EACH ROW
    WHEN (OLD.failing_since IS NULL AND NEW.failing_since IS NOT NULL) EXECUTE FUNCTION doorstep.watch('failing');
CREATE TRIGGER watch_throttled AFTER UPDATE OF no_budget_until, no_slot_until ON doorstep.endpoints FOR EACH ROW
    WHEN (NEW.no_budget_until > OLD.no_budget_until OR NEW.no_slot_until > OLD.no_slot_until) EXECUTE FUNCTION doorstep.watch('throttled');

CREATE FUNCTION doorstep.words(phrase text) RETURNS tsvector
LANGUAGE sql IMMUTABLE
RETURN to_tsvector('simple', regexp_replace(phrase, '[[:punct:]]+', ' ', 'g'));

CREATE INDEX orgs_by_word ON doorstep.orgs USING gin (doorstep.words(id || ' ' || name)) WITH (fastupdate = off);
CREATE INDEX orgs_paused ON doorstep.orgs (pk) WHERE paused;

-- For the list across apps. The conditions on numbers, always true, keep other queries off these indexes.
CREATE INDEX results_failed ON doorstep.results (event_id) WHERE status = 'failed' AND attempts >= 0;
CREATE INDEX event_tags_across_apps ON doorstep.event_tags (tag, event_id) WHERE app_pk % 1 = 0;
