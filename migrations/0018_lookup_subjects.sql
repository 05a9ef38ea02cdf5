-- Who asked for a look-up, and what a dead letter was about when its look-up failed.

ALTER TABLE hookledger.lookups ADD signed boolean NOT NULL DEFAULT false, ADD hint_endpoint text, ADD hinted_movement text;
UPDATE hookledger.lookups SET signed = true WHERE NOT hinted;
COMMENT ON COLUMN hookledger.lookups.signed IS 'A verified event or a doubt asked for it.';
COMMENT ON COLUMN hookledger.lookups.hint_endpoint IS 'The endpoint that got the last unsigned notice for it.';
COMMENT ON COLUMN hookledger.lookups.hinted_movement IS 'capture or refund, if that notice told of one.';

-- As a column of `outcomes`, its index would be built while intake waits.
CREATE TABLE hookledger.event_subjects (
    inbox_id bigint PRIMARY KEY,
    subject  text COLLATE "C" NOT NULL
);
CREATE INDEX event_subjects_by_subject ON hookledger.event_subjects (subject);
COMMENT ON TABLE hookledger.event_subjects IS 'Internal. What an event names, where its look-up brought no answer.';

CREATE OR REPLACE VIEW hookledger.dead_letters AS
SELECT o.inbox_id, e.provider, coalesce(o.booked_in, e.account) AS account, e.mode, e.endpoint, e.event_id, e.event_type,
       o.reason, o.last_error, o.attempts, o.payment_id, p.status AS payment_status, o.processed_at AS failed_at, s.subject
FROM hookledger.outcomes o
JOIN hookledger.events e ON e.id = o.inbox_id
LEFT JOIN hookledger.event_subjects s ON s.inbox_id = o.inbox_id
LEFT JOIN hookledger.payments p
    ON (p.payment_id, p.provider, p.account, p.mode) = (o.payment_id, e.provider, coalesce(o.booked_in, e.account), e.mode)
WHERE o.status = 'failed';
COMMENT ON COLUMN hookledger.dead_letters.subject IS
    'The payment, order or other object that the event names, if its look-up failed.';
