//! The list of months, and the sums and late transfers of one.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use super::period::Period;
use crate::db::browse::Scope;
use crate::db::{Result, Session};
use crate::domain::Timestamp;

#[derive(Serialize, JsonSchema)]
pub struct ListedMonth {
    pub month: String,
    /// `open` or `closed`.
    pub status: String,
    pub time_zone: String,
    pub ends_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    /// Why it was closed, or why what was unexplained was accepted.
    pub reason: Option<String>,
}

/// Each closed month, the first open one, and each other that has a transfer. Newest first.
pub async fn months(conn: &mut Session) -> Result<Vec<ListedMonth>> {
    let months = sqlx::query_as!(
        ListedMonth,
        r#"SELECT p.period AS "month!", p.ends_at AS "ends_at!",
                  CASE WHEN c.month IS NULL THEN 'open' ELSE 'closed' END AS "status!",
                  coalesce(c.time_zone, (SELECT time_zone FROM hookledger.accounting))
                      AS "time_zone!",
                  c.closed_at AS "closed_at?", c.reason AS "reason?"
           FROM hookledger.periods p
           LEFT JOIN hookledger.closed_months c ON c.month = p.month
           ORDER BY p.month DESC"#
    )
    .fetch_all(conn)
    .await?;
    Ok(months)
}

#[derive(Serialize, JsonSchema)]
pub struct AccountSum {
    pub ledger_account: String,
    pub currency: String,
    /// Debits less credits, in minor units.
    pub amount: i64,
}

/// How the month changes each account.
pub async fn sums(conn: &mut Session, period: &Period, scope: &Scope) -> Result<Vec<AccountSum>> {
    let sums = sqlx::query_as!(
        AccountSum,
        r#"SELECT side.account AS "ledger_account!", t.currency AS "currency!",
                  sum(side.amount)::bigint AS "amount!"
           FROM hookledger.transfers_of($1, $2, $3, $4, $5, $6) t,
                LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                    side (account, amount)
           WHERE t.mode = $7
             AND ($8::text IS NULL OR t.provider = $8)
             AND ($9::text IS NULL OR t.account = $9)
           GROUP BY 1, 2
           HAVING sum(side.amount) <> 0
           ORDER BY t.currency COLLATE "C", side.account COLLATE "C""#,
        period.starts_at,
        period.ends_at,
        period.after_ledger_id(),
        period.last.ledger,
        period.after_settlement_id(),
        period.last.settlement,
        scope.mode.unwrap_or(period.mode).into_str(),
        scope.provider,
        scope.account,
    )
    .fetch_all(conn)
    .await?;
    Ok(sums)
}

/// A transfer of which we learned after its own month was closed.
#[derive(Serialize, JsonSchema)]
pub struct LateTransfer {
    pub effect_key: String,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub kind: String,
    pub debit_account: String,
    pub credit_account: String,
    pub payment_id: Option<String>,
    pub payout_id: Option<String>,
    /// In minor units.
    pub amount: i64,
    pub currency: String,
    pub effective_at: Timestamp,
    /// The month that it is posted to.
    pub period: String,
}

/// The late transfers that are posted to this month, and those of this month that are posted to a
/// later one. Oldest first.
pub async fn late_transfers(
    conn: &mut Session,
    period: &Period,
    scope: &Scope,
    limit: i64,
) -> Result<Vec<LateTransfer>> {
    let late = sqlx::query_as!(
        LateTransfer,
        r#"SELECT effect_key AS "effect_key!", provider AS "provider!", account AS "account!",
                  mode AS "mode!", kind AS "kind!", debit_account AS "debit_account!",
                  credit_account AS "credit_account!", payment_id, payout_id, amount AS "amount!",
                  currency AS "currency!", effective_at AS "effective_at!", period AS "period!"
           FROM (SELECT * FROM hookledger.journal WHERE $4 AND period = $1 AND effective_at < $2
                 UNION ALL
                 SELECT * FROM hookledger.journal
                 WHERE $5 AND period > $1 AND effective_at >= $2 AND effective_at < $3) late
           WHERE mode = $6
             AND ($7::text IS NULL OR provider = $7)
             AND ($8::text IS NULL OR account = $8)
           ORDER BY effective_at, effect_key
           LIMIT $9"#,
        period.month.to_string(),
        period.starts_at,
        period.ends_at,
        period.after.is_some(),
        period.closing.is_some(),
        scope.mode.unwrap_or(period.mode).into_str(),
        scope.provider,
        scope.account,
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(late)
}

/// One day's money in one currency, in minor units. A reversal lessens its figure.
#[derive(Serialize, JsonSchema)]
pub struct DayTotals {
    pub date: NaiveDate,
    pub currency: String,
    pub sales: i64,
    pub refunds: i64,
    pub disputes: i64,
    /// With the tax on them.
    pub fees: i64,
    /// Sales less the other three.
    pub net: i64,
}

/// By the day on which the money moved, whatever month it is posted to.
pub async fn days(conn: &mut Session, period: &Period, scope: &Scope) -> Result<Vec<DayTotals>> {
    let days = sqlx::query_as!(
        DayTotals,
        r#"SELECT $1::date + width_bucket(t.effective_at, $4::timestamptz[]) - 1 AS "date!",
                  t.currency AS "currency!",
                  -sum(side.amount * (side.account = 'sales')::int)::bigint AS "sales!",
                  sum(side.amount * (side.account = 'refunds')::int)::bigint AS "refunds!",
                  sum(side.amount * (side.account = 'disputes')::int)::bigint AS "disputes!",
                  sum(side.amount * (side.account IN ('fees', 'fee_tax'))::int)::bigint AS "fees!",
                  -sum(side.amount)::bigint AS "net!"
           FROM hookledger.transfers_of($2, $3, NULL, $5, NULL, $5) t,
                LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                    side (account, amount)
           WHERE side.account IN ('sales', 'refunds', 'disputes', 'fees', 'fee_tax')
             AND t.mode = $6
             AND ($7::text IS NULL OR t.provider = $7)
             AND ($8::text IS NULL OR t.account = $8)
           GROUP BY 1, 2
           ORDER BY 1, 2"#,
        period.month.first_day(),
        period.starts_at,
        period.ends_at,
        &period.day_starts,
        i64::MAX,
        scope.mode.unwrap_or(period.mode).into_str(),
        scope.provider,
        scope.account,
    )
    .fetch_all(conn)
    .await?;
    Ok(days)
}
