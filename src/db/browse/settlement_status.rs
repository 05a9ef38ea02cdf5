//! How settlement stands: how far it is read, and what does not add up. No line is read for it.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use super::select::{Scope, Select};
use super::unchecked_payouts::{self, UncheckedPayouts};
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::five_checks::Check;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct SettlementCoverage {
    pub provider: String,
    pub account: String,
    pub mode: String,
    /// Where the account's journal begins.
    pub start_at: Timestamp,
    /// Null until a sync from the start has ended.
    pub complete_until: Option<Timestamp>,
    /// Why the last sync stopped, if it did.
    pub last_error: Option<String>,
}

impl SettlementCoverage {
    /// Like `stripe:default:live`.
    pub fn account_name(&self) -> String {
        format!("{}:{}:{}", self.provider, self.account, self.mode)
    }
}

const SELECT_COVERAGE: &str = "
    SELECT provider, account, mode, start_at, complete_until, last_error
    FROM hookledger.settlement_coverage";

/// Each account of the scope whose settlement is read.
pub async fn coverage(conn: &mut Session, scope: &Scope) -> Result<Vec<SettlementCoverage>> {
    let mut query = Select::new(SELECT_COVERAGE)
        .scope(scope)
        .order_by("provider, account, mode");
    Ok(query.build_query_as().fetch_all(conn).await?)
}

/// The same, cut off for a platform with thousands of accounts. Stopped syncs come first, and
/// sub-accounts last.
pub async fn worst_coverage(conn: &mut Session) -> Result<Vec<SettlementCoverage>> {
    let coverage = sqlx::query_as!(
        SettlementCoverage,
        r#"SELECT provider AS "provider!", account AS "account!", mode AS "mode!",
                  start_at AS "start_at!", complete_until, last_error
           FROM hookledger.settlement_coverage
           ORDER BY last_error IS NULL, account LIKE '%/%', complete_until, provider, account, mode
           LIMIT 200"#
    )
    .fetch_all(conn)
    .await?;
    Ok(coverage)
}

/// The open mismatches of one kind, mode and currency.
#[derive(Serialize, JsonSchema)]
pub struct OpenGaps {
    pub kind: String,
    pub mode: String,
    /// Null for what cannot be read.
    pub currency: Option<String>,
    pub count: i64,
    /// The sum of their differences, each without its sign.
    pub at_stake: i64,
}

pub async fn open_gaps(conn: &mut Session) -> Result<Vec<OpenGaps>> {
    let kinds = Check::all_kinds();
    let gaps = sqlx::query_as!(
        OpenGaps,
        r#"SELECT kind, mode, theirs ->> 'currency' AS currency, count(*) AS "count!",
                  coalesce(sum(abs((theirs ->> 'difference')::bigint)), 0)::bigint AS "at_stake!"
           FROM hookledger.mismatches
           WHERE resolved_at IS NULL AND kind = ANY ($1)
           GROUP BY 1, 2, 3
           ORDER BY 1, 2, 3"#,
        kinds as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(gaps)
}

/// How far the bank statements of one currency reach, and the payouts that wait for a further one.
#[derive(Serialize, JsonSchema)]
pub struct StatementsEnd {
    pub mode: String,
    pub currency: String,
    pub last_day: NaiveDate,
    pub waiting_payouts: i64,
    /// The arrival date of the first of them.
    pub waiting_since: Option<NaiveDate>,
}

/// A currency with no statement is left out, since nobody need import any. So are the payouts from
/// before the first statement.
pub async fn statement_ends(conn: &mut Session) -> Result<Vec<StatementsEnd>> {
    let last_days = sqlx::query!(
        r#"SELECT mode, currency, max(last_day) AS "last_day!"
           FROM hookledger.bank_statements
           WHERE bank_account IS NOT NULL AND last_day IS NOT NULL
           GROUP BY mode, currency
           ORDER BY mode, currency"#
    )
    .fetch_all(&mut *conn)
    .await?;

    let mut days = unchecked_payouts::by_day(conn).await?;
    days.retain(|day| !day.precede_statements);

    let mut ends = Vec::new();
    for row in last_days {
        let is_waiting_here = |day: &&UncheckedPayouts| {
            day.mode.into_str() == row.mode && day.currency.code() == row.currency
        };
        let waiting = Vec::from_iter(days.iter().filter(is_waiting_here));
        ends.push(StatementsEnd {
            waiting_payouts: waiting.iter().map(|day| day.count).sum(),
            waiting_since: waiting.iter().map(|day| day.arrival_date).min(),
            mode: row.mode,
            currency: row.currency,
            last_day: row.last_day,
        });
    }
    Ok(ends)
}
