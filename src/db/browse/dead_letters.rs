use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::failure::Reason;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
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
    pub payment_status: Option<String>,
    pub failed_at: Timestamp,
    /// The payment, order or other object that the event names, if its look-up failed.
    pub subject: Option<String>,
}

#[derive(
    Clone, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this reason, such as format or missing_payment
    #[arg(long)]
    pub reason: Option<Reason>,
    /// Only this event type
    #[arg(long = "type", value_name = "TYPE")]
    pub event_type: Option<String>,
    /// Only the dead letters of this payment, or that name this order
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
}

const SELECT: &str = "
    SELECT inbox_id, provider, account, mode, endpoint, event_id, event_type, reason, last_error, attempts,
           payment_id, payment_status, failed_at, subject
    FROM hookledger.dead_letters";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<DeadLetter>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("reason = ?", filter.reason.map(<&str>::from))
        .filter("event_type = ?", filter.event_type.as_deref())
        .filter("(payment_id = ? OR subject = ?)", filter.payment.as_deref())
        .filter("endpoint = ?", filter.endpoint.as_deref())
        .page(conn, "inbox_id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: InboxId) -> Result<Option<DeadLetter>> {
    Ok(Select::new(SELECT)
        .filter("inbox_id = ?", Some(id))
        .page(conn, "inbox_id", Page::first(1))
        .await?
        .pop())
}

/// The open dead letters with one reason and event type.
#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Cause {
    pub reason: String,
    pub event_type: Option<String>,
    pub count: i64,
    pub oldest_at: Timestamp,
    /// One of their errors.
    pub example: Option<String>,
}

pub async fn causes(conn: &mut Conn) -> Result<Vec<Cause>> {
    let causes = sqlx::query_as(
        "SELECT reason, event_type, count(*), min(failed_at) AS oldest_at, min(last_error) AS example
         FROM hookledger.dead_letters GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 100",
    );
    Ok(causes.fetch_all(conn).await?)
}
