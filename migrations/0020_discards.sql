-- What a discard leaves for others to do.

ALTER TABLE hookledger.messages ADD withdrawn boolean NOT NULL DEFAULT false, ADD corrected_data json;

CREATE OR REPLACE VIEW hookledger.outbox AS
SELECT m.id, 'msg_' || replace(m.message_id::text, '-', '') AS message_id, m.type, m.provider, m.account, m.mode,
       m.payment_id, m.inbox_id,
       jsonb_build_object(
           'type', m.type,
           'timestamp', to_char(m.happened_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
           'data', coalesce(m.data::jsonb, (SELECT hookledger.body_json(payload) FROM hookledger.inbox WHERE id = m.inbox_id))
       ) AS payload,
       m.created_at, m.withdrawn, m.corrected_data::jsonb
FROM hookledger.messages m;
COMMENT ON COLUMN hookledger.outbox.withdrawn IS 'A discard has made it untrue, so it is no longer handed out.';
COMMENT ON COLUMN hookledger.outbox.corrected_data IS 'What it holds in place of its data, since a discard has made part of that untrue.';

ALTER TABLE hookledger.reconciled_payments ADD changes integer NOT NULL DEFAULT 0;
COMMENT ON COLUMN hookledger.reconciled_payments.changes IS 'How often it has changed since. The run then compares it again.';
