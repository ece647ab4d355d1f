-- step: Create the tables

-- Rows are joined by a generated pk, never by the caller's id, so an id used again inherits nothing.
-- Deleting sets deleted_at; the purge removes the rest in pieces. The busy tables have no foreign
-- keys, whose locks would let a deletion block a publish.

CREATE TABLE doorstep.orgs (
    pk              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id              text COLLATE "C" NOT NULL,
    name            text NOT NULL,
    admin_emails    text[] NOT NULL,
    -- A null setting follows the operator's default.
    retry_preset    text,
    retry_delays    integer[],
    timeout_seconds integer,
    max_endpoints   integer,
    per_minute      integer,
    max_in_flight   integer,
    paused          boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL DEFAULT now(),
    deleted_at      timestamptz
);
CREATE UNIQUE INDEX orgs_by_id ON doorstep.orgs (id) WHERE deleted_at IS NULL;
CREATE INDEX orgs_deleted ON doorstep.orgs (deleted_at) WHERE deleted_at IS NOT NULL;

CREATE TABLE doorstep.apps (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         text COLLATE "C" NOT NULL,
    org_pk     bigint NOT NULL REFERENCES doorstep.orgs,
    name       text NOT NULL,
    tested_at  timestamptz[] NOT NULL DEFAULT '{}', -- the tests of the last minute
    created_at timestamptz NOT NULL DEFAULT now(),
    deleted_at timestamptz
);
CREATE UNIQUE INDEX apps_by_id ON doorstep.apps (id) WHERE deleted_at IS NULL;
CREATE INDEX apps_by_org ON doorstep.apps (org_pk, pk);
CREATE INDEX apps_deleted ON doorstep.apps (deleted_at) WHERE deleted_at IS NOT NULL;

