-- What `status` shows opens and resolves as messages.

CREATE TABLE hookledger.attention (
    id            text PRIMARY KEY,
    cause         text NOT NULL,
    subject       text,
    opened_at     timestamptz NOT NULL,
    clear_since   timestamptz,
    resolved_at   timestamptz,
    relapses      integer NOT NULL,
    told_at       timestamptz,
    told_to       text[] NOT NULL,
    highest_count bigint NOT NULL,
    data          jsonb
);
CREATE UNIQUE INDEX attention_open ON hookledger.attention (cause, coalesce(subject, '')) WHERE resolved_at IS NULL;
CREATE INDEX attention_resolved ON hookledger.attention (cause, resolved_at) WHERE resolved_at IS NOT NULL;
COMMENT ON TABLE hookledger.attention IS
    'Internal. Each problem that `hookledger status` has shown, from when it was found until 30 days after it resolved.';
COMMENT ON COLUMN hookledger.attention.clear_since IS 'Since when no replica has seen it. It resolves some time later.';
COMMENT ON COLUMN hookledger.attention.relapses IS 'How often the same problem had resolved shortly before it opened.';
COMMENT ON COLUMN hookledger.attention.told_at IS 'When its last message was written. Null before the first.';
COMMENT ON COLUMN hookledger.attention.told_to IS 'The destinations that asked for such messages when any of its own was written.';
COMMENT ON COLUMN hookledger.attention.highest_count IS 'The highest count that any of its messages gave.';
COMMENT ON COLUMN hookledger.attention.data IS 'The data of its last message.';

-- A message about the service itself has the inbox_id 0, and a stand-in for its account.
CREATE OR REPLACE VIEW hookledger.outbox AS
SELECT m.id, 'msg_' || replace(m.message_id::text, '-', '') AS message_id, m.type,
       CASE WHEN m.inbox_id <> 0 THEN m.provider END AS provider,
       CASE WHEN m.inbox_id <> 0 THEN m.account END AS account,
       CASE WHEN m.inbox_id <> 0 THEN m.mode END AS mode,
       m.payment_id, nullif(m.inbox_id, 0) AS inbox_id,
       jsonb_build_object(
           'type', m.type,
           'timestamp', to_char(m.happened_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
           'data', coalesce(m.data::jsonb, (SELECT hookledger.body_json(payload) FROM hookledger.inbox WHERE id = m.inbox_id))
       ) AS payload,
       m.created_at, m.withdrawn, m.corrected_data::jsonb
FROM hookledger.messages m;
COMMENT ON COLUMN hookledger.outbox.inbox_id IS
    'The event that caused it. An attention.* message has none, and no provider, account or mode. Its payment_id is its attention_id.';
