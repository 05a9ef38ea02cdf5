-- What operators see and do.

CREATE TABLE hookledger.actions (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    done_at timestamptz NOT NULL DEFAULT now(),
    actor   text NOT NULL,
    via     text NOT NULL,
    action  text NOT NULL,
    details jsonb NOT NULL,
    reason  text,
    result  text
);
COMMENT ON TABLE hookledger.actions IS 'Every action of an operator. It is written before the action begins.';
COMMENT ON COLUMN hookledger.actions.actor IS 'The name that the operator gave. The admin token is shared, so it is not proof.';
COMMENT ON COLUMN hookledger.actions.via IS 'cli, api or console.';
COMMENT ON COLUMN hookledger.actions.result IS 'Null if it is still running, or was cut off.';

CREATE TABLE hookledger.refusals (
    id       bigint GENERATED ALWAYS AS IDENTITY,
    hour     timestamptz NOT NULL,
    endpoint text NOT NULL,
    cause    text NOT NULL,
    count    bigint NOT NULL,
    last_at  timestamptz NOT NULL,
    detail   text NOT NULL,
    PRIMARY KEY (hour, endpoint, cause)
);
COMMENT ON TABLE hookledger.refusals IS 'Refused requests of the last week, counted by hour, endpoint and cause. No body is kept.';
COMMENT ON COLUMN hookledger.refusals.endpoint IS '"-" where the request named no known endpoint.';

CREATE TABLE hookledger.key_uses (
    endpoint     text NOT NULL,
    key_id       text NOT NULL,
    last_used_at timestamptz NOT NULL,
    PRIMARY KEY (endpoint, key_id)
);
COMMENT ON TABLE hookledger.key_uses IS 'When each key last verified a delivery, duplicates included.';

CREATE TABLE hookledger.traffic (
    minute     timestamptz PRIMARY KEY,
    accepted   bigint NOT NULL,
    refused    bigint NOT NULL,
    failed     bigint NOT NULL,
    longest_ms bigint NOT NULL
);
COMMENT ON TABLE hookledger.traffic IS 'Internal. The last week by the minute, for the console''s charts.';
