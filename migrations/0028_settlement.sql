-- Settlement: the lines of each provider's balance, its payouts, and the transfers that follow from them.

CREATE TABLE hookledger.settlement_accounts (
    provider            text NOT NULL,
    account             text NOT NULL,
    mode                text NOT NULL,
    start_at            timestamptz NOT NULL,
    has_opening_balance boolean NOT NULL,
    complete_from       timestamptz,
    complete_until      timestamptz,
    queued_from         timestamptz,
    opening             jsonb,
    progress            jsonb,
    last_error          text,
    lease               bigint NOT NULL DEFAULT 0,
    leased_until        timestamptz,
    last_read_at        timestamptz,
    PRIMARY KEY (provider, account, mode)
);
COMMENT ON TABLE hookledger.settlement_accounts IS
    'Internal. Each account whose settlement is read. Query hookledger.settlement_coverage.';
COMMENT ON COLUMN hookledger.settlement_accounts.queued_from IS
    'The start for which all that was stored before has been queued in settlement_work.';
COMMENT ON COLUMN hookledger.settlement_accounts.opening IS 'What the provider held at the start, and which event showed it.';
COMMENT ON COLUMN hookledger.settlement_accounts.progress IS 'How far an unfinished sync has got.';
COMMENT ON COLUMN hookledger.settlement_accounts.leased_until IS 'A sync or an import is running.';
COMMENT ON COLUMN hookledger.settlement_accounts.last_read_at IS 'When the last sync or import ended, well or not.';

CREATE VIEW hookledger.settlement_coverage AS
SELECT provider, account, mode, start_at,
       CASE WHEN complete_from <= start_at THEN complete_until END AS complete_until, last_error
FROM hookledger.settlement_accounts;
COMMENT ON VIEW hookledger.settlement_coverage IS 'The span in which each account''s lines and payouts have been read.';
COMMENT ON COLUMN hookledger.settlement_coverage.start_at IS 'Where the journal begins: the time of the earliest sync.';
COMMENT ON COLUMN hookledger.settlement_coverage.complete_until IS 'Null until a sync from the start has ended.';
COMMENT ON COLUMN hookledger.settlement_coverage.last_error IS 'Why the last sync stopped, if it did.';

