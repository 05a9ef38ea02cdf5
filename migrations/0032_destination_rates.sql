-- A destination's `rate` holds for all replicas together.

ALTER TABLE hookledger.destinations ADD next_slot_at timestamptz NOT NULL DEFAULT 'epoch';
COMMENT ON COLUMN hookledger.destinations.next_slot_at IS 'With a rate, the earliest time for the next message that is leased.';
