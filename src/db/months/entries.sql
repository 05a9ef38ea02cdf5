-- A month's transfers, summed for its export. The rows of one entry follow each other.
--
-- $1 to $6 are the period's bounds, $7 the starts of its days, $8 its first day, and $9 whether it is closed.
-- $10 to $12 are the mode, provider and account, $13 is the grouping, and $14 the book currency, if any.
-- With $15, the export stops at in_transit.
--
-- A closed month's rows must never change, so they follow only from transfers up to its last IDs, and from
-- what was stored when it was closed.
WITH transfers AS (
    SELECT t.*,
           greatest(width_bucket(t.effective_at, $7::timestamptz[]), 1) AS day,
           CASE WHEN $13 = 'day' OR t.source IS NULL THEN NULL
                WHEN t.payout_id IS NOT NULL THEN t.payout_id
                WHEN $9 THEN (SELECT payout_id FROM hookledger.closed_memberships WHERE transfer_id = t.id)
                WHEN starts_with(t.source, 'line:') THEN (
                    SELECT l.payout_id FROM hookledger.line_records l
                    WHERE (l.line_id, l.provider, l.account, l.mode) = (substr(t.source, 6), t.provider, t.account, t.mode))
           END AS payout
    FROM hookledger.transfers_of($1, $2, $3, $4, $5, $6) t
    WHERE t.mode = $10
      AND ($11::text IS NULL OR t.provider = $11)
      AND ($12::text IS NULL OR t.account = $12)
      AND NOT ($15 AND t.kind = 'deposit')
), valued AS (
    -- A payment has one rate: that at which its capture settled into the book currency. A sale of USD 100 that
    -- settles as CAD 135 is valued at 135, and so is its refund. If the provider takes CAD 140 for the refund,
    -- `conversion` is left with 5, which is the exchange difference.
    SELECT t.day, t.provider, t.account, t.payout, t.payout_id, t.payment_id, t.effect_key, t.kind, t.effective_at,
           CASE WHEN has.rate THEN $14::text ELSE t.currency END AS currency,
           CASE WHEN has.rate THEN round(t.amount * rate.book_amount / rate.amount) ELSE t.amount END AS amount,
           CASE WHEN has.exchange AND t.debit_account = 'conversion' THEN 'exchange_differences'
                ELSE t.debit_account END AS debit_account,
           CASE WHEN has.exchange AND t.credit_account = 'conversion' THEN 'exchange_differences'
                ELSE t.credit_account END AS credit_account
    FROM transfers t
    LEFT JOIN LATERAL (
        -- A line that was taken back whole still shows its rate, but any other comes first.
        SELECT currency,
               coalesce(nullif(abs(net), 0), turnover) AS amount,
               coalesce(nullif(abs(book_net), 0), book_turnover) AS book_amount
        FROM (
            SELECT r.source, min(r.effective_at) AS effective_at, bool_or(r.kind = 'capture_settled') AS is_capture,
                   min(r.currency) FILTER (WHERE r.currency <> $14) AS currency,
                   sum(signed.amount) FILTER (WHERE r.currency <> $14) AS net,
                   sum(r.amount) FILTER (WHERE r.currency <> $14) AS turnover,
                   sum(signed.amount) FILTER (WHERE r.currency = $14) AS book_net,
                   sum(r.amount) FILTER (WHERE r.currency = $14) AS book_turnover
            FROM (SELECT * FROM hookledger.settlement_transfers
                  WHERE payment_id = t.payment_id OR source = t.source
                  OFFSET 0) r,
                 LATERAL (SELECT CASE WHEN r.debit_account = 'conversion' THEN r.amount ELSE -r.amount END) signed (amount)
            WHERE (r.provider, r.account, r.mode) = (t.provider, t.account, t.mode)
              AND r.kind IN ('capture_settled', 'refund_settled', 'dispute_settled')
              AND 'conversion' IN (r.debit_account, r.credit_account)
              -- The line can be of a later month. But what was known when the sale's month was closed holds for
              -- all months, or the payment would be valued in one and not in the next.
              AND r.id <= least($6, (
                  SELECT min(c.last_settlement_id)
                  FROM hookledger.ledger_transfers sale
                  JOIN hookledger.closed_months c ON sale.effective_at < c.ends_at AND sale.id <= c.last_ledger_id
                  WHERE (sale.payment_id, sale.provider, sale.account, sale.mode) = (t.payment_id, t.provider, t.account, t.mode)
                    AND c.month <= $8::date))
            GROUP BY r.source
            -- It settled into the book currency, and not out of it.
            HAVING bool_and((r.currency = $14) = ('provider_funds' IN (r.debit_account, r.credit_account)))
        ) lines
        WHERE $14 IS NOT NULL
          AND (t.currency <> $14 OR 'conversion' IN (t.debit_account, t.credit_account))
          AND turnover > 0 AND book_turnover > 0
        ORDER BY net = 0, NOT is_capture, effective_at, source
        LIMIT 1
    ) rate ON true,
    -- Funds that the provider holds in another currency have no rate, whatever payment they came from.
    LATERAL (SELECT rate.currency = t.currency AND 'provider_funds' NOT IN (t.debit_account, t.credit_account),
                    rate.currency IS NOT NULL AND t.kind <> 'conversion') has (rate, exchange)
), summed AS (
    SELECT day, effective_at < $1 AS is_late, provider, account, payout,
           payout_id IS NOT NULL AS moves_payout,
           CASE WHEN $13 = 'transfer' THEN effect_key END AS effect_key,
           CASE WHEN $13 = 'transfer' THEN kind END AS kind,
           CASE WHEN $13 = 'transfer' THEN payment_id END AS payment_id,
           CASE WHEN $13 = 'transfer' THEN effective_at END AS effective_at,
           currency, debit_account, credit_account,
           sum(amount)::bigint AS amount,
           count(*) AS transfer_count,
           min(coalesce(payment_id, payout_id, effect_key) COLLATE "C") AS example
    FROM valued
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
), dated AS (
    -- The lines of a payout stand on the day on which it left. If that is in another month, they stand on their last.
    SELECT *,
           CASE WHEN $13 = 'payout' AND payout IS NOT NULL AND NOT moves_payout
                THEN coalesce(min(day) FILTER (WHERE moves_payout) OVER same_payout, max(day) OVER same_payout)
                ELSE day END AS entry_day
    FROM summed
    WINDOW same_payout AS (PARTITION BY provider, account, payout, is_late)
)
SELECT entry_day AS "day!", is_late AS "is_late!", provider AS "provider!", account AS "account!",
       payout AS payout_id, effect_key, kind, payment_id, effective_at, currency AS "currency!: Currency",
       debit_account AS "debit_account!", credit_account AS "credit_account!", amount AS "amount!",
       transfer_count AS "transfer_count!", example AS "example!"
FROM dated
ORDER BY entry_day, NOT is_late, effective_at, provider COLLATE "C", account COLLATE "C", payout COLLATE "C" NULLS FIRST,
         effect_key COLLATE "C", currency COLLATE "C"
