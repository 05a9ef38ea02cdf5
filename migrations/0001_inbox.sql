-- What was received, and what became of it. IDs use the "C" collation: they are opaque and case-sensitive.

CREATE TABLE hookledger.bodies (
    id      bigint PRIMARY KEY,
    sha256  bytea NOT NULL,
    headers json,
    body    bytea
);
CREATE SEQUENCE hookledger.bodies_id_seq OWNED BY hookledger.bodies.id;
-- A compressed event of usual size stays in its row, which spares a second table and index.
ALTER TABLE hookledger.bodies ALTER body SET STORAGE MAIN, ALTER headers SET STORAGE MAIN, ALTER sha256 SET STORAGE PLAIN;
DO $$ BEGIN
    ALTER TABLE hookledger.bodies ALTER body SET COMPRESSION lz4, ALTER headers SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server has no lz4, so bodies take more disk';
END $$;
COMMENT ON TABLE hookledger.bodies IS 'Internal. Each request''s bytes as received, with the headers that verification used.';

-- Updated only to take a conflict's other body: a duplicate's ON CONFLICT would wait behind the update.
CREATE TABLE hookledger.events (
    id             bigint PRIMARY KEY,
    body_id        bigint NOT NULL,
    received_at    timestamptz NOT NULL DEFAULT now(),
    occurred_at    timestamptz,
    quiet          boolean NOT NULL,
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    event_id       text COLLATE "C" NOT NULL,
    endpoint       text NOT NULL,
    source         text NOT NULL,
    key_id         text,
    event_type     text,
    schema_version text,
    content_hash   bytea NOT NULL,
    part           int4range,
    UNIQUE (event_id, provider, account, mode)
);
CREATE SEQUENCE hookledger.events_id_seq OWNED BY hookledger.events.id;
COMMENT ON TABLE hookledger.events IS 'Internal. Each event''s key and envelope, kept for ever. Query hookledger.inbox.';
COMMENT ON COLUMN hookledger.events.part IS 'Where the event stands in its body, if that is a batch.';
CREATE INDEX events_in_batch ON hookledger.events (body_id) WHERE part IS NOT NULL;
CREATE INDEX events_by_time ON hookledger.events USING brin (received_at) WITH (autosummarize = on);

CREATE FUNCTION hookledger.part_of(body bytea, part int4range) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN CASE WHEN part IS NULL THEN body ELSE substring(body FROM lower(part) + 1 FOR upper(part) - lower(part)) END;

CREATE TABLE hookledger.used_signatures (
    id         text COLLATE "C" NOT NULL,
    provider   text NOT NULL,
    sha256     bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (id, provider)
);
COMMENT ON TABLE hookledger.used_signatures IS
    'Internal. For signatures that would also fit a forged body: the one body that each came with.';

CREATE TABLE hookledger.queue (
    inbox_id bigint PRIMARY KEY,
    bytes    integer NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false
);
COMMENT ON TABLE hookledger.queue IS 'Internal. Events that are ready for a worker.';

-- Unlogged: a claim needs no flush, and a crash of Postgres is no event's fault.
CREATE UNLOGGED TABLE hookledger.claims (
    token     bigint NOT NULL,
    alone     boolean NOT NULL,
    inbox_ids int8multirange NOT NULL
) WITH (vacuum_truncate = false);
COMMENT ON TABLE hookledger.claims IS
    'Internal. Batches in progress. A row that outlives its transaction marks events that may have killed a worker.';

