//! The payouts that are due at the bank, and of which no statement can tell yet.

use chrono::NaiveDate;

use crate::db::{Result, Session};
use crate::domain::account::Mode;
use crate::domain::bank::deposit::DepositGapKind;
use crate::domain::money::Currency;
use crate::providers;

/// Those of one arrival date, mode and currency.
pub struct UncheckedPayouts {
    pub mode: Mode,
    pub currency: Currency,
    pub arrival_date: NaiveDate,
    pub count: i64,
    pub amount: i64,
    pub example: String,
    /// They were due before the first day of the oldest statement.
    pub precede_statements: bool,
}

/// The payouts that have neither a bank entry nor a mismatch for the lack of one, oldest first.
///
/// It leaves out what the check of deposits does: a payout from before its account's start, and
/// those of a seller who is not known to pay into our bank. It also leaves out a currency with no
/// statement, since nobody need import any.
pub async fn by_day(conn: &mut Session) -> Result<Vec<UncheckedPayouts>> {
    let names = providers::all().map(|provider| provider.name());
    let without_sellers: Vec<_> = names
        .filter(|name| providers::always_has_sub_account(name))
        .collect();
    let kinds = [DepositGapKind::Missing, DepositGapKind::Ambiguous].map(|kind| kind.into_str());

    let days = sqlx::query_as!(
        UncheckedPayouts,
        r#"WITH statements AS (
               SELECT mode, currency, min(first_day) AS first_day
               FROM hookledger.bank_statements
               WHERE bank_account IS NOT NULL AND last_day IS NOT NULL
               GROUP BY mode, currency
           ), checked_accounts AS MATERIALIZED (
               SELECT provider, account, mode, start_at
               FROM hookledger.settlement_accounts a
               WHERE mode IN (SELECT mode FROM statements)
                 AND (account NOT LIKE '%/%' OR provider = ANY ($1)
                      OR EXISTS (SELECT FROM hookledger.bank_matches
                                 WHERE (provider, account, mode) = (a.provider, a.account, a.mode)
                                   AND basis <> 'amount'))
           )
           SELECT mode AS "mode!: Mode", currency AS "currency!: Currency",
                  arrival_date AS "arrival_date!", count(*) AS "count!",
                  sum(amount)::bigint AS "amount!", min(payout_id) AS "example!",
                  coalesce(arrival_date < s.first_day, false) AS "precede_statements!"
           FROM hookledger.payout_records p
           JOIN checked_accounts a USING (provider, account, mode)
           JOIN statements s USING (mode, currency)
           WHERE p.created_at >= a.start_at AND arrival_date <= current_date
             AND status IN ('pending', 'paid') AND goes_to_bank AND amount <> 0
             AND bank_entry_id IS NULL
             AND NOT EXISTS (SELECT FROM hookledger.bank_matches
                             WHERE (payout_id, provider, account, mode)
                                 = (p.payout_id, p.provider, p.account, p.mode))
             AND NOT EXISTS (SELECT FROM hookledger.mismatches
                             WHERE (payment_id, provider, account, mode)
                                 = (p.payout_id, p.provider, p.account, p.mode)
                               AND kind = ANY ($2) AND (resolved_at IS NULL OR resolution = 'closed'))
           GROUP BY mode, currency, arrival_date, s.first_day
           ORDER BY mode, currency, arrival_date"#,
        without_sellers as _,
        &kinds[..] as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(days)
}
