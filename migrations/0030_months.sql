-- The journal, and its months.

-- An upgrade has built it already, before any lock that holds up intake. See src/db/slow_indexes.sql.
CREATE INDEX IF NOT EXISTS ledger_by_time ON hookledger.ledger_transfers (effective_at);
CREATE INDEX settlement_transfers_by_time ON hookledger.settlement_transfers (effective_at);
CREATE INDEX settlement_transfers_by_payout ON hookledger.settlement_transfers (payout_id) WHERE payout_id IS NOT NULL;

CREATE TABLE hookledger.accounting (
    is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    time_zone   text NOT NULL,
    settings    jsonb
);
INSERT INTO hookledger.accounting (time_zone) VALUES ('UTC');
COMMENT ON TABLE hookledger.accounting IS 'Internal. The section [accounting] that was last put in force. It rules the open months.';

CREATE TABLE hookledger.closed_months (
    month              date PRIMARY KEY CHECK (extract(day FROM month) = 1),
    starts_at          timestamptz NOT NULL,
    ends_at            timestamptz NOT NULL,
    closed_at          timestamptz NOT NULL DEFAULT now(),
    last_ledger_id     bigint NOT NULL,
    last_settlement_id bigint NOT NULL,
    time_zone          text NOT NULL,
    day_starts         timestamptz[] NOT NULL,
    mode               text NOT NULL,
    settings           jsonb NOT NULL,
    accepted           jsonb NOT NULL,
    reason             text
);
COMMENT ON TABLE hookledger.closed_months IS 'Each closed month. They follow each other without a gap, and never change.';
COMMENT ON COLUMN hookledger.closed_months.month IS 'Its first day.';
COMMENT ON COLUMN hookledger.closed_months.last_ledger_id IS 'A transfer of the ledger with a higher ID is posted to a later month.';
COMMENT ON COLUMN hookledger.closed_months.last_settlement_id IS 'The same for the transfers of settlement.';
COMMENT ON COLUMN hookledger.closed_months.day_starts IS 'When each day began. They are kept, since the rules of a zone can be revised.';
COMMENT ON COLUMN hookledger.closed_months.mode IS 'The money that was checked: live, or test if there was no other. Both are closed.';
COMMENT ON COLUMN hookledger.closed_months.settings IS 'The book currency and the chart of accounts.';
COMMENT ON COLUMN hookledger.closed_months.accepted IS 'What was unexplained, and was accepted for the reason given.';

CREATE TABLE hookledger.closed_memberships (
    transfer_id bigint PRIMARY KEY,
    payout_id   text COLLATE "C" NOT NULL
);
COMMENT ON TABLE hookledger.closed_memberships IS
    'Internal. The payout that had paid out a settlement transfer''s line when its month was closed.';

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON hookledger.closed_months
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON hookledger.closed_memberships
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.refuse_change();

-- Whoever closes a month takes this lock alone for a moment, and so finds no transfer that has an ID and is
-- not committed. LOCK TABLE would need the right to change rows, and would wait for a vacuum.
CREATE FUNCTION hookledger.share_journal_lock() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('hookledger journal'), 0);
    RETURN NULL;
END $$;
CREATE TRIGGER share_journal_lock BEFORE INSERT ON hookledger.ledger_transfers
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.share_journal_lock();
CREATE TRIGGER share_journal_lock BEFORE INSERT ON hookledger.settlement_transfers
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.share_journal_lock();

-- Both are null if a writer took too long. New writers wait behind this call, so it gives up soon.
CREATE FUNCTION hookledger.last_transfer_ids(OUT ledger bigint, OUT settlement bigint)
LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('hookledger journal'), 0);
    SELECT coalesce(max(id), 0) INTO ledger FROM hookledger.ledger_transfers;
    SELECT coalesce(max(id), 0) INTO settlement FROM hookledger.settlement_transfers;
    -- This gives the lock back at once, and the results keep their values.
    RAISE EXCEPTION 'done';
EXCEPTION WHEN raise_exception OR lock_not_available OR deadlock_detected THEN
    RETURN;
END $$;
COMMENT ON FUNCTION hookledger.last_transfer_ids IS 'Internal. IDs below which no transfer can commit any more.';

