//! The admin token, and the console's sessions. A session is signed with the token, so any replica can
//! check it, and a new token ends them all.

use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Admin, ApiError};
use crate::domain::secret::Secret;
use crate::providers::verification::hmac_sha256;

pub const SESSION_SECONDS: i64 = 12 * 3600;

/// Compares hashes, so that not even the length shows in the time taken.
pub(super) fn same(a: &str, b: &str) -> bool {
    Sha256::digest(a).ct_eq(&Sha256::digest(b)).into()
}

pub(super) async fn require_token(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    match (given, &admin.keys.admin_token) {
        (Some((scheme, given)), Some(token))
            if scheme.eq_ignore_ascii_case("bearer") && same(given.trim(), token.expose()) =>
        {
            Ok(next.run(request).await)
        }
        _ => Err(ApiError::Unauthorized),
    }
}

pub(super) struct Session {
    pub name: String,
    /// Every form carries this, and no other site can know it.
    pub csrf: String,
}

fn sign(token: &Secret, purpose: &str, text: &str) -> String {
    hex::encode(
        &hmac_sha256(
            token.expose().as_bytes(),
            &[purpose.as_bytes(), b"\0", text.as_bytes()],
        )[..16],
    )
}

/// The value of a session's cookie, or of a link that logs in.
pub fn ticket(token: &Secret, name: &str) -> String {
    let claim = format!(
        "{}.{}",
        chrono::Utc::now().timestamp() + SESSION_SECONDS,
        hex::encode(name)
    );
    format!("{claim}.{}", sign(token, "session", &claim))
}

pub(super) fn session(token: &Secret, ticket: &str) -> Option<Session> {
    let (claim, _) = ticket
        .rsplit_once('.')
        .filter(|(claim, mac)| same(mac, &sign(token, "session", claim)))?;
    let (_, name) = claim.split_once('.').filter(|(end, _)| {
        end.parse()
            .is_ok_and(|end: i64| end > chrono::Utc::now().timestamp())
    })?;
    Some(Session {
        name: String::from_utf8(hex::decode(name).ok()?).ok()?,
        csrf: sign(token, "csrf", claim),
    })
}
