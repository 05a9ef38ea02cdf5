-- A delivery that a person has sent again is marked, and can have a new ID.

ALTER TABLE hookledger.deliveries ADD replayed_at timestamptz, ADD webhook_id text;
COMMENT ON COLUMN hookledger.deliveries.replayed_at IS
    'When a person last sent it again, or backfilled it. From then on it carries the header hookledger-replay.';
COMMENT ON COLUMN hookledger.deliveries.webhook_id IS
    'The new ID of its latest replay. Null if it goes out under its message''s own ID.';
