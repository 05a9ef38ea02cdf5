//! Reads deliveries, their attempts, and how each destination is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::select::{Page, Scope, Select};
use super::time_argument::TimeArgument;
use super::typed;
use crate::db::feed::like_patterns;
use crate::db::fragments::query_with_message_data;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::delivery::DeliveryStatus;
use crate::domain::message::{Outgoing, Pattern};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Delivery {
    pub id: i64,
    pub outbox_id: i64,
    pub destination: String,
    pub status: String,
    pub attempts: i32,
    pub last_error: Option<String>,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub message_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub payment_id: Option<String>,
    /// Null for a message about the service itself.
    pub inbox_id: Option<i64>,
    /// When a person last sent it again, or backfilled it.
    pub replayed_at: Option<Timestamp>,
    /// The new ID of its latest replay. Null if it goes out under `message_id`.
    pub webhook_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DeliveryAttempt")]
pub struct RecordedAttempt {
    pub attempt: i32,
    pub sent_at: Timestamp,
    pub duration_ms: i32,
    pub http_status: Option<i16>,
    pub answer: Option<String>,
    pub error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Destination {
    pub name: String,
    /// Why it is paused.
    pub paused: Option<String>,
    /// In a row.
    pub failures: i32,
    /// Counted up to 100,000.
    pub pending: i64,
    /// The pending deliveries that have failed, and wait for their next attempt.
    pub retrying: i64,
    pub failed: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// Since when the feed has held messages that no sender has looked at for it.
    #[serde(skip)]
    pub unread_since: Option<Timestamp>,
    /// Whether any replica that runs sends to it. Null while none runs that could.
    pub has_sender: Option<bool>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: Scope,
    /// Only this destination
    #[arg(long)]
    pub destination: Option<String>,
    /// Only those that have used up their retries
    #[arg(long, conflicts_with = "status")]
    pub failed: bool,
    /// Only this status: pending, succeeded, failed or canceled
    #[arg(long)]
    pub status: Option<DeliveryStatus>,
    /// Only those made since: a date, an RFC 3339 time, or a span such as 2h
    #[arg(long, value_name = "TIME")]
    pub since: Option<TimeArgument>,
    /// Only those made before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<TimeArgument>,
    /// Only these types, separated by commas, such as payment.refunded or order.*
    #[arg(long = "type", value_name = "TYPES")]
    #[serde(rename = "type")]
    pub types: Option<String>,
    /// Only the messages of this payment, subscription or invoice
    #[arg(long, value_name = "ID", value_parser = typed::id_flag)]
    #[serde(deserialize_with = "typed::id_key")]
    pub payment: Option<String>,
}

impl Filter {
    /// The status that it asks for, by either of its two ways.
    pub fn wanted_status(&self) -> Option<DeliveryStatus> {
        match self.status {
            None if self.failed => Some(DeliveryStatus::Failed),
            status => status,
        }
    }
}

const SELECT: &str = "
    SELECT * FROM (
        SELECT d.id, outbox_id, destination, status, attempts, last_error, d.created_at, due_at,
               finished_at, m.message_id, m.type AS kind, m.payment_id, m.inbox_id, m.provider,
               m.account, m.mode, replayed_at, webhook_id
        FROM hookledger.deliveries d
        JOIN hookledger.outbox m ON m.id = d.outbox_id
    ) deliveries";

const OF_PAYMENT: &str =
    "outbox_id = ANY (ARRAY(SELECT id FROM hookledger.messages WHERE payment_id = ?))";

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Delivery>> {
    let status = filter.wanted_status();
    let since = filter.since.as_ref().map(|since| since.at);
    let until = filter.until.as_ref().map(|until| until.at);
    let types = filter.types.as_deref().map(Pattern::list);

    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("destination = ?", filter.destination.as_deref())
        .filter("status = ?", status.map(|status| status.into_str()))
        .filter("created_at >= ?", since)
        .filter("created_at < ?", until)
        .filter("kind LIKE ANY (?)", types.as_deref().map(like_patterns))
        .filter(OF_PAYMENT, filter.payment.as_deref())
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Delivery>> {
    let delivery = sqlx::query_as!(
        Delivery,
        r#"SELECT d.id, outbox_id, destination, status, attempts, last_error, d.created_at, due_at,
                  finished_at, m.message_id AS "message_id!", m.type AS "kind!", m.payment_id,
                  m.inbox_id, replayed_at, webhook_id
           FROM hookledger.deliveries d
           JOIN hookledger.outbox m ON m.id = d.outbox_id
           WHERE d.id = $1"#,
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(delivery)
}

/// The delivery's latest hundred attempts, oldest first.
pub async fn attempts(conn: &mut Session, id: i64) -> Result<Vec<RecordedAttempt>> {
    let attempts = sqlx::query_as!(
        RecordedAttempt,
        "SELECT attempt, sent_at, duration_ms, http_status, answer, error
         FROM (SELECT * FROM hookledger.delivery_attempts
               WHERE delivery_id = $1
               ORDER BY attempt DESC
               LIMIT 100) latest
         ORDER BY attempt",
        id,
    )
    .fetch_all(conn)
    .await?;
    Ok(attempts)
}

/// The message's body as it is sent. A withdrawn message has none, and neither has one that
/// forwards a discarded event.
pub async fn message(conn: &mut Session, outbox_id: i64) -> Result<Option<Vec<u8>>> {
    let row = query_with_message_data!(
        r#"SELECT 'msg_' || replace(m.message_id::text, '-', '') AS "message_id!",
                  m.type AS kind, m.happened_at,
                  "#
            + MESSAGE_DATA
            + r#"AS data
           FROM hookledger.messages m
           WHERE id = $1"#,
        outbox_id,
    )
    .fetch_optional(conn)
    .await?;

    let Some(row) = row else {
        return Ok(None);
    };
    let Some(data) = row.data else {
        return Ok(None);
    };
    let message = Outgoing {
        id: row.message_id,
        kind: row.kind,
        timestamp: row.happened_at,
        data: Outgoing::as_json(data),
        event: None,
        replay_of: None,
    };
    Ok(Some(message.body()))
}

pub async fn destinations(conn: &mut Session) -> Result<Vec<Destination>> {
    // A position in the feed is a time, in microseconds.
    let destinations = sqlx::query_as!(
        Destination,
        r#"SELECT name, paused, failures,
                  (SELECT count(*)
                   FROM (SELECT FROM hookledger.deliveries
                         WHERE status = 'pending' AND destination = name
                         LIMIT 100000) p) AS "pending!",
                  (SELECT count(*)
                   FROM (SELECT FROM hookledger.deliveries waiting
                         WHERE destination = name AND due_at > now() AND waiting.failures > 0
                         LIMIT 100000) r) AS "retrying!",
                  (SELECT count(*)
                   FROM (SELECT FROM hookledger.deliveries
                         WHERE status = 'failed' AND destination = name
                         LIMIT 100000) f) AS "failed!",
                  -- A replay has waited since it was asked for, however old its message.
                  (SELECT coalesce(replayed_at, created_at) FROM hookledger.deliveries
                   WHERE (status, destination) = ('pending', name)
                   ORDER BY status, destination, id
                   LIMIT 1) AS oldest_pending_at,
                  (SELECT least(to_timestamp(min(position) / 1e6), now()) FROM hookledger.feed
                   WHERE position > d.position
                   HAVING min(position) IS NOT NULL) AS unread_since,
                  NULL::boolean AS has_sender
           FROM hookledger.destinations d
           ORDER BY name"#
    )
    .fetch_all(conn)
    .await?;
    Ok(destinations)
}

impl Destination {
    /// Whether replicas run, and none of them sends to it.
    pub fn lacks_sender(&self) -> bool {
        self.has_sender == Some(false)
    }

    /// How it is doing, in a few words.
    pub fn state(&self) -> String {
        if let Some(reason) = &self.paused {
            return format!("paused: {reason}");
        }
        if self.lacks_sender() {
            return "no sender".to_owned();
        }
        match self.failures {
            0 if self.retrying > 0 => format!("retrying, {} waiting", self.retrying),
            0 => "ok".to_owned(),
            failures => format!("failing, {failures} in a row"),
        }
    }
}
