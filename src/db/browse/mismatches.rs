use serde::Serialize;
use serde_json::Value;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::Timestamp;

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Mismatch {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payment_id: String,
    pub kind: String,
    pub ours: Option<Value>,
    pub theirs: Option<Value>,
    pub found_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub resolution: Option<String>,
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
    /// Also those that are resolved
    #[arg(long)]
    pub all: bool,
    /// Only this kind, such as wrong_amount
    #[arg(long)]
    pub kind: Option<String>,
    /// Only those of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
}

const SELECT: &str = "
    SELECT id, provider, account, mode, payment_id, kind, ours, theirs, found_at, resolved_at, resolution
    FROM hookledger.mismatches";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Mismatch>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("resolved_at IS NULL", (!filter.all).then_some(true))
        .filter("kind = ?", filter.kind.as_deref())
        .filter("payment_id = ?", filter.payment.as_deref())
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Mismatch>> {
    Ok(Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop())
}
