//! Reads the ledger's transfers and balances.

use chrono::{NaiveDate, NaiveDateTime};
use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{Page, Scope, Select};
use super::time_zones;
use super::typed;
use crate::db::{self, Result, Session, Tx};
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Transfer {
    pub id: i64,
    pub effect_key: String,
    pub inbox_id: InboxId,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payment_id: String,
    pub kind: String,
    pub debit_account: String,
    pub credit_account: String,
    pub amount: i64,
    pub currency: String,
    pub effective_at: Timestamp,
    pub created_at: Timestamp,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only the transfers of this payment
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
    /// Only this kind: capture, refund or dispute, or one of them with _reversal
    #[arg(long)]
    pub kind: Option<String>,
}

const SELECT: &str = "
    SELECT id, effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account,
           credit_account, amount, currency, effective_at, created_at
    FROM hookledger.ledger_transfers";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Transfer>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("payment_id = ?", filter.payment.as_deref())
        .filter("kind = ?", filter.kind.as_deref())
        .page(conn, "id", page)
        .await
}

pub async fn of_payments(
    conn: &mut Session,
    payment_ids: &[&str],
    scope: &Scope,
    page: Page,
) -> Result<Vec<Transfer>> {
    let of_payments =
        "id = ANY (ARRAY(SELECT id FROM hookledger.ledger_transfers WHERE payment_id = ANY (?)))";
    Select::new(SELECT)
        .scope(scope)
        .filter(of_payments, Some(payment_ids))
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Transfer>> {
    let transfer = sqlx::query_as!(
        Transfer,
        "SELECT id, effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account,
                credit_account, amount, currency, effective_at, created_at
         FROM hookledger.ledger_transfers
         WHERE id = $1",
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(transfer)
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Balance {
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub ledger_account: String,
    pub currency: String,
    pub balance: i64,
}

const SELECT_BALANCES: &str = "
    SELECT provider, account, mode, ledger_account, currency, balance
    FROM hookledger.ledger_balances";

pub async fn balances(conn: &mut Session, scope: &Scope) -> Result<Vec<Balance>> {
    let mut query = Select::new(SELECT_BALANCES)
        .scope(scope)
        .order_by("provider, account, mode, currency, ledger_account");
    Ok(query.build_query_as().fetch_all(conn).await?)
}

/// Asks the balances, which keep their rows even at zero, and have far fewer than the transfers.
pub async fn has_live_transfers(conn: &mut Session) -> Result<bool> {
    let has_any = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM hookledger.balance_slots WHERE mode = 'live') AS "exists!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(has_any)
}

/// Whole days in a time zone.
pub struct Period {
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    pub time_zone: String,
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "Exported")]
pub struct ExportedTransfer {
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub transfer: Transfer,
    /// `effective_at` on the clocks of the period's zone.
    pub local_time: NaiveDateTime,
    pub reference: Option<String>,
    pub event_id: Option<String>,
}

const SELECT_EXPORTED: &str = "
    SELECT id, effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account,
           credit_account, amount, currency, effective_at, created_at,
           effective_at::timestamp AS local_time,
           (SELECT event_id FROM hookledger.events WHERE id = t.inbox_id),
           (SELECT reference FROM hookledger.payments
            WHERE (payment_id, provider, account, mode)
                = (t.payment_id, t.provider, t.account, t.mode))
    FROM hookledger.ledger_transfers t";

/// Streams the period's transfers to `write`, in the order in which the money moved.
pub async fn export<E: From<db::Error>>(
    tx: &mut Tx,
    period: &Period,
    scope: &Scope,
    mut write: impl FnMut(ExportedTransfer) -> Result<(), E>,
) -> Result<(), E> {
    time_zones::set_for_transaction(tx, &period.time_zone).await?;
    allow_a_slow_reader(tx).await?;

    let mut query = Select::new(SELECT_EXPORTED)
        .scope(scope)
        .filter("effective_at::date >= ?", Some(period.first_day))
        .filter("effective_at::date <= ?", Some(period.last_day))
        .order_by("effective_at, id");
    let mut rows = query.build_query_as().fetch(&mut **tx);
    while let Some(row) = rows.try_next().await.map_err(db::Error::from)? {
        write(row)?;
    }
    Ok(())
}

/// The server can have sent every row long before a slow reader has taken them.
async fn allow_a_slow_reader(tx: &mut Tx) -> Result<()> {
    sqlx::raw_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        .execute(&mut **tx)
        .await?;
    Ok(())
}
