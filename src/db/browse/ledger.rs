use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, sqlx::FromRow)]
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

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    pub scope: Scope,
    /// Only the transfers of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only this kind: capture, refund or dispute, or one of them with _reversal
    #[arg(long)]
    pub kind: Option<String>,
}

const SELECT: &str = "SELECT * FROM hookledger.ledger_transfers";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Transfer>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("payment_id = ?", filter.payment.as_deref())
        .filter("kind = ?", filter.kind.as_deref())
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Transfer>> {
    Ok(Select::new(SELECT).filter("id = ?", Some(id)).page(conn, "id", Page::first(1)).await?.pop())
}
