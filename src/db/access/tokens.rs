//! Named tokens. Only their hashes are stored.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::db::browse::Page;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::access::AccessRole;

#[derive(Serialize, JsonSchema)]
pub struct Token {
    pub id: i64,
    pub name: String,
    pub role: String,
    /// `valid`, `expired` or `revoked`.
    pub status: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// Up to a minute behind.
    pub last_used_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

pub async fn list(conn: &mut Session, page: Page) -> Result<Vec<Token>> {
    let tokens = sqlx::query_as!(
        Token,
        r#"SELECT id, name, role, created_at, expires_at, last_used_at, revoked_at,
                  CASE WHEN revoked_at IS NOT NULL THEN 'revoked'
                       WHEN expires_at <= now() THEN 'expired'
                       ELSE 'valid' END AS "status!"
           FROM hookledger.tokens
           WHERE id < $1 OR $1 IS NULL
           ORDER BY id DESC
           LIMIT $2"#,
        page.before,
        page.limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(tokens)
}

pub struct InsertedToken {
    pub expires_at: Option<Timestamp>,
}

/// `None` if a token that is not revoked has this name.
pub async fn insert(
    conn: &mut Session,
    name: &str,
    role: AccessRole,
    hash: &[u8],
    lifetime: Option<Duration>,
) -> Result<Option<InsertedToken>> {
    let inserted = sqlx::query_as!(
        InsertedToken,
        "INSERT INTO hookledger.tokens (name, role, hash, expires_at)
         VALUES ($1, $2, $3, now() + make_interval(secs => $4))
         ON CONFLICT (name) WHERE revoked_at IS NULL DO NOTHING
         RETURNING expires_at",
        name,
        role.to_string(),
        hash,
        lifetime.map(|lifetime| lifetime.as_secs_f64()),
    )
    .fetch_optional(conn)
    .await?;
    Ok(inserted)
}

/// Returns the token's number, or `None` if there was none to revoke.
pub async fn revoke(conn: &mut Session, name: &str) -> Result<Option<i64>> {
    let id = sqlx::query_scalar!(
        "UPDATE hookledger.tokens SET revoked_at = now()
         WHERE name = $1 AND revoked_at IS NULL
         RETURNING id",
        name,
    )
    .fetch_optional(conn)
    .await?;
    Ok(id)
}

pub struct ValidToken {
    pub id: i64,
    pub name: String,
    pub role: String,
    pub hash: Vec<u8>,
}

pub async fn all_valid(conn: &mut Session) -> Result<Vec<ValidToken>> {
    let tokens = sqlx::query_as!(
        ValidToken,
        "SELECT id, name, role, hash FROM hookledger.tokens
         WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())"
    )
    .fetch_all(conn)
    .await?;
    Ok(tokens)
}

/// Whether a token was ever made, even if all have ended.
pub async fn any_was_made(conn: &mut Session) -> Result<bool> {
    let exists =
        sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM hookledger.tokens) AS "exists!""#)
            .fetch_one(conn)
            .await?;
    Ok(exists)
}

pub async fn note_use(conn: &mut Session, id: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.tokens SET last_used_at = now() WHERE id = $1",
        id
    )
    .execute(conn)
    .await?;
    Ok(())
}

#[derive(Serialize, JsonSchema)]
pub struct ExpiringToken {
    pub name: String,
    pub expires_at: Timestamp,
}

/// Those that were used in the last day, and are in their last week and the last fifth of their
/// life. So a token that was made for a day is not reported at once.
pub async fn expiring(conn: &mut Session) -> Result<Vec<ExpiringToken>> {
    let tokens = sqlx::query_as!(
        ExpiringToken,
        r#"SELECT name, expires_at AS "expires_at!" FROM hookledger.tokens
           WHERE revoked_at IS NULL
             AND last_used_at > now() - interval '1 day'
             AND expires_at < now() + least(interval '7 days', (expires_at - created_at) / 5)
           ORDER BY expires_at"#
    )
    .fetch_all(conn)
    .await?;
    Ok(tokens)
}
