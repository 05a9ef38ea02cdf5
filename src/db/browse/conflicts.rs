//! Reads conflicts, each with what is known of its event.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::billing_kind::billing_kind_of;
use super::select::{Page, Select};
use crate::db::{Result, Session};
use crate::domain::{InboxId, Timestamp};
use crate::providers::Headers;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Conflict {
    pub id: i64,
    pub inbox_id: InboxId,
    pub event_id: String,
    pub event_type: Option<String>,
    pub payment_id: Option<String>,
    /// `subscription` or `invoice`, where `payment_id` is the ID of one.
    pub billing_kind: Option<String>,
    pub endpoint: String,
    pub key_id: Option<String>,
    pub received_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub resolution: Option<String>,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    /// Also those that are resolved
    #[arg(long)]
    pub all: bool,
}

const SELECT: &str = concat!(
    "
    SELECT * FROM (
        SELECT c.id, c.inbox_id, i.event_id, i.event_type, i.payment_id, c.endpoint, c.key_id,
               c.received_at, c.resolved_at, c.resolution, ",
    billing_kind_of!("i"),
    " AS billing_kind
        FROM hookledger.conflicts c
        JOIN hookledger.inbox i ON i.id = c.inbox_id
    ) conflicts"
);

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<Conflict>> {
    let mut select = Select::new(SELECT);
    if !filter.all {
        select = select.require("resolved_at IS NULL");
    }
    select.page(conn, "id", page).await
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Conflict>> {
    Select::new(SELECT).one(conn, "id = ?", id).await
}

/// The body in a conflict's own row, with what it takes to find an event in it.
pub struct KeptBody {
    pub endpoint: String,
    pub headers: Headers,
    /// The body that is not in the inbox, unless it is erased.
    pub body: Option<Vec<u8>>,
    /// The event's part of the body that is in the inbox: all of it, unless that is a batch.
    pub payload_in_inbox: Option<Vec<u8>>,
}

/// The conflict must exist.
pub async fn body(conn: &mut Session, id: i64) -> Result<KeptBody> {
    let kept = sqlx::query!(
        r#"SELECT c.endpoint, coalesce(c.headers, '{}') AS "headers!: Json<Headers>", c.body,
                  (SELECT payload FROM hookledger.inbox WHERE id = c.inbox_id) AS payload_in_inbox
           FROM hookledger.conflicts c
           WHERE c.id = $1"#,
        id
    )
    .map(|row| KeptBody {
        endpoint: row.endpoint,
        headers: row.headers.into_inner(),
        body: row.body,
        payload_in_inbox: row.payload_in_inbox,
    })
    .fetch_one(conn)
    .await?;
    Ok(kept)
}
