//! Reads what the app has been told of a subscription or invoice, by a destination or by the feed.

use schemars::JsonSchema;
use serde::Serialize;

use super::select::{Page, Scope, Select};
use crate::db::{Result, Session};
use crate::domain::billing::state::BillingKind;
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct BillingMessage {
    pub id: i64,
    pub message_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The status that it carries.
    pub status: Option<String>,
    /// The event that caused it.
    pub inbox_id: InboxId,
    pub created_at: Timestamp,
    pub withdrawn: bool,
}

const SELECT: &str = "
    SELECT id, message_id, type AS kind,
           coalesce(corrected_data, payload -> 'data') ->> 'status' AS status,
           inbox_id, created_at, withdrawn
    FROM hookledger.outbox";

const OF_ENTITY: &str = "id = ANY (ARRAY(SELECT id FROM hookledger.messages WHERE payment_id = ?))";

pub async fn of_entity(
    conn: &mut Session,
    kind: BillingKind,
    id: &str,
    scope: &Scope,
    page: Page,
) -> Result<Vec<BillingMessage>> {
    Select::new(SELECT)
        .scope(scope)
        .filter(OF_ENTITY, Some(id))
        .filter("split_part(type, '.', 1) = ?", Some(kind.into_str()))
        .page(conn, "id", page)
        .await
}
