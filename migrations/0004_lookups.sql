-- Asking the provider.

CREATE TABLE hookledger.lookups (
    subject    text COLLATE "C" NOT NULL,
    provider   text NOT NULL,
    account    text NOT NULL,
    mode       text NOT NULL,
    kind       text,
    quiet      boolean NOT NULL,
    hinted     boolean NOT NULL DEFAULT false,
    inbox_ids  bigint[] NOT NULL,
    requests   bigint NOT NULL DEFAULT 1,
    attempts   integer NOT NULL DEFAULT 0,
    last_error text,
    due_at     timestamptz NOT NULL DEFAULT now(),
    lease      bigint,
    PRIMARY KEY (subject, provider, account, mode)
);
CREATE INDEX lookups_due ON hookledger.lookups (due_at);
COMMENT ON TABLE hookledger.lookups IS 'Look-ups that are not done yet: one for each payment or other object.';
COMMENT ON COLUMN hookledger.lookups.hinted IS 'An unsigned notice asked for it.';
COMMENT ON COLUMN hookledger.lookups.inbox_ids IS 'The events that wait for the answer.';
COMMENT ON COLUMN hookledger.lookups.requests IS 'How often it was asked for. One that is asked for while it runs, runs again.';
COMMENT ON COLUMN hookledger.lookups.due_at IS 'The next attempt, or the end of the lease.';

CREATE TABLE hookledger.api_reads (
    provider text NOT NULL,
    account  text NOT NULL,
    mode     text NOT NULL,
    day      date NOT NULL,
    reads    bigint NOT NULL,
    next_at  timestamptz NOT NULL,
    PRIMARY KEY (provider, account, mode, day)
);
COMMENT ON TABLE hookledger.api_reads IS 'Requests to each provider''s API by day, for 90 days. All replicas take their turns here.';

CREATE TABLE hookledger.reconciliations (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    provider   text NOT NULL,
    account    text NOT NULL,
    mode       text NOT NULL,
    request    text NOT NULL,
    since      timestamptz NOT NULL,
    until      timestamptz NOT NULL,
    progress   jsonb,
    last_error text,
    lease      bigint NOT NULL,
    due_at     timestamptz NOT NULL,
    UNIQUE (provider, account, mode, request)
);
COMMENT ON TABLE hookledger.reconciliations IS 'Reconciliations that are running or were interrupted, and how far they got.';

CREATE TABLE hookledger.reconciled_payments (
    run_id     bigint NOT NULL,
    payment_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, payment_id)
);
COMMENT ON TABLE hookledger.reconciled_payments IS 'Internal. The payments that an unfinished reconciliation has compared.';

CREATE TABLE hookledger.coverage (
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    complete_from  timestamptz NOT NULL,
    complete_until timestamptz NOT NULL,
    PRIMARY KEY (provider, account, mode)
);
COMMENT ON TABLE hookledger.coverage IS
    'The unbroken span in which each account was compared with its provider. What still differs is in mismatches.';
