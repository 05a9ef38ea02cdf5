//! Reads the inbox.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::billing_kind::billing_kind_of;
use super::references;
use super::select::{CANDIDATES, Page, Scope, Select};
use super::typed;
use crate::db::events::nth_before;
use crate::db::{Result, Session};
use crate::domain::outcome::EventStatus;
use crate::domain::words::UnknownWord;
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
    /// Only this status: processing, retrying, waiting, succeeded (shown as processed), failed,
    /// held or discarded
    #[arg(long, value_parser = status_flag)]
    pub status: Option<EventStatus>,
    /// Only this event type. A * stands for any text, as in charge.*
    #[arg(long = "type", value_name = "TYPE")]
    pub event_type: Option<String>,
    /// Only the events that are filed under this payment, subscription or invoice
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
    /// Only the events that this endpoint received
    #[arg(long)]
    pub endpoint: Option<String>,
    /// Only the event with this ID, or the events of the payment, charge, order, subscription or
    /// invoice with it
    #[arg(long, value_name = "ID")]
    pub search: Option<String>,
    /// Only those whose body holds this text, looked for in 100,000 events a page
    #[arg(long)]
    pub text: Option<String>,
}

/// Tables say `processed` for `succeeded`, so the flag takes both.
fn status_flag(typed: &str) -> Result<EventStatus, UnknownWord> {
    match typed {
        "processed" => Ok(EventStatus::Succeeded),
        other => other.parse(),
    }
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
    SELECT id FROM hookledger.events WHERE event_id = ANY (?)
    UNION SELECT inbox_id FROM hookledger.event_subjects WHERE subject = ANY (?)
    UNION SELECT inbox_id FROM hookledger.also_filed WHERE entity_id = ANY (?)
    UNION SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY (? || ARRAY(
        SELECT coalesce(alias_of, payment_id)
        FROM hookledger.payment_records
        WHERE payment_id = ANY (?) OR reference = ANY (?)))))";

const HOLDS_TEXT: &str = "(SELECT bool_or(position(form IN body) > 0) FROM unnest(?) form)";

/// One page of a search.
pub struct Found {
    pub events: Vec<Event>,
    /// A search for text has not read the events below this number.
    pub unsearched_below: Option<InboxId>,
}

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Event>> {
    Ok(search(conn, filter, page).await?.events)
}

pub async fn search(conn: &mut Session, filter: &Filter, page: Page) -> Result<Found> {
    let types = filter.event_type.as_deref().map(typed::type_patterns);
    let names = names_meant_by(conn, filter.search.as_deref()).await?;
    let texts = filter.text.as_deref().map(typed::forms_in_a_body);
    let unsearched_below = end_of_text_search(conn, filter, page).await?;

    let mut select = Select::new(SELECT).scope(&filter.scope);
    if let Some(status) = filter.status {
        select = select.filter(status_condition(status), Some(status.into_str()));
    }
    let events = select
        .filter("event_type LIKE ANY (?)", types)
        .filter(OF_PAYMENT, filter.payment.as_deref())
        .filter("endpoint = ?", filter.endpoint.as_deref())
        .filter(NAMED_BY, names)
        .filter(HOLDS_TEXT, texts)
        .filter("id >= ?", unsearched_below)
        .page(conn, "id", page)
        .await?;
    Ok(Found {
        events,
        unsearched_below,
    })
}

/// The text as a provider's ID, and as a reference.
async fn names_meant_by(conn: &mut Session, typed: Option<&str>) -> Result<Option<Vec<String>>> {
    let mut names = references::meant_by(conn, typed).await?;
    if let (Some(names), Some(typed)) = (&mut names, typed) {
        names.push(typed.trim().to_owned());
    }
    Ok(names)
}

/// No index helps to find text, so one page reads only so many bodies. This is the lowest number
/// that it reads, unless it reaches the first event.
async fn end_of_text_search(
    conn: &mut Session,
    filter: &Filter,
    page: Page,
) -> Result<Option<InboxId>> {
    let is_narrowed_by_id = filter.payment.is_some() || filter.search.is_some();
    if filter.text.is_none() || is_narrowed_by_id {
        return Ok(None);
    }

    let page_start = page.before.unwrap_or(InboxId::MAX);
    let newest_unsearched = nth_before(conn, page_start, EVENTS_SEARCHED_FOR_TEXT).await?;
    Ok((newest_unsearched > 0).then_some(newest_unsearched + 1))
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

/// The events with this ID of the provider's, and then the one with this number. Neither hides the
/// other, since the caller may be about to discard what it finds.
pub async fn find(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Event>> {
    let id = id.trim();
    let mut found = with_id(conn, id, scope).await?;
    // Naming the provider says that it is the provider's ID.
    if scope.provider.is_some() && !found.is_empty() {
        return Ok(found);
    }

    if let Some(number) = typed::row_number(id)
        && found.iter().all(|event| event.id != number)
    {
        let in_scope = Select::new(SELECT).scope(scope);
        found.extend(in_scope.one::<Event>(conn, "id = ?", number).await?);
    }
    Ok(found)
}

/// The events with this ID of the provider's.
pub async fn with_id(conn: &mut Session, id: &str, scope: &Scope) -> Result<Vec<Event>> {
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