CREATE TABLE hookledger.line_records (
    id                bigint GENERATED ALWAYS AS IDENTITY,
    gross             bigint NOT NULL,
    fee               bigint NOT NULL,
    fee_tax           bigint NOT NULL,
    tax_withheld      bigint NOT NULL,
    net               bigint NOT NULL,
    original_amount   bigint,
    effective_at      timestamptz NOT NULL,
    told_at           timestamptz NOT NULL,
    payout_told_at    timestamptz,
    is_provisional    boolean NOT NULL,
    provider          text NOT NULL,
    account           text NOT NULL,
    mode              text NOT NULL,
    line_id           text COLLATE "C" NOT NULL,
    kind              text NOT NULL,
    provider_type     text NOT NULL,
    currency          text NOT NULL,
    original_currency text,
    payment_id        text COLLATE "C",
    payout_id         text COLLATE "C",
    about_payout      text COLLATE "C",
    inbox_ids         bigint[] NOT NULL,
    PRIMARY KEY (line_id, provider, account, mode)
);
-- Its condition keeps it from a query that names an account and no time, for which it looks better than it is.
CREATE INDEX lines_by_time ON hookledger.line_records (provider, account, mode, effective_at) WHERE effective_at IS NOT NULL;
CREATE INDEX lines_by_payment ON hookledger.line_records (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX lines_by_payout ON hookledger.line_records (payout_id, id) WHERE payout_id IS NOT NULL;
CREATE INDEX lines_about_payout ON hookledger.line_records (provider, account, mode, about_payout)
    WHERE about_payout IS NOT NULL;
COMMENT ON TABLE hookledger.line_records IS 'Internal. Each line''s merged facts. Query hookledger.settlement_lines.';
COMMENT ON COLUMN hookledger.line_records.about_payout IS 'The payout that leaves or comes back with this line.';
COMMENT ON COLUMN hookledger.line_records.inbox_ids IS 'The events that tell of it.';

CREATE VIEW hookledger.settlement_lines AS
SELECT id, provider, account, mode, line_id, kind, provider_type, payment_id, payout_id, currency, gross,
       fee + fee_tax AS fee, fee_tax, tax_withheld, net, original_amount, original_currency, effective_at
FROM hookledger.line_records;
COMMENT ON VIEW hookledger.settlement_lines IS 'Each movement of a provider''s balance. Amounts are in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.settlement_lines.kind IS
    'capture, refund, dispute, fee, reserve, transfer, adjustment, conversion, payout or unknown.';
COMMENT ON COLUMN hookledger.settlement_lines.provider_type IS 'The provider''s own word for the kind.';
COMMENT ON COLUMN hookledger.settlement_lines.payout_id IS 'The payout that paid it out.';
COMMENT ON COLUMN hookledger.settlement_lines.gross IS 'Positive when money comes in.';
COMMENT ON COLUMN hookledger.settlement_lines.fee IS 'Positive when it is charged. It includes fee_tax.';
COMMENT ON COLUMN hookledger.settlement_lines.tax_withheld IS 'Tax on the sale that the provider keeps.';
COMMENT ON COLUMN hookledger.settlement_lines.net IS 'What the balance gains: gross less fee and tax_withheld.';
COMMENT ON COLUMN hookledger.settlement_lines.original_amount IS 'The gross in the payment''s own currency, if that is another.';

CREATE TABLE hookledger.payout_records (
    id              bigint GENERATED ALWAYS AS IDENTITY,
    amount          bigint NOT NULL,
    lines_net       bigint,
    line_count      bigint NOT NULL DEFAULT 0,
    bank_entry_id   bigint,
    created_at      timestamptz NOT NULL,
    told_at         timestamptz NOT NULL,
    arrival_date    date NOT NULL,
    goes_to_bank    boolean NOT NULL,
    were_listed     boolean NOT NULL DEFAULT false,
    provider        text NOT NULL,
    account         text NOT NULL,
    mode            text NOT NULL,
    payout_id       text COLLATE "C" NOT NULL,
    status          text NOT NULL,
    currency        text NOT NULL,
    members         text NOT NULL,
    bank_references text[] NOT NULL,
    inbox_ids       bigint[] NOT NULL,
    PRIMARY KEY (payout_id, provider, account, mode)
);
CREATE UNIQUE INDEX payouts_by_row ON hookledger.payout_records (id);
-- It has a condition for the same reason as lines_by_time.
CREATE INDEX payouts_by_account ON hookledger.payout_records (provider, account, mode, created_at) WHERE created_at IS NOT NULL;
CREATE INDEX payouts_by_arrival ON hookledger.payout_records (arrival_date, id);
COMMENT ON TABLE hookledger.payout_records IS 'Internal. Each payout''s merged facts. Query hookledger.payouts.';
COMMENT ON COLUMN hookledger.payout_records.were_listed IS 'The API has been asked for all the lines that it pays out.';

CREATE VIEW hookledger.payouts AS
SELECT id, provider, account, mode, payout_id, status, currency, amount, created_at, arrival_date, lines_net, line_count,
       bank_entry_id
FROM hookledger.payout_records;
COMMENT ON VIEW hookledger.payouts IS 'The present state of each payout. Amounts are in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.payouts.status IS 'pending, paid, failed or canceled.';
COMMENT ON COLUMN hookledger.payouts.amount IS 'Positive when it goes to the bank.';
COMMENT ON COLUMN hookledger.payouts.lines_net IS 'The net of the lines that it pays out. Null if no line names it.';
COMMENT ON COLUMN hookledger.payouts.bank_entry_id IS 'Its deposit in hookledger.bank_entries.';

CREATE TABLE hookledger.observed_balances (
    inbox_id    bigint PRIMARY KEY,
    observed_at timestamptz NOT NULL,
    provider    text NOT NULL,
    account     text NOT NULL,
    mode        text NOT NULL,
    amounts     jsonb NOT NULL
);
CREATE INDEX balances_by_time ON hookledger.observed_balances (provider, account, mode, observed_at);
COMMENT ON TABLE hookledger.observed_balances IS 'Internal. What a provider said that it held, by currency.';

CREATE TABLE hookledger.settlement_transfers (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    inbox_id       bigint,
    amount         bigint NOT NULL CHECK (amount > 0),
    effective_at   timestamptz NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    sequence       integer NOT NULL,
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    source         text COLLATE "C" NOT NULL,
    payment_id     text COLLATE "C",
    payout_id      text COLLATE "C",
    kind           text NOT NULL,
    debit_account  text NOT NULL,
    credit_account text NOT NULL CHECK (credit_account <> debit_account),
    currency       text NOT NULL,
    UNIQUE (source, provider, account, mode, sequence)
);
CREATE INDEX settlement_transfers_by_payment ON hookledger.settlement_transfers (payment_id) WHERE payment_id IS NOT NULL;
COMMENT ON TABLE hookledger.settlement_transfers IS
    'Internal. The transfers of lines, deposits and the opening. Rows are never changed. Query hookledger.journal.';
COMMENT ON COLUMN hookledger.settlement_transfers.source IS 'What it is posted for, such as line:txn_1 or deposit:po_1.';
COMMENT ON COLUMN hookledger.settlement_transfers.sequence IS 'Counts a source''s transfers. Unique, so nothing is posted twice.';
COMMENT ON COLUMN hookledger.settlement_transfers.payout_id IS 'The payout that it moves.';

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON hookledger.settlement_transfers
    FOR EACH ROW EXECUTE FUNCTION hookledger.refuse_change();
CREATE TRIGGER never_truncated BEFORE TRUNCATE ON hookledger.settlement_transfers
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();

-- An account's settlement has one writer at a time, so a balance needs only one row.
CREATE TABLE hookledger.settlement_balances (
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    ledger_account text NOT NULL,
    currency       text NOT NULL,
    balance        numeric NOT NULL,
    PRIMARY KEY (provider, account, mode, ledger_account, currency)
) WITH (fillfactor = 50);
COMMENT ON TABLE hookledger.settlement_balances IS 'Internal. The sums of settlement_transfers. Query hookledger.journal_balances.';

CREATE FUNCTION hookledger.add_to_settlement_balances() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookledger.settlement_balances AS b
    SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency, sum(side.amount)
    FROM added t, LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount)) side (ledger_account, amount)
    GROUP BY 1, 2, 3, 4, 5
    ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT ON CONSTRAINT settlement_balances_pkey DO UPDATE SET balance = b.balance + excluded.balance;
    RETURN NULL;
