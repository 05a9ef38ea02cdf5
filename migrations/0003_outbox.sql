-- Messages for the user's app.

CREATE TABLE hookledger.messages (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    inbox_id    bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    message_id  uuid NOT NULL,
    type        text NOT NULL,
    provider    text NOT NULL,
    account     text NOT NULL,
    mode        text NOT NULL,
    payment_id  text COLLATE "C",
    data        json
);
CREATE INDEX messages_by_payment ON hookledger.messages (payment_id) WHERE payment_id IS NOT NULL;
COMMENT ON TABLE hookledger.messages IS
    'Internal. A row without data forwards the body of its inbox event. Query hookledger.outbox.';

CREATE FUNCTION hookledger.body_json(body bytea) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    -- Keeps escaped backslashes and whole surrogate pairs, and drops the escapes that jsonb refuses.
    RETURN regexp_replace(
        convert_from(body, 'UTF8'), '(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u0000|\\ud[89a-f]..', '\1', 'gi')::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION hookledger.body_json IS
    'A body as jsonb, without any NUL or lone surrogate. Null, and no error, where Postgres cannot read it.';

CREATE VIEW hookledger.outbox AS
SELECT m.id, 'msg_' || replace(m.message_id::text, '-', '') AS message_id, m.type, m.provider, m.account, m.mode,
       m.payment_id, m.inbox_id,
       jsonb_build_object(
           'type', m.type,
           'timestamp', to_char(m.happened_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
           'data', coalesce(m.data::jsonb, (SELECT hookledger.body_json(payload) FROM hookledger.inbox WHERE id = m.inbox_id))
       ) AS payload,
       m.created_at
FROM hookledger.messages m;
COMMENT ON VIEW hookledger.outbox IS 'Messages for your app, written in the same transaction as the change that they tell of.';
COMMENT ON COLUMN hookledger.outbox.id IS 'Grows within one payment. Across payments it is not commit order, so it is no cursor.';
COMMENT ON COLUMN hookledger.outbox.message_id IS 'The stable ID by which your app knows a repeat.';
COMMENT ON COLUMN hookledger.outbox.type IS 'payment.<milestone>, or <provider>.<event type> for a forwarded event.';
COMMENT ON COLUMN hookledger.outbox.payload IS 'The message: type, timestamp and data.';

-- IDs are not in commit order, so a cursor over them would skip a message that committed late. Each
-- transaction leaves its IDs here, and one publisher at a time numbers those that have committed.
CREATE TABLE hookledger.unpublished (
    first_id    bigint PRIMARY KEY,
    message_ids bigint[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500, vacuum_truncate = false);
COMMENT ON TABLE hookledger.unpublished IS 'Internal. Committed messages that have no place in the feed yet.';

CREATE TABLE hookledger.feed (
    position    bigint PRIMARY KEY,
    message_ids bigint[] NOT NULL
);
COMMENT ON TABLE hookledger.feed IS
    'Internal. Messages in the order in which they are handed out. position is that of the row''s last message.';

CREATE TABLE hookledger.destinations (
    name        text PRIMARY KEY,
    patterns    text[] NOT NULL,
    position    bigint NOT NULL,
    failures    integer NOT NULL DEFAULT 0,
    quiet_until timestamptz NOT NULL DEFAULT now(),
    paused      text,
    seen_at     timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 20);
COMMENT ON TABLE hookledger.destinations IS 'Each destination that a replica has started with, and how it is doing.';
COMMENT ON COLUMN hookledger.destinations.position IS 'The feed up to here has been turned into deliveries.';
COMMENT ON COLUMN hookledger.destinations.failures IS 'Failed attempts in a row. After ten, it is only probed.';
COMMENT ON COLUMN hookledger.destinations.paused IS 'Why it is paused, or null.';

CREATE TABLE hookledger.deliveries (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    outbox_id   bigint NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    due_at      timestamptz,
    finished_at timestamptz,
    lease       bigint,
    lane        uuid,
    attempts    integer NOT NULL DEFAULT 0,
    failures    integer NOT NULL DEFAULT 0,
    destination text NOT NULL,
    status      text NOT NULL DEFAULT 'pending',
    last_error  text,
    UNIQUE (outbox_id, destination)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX deliveries_due ON hookledger.deliveries (destination, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_in_lane ON hookledger.deliveries (lane, outbox_id) WHERE status = 'pending' AND lane IS NOT NULL;
CREATE INDEX deliveries_open ON hookledger.deliveries (status, destination, id) WHERE status IN ('pending', 'failed');
COMMENT ON TABLE hookledger.deliveries IS 'Each message''s way to each destination.';
COMMENT ON COLUMN hookledger.deliveries.status IS
    'pending, succeeded, failed (its retries are used up) or canceled (its event was discarded or erased).';
COMMENT ON COLUMN hookledger.deliveries.due_at IS
    'The next attempt, or the end of the lease. Null while an earlier message of its payment is pending.';
COMMENT ON COLUMN hookledger.deliveries.lane IS 'Stands for its payment and destination. One delivery of a lane is due at a time.';
COMMENT ON COLUMN hookledger.deliveries.failures IS 'Its place in the retry schedule, which `deliveries retry` resets.';

CREATE TABLE hookledger.delivery_attempts (
    delivery_id bigint NOT NULL,
    attempt     integer NOT NULL,
    duration_ms integer NOT NULL,
    sent_at     timestamptz NOT NULL,
    http_status smallint,
    answer      text,
    error       text,
    PRIMARY KEY (delivery_id, attempt)
);
COMMENT ON TABLE hookledger.delivery_attempts IS 'Each attempt, with the first 1,024 bytes of its answer.';
