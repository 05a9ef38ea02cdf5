//! The console's sessions. Only the hash of a cookie is stored.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::db::browse::Page;
use crate::db::{Result, Session};
use crate::domain::Timestamp;

/// Exactly one of `token_id`, `admin_token_seal` and `issuer` is set.
#[derive(Default)]
pub struct NewSession<'a> {
    pub hash: &'a [u8],
    pub actor: &'a str,
    pub claimed_name: Option<&'a str>,
    pub token_id: Option<i64>,
    pub admin_token_seal: Option<&'a [u8]>,
    pub issuer: Option<&'a str>,
    pub groups: &'a [String],
}

/// Also deletes the sessions whose time is over.
pub async fn insert(conn: &mut Session, session: &NewSession<'_>, length: Duration) -> Result<()> {
    sqlx::query!(
        "WITH expired AS (DELETE FROM hookledger.sessions WHERE expires_at <= now())
         INSERT INTO hookledger.sessions
             (hash, actor, claimed_name, token_id, admin_token_seal, issuer, groups, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, now() + make_interval(secs => $8))",
        session.hash,
        session.actor,
        session.claimed_name,
        session.token_id,
        session.admin_token_seal,
        session.issuer,
        session.groups,
        length.as_secs_f64(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub struct StoredSession {
    pub actor: String,
    pub claimed_name: Option<String>,
    /// Of the named token with which it began, while that is valid.
    pub token_role: Option<String>,
    pub admin_token_seal: Option<Vec<u8>>,
    pub issuer: Option<String>,
    pub groups: Vec<String>,
}

pub async fn find(conn: &mut Session, hash: &[u8]) -> Result<Option<StoredSession>> {
    let session = sqlx::query_as!(
        StoredSession,
        r#"SELECT s.actor, s.claimed_name, t.role AS "token_role?", s.admin_token_seal, s.issuer,
                  s.groups
           FROM hookledger.sessions s
           LEFT JOIN hookledger.tokens t
               ON t.id = s.token_id
              AND t.revoked_at IS NULL
              AND (t.expires_at IS NULL OR t.expires_at > now())
           WHERE s.hash = $1 AND s.expires_at > now()"#,
        hash,
    )
    .fetch_optional(conn)
    .await?;
    Ok(session)
}

pub async fn end(conn: &mut Session, hash: &[u8]) -> Result<()> {
    sqlx::query!("DELETE FROM hookledger.sessions WHERE hash = $1", hash)
        .execute(conn)
        .await?;
    Ok(())
}

/// Returns how many there were.
pub async fn end_of_actor(conn: &mut Session, actor: &str) -> Result<u64> {
    let ended = sqlx::query!(
        "DELETE FROM hookledger.sessions WHERE actor = $1 AND expires_at > now()",
        actor
    )
    .execute(conn)
    .await?;
    Ok(ended.rows_affected())
}

/// Returns how many there were.
pub async fn end_of_token(conn: &mut Session, token_id: i64) -> Result<u64> {
    let ended = sqlx::query!(
        "DELETE FROM hookledger.sessions WHERE token_id = $1 AND expires_at > now()",
        token_id
    )
    .execute(conn)
    .await?;
    Ok(ended.rows_affected())
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Session")]
pub struct OpenSession {
    pub id: i64,
    pub actor: String,
    /// `token` or `sign_on`.
    pub authenticated_by: String,
    pub claimed_name: Option<String>,
    pub began_at: Timestamp,
    pub expires_at: Timestamp,
}

pub async fn list(conn: &mut Session, page: Page) -> Result<Vec<OpenSession>> {
    let sessions = sqlx::query_as!(
        OpenSession,
        r#"SELECT id, actor, claimed_name, began_at, expires_at,
                  CASE WHEN issuer IS NULL THEN 'token' ELSE 'sign_on' END AS "authenticated_by!"
           FROM hookledger.sessions
           WHERE expires_at > now() AND (id < $1 OR $1 IS NULL)
             AND NOT EXISTS (SELECT FROM hookledger.tokens t
                             WHERE t.id = token_id AND t.expires_at <= now())
           ORDER BY id DESC
           LIMIT $2"#,
        page.before,
        page.limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(sessions)
}
