-- Payments, and the ledger that follows them.

CREATE TABLE hookledger.payment_records (
    id          bigint GENERATED ALWAYS AS IDENTITY,
    revision    bigint NOT NULL,
    amount      bigint,
    captured    bigint NOT NULL,
    refunded    bigint NOT NULL,
    disputed    bigint NOT NULL,
    updated_at  timestamptz NOT NULL DEFAULT now(),
    provider    text NOT NULL,
    account     text NOT NULL,
    mode        text NOT NULL,
    payment_id  text COLLATE "C" NOT NULL,
    alias_of    text COLLATE "C",
    reference   text COLLATE "C",
    status      text NOT NULL,
    currency    text,
    memory      json NOT NULL,
    items       json,
    PRIMARY KEY (payment_id, provider, account, mode)
) WITH (fillfactor = 90);
CREATE INDEX payments_by_age ON hookledger.payment_records (id) WHERE alias_of IS NULL;
CREATE INDEX payments_by_reference ON hookledger.payment_records (reference) WHERE reference IS NOT NULL;
COMMENT ON TABLE hookledger.payment_records IS
    'Internal. Each payment''s merged facts, and the other IDs that name it. Query hookledger.payments.';

CREATE TABLE hookledger.payment_items (
    record_id bigint NOT NULL,
    key       text COLLATE "C" NOT NULL,
    item      json NOT NULL,
    PRIMARY KEY (record_id, key)
);
COMMENT ON TABLE hookledger.payment_items IS
    'Internal. The captures, refunds and disputes of payments that have too many for payment_records.items.';

CREATE VIEW hookledger.payments AS
SELECT id, provider, account, mode, payment_id, reference, status, currency, amount, captured, refunded, disputed,
       revision, updated_at
FROM hookledger.payment_records
WHERE alias_of IS NULL;
COMMENT ON VIEW hookledger.payments IS 'The present state of each payment. Amounts are gross, in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.payments.payment_id IS 'The provider''s ID. For Stripe: the PaymentIntent, or else the charge.';
COMMENT ON COLUMN hookledger.payments.reference IS 'The merchant''s order ID. Optional, and not unique.';
COMMENT ON COLUMN hookledger.payments.status IS
    'pending, failed, authorized, canceled, captured, partially_refunded or refunded.';
COMMENT ON COLUMN hookledger.payments.amount IS 'What the customer was asked to pay, where an event has told.';
COMMENT ON COLUMN hookledger.payments.refunded IS 'Never more than captured.';
COMMENT ON COLUMN hookledger.payments.disputed IS 'What disputes have withdrawn and not returned.';
COMMENT ON COLUMN hookledger.payments.revision IS 'Grows with every change, with gaps.';

CREATE TABLE hookledger.ledger_transfers (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    effect_key     text COLLATE "C" NOT NULL UNIQUE,
    inbox_id       bigint NOT NULL,
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    payment_id     text COLLATE "C" NOT NULL,
    kind           text NOT NULL,
    debit_account  text NOT NULL,
    credit_account text NOT NULL CHECK (credit_account <> debit_account),
    amount         bigint NOT NULL CHECK (amount > 0),
    currency       text NOT NULL,
    effective_at   timestamptz NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ledger_by_payment ON hookledger.ledger_transfers (payment_id);
COMMENT ON TABLE hookledger.ledger_transfers IS 'The ledger. Rows are never changed: a correction is a new transfer.';
COMMENT ON COLUMN hookledger.ledger_transfers.effect_key IS 'Payment, revision and movement. Unique, so nothing is booked twice.';
COMMENT ON COLUMN hookledger.ledger_transfers.inbox_id IS 'The event that is its evidence.';
COMMENT ON COLUMN hookledger.ledger_transfers.kind IS 'capture, refund or dispute, or one of them with _reversal.';
COMMENT ON COLUMN hookledger.ledger_transfers.amount IS 'Positive and gross of fees, in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.ledger_transfers.effective_at IS 'When the provider says that the money moved.';

CREATE FUNCTION hookledger.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '%.% is append-only', TG_TABLE_SCHEMA, TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON hookledger.ledger_transfers
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();

CREATE TABLE hookledger.balance_slots (
    provider       text NOT NULL,
    account        text NOT NULL,
    mode           text NOT NULL,
    ledger_account text NOT NULL,
    currency       text NOT NULL,
    slot           smallint NOT NULL,
    balance        numeric NOT NULL,
    PRIMARY KEY (provider, account, mode, ledger_account, currency, slot)
) WITH (fillfactor = 50);
COMMENT ON TABLE hookledger.balance_slots IS
    'Internal. Each balance in several parts, so that workers seldom share a row. Query hookledger.ledger_balances.';

-- One slot a transaction, and rows in sorted order, so that two workers cannot deadlock here.
CREATE FUNCTION hookledger.add_to_balances() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookledger.balance_slots AS s
    SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency,
           pg_current_xact_id()::text::bigint % 16, sum(side.amount)
    FROM added t, LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount)) side (ledger_account, amount)
    GROUP BY 1, 2, 3, 4, 5
    ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT ON CONSTRAINT balance_slots_pkey DO UPDATE SET balance = s.balance + excluded.balance;
    RETURN NULL;