CREATE TABLE hookledger.outcomes (
    inbox_id     bigint PRIMARY KEY,
    processed_at timestamptz NOT NULL DEFAULT now(),
    due_at       timestamptz,
    attempts     integer NOT NULL,
    forwarded    boolean NOT NULL,
    erased       boolean NOT NULL DEFAULT false,
    status       text NOT NULL,
    outcome      text,
    reason       text,
    last_error   text,
    early        text,
    payment_id   text COLLATE "C",
    evidence     json
);
CREATE INDEX outcomes_by_payment ON hookledger.outcomes (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX outcomes_open ON hookledger.outcomes (status, inbox_id) WHERE status <> 'succeeded';
CREATE INDEX outcomes_prunable ON hookledger.outcomes (inbox_id) WHERE evidence IS NULL AND NOT erased;
CREATE INDEX outcomes_due ON hookledger.outcomes (status, due_at) WHERE due_at IS NOT NULL;
COMMENT ON TABLE hookledger.outcomes IS
    'Internal. Each event''s marker, with the facts that it gave. Query hookledger.inbox.';

CREATE TABLE hookledger.conflicts (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    inbox_id     bigint NOT NULL,
    content_hash bytea NOT NULL,
    body         bytea,
    headers      json,
    endpoint     text NOT NULL,
    key_id       text,
    received_at  timestamptz NOT NULL DEFAULT now(),
    resolved_at  timestamptz,
    resolution   text,
    UNIQUE (inbox_id, content_hash)
);
CREATE INDEX conflicts_open ON hookledger.conflicts (id) WHERE resolved_at IS NULL;
COMMENT ON TABLE hookledger.conflicts IS
    'Verified bodies that came under a known event ID with other content. The first body stands.';
COMMENT ON COLUMN hookledger.conflicts.inbox_id IS 'The event that stands.';
COMMENT ON COLUMN hookledger.conflicts.body IS 'The other body, as received.';
COMMENT ON COLUMN hookledger.conflicts.resolved_at IS 'Null while the conflict is open.';
COMMENT ON COLUMN hookledger.conflicts.resolution IS
    'same_money (one event in two API versions), kept_first, erased, or took_other: then this row holds the first body.';

CREATE VIEW hookledger.inbox AS
SELECT e.id, e.provider, e.account, e.mode, e.event_id, e.endpoint, e.source, e.key_id, e.event_type,
       e.schema_version, e.occurred_at, e.received_at, b.body,
       hookledger.part_of(b.body, e.part) AS payload, b.headers, e.content_hash,
       coalesce(o.status, 'processing') AS status, o.outcome, coalesce(o.attempts, 0) AS attempts,
       o.last_error, o.payment_id, o.evidence, o.processed_at
FROM hookledger.events e
LEFT JOIN hookledger.bodies b ON b.id = e.body_id
LEFT JOIN hookledger.outcomes o ON o.inbox_id = e.id;
COMMENT ON VIEW hookledger.inbox IS 'Every accepted event, once, with what became of it.';
COMMENT ON COLUMN hookledger.inbox.account IS 'The endpoint''s account; account/sub for a sub-account.';
COMMENT ON COLUMN hookledger.inbox.mode IS 'live or test: the mode of the endpoint that received it.';
COMMENT ON COLUMN hookledger.inbox.event_id IS
    'The provider''s ID; content:<hex> where it has none; sha256:<hex> for a body without a usable one; lookup:… for an answer of its API.';
COMMENT ON COLUMN hookledger.inbox.source IS 'webhook; lookup for what the provider''s API or report said; recovered for a lost event read from it.';
COMMENT ON COLUMN hookledger.inbox.key_id IS 'The ID of the key that verified it.';
COMMENT ON COLUMN hookledger.inbox.schema_version IS 'The provider''s API version of the body.';
COMMENT ON COLUMN hookledger.inbox.occurred_at IS 'When the provider says that it happened.';
COMMENT ON COLUMN hookledger.inbox.body IS 'The bytes as received, or null once pruned or erased. Read them with convert_from(body, ''UTF8'').';
COMMENT ON COLUMN hookledger.inbox.payload IS 'This event''s part of the body: all of it, unless that is a batch.';
COMMENT ON COLUMN hookledger.inbox.headers IS 'The headers that verification used.';
COMMENT ON COLUMN hookledger.inbox.content_hash IS 'SHA-256 of the content, without what changes between redeliveries.';
COMMENT ON COLUMN hookledger.inbox.status IS 'processing, retrying, waiting, succeeded, failed, held or discarded.';
COMMENT ON COLUMN hookledger.inbox.outcome IS
    'booked, updated, no_change, no_payment, wrong_mode, awaits_capture, awaits_lookup, looked_up, applied_late or behind_dead_letter.';
COMMENT ON COLUMN hookledger.inbox.evidence IS 'The facts that it gave its payment.';
