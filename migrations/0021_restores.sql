-- A database that has lost commits is noticed, and compared with the providers before the app hears anything.

CREATE TABLE hookledger.installation (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    database   oid NOT NULL,
    written_by xid NOT NULL
);
COMMENT ON TABLE hookledger.installation IS
    'Internal. The database and the transaction that wrote this row. In a copy, they are not the row''s own.';

CREATE TABLE hookledger.restores (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    began_at         timestamptz NOT NULL DEFAULT now(),
    finished_at      timestamptz,
    by_command       boolean NOT NULL,
    since            timestamptz NOT NULL,
    last_transfer_id bigint NOT NULL,
    first_new_number bigint NOT NULL,
    verified         text[] NOT NULL DEFAULT '{}',
    unverified       text[] NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX one_restore_at_a_time ON hookledger.restores ((true)) WHERE finished_at IS NULL;
COMMENT ON TABLE hookledger.restores IS 'Each restore. While one is unfinished, no message is handed out.';
COMMENT ON COLUMN hookledger.restores.since IS 'From when the providers are asked.';
COMMENT ON COLUMN hookledger.restores.last_transfer_id IS 'The transfers after this one, and before first_new_number, were lost.';
COMMENT ON COLUMN hookledger.restores.first_new_number IS 'Where the numbers of all rows go on.';
COMMENT ON COLUMN hookledger.restores.verified IS 'The endpoints whose payments have been compared with their provider.';
COMMENT ON COLUMN hookledger.restores.unverified IS 'Those whose provider could not be asked.';
