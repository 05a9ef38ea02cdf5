use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::failure::Reason;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, sqlx::FromRow)]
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
}

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    pub scope: Scope,
    /// Only this reason, such as format or missing_payment
    #[arg(long)]
    pub reason: Option<Reason>,
    /// Only this event type
    #[arg(long = "type", value_name = "TYPE")]
    pub event_type: Option<String>,
    /// Only the dead letters of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
}

const SELECT: &str = "SELECT * FROM hookledger.dead_letters";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<DeadLetter>> {
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("reason = ?", filter.reason.map(Reason::as_str))
        .filter("event_type = ?", filter.event_type.as_deref())
        .filter("payment_id = ?", filter.payment.as_deref())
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
