use chrono::{NaiveDate, NaiveDateTime};
use futures_util::TryStreamExt;
use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::db::{self, Tx};
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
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

#[derive(
    Clone, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only the transfers of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only this kind: capture, refund or dispute, or one of them with _reversal
    #[arg(long)]
    pub kind: Option<String>,
}

const SELECT: &str = "
    SELECT id, effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account, credit_account,
           amount, currency, effective_at, created_at
    FROM hookledger.ledger_transfers";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Transfer>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("payment_id = ?", filter.payment.as_deref())
        .filter("kind = ?", filter.kind.as_deref())
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Transfer>> {
    Ok(Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop())
}

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Balance {
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub ledger_account: String,
    pub currency: String,
    pub balance: i64,
}

pub async fn balances(conn: &mut Conn, scope: &Scope) -> Result<Vec<Balance>> {
    let mut select = Select::new(
        "SELECT provider, account, mode, ledger_account, currency, balance FROM hookledger.ledger_balances",
    )
    .scope(scope)
    .0;
    Ok(select
        .push(" ORDER BY provider, account, mode, currency, ledger_account")
        .build_query_as()
        .fetch_all(conn)
        .await?)
}

/// A balance keeps its rows even at zero, and has far fewer than the transfers.
pub async fn has_live_transfers(conn: &mut Conn) -> Result<bool> {
    let any = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM hookledger.balance_slots WHERE mode = 'live')",
    );
    Ok(any.fetch_one(conn).await?)
}

/// Whole days in a time zone.
pub struct Period {
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    pub time_zone: String,
}

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Exported {
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub transfer: Transfer,
    /// `effective_at` on the clocks of the period's zone.
    pub local_time: NaiveDateTime,
    pub reference: Option<String>,
    pub event_id: Option<String>,
}

/// The zone's proper name. Offsets are not taken: Postgres would read `+09:00` as west of Greenwich.
pub async fn time_zone(conn: &mut Conn, name: &str) -> Result<Option<String>> {
    let zone =
        sqlx::query_scalar("SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1)");
    Ok(zone.bind(name).fetch_optional(conn).await?)
}

/// When the day begins in a zone.
pub async fn midnight(tx: &mut Tx, day: NaiveDate, time_zone: &str) -> Result<Timestamp> {
    use_time_zone(tx, time_zone).await?;
    Ok(sqlx::query_scalar("SELECT $1::date::timestamptz")
        .bind(day)
        .fetch_one(&mut **tx)
        .await?)
}

/// As the transaction's zone, since AT TIME ZONE would take a name such as CET for a fixed offset.
async fn use_time_zone(tx: &mut Tx, name: &str) -> Result<()> {
    sqlx::query("SELECT set_config('TimeZone', $1, true)")
        .bind(name)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Streams the period's transfers, in the order in which the money moved.
pub async fn export<E: From<db::Error>>(
    tx: &mut Tx,
    period: &Period,
    scope: &Scope,
    mut each: impl FnMut(Exported) -> Result<(), E>,
) -> Result<(), E> {
    use_time_zone(tx, &period.time_zone).await?;
    // The server can have sent every row long before a slow reader has taken them.
    let wait_for_the_reader = sqlx::raw_sql("SET LOCAL idle_in_transaction_session_timeout = 0");
    wait_for_the_reader
        .execute(&mut **tx)
        .await
        .map_err(db::Error::from)?;
    let mut select = Select::new(
        "SELECT id, effect_key, inbox_id, provider, account, mode, payment_id, kind, debit_account, credit_account,
                amount, currency, effective_at, created_at, effective_at::timestamp AS local_time,
                (SELECT event_id FROM hookledger.events WHERE id = t.inbox_id),
                (SELECT reference FROM hookledger.payments
                 WHERE (payment_id, provider, account, mode) = (t.payment_id, t.provider, t.account, t.mode))
         FROM hookledger.ledger_transfers t",
    )
    .scope(scope)
    .filter("effective_at::date >= ?", Some(period.first_day))
    .filter("effective_at::date <= ?", Some(period.last_day))
    .0;
    let mut rows = select
        .push(" ORDER BY effective_at, id")
        .build_query_as()
        .fetch(&mut **tx);
    while let Some(row) = rows.try_next().await.map_err(db::Error::from)? {
        each(row)?;
    }
    Ok(())
}
