use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::Timestamp;
use crate::domain::payment::state::Status;

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Payment {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payment_id: String,
    pub reference: Option<String>,
    pub status: String,
    pub currency: Option<String>,
    pub amount: Option<i64>,
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
    pub revision: i64,
    pub updated_at: Timestamp,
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
    /// Only this status: pending, failed, authorized, canceled, captured, partially_refunded or refunded
    #[arg(long)]
    pub status: Option<Status>,
    /// Only the payments of this order
    #[arg(long)]
    pub reference: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, payment_id, reference, status, currency, amount, captured, refunded, disputed,
           revision, updated_at
    FROM hookledger.payments";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Payment>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("status = ?", filter.status.map(<&str>::from))
        .filter("reference = ?", filter.reference.as_deref())
        .page(conn, "id", page)
        .await
}

/// The payments that have this ID or alias, in any account of the scope, or else this row number.
pub async fn find(conn: &mut Conn, id: &str, scope: &Scope) -> Result<Vec<Payment>> {
    let named = "(payment_id, provider, account, mode) IN (
        SELECT coalesce(alias_of, payment_id), provider, account, mode FROM hookledger.payment_records WHERE payment_id = ?)";
    let found = Select::new(SELECT)
        .scope(scope)
        .filter(named, Some(id))
        .page(conn, "id", Page::first(20))
        .await?;
    match id.parse::<i64>() {
        Ok(row) if found.is_empty() => {
            Select::new(SELECT)
                .scope(scope)
                .filter("id = ?", Some(row))
                .page(conn, "id", Page::first(1))
                .await
        }
        _ => Ok(found),
    }
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Payment>> {
    Ok(Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop())
}
