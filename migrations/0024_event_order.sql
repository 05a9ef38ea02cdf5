-- Forwarded events about one object leave in the order in which they were received.

ALTER TABLE hookledger.events ADD object_hash bigint;
COMMENT ON COLUMN hookledger.events.object_hash IS
    'Stands for the provider''s object that it is about, and its account. Null if it names none, or if the first release took it.';

COMMENT ON COLUMN hookledger.deliveries.lane IS
    'Stands for its destination, and for its entity or the object of its forwarded event. One delivery of a lane is due at a time.';
COMMENT ON COLUMN hookledger.deliveries.due_at IS
    'The next attempt, or the end of the lease. Null while an earlier message of its lane is pending.';
