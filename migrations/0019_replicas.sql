-- Each replica says what it is configured for, and how its loops are doing.

CREATE TABLE hookledger.replicas (
    id            bigint PRIMARY KEY,
    name          text NOT NULL,
    role          text NOT NULL,
    version       text NOT NULL,
    configured_at timestamptz NOT NULL DEFAULT now(),
    seen_at       timestamptz NOT NULL DEFAULT now(),
    heartbeats    bigint NOT NULL,
    backend_pid   integer NOT NULL,
    settings      jsonb NOT NULL,
    stalled       jsonb NOT NULL
) WITH (fillfactor = 20);
COMMENT ON TABLE hookledger.replicas IS 'Internal. Each replica''s last heartbeat. `hookledger status` shows those that run.';
COMMENT ON COLUMN hookledger.replicas.heartbeats IS
    'Their number. A replica that finds fewer than it has sent knows that the database has lost commits.';
COMMENT ON COLUMN hookledger.replicas.backend_pid IS 'The session that wrote it, which ends as soon as its process dies. 0 after a clean stop.';

ALTER TABLE hookledger.destinations ALTER patterns SET DEFAULT '{}', ADD due_from timestamptz NOT NULL DEFAULT 'epoch';
COMMENT ON COLUMN hookledger.destinations.patterns IS
    'Only the first release writes this, when it starts. The filter is that of the replicas that run.';
COMMENT ON COLUMN hookledger.destinations.due_from IS 'No delivery has an earlier due_at, so a search begins here.';
