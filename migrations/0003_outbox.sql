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
           'data', coalesce(m.data::jsonb, (SELECT hookledger.body_json(body) FROM hookledger.inbox WHERE id = m.inbox_id))
       ) AS payload,
       m.created_at
FROM hookledger.messages m;
COMMENT ON VIEW hookledger.outbox IS 'Messages for your app, written in the same transaction as the change that they tell of.';
COMMENT ON COLUMN hookledger.outbox.id IS 'Grows within one payment. Across payments it is not commit order, so it is no cursor.';
COMMENT ON COLUMN hookledger.outbox.message_id IS 'The stable ID by which your app knows a repeat.';
COMMENT ON COLUMN hookledger.outbox.type IS 'payment.<milestone>, or <provider>.<event type> for a forwarded event.';
COMMENT ON COLUMN hookledger.outbox.payload IS 'The message: type, timestamp and data.';
