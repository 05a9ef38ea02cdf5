-- For senders that sign a time but not the event's ID: a request that is known is a duplicate under any ID.

CREATE TABLE hookledger.signed_requests (
    fingerprint text COLLATE "C" NOT NULL,
    provider    text NOT NULL,
    account     text NOT NULL,
    mode        text NOT NULL,
    event_id    text COLLATE "C" NOT NULL,
    PRIMARY KEY (fingerprint, provider, account, mode)
);
COMMENT ON TABLE hookledger.signed_requests IS 'Internal. The ID under which each such request first came, kept for ever.';
COMMENT ON COLUMN hookledger.signed_requests.fingerprint IS 'The signed time as it was sent, a colon, and the SHA-256 of the body.';

-- Of the presets, only this one takes such a request at any age.
INSERT INTO hookledger.signed_requests
SELECT (b.headers ->> 'x-webhook-timestamp') || ':' || encode(b.sha256, 'hex'), e.provider, e.account, e.mode, e.event_id
FROM hookledger.events e
JOIN hookledger.bodies b ON b.id = e.body_id
WHERE e.provider = 'cashfree' AND b.headers IS NOT NULL
ORDER BY e.id
ON CONFLICT DO NOTHING;
