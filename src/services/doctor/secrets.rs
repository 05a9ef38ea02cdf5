//! The checks that need only the configuration and the environment.

use super::check::Check;
use crate::config::{Config, ConfigError, Destination, Transport};
use crate::domain::Timestamp;
use crate::domain::words::count;
use crate::providers::endpoint::Key;

const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];

/// Checks that each secret of the configuration can be read and used.
pub fn secrets(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for endpoint in config.endpoints.values() {
        let keys = config.credentials(endpoint).map(|read| read.keys);
        checks.push(check_keys(format!("endpoint {}", endpoint.name), keys));
    }
    for destination in config.destinations.values() {
        checks.extend(check_destination(config, destination));
    }

    checks.push(check_admin_token(config));
    if let Some(token) = config.metrics_token().transpose() {
        let result = token.map(|_| "set".to_owned());
        checks.push(Check::from_result("metrics token", result));
    }
    if let Some(variable) = proxy_variable_in_use() {
        let detail = format!(
            "{variable} is ignored. A destination or an `api` goes directly, unless it has `proxy`"
        );
        checks.push(Check::passed("proxy", detail));
    }
    checks
}

fn check_destination(config: &Config, destination: &Destination) -> Vec<Check> {
    let name = format!("destination {}", destination.name);
    let channel = match config.channel(destination) {
        Ok(channel) => channel,
        Err(error) => return vec![Check::failed(name, error)],
    };

    let mut checks = vec![match channel.transport {
        Transport::Webhook { signing_keys, .. } => check_keys(name, Ok(signing_keys)),
        Transport::Slack(_) => Check::passed(name, "has its URL"),
        Transport::Email(mailer) => Check::passed(name, count(mailer.to.len() as u64, "recipient")),
    }];
    if let Some(end) = channel.client_certificate_expires_at {
        checks.push(check_client_certificate(&destination.name, end));
    }
    checks
}

fn check_client_certificate(destination: &str, end: Timestamp) -> Check {
    let name = format!("certificate for {destination}");
    let end_in_words = end.format("%F %RZ");
    if end < chrono::Utc::now() {
        return Check::failed(name, format!("expired at {end_in_words}. Renew it"));
    }
    Check::passed(name, format!("valid until {end_in_words}"))
}

fn check_keys(name: String, keys: Result<Vec<Key>, ConfigError>) -> Check {
    let keys = match keys {
        Ok(keys) => keys,
        Err(error) => return Check::failed(name, error),
    };

    let now = chrono::Utc::now();
    let valid: Vec<&Key> = keys.iter().filter(|key| key.is_valid_at(now)).collect();
    if valid.is_empty() && !keys.is_empty() {
        return Check::failed(name, "every key has passed its end date");
    }

    let valid_keys = count(valid.len() as u64, "valid key");
    match last_end(&valid) {
        Some(end) => Check::passed(
            name,
            format!("{valid_keys}, until {}", end.format("%F %RZ")),
        ),
        None => Check::passed(name, valid_keys),
    }
}

/// When the last of the keys ends, if all of them do.
fn last_end(keys: &[&Key]) -> Option<Timestamp> {
    if keys.iter().any(|key| key.until.is_none()) {
        return None;
    }
    keys.iter().filter_map(|key| key.until).max()
}

fn check_admin_token(config: &Config) -> Check {
    let name = "admin token";
    match config.admin_token() {
        Ok(Some(_)) => Check::passed(name, "set"),
        Ok(None) => Check::passed(name, "none, so only named tokens and single sign-on let in"),
        Err(error) => Check::failed(name, error),
    }
}

/// Other programs obey these variables, so someone may expect us to.
fn proxy_variable_in_use() -> Option<&'static str> {
    PROXY_VARIABLES
        .into_iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
