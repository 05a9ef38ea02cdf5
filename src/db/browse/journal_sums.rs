//! Reads the journal's balances, and its fees by month. Triggers keep those sums, so no line or
//! transfer is read.

use schemars::JsonSchema;
use serde::Serialize;

use super::select::{Scope, Select};
use super::time_zones;
use crate::db::{Result, Session, Tx};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct JournalBalance {
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub ledger_account: String,
    pub currency: String,
    /// Debits less credits.
    pub balance: i64,
}

const SELECT_BALANCES: &str = "
    SELECT provider, account, mode, ledger_account, currency, balance
    FROM hookledger.journal_balances";

pub async fn balances(conn: &mut Session, scope: &Scope) -> Result<Vec<JournalBalance>> {
    let mut query = Select::new(SELECT_BALANCES)
        .scope(scope)
        .order_by("provider, account, mode, currency, ledger_account");
    Ok(query.build_query_as().fetch_all(conn).await?)
}

/// A balance of all the accounts at one provider.
#[derive(Clone)]
pub struct ProviderTotal {
    pub provider: String,
    pub mode: String,
    pub ledger_account: String,
    pub currency: String,
    pub balance: i64,
}

/// Only of the accounts whose settlement is read. In any other, nothing ever settles.
pub async fn totals_by_provider(conn: &mut Session) -> Result<Vec<ProviderTotal>> {
    let totals = sqlx::query_as!(
        ProviderTotal,
        r#"SELECT provider AS "provider!", mode AS "mode!", ledger_account AS "ledger_account!",
                  currency AS "currency!", sum(balance)::bigint AS "balance!"
           FROM hookledger.journal_balances
           JOIN hookledger.settlement_accounts USING (provider, account, mode)
           GROUP BY 1, 2, 3, 4"#
    )
    .fetch_all(conn)
    .await?;
    Ok(totals)
}

/// What the providers have charged in one month and currency.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct MonthlyFees {
    pub mode: String,
    pub currency: String,
    /// Like `2026-01`, in the time zone of `[accounting]`.
    pub month: String,
    /// The gross of the captures that have settled in this currency.
    pub captured: i64,
    /// All fees, with the tax on them.
    pub fees: i64,
}

const SELECT_FEES: &str = "
    SELECT mode, currency, to_char(slot, 'YYYY-MM') AS month, sum(captured)::bigint AS captured,
           sum(fees)::bigint AS fees
    FROM hookledger.fee_sums";

/// Live money first, and each currency from its first month on.
pub async fn fees_by_month(tx: &mut Tx, scope: &Scope) -> Result<Vec<MonthlyFees>> {
    let time_zone = sqlx::query_scalar!("SELECT time_zone FROM hookledger.accounting")
        .fetch_one(&mut **tx)
        .await?;
    time_zones::set_for_transaction(tx, &time_zone).await?;

    let mut query = Select::new(SELECT_FEES)
        .scope(scope)
        .require("captured <> 0 OR fees <> 0")
        .group_by("mode, currency, month");
    Ok(query.build_query_as().fetch_all(&mut **tx).await?)
}
