-- A reader of the feed is told when retention has overtaken it.

CREATE TABLE hookledger.feed_horizon (position bigint PRIMARY KEY);
COMMENT ON TABLE hookledger.feed_horizon IS
    'Internal. One row: the place of the newest message that retention has removed. After it, the feed is whole.';

-- The first release did not note that. A message's place is at least the microsecond at which its event
-- came, so no reader that had read them all is behind this.
INSERT INTO hookledger.feed_horizon
SELECT coalesce((extract(epoch FROM max(e.received_at)) * 1e6)::bigint, 0)
FROM hookledger.outcomes o
JOIN hookledger.events e ON e.id = o.inbox_id
WHERE o.forwarded AND NOT EXISTS (SELECT FROM hookledger.messages m WHERE m.inbox_id = o.inbox_id);
