//! Recognises a token that was pasted where a name or a reason belongs. Those go into the record,
//! which every viewer can read, and from which nothing can be removed.

use crate::config::Config;
use crate::services::Error;

/// Lets a scanner for leaked secrets know a named token too.
pub(super) const TOKEN_PREFIX: &str = "hlt_";
/// Fewer digits after the prefix are no token, nor much of one.
const LEAST_DIGITS: usize = 16;

pub fn holds_token(config: &Config, text: &str) -> bool {
    let has_named_token = text.split(TOKEN_PREFIX).skip(1).any(|rest| {
        let digits = rest.chars().take_while(char::is_ascii_hexdigit);
        digits.count() >= LEAST_DIGITS
    });

    // A command may lack the configuration, or the right to read its secrets.
    let admin_token = config.admin_token().unwrap_or_default();
    let metrics_token = config.metrics_token().unwrap_or_default();
    let mut configured = admin_token.iter().chain(&metrics_token);
    has_named_token || configured.any(|token| text.contains(token.expose()))
}

pub fn refuse_token_in(config: &Config, text: &str) -> Result<(), Error> {
    if holds_token(config, text) {
        let problem = "the request holds what looks like a token, where that would be recorded";
        return Err(Error::Invalid(problem.into()));
    }
    Ok(())
}
