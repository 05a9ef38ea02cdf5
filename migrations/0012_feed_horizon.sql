-- A reader of the feed is told when retention has overtaken it.

CREATE TABLE hookledger.feed_horizon (position bigint PRIMARY KEY);
INSERT INTO hookledger.feed_horizon VALUES (0);
COMMENT ON TABLE hookledger.feed_horizon IS
    'Internal. One row: the place of the newest message that retention has removed. After it, the feed is whole.';
