//! The record of actions. A trigger refuses every change to it, except to set a result once.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::browse::Page;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::access::{AccessRole, Proof};

pub struct NewEntry<'a> {
    /// Without one, it is the login of this connection.
    pub actor: Option<&'a str>,
    pub proof: Proof,
    pub role: Option<AccessRole>,
    pub claimed_name: Option<&'a str>,
    pub via: &'a str,
    /// It names the action under the key `action`.
    pub details: &'a serde_json::Value,
    pub reason: Option<&'a str>,
    /// `None` for an action that has yet to run.
    pub result: Option<&'a str>,
}

/// Returns the entry's number.
pub async fn insert(conn: &mut Session, entry: &NewEntry<'_>) -> Result<i64> {
    let id = sqlx::query_scalar!(
        "INSERT INTO hookledger.actions
             (actor, authenticated_by, role, claimed_name, via, action, details, reason, result)
         VALUES (coalesce($1::text, session_user), $2, $3, $4, $5,
                 $6::jsonb ->> 'action', jsonb_strip_nulls($6 - 'action'), $7, $8)
         RETURNING id",
        entry.actor,
        <&str>::from(entry.proof),
        entry.role.map(|role| role.to_string()),
        entry.claimed_name,
        entry.via,
        entry.details,
        entry.reason,
        entry.result,
    )
    .fetch_one(conn)
    .await?;
    Ok(id)
}

/// Records how the action ended.
pub async fn set_result(conn: &mut Session, id: i64, result: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.actions SET result = $2 WHERE id = $1",
        id,
        result
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// False on a standby, and for a login that may only read.
pub async fn is_writable(conn: &mut Session) -> Result<bool> {
    let is_writable = sqlx::query_scalar!(
        r#"SELECT has_table_privilege('hookledger.actions', 'INSERT')
                  AND NOT current_setting('transaction_read_only')::bool AS "is_writable!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(is_writable)
}

#[derive(Serialize, JsonSchema)]
pub struct RecordedAction {
    pub id: i64,
    pub done_at: Timestamp,
    /// A token's name, a person, or a database login.
    pub actor: String,
    /// `token`, `sign_on` or `database`. Where it is null, `actor` is only a claim.
    pub authenticated_by: Option<String>,
    pub role: Option<String>,
    /// A name that was typed. Nothing proves it.
    pub claimed_name: Option<String>,
    pub via: String,
    pub action: String,
    pub details: serde_json::Value,
    pub reason: Option<String>,
    pub result: Option<String>,
}

#[derive(Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[group(skip)]
pub struct Filter {
    /// Only those of this token, person or database login
    #[arg(long)]
    pub actor: Option<String>,
    /// Only this kind, such as discard, log_in or open_body
    #[arg(long)]
    pub action: Option<String>,
}

pub async fn list(conn: &mut Session, filter: &Filter, page: Page) -> Result<Vec<RecordedAction>> {
    let actions = sqlx::query_as!(
        RecordedAction,
        "SELECT id, done_at, actor, authenticated_by, role, claimed_name, via, action, details,
                reason, result
         FROM hookledger.actions
         WHERE (id < $1 OR $1 IS NULL)
           AND (actor = trim($3) OR $3 IS NULL)
           AND (action = replace(lower(trim($4)), ' ', '_') OR $4 IS NULL)
         ORDER BY id DESC
         LIMIT $2",
        page.before,
        page.limit,
        filter.actor,
        filter.action,
    )
    .fetch_all(conn)
    .await?;
    Ok(actions)
}
