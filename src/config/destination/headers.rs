//! A destination's `headers`, which go with each request.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use super::mistake::Mistake;
use super::text_or_secret::TextOrSecret;

const MAX_HEADERS: usize = 50;
/// What nginx and Apache allow a line by default.
const MAX_VALUE_BYTES: usize = 8192;

/// These describe the message, or carry its signature.
const OWN_PREFIXES: [&str; 3] = ["webhook-", "hookledger-", "content-"];
/// These are about the connection, which the HTTP client manages.
const OF_THE_CONNECTION: [&str; 11] = [
    "host",
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// How the names of headers that hold a credential end.
const CREDENTIAL_ENDINGS: [&str; 8] = [
    "authorization",
    "cookie",
    "token",
    "secret",
    "password",
    "api-key",
    "apikey",
    "subscription-key",
];

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Headers(BTreeMap<String, TextOrSecret>);

impl Headers {
    /// Checks all but the secrets, which are not read yet.
    pub fn check(&self) -> Result<(), Mistake> {
        if self.0.len() > MAX_HEADERS {
            let problem = format!("has more than {MAX_HEADERS} headers. Remove some");
            return Err(Mistake::at(&["headers"], problem));
        }

        let mut seen = HashMap::new();
        for (written_name, value) in &self.0 {
            let mistake = |problem: &str| Mistake::at(&["headers", written_name], problem);

            let name = parse_name(written_name)?;
            check_not_reserved(&name).map_err(mistake)?;
            if let TextOrSecret::Text(text) = value {
                check_written_value(&name, text.trim()).map_err(mistake)?;
            }
            if let Some(other) = seen.insert(name, written_name) {
                let problem = format!("is the same header as {other}. Keep one of them");
                return Err(mistake(&problem));
            }
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.keys().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Reads the secrets among them, and marks those as sensitive.
    pub fn read(&self, folder: &Path) -> Result<HeaderMap, Mistake> {
        let mut headers = HeaderMap::new();
        for (name, source) in &self.0 {
            let value = read_value(source, folder)
                .map_err(|problem| Mistake::at(&["headers", name], problem))?;
            headers.insert(parse_name(name)?, value);
        }
        Ok(headers)
    }
}

fn read_value(source: &TextOrSecret, folder: &Path) -> Result<HeaderValue, String> {
    let parse = |text: &str| HeaderValue::from_str(text).map_err(|error| error.to_string());
    match source {
        TextOrSecret::Text(text) => parse(text.trim()),
        TextOrSecret::Secret(source) => {
            let key = source.read_key(folder, check_value)?;
            let mut value = parse(key.secret.expose())?;
            value.set_sensitive(true);
            Ok(value)
        }
    }
}

fn parse_name(written: &str) -> Result<HeaderName, Mistake> {
    if let Ok(name) = written.parse() {
        return Ok(name);
    }

    // A whole line may have been pasted as the name, so what follows a colon is not repeated.
    let before_colon = written.split(':').next().unwrap_or_default();
    let problem = format!(
        "{before_colon:?} is not a header's name as it is written. \
         Use letters, digits and -, with no blank or colon"
    );
    Err(Mistake::at(&["headers"], problem))
}

fn check_not_reserved(name: &HeaderName) -> Result<(), &'static str> {
    let name = name.as_str();
    if OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return Err("is kept for Hookledger, as are all that begin with \
                    webhook-, hookledger- or content-. Remove it");
    }
    if OF_THE_CONNECTION.contains(&name) {
        return Err("is about the connection, which Hookledger manages. Remove it");
    }
    Ok(())
}

fn check_written_value(name: &HeaderName, value: &str) -> Result<(), &'static str> {
    if value.contains("${") {
        return Err("would be sent as it stands. To use a variable, write { env = \"NAME\" }");
    }

    let name = name.as_str().replace('_', "-");
    let is_credential = CREDENTIAL_ENDINGS.iter().any(|end| name.ends_with(end));
    if is_credential || value.starts_with("Bearer ") {
        return Err("is a credential, which does not belong in this file. \
                    Write { env = \"NAME\" } or { file = \"PATH\" }, and keep the whole value there");
    }
    check_value(value)
}

fn check_value(value: &str) -> Result<(), &'static str> {
    if value.is_empty() {
        return Err("is empty. Give it a value, or remove it");
    }
    if value.len() > MAX_VALUE_BYTES {
        return Err("is over 8 KiB, which few servers take. Shorten it");
    }
    if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        return Err("has a character that a header cannot hold. Use one line of ASCII");
    }
    Ok(())
}
