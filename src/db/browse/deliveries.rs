use serde::Serialize;

use super::{Conn, Page, Result, Select};
use crate::domain::Timestamp;
use crate::domain::delivery::DeliveryStatus;

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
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
    pub inbox_id: i64,
}

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct DeliveryAttempt {
    pub attempt: i32,
    pub sent_at: Timestamp,
    pub duration_ms: i32,
    pub http_status: Option<i16>,
    pub answer: Option<String>,
    pub error: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Destination {
    pub name: String,
    /// Why it is paused.
    pub paused: Option<String>,
    /// In a row.
    pub failures: i32,
    /// Counted up to 100,000.
    pub pending: i64,
    pub failed: i64,
    pub oldest_pending_at: Option<Timestamp>,
    /// Since when the feed has held messages that no sender has looked at for it.
    #[serde(skip)]
    pub unread_since: Option<Timestamp>,
    /// Whether any replica that runs sends to it. Null while none runs that could.
    #[sqlx(skip)]
    pub has_sender: Option<bool>,
}

#[derive(
    Clone, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub scope: super::Scope,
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
    pub since: Option<super::TimeArgument>,
    /// Only the messages of this payment
    #[arg(long, value_name = "ID")]
    pub payment: Option<String>,
}

const SELECT: &str = "
    SELECT * FROM (
        SELECT d.id, outbox_id, destination, status, attempts, last_error, d.created_at, due_at, finished_at,
               m.message_id, m.type AS kind, m.payment_id, m.inbox_id, m.provider, m.account, m.mode
        FROM hookledger.deliveries d JOIN hookledger.outbox m ON m.id = d.outbox_id) deliveries";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Delivery>> {
    let status = filter
        .status
        .or(filter.failed.then_some(DeliveryStatus::Failed));
    Select::new(SELECT)
        .scope(&filter.scope)
        .filter("destination = ?", filter.destination.as_deref())
        .filter("status = ?", status.map(<&str>::from))
        .filter(
            "created_at >= ?",
            filter.since.as_ref().map(|since| since.at),
        )
        .filter(
            "outbox_id = ANY (ARRAY(SELECT id FROM hookledger.messages WHERE payment_id = ?))",
            filter.payment.as_deref(),
        )
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Delivery>> {
    Ok(Select::new(SELECT)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop())
}

/// The latest hundred, oldest first.
pub async fn attempts(conn: &mut Conn, id: i64) -> Result<Vec<DeliveryAttempt>> {
    let attempts = sqlx::query_as(
        "SELECT attempt, sent_at, duration_ms, http_status, answer, error
         FROM (SELECT * FROM hookledger.delivery_attempts WHERE delivery_id = $1 ORDER BY attempt DESC LIMIT 100) a
         ORDER BY attempt",
    );
    Ok(attempts.bind(id).fetch_all(conn).await?)
}

/// The message as it is sent.
pub async fn message(conn: &mut Conn, outbox_id: i64) -> Result<Option<Vec<u8>>> {
    let message = sqlx::query(concat!(
        "SELECT ",
        crate::db::feed::outgoing_columns!(),
        " FROM hookledger.messages m WHERE id = $1"
    ));
    let Some(row) = message.bind(outbox_id).fetch_optional(conn).await? else {
        return Ok(None);
    };
    Ok(crate::db::feed::outgoing(&row)?.map(|message| message.body()))
}

pub async fn destinations(conn: &mut Conn) -> Result<Vec<Destination>> {
    let destinations = sqlx::query_as(
        "SELECT name, paused, failures,
                (SELECT count(*) FROM (SELECT FROM hookledger.deliveries WHERE status = 'pending' AND destination = name LIMIT 100000) p) AS pending,
                (SELECT count(*) FROM (SELECT FROM hookledger.deliveries WHERE status = 'failed' AND destination = name LIMIT 100000) f) AS failed,
                (SELECT created_at FROM hookledger.deliveries WHERE (status, destination) = ('pending', name)
                 ORDER BY status, destination, id LIMIT 1) AS oldest_pending_at,
                (SELECT least(to_timestamp(min(position) / 1e6), now()) FROM hookledger.feed WHERE position > d.position
                 HAVING min(position) IS NOT NULL) AS unread_since
         FROM hookledger.destinations d ORDER BY name",
    );
    Ok(destinations.fetch_all(conn).await?)
}

impl Destination {
    pub fn state(&self) -> String {
        match (&self.paused, self.failures) {
            (Some(reason), _) => format!("paused: {reason}"),
            (None, _) if self.has_sender == Some(false) => "no sender".to_owned(),
            (None, 0) => "ok".to_owned(),
            (None, failures) => format!("failing, {failures} in a row"),
        }
    }
}
