-- An event's key never changes, but its translation names the account in which it is booked.

ALTER TABLE hookledger.outcomes ADD booked_in text;
COMMENT ON COLUMN hookledger.outcomes.booked_in IS 'The account of its payment, where that is not the account in its key.';

CREATE OR REPLACE VIEW hookledger.inbox AS
SELECT e.id, e.provider, coalesce(o.booked_in, e.account) AS account, e.mode, e.event_id, e.endpoint, e.source, e.key_id,
       e.event_type, e.schema_version, e.occurred_at, e.received_at, b.body,
       hookledger.part_of(b.body, e.part) AS payload, b.headers, e.content_hash,
       coalesce(o.status, 'processing') AS status, o.outcome, coalesce(o.attempts, 0) AS attempts,
       o.last_error, o.payment_id, o.evidence, o.processed_at
FROM hookledger.events e
LEFT JOIN hookledger.bodies b ON b.id = e.body_id
LEFT JOIN hookledger.outcomes o ON o.inbox_id = e.id;
COMMENT ON COLUMN hookledger.inbox.account IS 'The account in which it is booked: the endpoint''s, or account/sub for a sub-account.';
COMMENT ON COLUMN hookledger.inbox.outcome IS
    'booked, updated, no_change, no_payment, unbooked, wrong_mode, awaits_capture, awaits_lookup, looked_up, applied_late or behind_dead_letter.';
