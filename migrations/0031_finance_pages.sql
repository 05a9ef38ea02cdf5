-- What the pages for finance need, to stay quick with millions of lines.

CREATE UNIQUE INDEX lines_by_row ON hookledger.line_records (id);
CREATE INDEX lines_newest_first ON hookledger.line_records (effective_at, id);

-- An account's settlement has one writer at a time, so nobody waits for these rows.
CREATE TABLE hookledger.fee_sums (
    slot     timestamptz NOT NULL,
    provider text NOT NULL,
    account  text NOT NULL,
    mode     text NOT NULL,
    currency text NOT NULL,
    captured numeric NOT NULL,
    fees     numeric NOT NULL,
    PRIMARY KEY (provider, account, mode, currency, slot)
) WITH (fillfactor = 70);
COMMENT ON TABLE hookledger.fee_sums IS 'Internal. The fees and settled captures of settlement_transfers, over time.';
COMMENT ON COLUMN hookledger.fee_sums.slot IS 'A time that is in the same month as all that it sums, in every time zone.';
COMMENT ON COLUMN hookledger.fee_sums.fees IS 'With the tax on them.';

-- Time zones differ by quarters of an hour, and by less than a day from UTC. So only a month's
-- first and last day need slots that fine, and all the days between share one.
CREATE FUNCTION hookledger.fee_slot(moved_at timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN date_trunc('month', moved_at - interval '24 hours', 'UTC')
                     = date_trunc('month', moved_at + interval '24 hours', 'UTC')
                THEN date_trunc('month', moved_at, 'UTC') + interval '336 hours'
                ELSE date_bin('15 minutes', moved_at, 'epoch') END
$$;

CREATE FUNCTION hookledger.add_to_fee_sums() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookledger.fee_sums AS s (provider, account, mode, currency, slot, captured, fees)
    SELECT provider, account, mode, currency, hookledger.fee_slot(effective_at),
           coalesce(sum(into_funds) FILTER (WHERE kind = 'capture_settled'), 0),
           coalesce(-sum(into_funds) FILTER (WHERE kind <> 'capture_settled'), 0)
    FROM added,
         LATERAL (SELECT CASE WHEN debit_account = 'provider_funds' THEN amount ELSE -amount END) AS signed (into_funds)
    WHERE kind IN ('capture_settled', 'fee', 'fee_tax') AND 'provider_funds' IN (debit_account, credit_account)
    GROUP BY 1, 2, 3, 4, 5
    ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT ON CONSTRAINT fee_sums_pkey
        DO UPDATE SET captured = s.captured + excluded.captured, fees = s.fees + excluded.fees;
    RETURN NULL;
END $$;
CREATE TRIGGER add_to_fee_sums AFTER INSERT ON hookledger.settlement_transfers REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION hookledger.add_to_fee_sums();
