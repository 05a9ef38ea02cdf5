//! Reads mismatches.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::billing_kind::billing_kind_of;
use super::select::{Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::five_checks::Check;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Mismatch {
    pub id: i64,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub payment_id: String,
    /// `subscription` or `invoice`, where `payment_id` is the ID of one.
    pub billing_kind: Option<String>,
    pub kind: String,
    pub ours: Option<Value>,
    pub theirs: Option<Value>,
    pub found_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub resolution: Option<String>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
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
    /// Only those of this check of settlement: lines, payments, payouts, balance or deposits
    #[arg(long)]
    pub check: Option<Check>,
    /// Only those of this payment, subscription, invoice, payout or line
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
}

/// A doubt about snapshots is never a payment's. Where a payment has its ID, it is the invoice's.
const SELECT: &str = concat!(
    "
    SELECT id, provider, account, mode, payment_id, kind, ours, theirs, found_at, resolved_at,
           resolution,
           coalesce(",
    billing_kind_of!("mismatches"),
    ",
               CASE WHEN kind IN ('tied_snapshots', 'contrary_answer', 'unreadable_snapshot')
                    THEN 'invoice' END) AS billing_kind
    FROM hookledger.mismatches"
);

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Mismatch>> {
    let mut select = Select::new(SELECT).scope(&filter.scope);
    if !filter.all {
        select = select.require("resolved_at IS NULL");
    }
    select
        .filter("kind = ?", filter.kind.as_deref())
        .filter("kind = ANY (?)", filter.check.map(Check::kinds))
        .filter("payment_id = ?", filter.payment.as_deref())
        .page(conn, "id", page)
        .await
}

/// The open mismatches of these payments, subscriptions and invoices.
pub async fn open_of_entities(
    conn: &mut Session,
    ids: &[&str],
    scope: &Scope,
    page: Page,
) -> Result<Vec<Mismatch>> {
    Select::new(SELECT)
        .scope(scope)
        .require("resolved_at IS NULL")
        .filter("payment_id = ANY (?)", Some(ids))
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Mismatch>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}