-- Where clocks go back from 01:00, as in Havana, there are two midnights, and Postgres picks the second.
CREATE FUNCTION hookledger.start_of_day(day date, zone text) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN (midnight - interval '1 hour') AT TIME ZONE zone >= day THEN midnight - interval '1 hour' ELSE midnight END
    FROM (SELECT day::timestamp AT TIME ZONE zone) AS usual (midnight)
$$;
COMMENT ON FUNCTION hookledger.start_of_day IS 'Internal. The first moment of a day in a time zone.';

-- A month has its own transfers up to its last IDs. It also has the late ones: those that are older than its
-- start, and came after the month before it was closed.
CREATE VIEW hookledger.periods AS
WITH RECURSIVE last_closed AS (
    SELECT * FROM hookledger.closed_months ORDER BY month DESC LIMIT 1
), open_months (month, starts_at, ends_at, after_ledger_id, after_settlement_id) AS (
    -- With no month closed, this row is none. It only starts the search for the first.
    SELECT (c.month + interval '1 month')::date, c.ends_at,
           coalesce(hookledger.start_of_day((c.month + interval '2 months')::date, a.time_zone), '-infinity'),
           c.last_ledger_id, c.last_settlement_id
    FROM hookledger.accounting a
    LEFT JOIN last_closed c ON true
    UNION ALL
    -- The next month that has a transfer.
    SELECT next.month, hookledger.start_of_day(next.month, a.time_zone),
           hookledger.start_of_day((next.month + interval '1 month')::date, a.time_zone), NULL, NULL
    FROM open_months before,
         LATERAL (SELECT time_zone FROM hookledger.accounting LIMIT 1) a,
         LATERAL (SELECT least((SELECT min(effective_at) FROM hookledger.ledger_transfers WHERE effective_at >= before.ends_at),
                               (SELECT min(effective_at) FROM hookledger.settlement_transfers WHERE effective_at >= before.ends_at))
                  OFFSET 0) first (moved_at),
         LATERAL (SELECT greatest(date_trunc('month', first.moved_at AT TIME ZONE a.time_zone),
                                  before.month + interval '1 month')::date) next (month)
    WHERE first.moved_at IS NOT NULL
)
SELECT to_char(month, 'YYYY-MM') AS period, *
FROM (SELECT month, starts_at, ends_at,
             lag(last_ledger_id) OVER (ORDER BY month) AS after_ledger_id, last_ledger_id,
             lag(last_settlement_id) OVER (ORDER BY month) AS after_settlement_id, last_settlement_id
      FROM hookledger.closed_months
      UNION ALL
      SELECT month, starts_at, ends_at, after_ledger_id, 9223372036854775807, after_settlement_id, 9223372036854775807
      FROM open_months
      WHERE month IS NOT NULL) months;
COMMENT ON VIEW hookledger.periods IS 'Internal. The times and IDs of each month''s transfers. Query hookledger.journal.';

-- Three plain joins, so that a condition on the period, the payment or the payout reaches an index.
-- `id + 0` keeps Postgres from reading a month's own transfers by their IDs, which bound them on one side only.
CREATE VIEW hookledger.journal AS
SELECT t.id, t.effect_key, t.inbox_id, t.provider, t.account, t.mode, t.payment_id, t.kind, t.debit_account,
       t.credit_account, t.amount, t.currency, t.effective_at, t.created_at, NULL::text COLLATE "C" AS payout_id, p.period
FROM hookledger.ledger_transfers t
JOIN hookledger.periods p
    ON t.effective_at >= p.starts_at AND t.effective_at < p.ends_at AND t.id + 0 <= p.last_ledger_id
    OR t.effective_at < p.starts_at AND t.id > p.after_ledger_id AND t.id <= p.last_ledger_id
UNION ALL
SELECT t.id, concat_ws(':', t.provider, t.account, t.mode, t.source, t.sequence), t.inbox_id, t.provider, t.account,
       t.mode, t.payment_id, t.kind, t.debit_account, t.credit_account, t.amount, t.currency, t.effective_at,
       t.created_at, t.payout_id, p.period
FROM hookledger.settlement_transfers t
JOIN hookledger.periods p
    ON t.effective_at >= p.starts_at AND t.effective_at < p.ends_at AND t.id + 0 <= p.last_settlement_id
    OR t.effective_at < p.starts_at AND t.id > p.after_settlement_id AND t.id <= p.last_settlement_id
