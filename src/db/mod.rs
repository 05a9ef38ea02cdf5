//! All of the service's SQL. Writes are set-wise: one statement for a batch, with each column as an array.
//!
//! Plans are cached, and one made while a table was small must not scan it once it is large. So the hot
//! statements leave the planner no choice of join order: they reach rows through `= ANY`, `ON CONFLICT`
//! or a lateral subquery that `OFFSET 0` fences.

pub mod accounts;
pub mod activity;
pub mod browse;
pub mod claims;
pub mod conflicts;
mod database;
pub mod deliveries;
pub mod destinations;
mod error;
pub mod events;
pub mod feed;
pub mod holds;
pub mod intake;
pub mod ledger;
pub mod lookups;
pub mod member_accounts;
pub mod mismatches;
pub mod old_transactions;
pub mod outbox;
pub mod outcomes;
pub mod payments;
mod pool;
pub mod proof;
pub mod queue;
pub mod reconciliations;
pub mod replicas;
pub mod restores;
pub mod retention;
mod rows;
pub mod schema;
mod session;
pub mod signed_requests;
pub mod stores;
mod tls;
pub mod trial;
mod url;
pub mod wrong_mode;

use Session as Conn;
pub use database::{Database, Transport};
pub use error::{Error, Result, within};
pub use pool::{Db, Tx, Use};
pub use session::Session;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{Postgres, Row};

use crate::domain::account::{Account, PaymentKey};

type Query<'q> = sqlx::query::Query<'q, Postgres, PgArguments>;

/// The database's clock, which all replicas share. In a transaction, the time at which that began.
pub async fn now(conn: &mut Conn) -> Result<crate::domain::Timestamp> {
    Ok(sqlx::query_scalar("SELECT now()").fetch_one(conn).await?)
}

fn column<'r, R, T>(rows: &'r [R], field: impl FnMut(&'r R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only text keys")
}

fn decode_error(error: impl Into<sqlx::error::BoxDynError>) -> Error {
    sqlx::Error::Decode(error.into()).into()
}

/// Reads a text column into one of the domain's words.
fn word<T: std::str::FromStr<Err: Into<sqlx::error::BoxDynError>>>(
    row: &PgRow,
    name: &str,
) -> Result<Option<T>> {
    row.try_get::<Option<&str>, _>(name)?
        .map(|text| text.parse().map_err(decode_error))
        .transpose()
}

fn from_json<T: serde::de::DeserializeOwned>(row: &PgRow, name: &str) -> Result<Option<T>> {
    Ok(row
        .try_get::<Option<sqlx::types::Json<T>>, _>(name)?
        .map(|json| json.0))
}

fn account(row: &PgRow) -> Result<Account> {
    let mode = word(row, "mode")?.unwrap_or_default();
    Ok(Account {
        provider: row.try_get("provider")?,
        name: row.try_get("account")?,
        mode,
    })
}

fn payment_key(row: &PgRow) -> Result<PaymentKey> {
    Ok(PaymentKey {
        id: row.try_get("payment_id")?,
        account: account(row)?,
    })
}

fn first_column<C: FromIterator<String>>(rows: Vec<PgRow>) -> Result<C> {
    rows.iter()
        .map(|row| Ok(row.try_get::<String, _>(0)?))
        .collect()
}

trait BindKeys {
    /// Binds three values: provider, account and mode.
    fn bind_account(self, account: &Account) -> Self;

    /// Binds three arrays: provider, account and mode.
    fn bind_accounts<R>(self, rows: &[R], account: impl Fn(&R) -> &Account) -> Self;

    /// Binds four arrays: payment ID, provider, account and mode.
    fn bind_payments<R>(self, rows: &[R], key: impl Fn(&R) -> &PaymentKey) -> Self;
}

impl BindKeys for Query<'_> {
    fn bind_account(self, account: &Account) -> Self {
        self.bind(&account.provider)
            .bind(&account.name)
            .bind(account.mode.into_str())
    }

    fn bind_accounts<R>(self, rows: &[R], account: impl Fn(&R) -> &Account) -> Self {
        self.bind(column(rows, |row| account(row).provider.as_str()))
            .bind(column(rows, |row| account(row).name.as_str()))
            .bind(column(rows, |row| account(row).mode.into_str()))
    }

    fn bind_payments<R>(self, rows: &[R], key: impl Fn(&R) -> &PaymentKey) -> Self {
        self.bind(column(rows, |row| key(row).id.as_str()))
            .bind_accounts(rows, |row| &key(row).account)
    }
}