END $$;
CREATE TRIGGER add_to_balances AFTER INSERT ON hookledger.settlement_transfers REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.add_to_settlement_balances();

CREATE VIEW hookledger.journal_balances AS
SELECT provider, account, mode, ledger_account, currency, sum(balance)::bigint AS balance
FROM (SELECT provider, account, mode, ledger_account, currency, balance FROM hookledger.balance_slots
      UNION ALL
      SELECT provider, account, mode, ledger_account, currency, balance FROM hookledger.settlement_balances) parts
GROUP BY provider, account, mode, ledger_account, currency;
COMMENT ON VIEW hookledger.journal_balances IS 'The sum of the whole journal, for each ledger account and currency.';
COMMENT ON COLUMN hookledger.journal_balances.balance IS 'Debits less credits, in minor units.';

-- It has no key, so that whoever adds a row never waits for whoever takes one.
CREATE TABLE hookledger.settlement_work (
    kind      text NOT NULL,
    provider  text NOT NULL,
    account   text NOT NULL,
    mode      text NOT NULL,
    entity_id text COLLATE "C" NOT NULL,
    waits_for timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX settlement_work_due ON hookledger.settlement_work (provider, account, mode, kind, entity_id)
    WHERE waits_for IS NULL;
CREATE UNIQUE INDEX settlement_work_waiting ON hookledger.settlement_work (provider, account, mode, kind, entity_id)
    WHERE waits_for IS NOT NULL;
COMMENT ON TABLE hookledger.settlement_work IS 'Internal. What has changed, and has to be posted, checked or matched again.';
COMMENT ON COLUMN hookledger.settlement_work.kind IS 'line, payment, payout, balance or match.';
COMMENT ON COLUMN hookledger.settlement_work.waits_for IS 'It is due once the lines are complete past this time.';

-- Row IDs are not in commit order, so nothing could follow the ledger by a cursor.
CREATE FUNCTION hookledger.queue_for_settlement() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookledger.settlement_work (kind, provider, account, mode, entity_id)
    SELECT 'payment', t.provider, t.account, t.mode, t.payment_id
    FROM added t
    WHERE (SELECT true FROM hookledger.settlement_accounts a
           WHERE (a.provider, a.account, a.mode) = (t.provider, t.account, t.mode));
    RETURN NULL;
END $$;
CREATE TRIGGER queue_for_settlement AFTER INSERT ON hookledger.ledger_transfers REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.queue_for_settlement();