WHERE t.payout_id IS NOT NULL
UNION ALL
SELECT t.id, concat_ws(':', t.provider, t.account, t.mode, t.source, t.sequence), t.inbox_id, t.provider, t.account,
       t.mode, t.payment_id, t.kind, t.debit_account, t.credit_account, t.amount, t.currency, t.effective_at,
       t.created_at, l.payout_id, p.period
FROM hookledger.settlement_transfers t
JOIN hookledger.periods p
    ON t.effective_at >= p.starts_at AND t.effective_at < p.ends_at AND t.id + 0 <= p.last_settlement_id
    OR t.effective_at < p.starts_at AND t.id > p.after_settlement_id AND t.id <= p.last_settlement_id
-- The line is named both ways, so that either side can lead to the other.
LEFT JOIN hookledger.line_records l
    ON (l.line_id, l.provider, l.account, l.mode) = (substr(t.source, 6), t.provider, t.account, t.mode)
   AND t.source = 'line:' || l.line_id
WHERE t.payout_id IS NULL;
COMMENT ON VIEW hookledger.journal IS 'Every transfer: those of the ledger, and those of fees, payouts and deposits.';
COMMENT ON COLUMN hookledger.journal.id IS 'The ledger and settlement count apart, so two transfers can share it.';
COMMENT ON COLUMN hookledger.journal.effect_key IS 'Names one transfer for ever.';
COMMENT ON COLUMN hookledger.journal.amount IS 'Positive, in ISO 4217 minor units.';
COMMENT ON COLUMN hookledger.journal.payout_id IS 'The payout that it moves, or else the one that paid out its line.';
COMMENT ON COLUMN hookledger.journal.period IS
    'The month that it is posted to, like 2026-01: that of effective_at, or the first that was still open.';

CREATE FUNCTION hookledger.transfers_of(
    starts_at timestamptz, ends_at timestamptz,
    after_ledger_id bigint, last_ledger_id bigint, after_settlement_id bigint, last_settlement_id bigint
) RETURNS TABLE (
    id bigint, effect_key text, source text, provider text, account text, mode text, payment_id text, payout_id text,
    kind text, debit_account text, credit_account text, amount bigint, currency text, effective_at timestamptz
) LANGUAGE sql STABLE AS $$
    SELECT id, effect_key, NULL, provider, account, mode, payment_id, NULL, kind, debit_account, credit_account, amount,
           currency, effective_at
    FROM hookledger.ledger_transfers
    WHERE effective_at >= starts_at AND effective_at < ends_at AND id + 0 <= last_ledger_id
       OR effective_at < starts_at AND id > after_ledger_id AND id <= last_ledger_id
    UNION ALL
    SELECT id, concat_ws(':', provider, account, mode, source, sequence), source, provider, account, mode, payment_id,
           payout_id, kind, debit_account, credit_account, amount, currency, effective_at
    FROM hookledger.settlement_transfers
    WHERE effective_at >= starts_at AND effective_at < ends_at AND id + 0 <= last_settlement_id
       OR effective_at < starts_at AND id > after_settlement_id AND id <= last_settlement_id
$$;
COMMENT ON FUNCTION hookledger.transfers_of IS
    'Internal. The transfers within the bounds of a period. Those of the ledger have no source.';

CREATE FUNCTION hookledger.first_moved_at(entity_id text, provider text, account text, mode text)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT least(
        (SELECT l.effective_at FROM hookledger.line_records l
         WHERE (l.line_id, l.provider, l.account, l.mode) = ($1, $2, $3, $4)),
        (SELECT p.created_at FROM hookledger.payout_records p
         WHERE (p.payout_id, p.provider, p.account, p.mode) = ($1, $2, $3, $4)),
        (SELECT min(effective_at) FROM (SELECT effective_at FROM hookledger.line_records l
                                        WHERE (l.payment_id, l.provider, l.account, l.mode) = ($1, $2, $3, $4)
                                        UNION ALL
                                        SELECT effective_at FROM hookledger.ledger_transfers t
                                        WHERE (t.payment_id, t.provider, t.account, t.mode) = ($1, $2, $3, $4)
                                        OFFSET 0) of_payment))
$$;
COMMENT ON FUNCTION hookledger.first_moved_at IS 'Internal. When the money of a line, a payout or a payment first moved, if any did.';
