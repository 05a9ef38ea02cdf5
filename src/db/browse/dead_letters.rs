//! Reads the open dead letters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::billing_kind::billing_kind_of;
use super::select::{Page, Scope, Select};
use super::typed;
use crate::db::{Result, Session};
use crate::domain::failure::Reason;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct DeadLetter {
    pub inbox_id: InboxId,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub endpoint: String,
    pub event_id: String,
    pub event_type: Option<String>,
    pub reason: String,
    pub last_error: Option<String>,
    pub attempts: i32,
    pub payment_id: Option<String>,
    /// `subscription` or `invoice`, where `payment_id` is the ID of one.
    pub billing_kind: Option<String>,
    pub payment_status: Option<String>,
    pub failed_at: Timestamp,
    /// The payment, order or other object that the event names, if its look-up failed.
    pub subject: Option<String>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this reason, such as format or missing_payment
    #[arg(long)]
    pub reason: Option<Reason>,
    /// Only this event type. A * stands for any text, as in charge.*
    #[arg(long = "type", value_name = "TYPE")]
    pub event_type: Option<String>,
    /// Only the dead letters of this payment, subscription or invoice, or that name this order
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
}

const SELECT: &str = concat!(
    "
    SELECT inbox_id, provider, account, mode, endpoint, event_id, event_type, reason, last_error,
           attempts, payment_id, payment_status, failed_at, subject, ",
    billing_kind_of!("dead_letters"),
    " AS billing_kind
    FROM hookledger.dead_letters"
);

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<DeadLetter>> {
    let types = filter.event_type.as_deref().map(typed::type_patterns);
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("reason = ?", filter.reason.map(|reason| reason.into_str()))
        .filter("event_type LIKE ANY (?)", types)
        .filter("payment_id = ? OR subject = ?", filter.payment.as_deref())
        .filter("endpoint = ?", filter.endpoint.as_deref())
        .page(conn, "inbox_id", page)
        .await
}

pub async fn get(conn: &mut Session, id: InboxId) -> Result<Option<DeadLetter>> {
    Select::new(SELECT).one(conn, "inbox_id = ?", id).await
}

/// The open dead letters with one reason and event type.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Cause")]
pub struct CauseCount {
    pub reason: String,
    pub event_type: Option<String>,
    pub count: i64,
    pub oldest_at: Timestamp,
    /// One of their errors.
    pub example: Option<String>,
}

/// The hundred most frequent causes.
pub async fn causes(conn: &mut Session) -> Result<Vec<CauseCount>> {
    let causes = sqlx::query_as!(
        CauseCount,
        r#"SELECT reason AS "reason!", event_type, count(*) AS "count!",
                  min(failed_at) AS "oldest_at!", min(last_error) AS example
           FROM hookledger.dead_letters
           GROUP BY reason, event_type
           ORDER BY count(*) DESC, reason, event_type
           LIMIT 100"#
    )
    .fetch_all(conn)
    .await?;
    Ok(causes)
}
