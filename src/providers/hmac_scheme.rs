//! The description of one sender's method.

use std::time::Duration;

use http::HeaderName;
use serde::Deserialize;

use super::profile::Profile;

pub(super) const PROFILE: Profile = Profile {
    books: false,
    free_secrets: true,
    ..Profile::UNTIMED
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    pub(super) header: String,
    /// Between several signatures.
    pub(super) separator: Option<char>,
    #[serde(default)]
    pub(super) prefix: String,
    #[serde(default)]
    pub(super) prefix_optional: bool,
    #[serde(default)]
    pub(super) algorithm: Algorithm,
    #[serde(default)]
    pub(super) encoding: Encoding,
    /// The ways in which the secret may give the key.
    #[serde(default = "as_text")]
    pub(super) key: Vec<KeyForm>,
    #[serde(default = "body_alone")]
    pub(super) signed: String,
    pub(super) timestamp: Option<Clock>,
    /// The first that is there stands.
    #[serde(default = "by_hash")]
    pub(super) id: Vec<Source>,
    /// Joined by dots. Each part is the first of its sources that is there.
    #[serde(default, rename = "type")]
    pub(super) event_type: Vec<Alternatives>,
    /// A pointer to the list of events.
    pub(super) batch: Option<String>,
    /// Top-level fields that change between deliveries of one event.
    #[serde(default)]
    pub(super) volatile: Vec<String>,
    pub(super) handshake: Option<Handshake>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handshake {
    Slack,
    Zoom,
    #[serde(rename = "woocommerce")]
    WooCommerce,
}

fn as_text() -> Vec<KeyForm> {
    vec![KeyForm::Text]
}

fn body_alone() -> String {
    "{body}".to_owned()
}

fn by_hash() -> Vec<Source> {
    vec![Source::Hash]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Hex,
    Base64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyForm {
    Text,
    Base64,
    Hex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    #[serde(rename = "s")]
    Seconds,
    #[serde(rename = "ms")]
    Milliseconds,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { from = \"X-Timestamp\" }"
)]
pub(super) struct Clock {
    pub from: Source,
    #[serde(default)]
    pub unit: Unit,
    /// Off for a sender that may repeat the first attempt's time, whose window is then a week.
    #[serde(default = "yes")]
    pub check_age: bool,
}

impl Clock {
    fn tolerance(&self) -> Duration {
        match self.from {
            // Longer than any preset's sender retries.
            _ if !self.check_age => Duration::from_secs(7 * 86_400),
            // A time in the body is that of the attempt itself, so its window is narrower.
            Source::Pointer(_) => Duration::from_secs(60),
            _ => Duration::from_secs(300),
        }
    }
}

fn yes() -> bool {
    true
}

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub(super) enum Source {
    Header(String),
    Pointer(String),
    /// The entry of the signature header that has this prefix or, with none, the first.
    Entry(String),
    Hash,
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(
            match (text.trim(), text.trim().strip_prefix("signature:")) {
                (_, Some(prefix)) => Self::Entry(prefix.to_owned()),
                ("hash", _) => Self::Hash,
                (pointer, _) if pointer.starts_with('/') => Self::Pointer(pointer.to_owned()),
                (name, _) => Self::Header(header_name(name)?),
            },
        )
    }
}

/// Its value is stored, so it cannot be one that holds credentials.
fn header_name(name: &str) -> Result<String, &'static str> {
    let name = name
        .parse::<HeaderName>()
        .map_err(|_| "is neither a header's name nor a JSON pointer such as \"/id\"")?;
    match name.as_str() {
        "cookie" | "authorization" | "proxy-authorization" => {
            Err("is a header that holds credentials, and would be stored")
        }
        name => Ok(name.to_owned()),
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Alternatives(pub Vec<Source>);

impl TryFrom<String> for Alternatives {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.split('|')
            .map(|source| source.to_owned().try_into())
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Scheme {
    pub fn profile(&self) -> Profile {
        let has_unsigned = |sources: &[Source]| {
            sources
                .iter()
                .any(|source| matches!(source, Source::Header(_)))
        };
        // The hash covers the type, so an unsigned type can make a new event too.
        let unsigned_type = self.id.contains(&Source::Hash)
            && self.event_type.iter().any(|part| has_unsigned(&part.0));
        Profile {
            signs_time: self.timestamp.is_some(),
            signs_id: self.signed.contains("{id}") || !(has_unsigned(&self.id) || unsigned_type),
            tolerance: self.timestamp.as_ref().map(Clock::tolerance),
            batches: self.batch.is_some(),
            ..PROFILE
        }
    }

    /// Refuses a description that would seem to check what it does not.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let clock = self.timestamp.as_ref().map(|clock| &clock.from);
        let literals = ["{body}", "{ts}", "{id}"]
            .iter()
            .fold(self.signed.clone(), |text, name| text.replace(name, ""));
        let types = self.event_type.iter().flat_map(|part| &part.0);
        let problems = [
            (
                self.header.parse::<HeaderName>().is_err(),
                "has a `header` that is not a header's name",
            ),
            (
                !self.signed.contains("{body}"),
                "must have {body} in `signed`, or the body would not be verified",
            ),
            (
                literals.contains(['{', '}']),
                "can have only {body}, {ts} and {id} in `signed`",
            ),
            (
                clock == Some(&Source::Hash),
                "cannot take its timestamp from the hash",
            ),
            (
                matches!(clock, Some(Source::Header(_) | Source::Entry(_)))
                    != self.signed.contains("{ts}"),
                "needs both or neither of {ts} in `signed` and a `timestamp` from a header",
            ),
            (
                self.signed.contains("{id}") && !matches!(self.id[..], [Source::Header(_)]),
                "signs {id}, so `id` must be one header",
            ),
            (
                self.id.is_empty() || self.key.is_empty(),
                "has an empty `id` or `key`",
            ),
            (
                self.id
                    .iter()
                    .any(|source| matches!(source, Source::Entry(_)))
                    || types
                        .clone()
                        .any(|source| matches!(source, Source::Entry(_) | Source::Hash)),
                "can take `id` only from a header, a pointer or the hash, and `type` from a header or a pointer",
            ),
            (
                self.batch.is_some()
                    && self
                        .id
                        .iter()
                        .any(|source| matches!(source, Source::Header(_))),
                "has a `batch`, so each event needs an `id` of its own and not a header",
            ),
        ];
        problems
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(()), |(_, problem)| Err(problem))
    }
}
