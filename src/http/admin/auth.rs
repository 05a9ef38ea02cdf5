//! The admin token, and the console's sessions. A session is signed with the token, so any replica
//! can check it, and a new token ends them all.

use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use chrono::Utc;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::error::ApiError;
use super::state::Admin;
use crate::domain::secret::Secret;
use crate::providers::verification::hmac_sha256;

pub(super) const SESSION_LENGTH: Duration = Duration::from_secs(12 * 3600);
/// How much of an HMAC is kept as a signature.
const SIGNATURE_BYTES: usize = 16;

/// Compares hashes, so that not even the length shows in the time taken.
pub(super) fn secrets_match(given: &str, expected: &str) -> bool {
    let given = Sha256::digest(given);
    given.ct_eq(&Sha256::digest(expected)).into()
}

/// The admin token, if that is what was given.
pub(super) fn check_token<'a>(admin: &'a Admin, given: &str) -> Option<&'a Secret> {
    let token = admin.token()?;
    if !secrets_match(given.trim(), token.expose()) {
        return None;
    }
    Some(token)
}

/// The API's middleware.
pub(super) async fn require_token(
    admin: Admin,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let given = bearer_token(request.headers()).ok_or(ApiError::Unauthorized)?;
    if check_token(&admin, given).is_none() {
        return Err(ApiError::Unauthorized);
    }
    Ok(next.run(request).await)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token)
}

/// Someone who is logged in to the console.
pub(super) struct ConsoleSession {
    pub name: String,
    /// Every form carries this, and no other site can know it.
    pub csrf: String,
}

/// The value of a session's cookie, or of a link that logs in: `END.NAME.SIGNATURE`, with the end
/// in Unix seconds and the others in hex.
pub fn ticket(token: &Secret, name: &str) -> String {
    let ends_at = Utc::now() + SESSION_LENGTH;
    let claim = format!("{}.{}", ends_at.timestamp(), hex::encode(name));
    let signature = sign(token, "session", &claim);
    format!("{claim}.{signature}")
}

impl ConsoleSession {
    /// `None` unless the admin token signed the ticket, and its time is not over.
    pub fn from_ticket(admin: &Admin, ticket: &str) -> Option<Self> {
        let token = admin.token()?;
        let (claim, signature) = ticket.rsplit_once('.')?;
        if !secrets_match(signature, &sign(token, "session", claim)) {
            return None;
        }

        let (ends_at, hex_name) = claim.split_once('.')?;
        let ends_at: i64 = ends_at.parse().ok()?;
        if ends_at <= Utc::now().timestamp() {
            return None;
        }

        let name = hex::decode(hex_name).ok()?;
        Some(Self {
            name: String::from_utf8(name).ok()?,
            csrf: sign(token, "csrf", claim),
        })
    }
}

/// The purpose is signed too, so that a signature for one use is worthless for the other.
fn sign(token: &Secret, purpose: &str, text: &str) -> String {
    let message = [purpose.as_bytes(), b"\0", text.as_bytes()];
    let mac = hmac_sha256(token.expose().as_bytes(), &message);
    hex::encode(&mac[..SIGNATURE_BYTES])
}
