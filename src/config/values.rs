//! The kinds of value that the configuration holds. Each error ends in its remedy.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::domain::Timestamp;
use crate::domain::retry::Schedule;
use crate::providers::{self, Provider};

const LONGEST_SPAN: Duration = Duration::from_secs(100 * 366 * 86_400);
const LARGEST_SIZE: u64 = 1 << 30;

/// The name of an endpoint, account or key. It stands in URLs, keys and metric labels.
#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Name(pub String);

fn is_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=64).contains(&text.len()) && text.chars().all(allowed) && !text.starts_with('.')
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        is_name(&text)
            .then_some(Self(text))
            .ok_or("is not a usable name. Use up to 64 letters, digits, - _ or .")
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct ProviderName(pub &'static dyn Provider);

impl TryFrom<String> for ProviderName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        providers::named(&name.trim().to_ascii_lowercase())
            .map(Self)
            .ok_or_else(|| {
                let known: Vec<_> = providers::all().map(|provider| provider.name()).collect();
                format!(
                    "{name:?} is not a known provider. Use one of: {}",
                    known.join(", ")
                )
            })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value
            .as_str()
            .and_then(|text| humantime::parse_duration(&text.replace('M', "?")).ok())
        {
            Some(span) if span.is_zero() || span > LONGEST_SPAN => {
                Err("must be above zero and within 100 years")
            }
            Some(span) => Ok(Self(span)),
            // A capital M is refused, as it could be meant for minutes and would be read as months.
            None => Err(
                "is not a duration. Write it in quotes with a unit, like \"10s\", \"5m\", \"2h\" or \"90d\"",
            ),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Instant(pub Timestamp);

impl TryFrom<toml::Value> for Instant {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value
            .as_datetime()
            .map(ToString::to_string)
            .or_else(|| value.as_str().map(str::to_owned));
        let time = text.and_then(|text| text.parse().ok());
        time.map(Self)
            .ok_or("needs a date, a time and a zone. Write it like 2027-01-31T00:00:00Z")
    }
}

pub fn duration<'de, D: Deserializer<'de>>(toml: D) -> Result<Duration, D::Error> {
    Ok(Span::deserialize(toml)?.0)
}

pub fn schedule<'de, D: Deserializer<'de>>(toml: D) -> Result<Schedule, D::Error> {
    Ok(Schedule(
        Vec::<Span>::deserialize(toml)?
            .into_iter()
            .map(|span| span.0)
            .collect(),
    ))
}

pub fn size<'de, D: Deserializer<'de>>(toml: D) -> Result<usize, D::Error> {
    let size = bytesize::ByteSize::deserialize(toml)
        .ok()
        .filter(|size| (100..=LARGEST_SIZE).contains(&size.0));
    size.map(|size| size.0 as usize).ok_or(D::Error::custom(
        "is not a size from 100B to 1GiB. Write it with a unit, like \"1MiB\"",
    ))
}

pub fn address<'de, D: Deserializer<'de>>(toml: D) -> Result<SocketAddr, D::Error> {
    let address = String::deserialize(toml)
        .ok()
        .and_then(|text| text.trim().to_socket_addrs().ok()?.min());
    address.ok_or(D::Error::custom(
        "is not an address and port. Write it like \"0.0.0.0:8080\"",
    ))
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct SpanOrOff(pub Option<Duration>);

impl TryFrom<toml::Value> for SpanOrOff {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        if value.as_str() == Some("off") || value.as_bool() == Some(false) {
            return Ok(Self(None));
        }
        Span::try_from(value)
            .map(|span| Self(Some(span.0)))
            .map_err(|problem| format!("{problem}, or \"off\""))
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub url::Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = url::Url::parse(&text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self)
            .ok_or("is not a URL. Write it in full, like \"https://example.com/path\"")
    }
}

/// Keys with dots between them. A key can hold a blank, as in `metadata.Order ID`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(pub String);

/// What other tools use for lists, alternatives and templates. Here it would be read as part of a key.
const QUERY_SYNTAX: [&str; 10] = ["[", "]", "{", "}", "|", ",", "*", "\"", "??", "->"];

impl TryFrom<String> for FieldPath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let path = text.trim();
        let is_query =
            path.starts_with(['$', '/']) || QUERY_SYNTAX.iter().any(|syntax| path.contains(syntax));
        let has_stray_dot = path
            .split('.')
            .any(|key| key.is_empty() || key.trim() != key);
        if is_query || has_stray_dot {
            return Err("is not a path. Name one field, like \"metadata.order_id\"");
        }
        Ok(Self(path.to_owned()))
    }
}
