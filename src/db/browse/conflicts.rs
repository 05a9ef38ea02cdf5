use serde::Serialize;

use super::{Conn, Page, Result, Select};
use crate::domain::{InboxId, Timestamp};

#[derive(Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Conflict {
    pub id: i64,
    pub inbox_id: InboxId,
    pub event_id: String,
    pub event_type: Option<String>,
    pub payment_id: Option<String>,
    pub endpoint: String,
    pub key_id: Option<String>,
    pub received_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub resolution: Option<String>,
}

#[derive(
    Clone, Default, clap::Args, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(default)]
#[group(skip)]
pub struct Filter {
    /// Also those that are resolved
    #[arg(long)]
    pub all: bool,
}

const CONFLICTS: &str = "
    SELECT * FROM (
        SELECT c.id, c.inbox_id, i.event_id, i.event_type, i.payment_id, c.endpoint, c.key_id, c.received_at, c.resolved_at, c.resolution
        FROM hookledger.conflicts c JOIN hookledger.inbox i ON i.id = c.inbox_id) conflicts";

pub async fn list(conn: &mut Conn, filter: &Filter, page: Page) -> Result<Vec<Conflict>> {
    Select::new(CONFLICTS)
        .filter("resolved_at IS NULL", (!filter.all).then_some(true))
        .page(conn, "id", page)
        .await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<(Conflict, Option<Vec<u8>>)>> {
    let Some(conflict) = Select::new(CONFLICTS)
        .filter("id = ?", Some(id))
        .page(conn, "id", Page::first(1))
        .await?
        .pop()
    else {
        return Ok(None);
    };
    let body = sqlx::query_scalar("SELECT body FROM hookledger.conflicts WHERE id = $1").bind(id);
    Ok(Some((conflict, body.fetch_one(conn).await?)))
}