CREATE TABLE doorstep.keys (
    pk          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text NOT NULL UNIQUE,
    hash        bytea NOT NULL UNIQUE,
    name        text NOT NULL,
    role        text NOT NULL,
    app_pk      bigint REFERENCES doorstep.apps ON DELETE CASCADE,
    environment text,
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX keys_by_app ON doorstep.keys (app_pk, pk);

CREATE TABLE doorstep.event_types (
    type        text COLLATE "C" PRIMARY KEY,
    description text NOT NULL,
    example     bytea,
    updated_at  timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE doorstep.endpoints (
    pk                     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id                     text NOT NULL UNIQUE,
    org_pk                 bigint NOT NULL,
    app_pk                 bigint NOT NULL REFERENCES doorstep.apps,
    environment            text NOT NULL,
    url                    text NOT NULL, -- with any password masked
    event_types            text[] NOT NULL,
    description            text NOT NULL,
    header_names           text[] NOT NULL,
    sealed_password        bytea,
    sealed_headers         bytea,
    sealed_secret          bytea,
    sealed_previous_secret bytea,
    previous_secret_until  timestamptz,
    status                 text NOT NULL,
    disabled_reason        text,
    failing_since          timestamptz,
    last_failure_at        timestamptz,
    failures_in_a_row      integer NOT NULL DEFAULT 0,
    warned_at              timestamptz, -- set while a notice of recovery is owed
    probe_at               timestamptz, -- set while the endpoint is held
    probe_gap_seconds      integer,
    -- Deliveries that came due before these times had to wait. Marking the endpoint gives a whole
    -- backlog its throttled entries in one write.
    held_until             timestamptz NOT NULL DEFAULT '-infinity',
    no_budget_until        timestamptz NOT NULL DEFAULT '-infinity',
    no_slot_until          timestamptz NOT NULL DEFAULT '-infinity',
    created_at             timestamptz NOT NULL DEFAULT now(),
    deleted_at             timestamptz
) WITH (fillfactor = 70);
CREATE INDEX endpoints_by_app ON doorstep.endpoints (app_pk);
CREATE INDEX endpoints_by_org ON doorstep.endpoints (org_pk);
CREATE INDEX endpoints_deleted ON doorstep.endpoints (deleted_at) WHERE deleted_at IS NOT NULL;

-- The id is a version 7 UUID, so it holds the event's time and orders by it.
CREATE TABLE doorstep.events (
    id            uuid PRIMARY KEY,
    app_pk        bigint NOT NULL,
    seq           bigint, -- the place in the Events API; see lock_feeds
    numbered_at   timestamptz,
    unrouted      boolean NOT NULL, -- it has no delivery
    environment   text COLLATE "C" NOT NULL,
    type          text COLLATE "C" NOT NULL,
    tags          text[],
    off_endpoints bigint[], -- those that were off when it came, for recovery
    idempotency   bytea,
    data          bytea NOT NULL
);
CREATE INDEX events_by_environment ON doorstep.events (app_pk, environment, id);
CREATE INDEX events_by_type ON doorstep.events (app_pk, type, environment, id);
CREATE INDEX events_feed ON doorstep.events (app_pk, seq) WHERE seq IS NOT NULL;
CREATE INDEX events_unrouted ON doorstep.events (app_pk, environment, id) WHERE unrouted;
CREATE INDEX events_missed ON doorstep.events (app_pk, environment, id) WHERE off_endpoints IS NOT NULL;
CREATE UNIQUE INDEX events_by_idempotency ON doorstep.events (idempotency) WHERE idempotency IS NOT NULL;
CREATE SEQUENCE doorstep.event_seq;
-- However few apps there are, one that a query does not name must look rare, so that its own indexes are used.
ALTER TABLE doorstep.events ALTER app_pk SET (n_distinct = 1000);

-- lz4 is several times faster than the default, but Postgres can be built without it.
DO $$ BEGIN
    ALTER TABLE doorstep.events ALTER data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

CREATE TABLE doorstep.event_tags (
    event_id uuid NOT NULL,
    app_pk   bigint NOT NULL,
    tag      text COLLATE "C" NOT NULL,
    PRIMARY KEY (tag, app_pk, event_id)
);

-- Events published from SQL that no process has noticed yet.
CREATE TABLE doorstep.outbox (
    app_pk   bigint NOT NULL,
    event_id uuid NOT NULL,
    PRIMARY KEY (app_pk, event_id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

-- A delivery is in backlog while it is pending and in results afterwards. The rows that churn
-- thus stay in a small table that is cheap to vacuum.
CREATE TABLE doorstep.backlog (
    event_id    uuid NOT NULL,
    endpoint_pk bigint NOT NULL,
    due_at      timestamptz NOT NULL,
    size        integer NOT NULL, -- of the data, so that memory is reserved before it is read
    attempts    integer NOT NULL DEFAULT 0,
    cycle       integer NOT NULL DEFAULT 0, -- counts send-agains
    lease       bigint,
    lease_until timestamptz,
    tried_at    timestamptz,
    not_before  timestamptz, -- from Retry-After
    wait_reason text, -- why the attempt under way had to wait
    urgent      boolean NOT NULL DEFAULT false, -- sent again, and not yet attempted
    faulted     boolean NOT NULL DEFAULT false, -- the log already ends with a fault of our own
    PRIMARY KEY (event_id, endpoint_pk)
) WITH (fillfactor = 60, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000,
        autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off);
-- The backlog is often empty when it is analysed, and then all indexes look equally good. These
-- predicates, always true, keep each index from queries that do not name its column.
CREATE INDEX backlog_by_due ON doorstep.backlog (endpoint_pk, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX backlog_by_endpoint ON doorstep.backlog (endpoint_pk, event_id) WHERE endpoint_pk IS NOT NULL;
CREATE INDEX backlog_urgent ON doorstep.backlog (endpoint_pk, cycle) WHERE urgent;

CREATE TABLE doorstep.results (
    event_id    uuid NOT NULL,
    endpoint_pk bigint NOT NULL,
    attempts    integer NOT NULL,
    status      text COLLATE "C" NOT NULL,
    PRIMARY KEY (event_id, endpoint_pk)
);
CREATE INDEX results_by_endpoint ON doorstep.results (endpoint_pk, status, event_id);

-- A row is an attempt, a skip or a fault of our own, with the wait that came before it.
CREATE TABLE doorstep.log (
    event_id     uuid NOT NULL,
    endpoint_pk  bigint NOT NULL,
    at           timestamptz NOT NULL,
    waited_since timestamptz,
    attempt      integer,
    status_code  integer,
    duration_ms  integer,
    outcome      text NOT NULL,
    wait_reason  text,
    url          text,
    error        text,
    response     bytea
);
CREATE INDEX log_by_delivery ON doorstep.log (event_id, endpoint_pk);

CREATE TABLE doorstep.notifications (
    pk            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org_pk        bigint NOT NULL REFERENCES doorstep.orgs ON DELETE CASCADE,
    kind          text NOT NULL,
    app_id        text NOT NULL,
    app_name      text NOT NULL,
    environment   text NOT NULL,
    endpoint_id   text NOT NULL,
    failing_since timestamptz,
    mail_to       text[] NOT NULL, -- who has yet to get it
    mail_due_at   timestamptz,
    mail_attempts integer NOT NULL DEFAULT 0,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX notifications_by_org ON doorstep.notifications (org_pk, pk);
CREATE INDEX notifications_to_mail ON doorstep.notifications (mail_due_at) WHERE mail_due_at IS NOT NULL;

CREATE TABLE doorstep.recoveries (
    id          text PRIMARY KEY,
    endpoint_pk bigint NOT NULL REFERENCES doorstep.endpoints ON DELETE CASCADE,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    reached     uuid NOT NULL, -- the last event looked at
    queued      bigint NOT NULL DEFAULT 0,
    created_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX recoveries_by_endpoint ON doorstep.recoveries (endpoint_pk, created_at);
CREATE INDEX recoveries_running ON doorstep.recoveries (created_at) WHERE finished_at IS NULL;

-- When each periodic task last ran, so that it acts once however many processes prompt it.
CREATE TABLE doorstep.periodic_runs (
    name   text PRIMARY KEY,
    ran_at timestamptz NOT NULL
);

-- How many of a statement's deliveries the calling process can attempt inline.
CREATE TYPE doorstep.inline_offer AS (
    lease           bigint,
    room            integer,
    busy_room       integer, -- the part of room that busy_orgs may use
    busy_orgs       bigint[],
    rounds          integer, -- how many times its slots an organisation may have leased, if that is all it has
    rounds_from     integer, -- the fewest slots for that
    timeout_seconds integer, -- the operator's defaults
    max_in_flight   integer
);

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

-- Endpoints that have lately been failing or throttled, so that the overview need not scan for them.
-- An index on those columns of endpoints would slow every update of them; this is written once a spell.
CREATE TABLE doorstep.watchlist (
    trouble     text NOT NULL,
    endpoint_pk bigint NOT NULL REFERENCES doorstep.endpoints ON DELETE CASCADE,
    PRIMARY KEY (trouble, endpoint_pk)
);

-- An index is built on it, so it changes only with that index, in a migration.
CREATE FUNCTION doorstep.words(phrase text) RETURNS tsvector
LANGUAGE sql IMMUTABLE
RETURN to_tsvector('simple', regexp_replace(phrase, '[[:punct:]]+', ' ', 'g'));

CREATE INDEX orgs_by_word ON doorstep.orgs USING gin (doorstep.words(id || ' ' || name)) WITH (fastupdate = off);
CREATE INDEX orgs_paused ON doorstep.orgs (pk) WHERE paused;

-- For the list across apps. The conditions on numbers, always true, keep other queries off these indexes.
CREATE INDEX results_failed ON doorstep.results (event_id) WHERE status = 'failed' AND attempts >= 0;
CREATE INDEX event_tags_across_apps ON doorstep.event_tags (tag, event_id) WHERE app_pk % 1 = 0;
