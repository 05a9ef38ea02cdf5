use serde::Serialize;

use super::{Conn, Page, Result, Scope, Select};
use crate::domain::outcome::EventStatus;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Event {
    pub id: InboxId,
    pub provider: String,
    pub account: String,
    pub mode: String,
    pub event_id: String,
    pub endpoint: String,
    pub source: String,
    pub key_id: Option<String>,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub occurred_at: Option<Timestamp>,
    pub received_at: Timestamp,
    pub content_hash: String,
    pub status: String,
    pub outcome: Option<String>,
    pub attempts: i32,
    pub last_error: Option<String>,
    pub payment_id: Option<String>,
    pub evidence: Option<serde_json::Value>,
    pub processed_at: Option<Timestamp>,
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
    /// Only this status: processing, retrying, waiting, succeeded, failed, held or discarded
    #[arg(long)]
    pub status: Option<EventStatus>,
    /// Only this event type
    #[arg(long = "type", value_name = "TYPE")]
    pub event_type: Option<String>,
    /// Only the events of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
    /// Only the event with this ID, or the events of the payment, charge or order with it
    #[arg(long, value_name = "ID")]
    pub search: Option<String>,
    /// Only those whose body holds this text, among the 100,000 events before the page's start
    #[arg(long)]
    pub text: Option<String>,
}

const TEXT_SEARCHED: i64 = 100_000;
const NAMED: &str = "id = ANY (ARRAY(
    SELECT id FROM hookledger.events WHERE event_id = ?
    UNION SELECT inbox_id FROM hookledger.event_subjects WHERE subject = ?
    UNION SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY (? || ARRAY(
        SELECT coalesce(alias_of, payment_id) FROM hookledger.payment_records WHERE payment_id = ? OR reference = ?))))";

const SELECT: &str = "
    SELECT id, provider, account, mode, event_id, endpoint, source, key_id, event_type, schema_version, occurred_at,
           received_at, encode(content_hash, 'hex') AS content_hash, status, outcome, attempts, last_error, payment_id,
           evidence, processed_at
    FROM hookledger.inbox";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Event>> {
    // The view's status is computed, so the rare statuses are first narrowed down by an index.
    let by_status = match filter.status {
        Some(EventStatus::Succeeded) => "status = ?",
        Some(EventStatus::Processing) => {
            "status = ? AND id IN (SELECT inbox_id FROM hookledger.queue)"
        }
        _ => {
            "id IN (SELECT inbox_id FROM hookledger.outcomes WHERE status = ? AND status <> 'succeeded')"
        }
    };
    let oldest_searched = match filter.text {
        Some(_) => Some(
            crate::db::events::counting_back(conn, page.before.unwrap_or(i64::MAX), TEXT_SEARCHED)
                .await?,
        ),
        None => None,
    };
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter(by_status, filter.status.map(<&str>::from))
        .filter("event_type = ?", filter.event_type.as_deref())
        .filter(
            "id = ANY (ARRAY(SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ?))",
            filter.payment.as_deref(),
        )
        .filter("endpoint = ?", filter.endpoint.as_deref())
        .filter(NAMED, filter.search.as_deref().map(str::trim))
        .filter(
            "position(? IN body) > 0",
            filter.text.as_deref().map(str::as_bytes),
        )
        .filter("id > ?", oldest_searched)
        .page(conn, "id", page)
        .await
}

/// The event with this inbox ID, or else those with this ID of the provider's.
pub async fn find(conn: &mut Conn, id: &str, scope: &Scope) -> Result<Vec<Event>> {
    if let Ok(inbox_id) = id.parse::<InboxId>() {
        let found = Select::new(SELECT)
            .scope(scope)
            .filter("id = ?", Some(inbox_id));
        let found = found.page(conn, "id", Page::first(1)).await?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Select::new(SELECT)
        .scope(scope)
        .filter("event_id = ?", Some(id))
        .page(conn, "id", Page::first(20))
        .await
}

pub async fn get(conn: &mut Conn, id: InboxId) -> Result<Option<Event>> {
    Ok(Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop())
}

pub async fn body(conn: &mut Conn, id: InboxId) -> Result<Option<Vec<u8>>> {
    let body = sqlx::query_scalar("SELECT body FROM hookledger.inbox WHERE id = $1").bind(id);
    Ok(body.fetch_optional(conn).await?.flatten())
}
