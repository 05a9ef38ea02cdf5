-- The bodies that gave facts can expire too.

ALTER TABLE hookledger.outcomes ADD expired_at timestamptz;

CREATE OR REPLACE VIEW hookledger.inbox AS
SELECT e.id, e.provider, coalesce(o.booked_in, e.account) AS account, e.mode, e.event_id, e.endpoint, e.source, e.key_id,
       e.event_type, e.schema_version, e.occurred_at, e.received_at, b.body,
       hookledger.part_of(b.body, e.part) AS payload, b.headers, e.content_hash,
       coalesce(o.status, 'processing') AS status, o.outcome, coalesce(o.attempts, 0) AS attempts,
       o.last_error, o.payment_id, o.evidence, o.processed_at, o.expired_at
FROM hookledger.events e
LEFT JOIN hookledger.bodies b ON b.id = e.body_id
LEFT JOIN hookledger.outcomes o ON o.inbox_id = e.id;
COMMENT ON COLUMN hookledger.inbox.expired_at IS 'When retention removed its body. Null if it has one, or if it was erased.';

-- An index of the bodies that are left would have nearly every event in it, and slow down booking.
CREATE TABLE hookledger.evidence_expiry (done_up_to bigint PRIMARY KEY);
INSERT INTO hookledger.evidence_expiry VALUES (0);
COMMENT ON TABLE hookledger.evidence_expiry IS
    'Internal. One row: each event up to this one has lost its body, or is in spared_evidence.';

CREATE TABLE hookledger.spared_evidence (inbox_id bigint PRIMARY KEY);
COMMENT ON TABLE hookledger.spared_evidence IS
    'Internal. The events whose bodies were still needed when their turn came. Each pruning looks at them again.';

COMMENT ON COLUMN hookledger.outbox.withdrawn IS
    'A discard has made it untrue, its order is no longer paid, or it forwards an erased customer''s event. It is no longer handed out.';

ALTER TABLE hookledger.messages ADD keeps_no_answers boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN hookledger.messages.keeps_no_answers IS
    'It is about an erased customer''s order, so what a destination answers to it is not stored.';
