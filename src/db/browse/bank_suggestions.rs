//! The entries that could be a payout's, and that a person has to confirm. They book nothing, so
//! they are not stored.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::Page;
use crate::db::{Result, Session};
use crate::domain::bank::evidence::NEAR_DIVISOR;

/// For each payout.
const MOST_SUGGESTIONS: i64 = 5;
/// The exact amount is suggested this many days outside the payout's window too.
const DAYS_OUTSIDE: i32 = 30;

/// An entry that could be a payout's.
#[derive(Serialize, JsonSchema)]
pub struct Suggestion {
    /// Only for paging.
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payout_id: String,
    pub arrival_date: NaiveDate,
    pub currency: String,
    /// What the statement should show, in minor units.
    pub expected: i64,
    pub entry: i64,
    pub bank_account: String,
    pub booked_on: NaiveDate,
    pub amount: i64,
    pub reference: Option<String>,
    /// `reference`, `same_amount`, `near_amount` or `other_day`.
    pub reason: String,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    /// Only those for this payout
    #[arg(long, value_name = "ID")]
    pub payout: Option<String>,
}

/// The newest payout comes first, and its best suggestion.
pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Suggestion>> {
    let suggestions = sqlx::query_as!(
        Suggestion,
        r#"SELECT d.id * $4::bigint - best.place + 1 AS "id!", d.provider, d.account, d.mode, d.payout_id,
                  d.arrival_date, d.currency, d.awaited_amount AS "expected!", best.id AS "entry!",
                  best.bank_account AS "bank_account!", best.booked_on AS "booked_on!",
                  best.amount AS "amount!",
                  (SELECT reference FROM hookledger.bank_entries WHERE id = best.id) AS reference,
                  (ARRAY['reference', 'same_amount', 'near_amount', 'other_day'])[best.rank] AS "reason!"
           FROM hookledger.deposit_records d,
           LATERAL (SELECT greatest(abs(d.awaited_amount) / $5::bigint, 1) AS margin) near,
           LATERAL (
               SELECT e.*, found.rank,
                      row_number() OVER (ORDER BY found.rank, abs(e.amount - d.awaited_amount),
                                                  abs(e.booked_on - d.arrival_date), e.id) AS place
               FROM (SELECT id, min(rank) AS rank
                     FROM (SELECT entry_id AS id, 1 AS rank FROM hookledger.bank_mentions
                           WHERE (payout_id, provider, account, mode)
                               = (d.payout_id, d.provider, d.account, d.mode)
                           UNION ALL
                           SELECT id, CASE amount WHEN d.awaited_amount THEN 2 ELSE 3 END
                           FROM hookledger.bank_entry_records
                           WHERE (mode, currency) = (d.mode, d.currency) AND amount <> 0
                             AND booked_on BETWEEN d.awaited_from AND d.awaited_until
                             AND amount BETWEEN d.awaited_amount - margin AND d.awaited_amount + margin
                           UNION ALL
                           SELECT id, 4 FROM hookledger.bank_entry_records
                           WHERE (amount, currency, mode) = (d.awaited_amount, d.currency, d.mode)
                             AND booked_on BETWEEN d.awaited_from - $6::integer
                                               AND d.awaited_until + $6::integer) each_way
                     GROUP BY id) found,
                    LATERAL (SELECT * FROM hookledger.bank_entry_records WHERE id = found.id OFFSET 0) e
               WHERE sign(e.amount) = sign(d.awaited_amount) AND e.currency = d.currency
                 AND (SELECT true FROM hookledger.bank_matches WHERE entry_id = e.id) IS NULL
                 AND (SELECT true FROM hookledger.bank_decisions
                      WHERE (payout_id, provider, account, mode, entry_id)
                          = (d.payout_id, d.provider, d.account, d.mode, e.id)) IS NULL
           ) best
           WHERE d.awaited_amount IS NOT NULL AND d.payout_id = coalesce($1, d.payout_id)
             AND best.place <= $4::bigint
             AND d.id <= $2::bigint / $4::bigint + 1
             AND d.id * $4::bigint - best.place + 1 < $2::bigint
           ORDER BY d.id DESC, best.place
           LIMIT $3"#,
        filter.payout.as_deref().map(str::trim),
        page.before.unwrap_or(i64::MAX),
        page.limit,
        MOST_SUGGESTIONS,
        NEAR_DIVISOR,
        DAYS_OUTSIDE,
    )
    .fetch_all(conn)
    .await?;
    Ok(suggestions)
}