END $$;
CREATE TRIGGER add_to_balances AFTER INSERT ON hookledger.ledger_transfers REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.add_to_balances();

CREATE VIEW hookledger.ledger_balances AS
SELECT provider, account, mode, ledger_account, currency, sum(balance)::bigint AS balance
FROM hookledger.balance_slots
GROUP BY provider, account, mode, ledger_account, currency;
COMMENT ON VIEW hookledger.ledger_balances IS 'The sum of all transfers, for each ledger account and currency.';
COMMENT ON COLUMN hookledger.ledger_balances.ledger_account IS 'provider_balance, sales, refunds or disputes.';
COMMENT ON COLUMN hookledger.ledger_balances.balance IS 'Debits less credits, in minor units, so sales are negative.';

CREATE TABLE hookledger.mismatches (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    provider    text NOT NULL,
    account     text NOT NULL,
    mode        text NOT NULL,
    payment_id  text COLLATE "C" NOT NULL,
    kind        text NOT NULL,
    ours        jsonb,
    theirs      jsonb,
    found_at    timestamptz NOT NULL DEFAULT now(),
    resolved_at timestamptz,
    resolution  text
);
CREATE UNIQUE INDEX mismatches_open ON hookledger.mismatches (payment_id, provider, account, mode, kind)
    WHERE resolved_at IS NULL;
CREATE INDEX mismatches_by_payment ON hookledger.mismatches (payment_id);
COMMENT ON TABLE hookledger.mismatches IS 'Payments whose facts do not add up, or that differ from the provider''s.';
COMMENT ON COLUMN hookledger.mismatches.ours IS 'What is booked.';
COMMENT ON COLUMN hookledger.mismatches.theirs IS 'What the provider says, or what another reading of its events gives.';
COMMENT ON COLUMN hookledger.mismatches.resolved_at IS 'Null while the mismatch is open.';

CREATE VIEW hookledger.dead_letters AS
SELECT o.inbox_id, e.provider, e.account, e.mode, e.endpoint, e.event_id, e.event_type, o.reason, o.last_error,
       o.attempts, o.payment_id, p.status AS payment_status, o.processed_at AS failed_at
FROM hookledger.outcomes o
JOIN hookledger.events e ON e.id = o.inbox_id
LEFT JOIN hookledger.payments p
    ON (p.payment_id, p.provider, p.account, p.mode) = (o.payment_id, e.provider, e.account, e.mode)
WHERE o.status = 'failed';
COMMENT ON VIEW hookledger.dead_letters IS 'Accepted events that could not be applied, and are still open.';
COMMENT ON COLUMN hookledger.dead_letters.inbox_id IS 'The event in hookledger.inbox, where its body is.';
COMMENT ON COLUMN hookledger.dead_letters.reason IS
    'unreadable, format, unknown_status, currency_mismatch, missing_payment, permission, not_found, rejected, retries_exhausted or crashed.';
COMMENT ON COLUMN hookledger.dead_letters.payment_status IS 'The payment''s status now.';
