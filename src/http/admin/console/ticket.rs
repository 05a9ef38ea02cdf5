//! The link by which `dev` logs its user in. Its ticket stands for the admin token, which signs it.

use chrono::Utc;

use crate::config::Keys;
use crate::domain::secret::Secret;
use crate::services::access::sessions::SESSION_LENGTH;
use crate::services::access::{secrets_match, sign};

const PURPOSE: &str = "log-in link";
/// 128 bits, in hex.
const SIGNATURE_LENGTH: usize = 32;

/// The path of a link that works for as long as a session lasts.
pub fn login_link(admin_token: &Secret) -> String {
    let ends_at = Utc::now() + SESSION_LENGTH;
    format!("/login?ticket={}", ticket(admin_token, ends_at.timestamp()))
}

/// `END.SIGNATURE`, with the end in Unix seconds.
fn ticket(admin_token: &Secret, ends_at: i64) -> String {
    let signature = sign(admin_token, PURPOSE, &ends_at.to_string());
    format!("{ends_at}.{}", &signature[..SIGNATURE_LENGTH])
}

pub fn is_valid(keys: &Keys, given: &str) -> bool {
    let Some(admin_token) = &keys.admin_token else {
        return false;
    };
    let Some(Ok(ends_at)) = given.split('.').next().map(str::parse) else {
        return false;
    };
    ends_at > Utc::now().timestamp() && secrets_match(given, &ticket(admin_token, ends_at))
}
