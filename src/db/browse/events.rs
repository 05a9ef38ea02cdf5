//! Reads the inbox.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::billing_kind::billing_kind_of;
use super::select::{CANDIDATES, Page, Scope, Select};
use crate::db::events::nth_before;
use crate::db::{Result, Session};
use crate::domain::outcome::EventStatus;
use crate::domain::{InboxId, Timestamp};

/// How many events one search for text reads.
const EVENTS_SEARCHED_FOR_TEXT: i64 = 100_000;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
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
    /// `subscription` or `invoice`, where `payment_id` is the ID of one.
    pub billing_kind: Option<String>,
    pub evidence: Option<serde_json::Value>,
    pub processed_at: Option<Timestamp>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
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
    /// Only the events that are filed under this payment, subscription or invoice
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
    /// Only the event with this ID, or the events of the payment, charge, order, subscription or
    /// invoice with it
    #[arg(long, value_name = "ID")]
    pub search: Option<String>,
    /// Only those whose body holds this text, among the 100,000 events before the page's start
    #[arg(long)]
    pub text: Option<String>,
}

const SELECT: &str = concat!(
    "
    SELECT id, provider, account, mode, event_id, endpoint, source, key_id, event_type,
           schema_version, occurred_at, received_at, encode(content_hash, 'hex') AS content_hash,
           status, outcome, attempts, last_error, payment_id, evidence, processed_at, ",
    billing_kind_of!("inbox"),
    " AS billing_kind
    FROM hookledger.inbox"
);

const OF_PAYMENT: &str =
    "id = ANY (ARRAY(SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ?))";

const OF_ENTITIES: &str = "id = ANY (ARRAY(
    SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY (?)
    UNION SELECT inbox_id FROM hookledger.also_filed WHERE entity_id = ANY (?)))";

/// The text is the event's ID, what the event asks us to look up, a subscription or invoice that it
/// tells of, or its payment's ID, alias or order.
const NAMED_BY: &str = "id = ANY (ARRAY(
    SELECT id FROM hookledger.events WHERE event_id = ?
    UNION SELECT inbox_id FROM hookledger.event_subjects WHERE subject = ?
    UNION SELECT inbox_id FROM hookledger.also_filed WHERE entity_id = ?
    UNION SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY (? || ARRAY(
        SELECT coalesce(alias_of, payment_id)
        FROM hookledger.payment_records
        WHERE payment_id = ? OR reference = ?))))";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Event>> {
    let mut select = Select::new(SELECT).scope(&filter.scope);
    if let Some(status) = filter.status {
        select = select.filter(status_condition(status), Some(status.into_str()));
    }
    select = select
        .filter("event_type = ?", filter.event_type.as_deref())
        .filter(OF_PAYMENT, filter.payment.as_deref())
        .filter("endpoint = ?", filter.endpoint.as_deref())
        .filter(NAMED_BY, filter.search.as_deref().map(str::trim));

    // No index helps to find text, so only so many bodies are read.
    if let Some(text) = &filter.text {
        let page_start = page.before.unwrap_or(InboxId::MAX);
        let last_unsearched = nth_before(conn, page_start, EVENTS_SEARCHED_FOR_TEXT).await?;
        select = select
            .filter("position(? IN body) > 0", Some(text.as_bytes()))
            .filter("id > ?", Some(last_unsearched));
    }
    select.page(conn, "id", page).await
}

/// The events that are filed under these payments, subscriptions and invoices, or also tell of one.
pub async fn of_entities(
    conn: &mut Session,
    ids: &[&str],
    scope: &Scope,
    page: Page,
) -> Result<Vec<Event>> {
    Select::new(SELECT)
        .scope(scope)
        .filter(OF_ENTITIES, Some(ids))
        .page(conn, "id", page)
        .await
}

/// The view's status is computed, so the rare statuses are first narrowed down by an index.
fn status_condition(status: EventStatus) -> &'static str {
    match status {
        EventStatus::Succeeded => "status = ?",
        EventStatus::Processing => "status = ? AND id IN (SELECT inbox_id FROM hookledger.queue)",
        _ => {
            "id IN (SELECT inbox_id FROM hookledger.outcomes
                    WHERE status = ? AND status <> 'succeeded')"
        }
    }
}

/// The event with this inbox ID, or else the events with this ID of the provider's.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Event>> {
    if let Ok(inbox_id) = id.parse::<InboxId>() {
        let by_number = Select::new(SELECT)
            .scope(scope)
            .filter("id = ?", Some(inbox_id))
            .page(conn, "id", Page::first(1))
            .await?;
        if !by_number.is_empty() {
            return Ok(by_number);
        }
    }

    Select::new(SELECT)
        .scope(scope)
        .filter("event_id = ?", Some(id))
        .page(conn, "id", CANDIDATES)
        .await
}

pub async fn get(conn: &mut Session, id: InboxId) -> Result<Option<Event>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// `None` if there is no such event, or its body is erased.
pub async fn body(conn: &mut Session, id: InboxId) -> Result<Option<Vec<u8>>> {
    let body = sqlx::query_scalar!("SELECT body FROM hookledger.inbox WHERE id = $1", id)
        .fetch_optional(conn)
        .await?;
    Ok(body.flatten())
}
