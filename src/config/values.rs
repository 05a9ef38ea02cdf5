//! The kinds of value that the configuration holds. Each error ends in its remedy.

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::{Host, Url};

use crate::domain::Timestamp;
use crate::domain::retry::RetrySchedule;
use crate::providers::{self, Provider};

const MAX_NAME_LENGTH: usize = 64;
/// A hundred years.
const MAX_DURATION: Duration = Duration::from_hours(100 * 366 * 24);
/// In bytes.
const SIZES: RangeInclusive<u64> = 100..=1 << 30;

/// The name of an endpoint, account or key. It stands in URLs, keys and metric labels.
#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_usable = (1..=MAX_NAME_LENGTH).contains(&text.len())
            && text.chars().all(is_allowed)
            && !text.starts_with('.');

        if !is_usable {
            return Err("is not a usable name. Use up to 64 letters, digits, - _ or .");
        }
        Ok(Self(text))
    }
}

/// A provider, written as its name.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct ProviderName(pub &'static dyn Provider);

impl TryFrom<String> for ProviderName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if let Some(provider) = providers::named(&name.trim().to_ascii_lowercase()) {
            return Ok(Self(provider));
        }

        let known: Vec<_> = providers::all().map(|provider| provider.name()).collect();
        let known = known.join(", ");
        Err(format!(
            "{name:?} is not a known provider. Use one of: {known}"
        ))
    }
}

/// A duration above zero, written like `"10s"`.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct PositiveDuration(pub Duration);

impl TryFrom<toml::Value> for PositiveDuration {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let Some(duration) = value.as_str().and_then(parse_duration) else {
            return Err("is not a duration. \
                        Write it in quotes with a unit, like \"10s\", \"5m\", \"2h\" or \"90d\"");
        };
        if duration.is_zero() || duration > MAX_DURATION {
            return Err("must be above zero and within 100 years");
        }
        Ok(Self(duration))
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    // A capital M could be meant for minutes, and would be read as months.
    if text.contains('M') {
        return None;
    }
    humantime::parse_duration(text).ok()
}

/// A duration, or `"off"`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct DurationOrOff(pub Option<Duration>);

impl TryFrom<toml::Value> for DurationOrOff {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let is_off = value.as_str() == Some("off") || value.as_bool() == Some(false);
        if is_off {
            return Ok(Self(None));
        }

        match PositiveDuration::try_from(value) {
            Ok(PositiveDuration(duration)) => Ok(Self(Some(duration))),
            Err(problem) => Err(format!("{problem}, or \"off\"")),
        }
    }
}

/// A date and time with a zone, in quotes or without.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct DateTime(pub Timestamp);

impl TryFrom<toml::Value> for DateTime {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let problem = "needs a date, a time and a zone. Write it like 2027-01-31T00:00:00Z";
        let text = match value {
            toml::Value::Datetime(datetime) => datetime.to_string(),
            toml::Value::String(text) => text,
            _ => return Err(problem),
        };
        text.parse().map(Self).map_err(|_| problem)
    }
}

/// An `http` or `https` URL.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            _ => Err("is not a URL. Write it in full, like \"https://example.com/path\""),
        }
    }
}

/// Keys with dots between them. A key can hold a blank, as in `metadata.Order ID`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(pub String);

/// What other tools use for lists, alternatives and templates. Here it would be read as part of a
/// key.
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

// The functions below are for `#[serde(deserialize_with)]`.

pub fn duration<'de, D: Deserializer<'de>>(toml: D) -> Result<Duration, D::Error> {
    let PositiveDuration(duration) = PositiveDuration::deserialize(toml)?;
    Ok(duration)
}

/// A list of the waits between attempts.
pub fn schedule<'de, D: Deserializer<'de>>(toml: D) -> Result<RetrySchedule, D::Error> {
    let waits = Vec::<PositiveDuration>::deserialize(toml)?;
    Ok(RetrySchedule(
        waits.into_iter().map(|wait| wait.0).collect(),
    ))
}

/// A number of bytes, written like `"1MiB"`.
pub fn size<'de, D: Deserializer<'de>>(toml: D) -> Result<usize, D::Error> {
    let problem = "is not a size from 100B to 1GiB. Write it with a unit, like \"1MiB\"";
    match ByteSize::deserialize(toml) {
        Ok(ByteSize(bytes)) if SIZES.contains(&bytes) => Ok(bytes as usize),
        _ => Err(D::Error::custom(problem)),
    }
}

/// A share, from 0 to 1.
pub fn ratio<'de, D: Deserializer<'de>>(toml: D) -> Result<f64, D::Error> {
    let problem = "is not a number from 0 to 1. Write it like 0.1 for one in ten";
    match f64::deserialize(toml) {
        Ok(ratio) if (0.0..=1.0).contains(&ratio) => Ok(ratio),
        _ => Err(D::Error::custom(problem)),
    }
}

/// An address to listen on.
pub fn address<'de, D: Deserializer<'de>>(toml: D) -> Result<SocketAddr, D::Error> {
    let invalid = || D::Error::custom("is not an address and port. Write it like \"0.0.0.0:8080\"");

    let text = String::deserialize(toml).map_err(|_| invalid())?;
    let addresses = text.trim().to_socket_addrs().map_err(|_| invalid())?;
    // A name such as `localhost` can have several. IPv4 sorts first.
    addresses.min().ok_or_else(invalid)
}

pub fn is_on_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}
