//! Reads the present state of orders.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::references;
use super::select::{Page, Select};
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::order::state::OrderStatus;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Order {
    pub id: i64,
    pub mode: String,
    pub reference: String,
    pub status: String,
    pub currency: String,
    pub amount: i64,
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
    pub revision: i64,
    /// The only accounts whose payments count, if the app has named any.
    pub accounts: Option<Vec<String>>,
    pub updated_at: Timestamp,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    /// Only this status: open, underpaid, paid, overpaid or refunded
    #[arg(long)]
    pub status: Option<OrderStatus>,
    /// Only the order with this reference
    #[arg(long)]
    pub reference: Option<String>,
    /// Only live or only test
    #[arg(long)]
    pub mode: Option<Mode>,
}

const SELECT: &str = "
    SELECT id, mode, reference, status, currency, amount, captured, refunded, disputed, revision,
           accounts, updated_at
    FROM hookledger.orders";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Order>> {
    let references = references::meant_by(conn, filter.reference.as_deref()).await?;
    Select::new(SELECT)
        .filter("status = ?", filter.status.map(|status| status.into_str()))
        .filter("reference = ANY (?)", references)
        .filter("mode = ?", filter.mode.map(|mode| mode.into_str()))
        .page(conn, "id", page)
        .await
}

/// The orders that a person may mean by this reference. Two are enough to tell one from several.
pub async fn find(conn: &mut Session, reference: &str, mode: Option<Mode>) -> Result<Vec<Order>> {
    let filter = Filter {
        status: None,
        reference: Some(reference.to_owned()),
        mode,
    };
    list(conn, &filter, Page::first(2)).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Order>> {
    let mut orders = Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?;
    Ok(orders.pop())
}
