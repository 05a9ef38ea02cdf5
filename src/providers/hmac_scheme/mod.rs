//! The description of how a sender signs and names its events: a preset, or an endpoint's `hmac`
//! setting. It is only data. [`super::hmac`] acts on it.

mod check;
mod source;

use std::time::Duration;

use serde::Deserialize;

use super::profile::Profile;
pub use source::RequestPart;
use source::TypePart;

/// What holds for every sender that a [`Scheme`] describes.
pub(super) const BASE_PROFILE: Profile = Profile {
    is_booked: false,
    secrets_may_hold_blanks: true,
    ..Profile::UNTIMED
};

const USUAL_TOLERANCE: Duration = Duration::from_secs(300);
/// A time in the body is that of the attempt itself, so its window is narrower.
const TOLERANCE_OF_TIME_IN_BODY: Duration = Duration::from_secs(60);
/// A week, which is longer than any preset's sender retries.
const TOLERANCE_OF_REPEATED_TIME: Duration = Duration::from_secs(7 * 86_400);

/// One sender's method. The field names are those of the configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scheme {
    /// The header that holds the signature.
    pub(super) header: String,
    /// What stands between several entries of that header.
    pub(super) separator: Option<char>,
    /// What stands before each signature, such as `sha256=`.
    #[serde(default)]
    pub(super) prefix: String,
    #[serde(default)]
    pub(super) prefix_optional: bool,
    #[serde(default)]
    pub(super) algorithm: Algorithm,
    #[serde(default)]
    pub(super) encoding: Encoding,
    /// The ways in which the secret may give the key.
    #[serde(default = "default_key")]
    pub(super) key: Vec<KeyForm>,
    /// The signed text, with the placeholders `{body}`, `{ts}` and `{id}`.
    #[serde(default = "default_signed")]
    pub(super) signed: String,
    pub(super) timestamp: Option<SigningTime>,
    /// Where the event's ID is. The first source that is there counts.
    #[serde(default = "default_id")]
    pub(super) id: Vec<RequestPart>,
    /// The parts of the event's type, which are joined by dots.
    #[serde(default, rename = "type")]
    pub(super) event_type: Vec<TypePart>,
    /// Where the ID of the event's object is. The first pointer that is there counts.
    #[serde(default)]
    pub(super) object: Vec<RequestPart>,
    /// A JSON pointer to the list of events.
    pub(super) batch: Option<String>,
    /// Top-level fields that change between deliveries of one event.
    #[serde(default)]
    pub(super) volatile: Vec<String>,
    pub(super) handshake: Option<Handshake>,
}

fn default_key() -> Vec<KeyForm> {
    vec![KeyForm::Text]
}

fn default_signed() -> String {
    "{body}".to_owned()
}

fn default_id() -> Vec<RequestPart> {
    vec![RequestPart::Hash]
}

impl Scheme {
    /// The profile of a sender with this method.
    pub fn profile(&self) -> Profile {
        Profile {
            signs_time: self.timestamp.is_some(),
            signs_id: self.signs_identity(),
            tolerance: self.timestamp.as_ref().map(SigningTime::tolerance),
            refusal_blocks_others: self.batch.is_some(),
            ..BASE_PROFILE
        }
    }

    /// Whether the signature covers all that an event's key is made from. It covers the body, and
    /// a header only through a placeholder.
    fn signs_identity(&self) -> bool {
        if self.signed.contains("{id}") {
            return true;
        }
        if self.id.iter().any(RequestPart::is_header) {
            return false;
        }
        // The hash covers the type, so an unsigned type can make a new event too.
        let has_unsigned_type = self.type_sources().any(RequestPart::is_header);
        !(self.id.contains(&RequestPart::Hash) && has_unsigned_type)
    }

    /// The header whose value stands for `{id}` in the signed text.
    pub(super) fn signed_id_header(&self) -> Option<&str> {
        match &self.id[..] {
            [RequestPart::Header(name)] if self.signed.contains("{id}") => Some(name),
            _ => None,
        }
    }

    /// The headers that the ID, the type or the time are taken from.
    pub(super) fn source_headers(&self) -> Vec<&str> {
        self.id
            .iter()
            .chain(self.type_sources())
            .chain(self.time_source())
            .filter_map(RequestPart::header_name)
            .collect()
    }

    fn type_sources(&self) -> impl Iterator<Item = &RequestPart> {
        self.event_type.iter().flat_map(|part| &part.sources)
    }

    fn time_source(&self) -> Option<&RequestPart> {
        self.timestamp.as_ref().map(|timestamp| &timestamp.from)
    }
}

/// The hash function of the HMAC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    #[default]
    Sha256,
    Sha512,
}

/// How the signature is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Hex,
    Base64,
}

/// How the secret gives the bytes of the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyForm {
    Text,
    Base64,
    Hex,
}

/// Whose check of a new URL is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handshake {
    Slack,
    Zoom,
    #[serde(rename = "woocommerce")]
    WooCommerce,
}

/// Where the signing time is, and how it is counted.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { from = \"X-Timestamp\" }"
)]
pub struct SigningTime {
    pub from: RequestPart,
    #[serde(default)]
    pub unit: Unit,
    /// Off for a sender that may repeat the first attempt's time, whose window is then a week.
    #[serde(default = "default_check_age")]
    check_age: bool,
}

fn default_check_age() -> bool {
    true
}

impl SigningTime {
    fn tolerance(&self) -> Duration {
        if !self.check_age {
            return TOLERANCE_OF_REPEATED_TIME;
        }
        match self.from {
            RequestPart::Pointer(_) => TOLERANCE_OF_TIME_IN_BODY,
            _ => USUAL_TOLERANCE,
        }
    }
}

/// What a signing time counts since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Unit {
    #[default]
    #[serde(rename = "s")]
    Seconds,
    #[serde(rename = "ms")]
    Milliseconds,
}
