//! A request that is not yet trusted, the signature in it, and the reasons to refuse it.

use bytes::Bytes;
use http::HeaderMap;

use super::envelope::Headers;
use super::key::Key;
use crate::domain::refused::RefusalCause;

/// A request as it came in, before any check.
pub struct WebhookRequest<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a Bytes,
}

impl<'a> WebhookRequest<'a> {
    /// The first value of a header that must be there.
    pub(super) fn header(&self, name: &str) -> Result<&'a str, Refusal> {
        let Some(value) = self.headers.get(name) else {
            return Err(Refusal::NoHeader(name.to_owned()));
        };
        value
            .to_str()
            .map_err(|_| Refusal::malformed(name, "is not ASCII"))
    }

    /// Copies the named headers for storing. Missing and unreadable ones are left out.
    pub(super) fn copy_headers(&self, names: &[&str]) -> Headers {
        let mut copied = Headers::new();
        for name in names {
            if let Ok(value) = self.header(name) {
                copied.insert(name.to_ascii_lowercase(), value.to_owned());
            }
        }
        copied
    }
}

/// The values of a header's entries that begin with `prefix`, such as `t=` in `t=1,v1=ab`.
pub(super) fn header_values<'a>(
    header: &'a str,
    separator: char,
    prefix: &'static str,
) -> impl Iterator<Item = &'a str> {
    let entries = header.split(separator);
    entries.filter_map(move |entry| entry.trim().strip_prefix(prefix))
}

/// The signing time in a header of entries, such as the `t` of `t=1700000000,v1=…`.
pub(super) struct SigningTime<'a> {
    /// As it is written, which is how it was signed.
    pub text: &'a str,
    pub unix_seconds: i64,
}

impl<'a> SigningTime<'a> {
    /// Reads the first entry with this prefix, such as `t=`. An error says what the header has.
    pub(super) fn in_header(
        header: &'a str,
        separator: char,
        prefix: &'static str,
    ) -> Result<Self, String> {
        let entry = prefix.trim_end_matches('=');
        let Some(text) = header_values(header, separator, prefix).next() else {
            return Err(format!("has no {entry} entry"));
        };
        let Ok(unix_seconds) = text.parse() else {
            return Err(format!("has a {entry} that is not a Unix time"));
        };
        Ok(Self { text, unix_seconds })
    }
}

/// A signature as its provider read it from a request. It has not been checked yet.
pub struct RequestSignature<'a> {
    /// The signing time in Unix seconds, where the signature covers one.
    pub signed_at: Option<i64>,
    /// The headers that may be stored with the body.
    pub headers: Headers,
    /// The signature's ID, where it would also fit a forged body. It then counts for one only.
    pub single_use: Option<String>,
    /// All that is signed, where that has a time but not the event's ID. A replay is known by it.
    pub fingerprint: Option<String>,
    /// The certificate that the request says it was signed with. It is only ever shown, to explain
    /// a refusal.
    pub certificate_id: Option<String>,
    /// Whether the signature was made with this key.
    pub matches: Box<dyn Fn(&Key) -> bool + 'a>,
}

impl<'a> RequestSignature<'a> {
    pub(super) fn new(
        signed_at: Option<i64>,
        headers: Headers,
        matches: impl Fn(&Key) -> bool + 'a,
    ) -> Self {
        Self {
            signed_at,
            headers,
            single_use: None,
            fingerprint: None,
            certificate_id: None,
            matches: Box::new(matches),
        }
    }
}

/// Why a request was refused. This goes to logs, never to the sender.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the {0} header is missing")]
    NoHeader(String),
    #[error("{0}")]
    Malformed(String),
    #[error("the Authorization header is missing, or does not hold the endpoint's basic_auth")]
    BasicAuth,
    #[error(
        "no configured key gives this signature: the secret is wrong, or the body was altered on \
         the way"
    )]
    NoMatch,
    #[error(
        "no configured certificate gives this signature, and the request names {0}: that \
         certificate is not in `secrets`, `webhook_id` is wrong, or the body was altered on the way"
    )]
    NoMatchingCertificate(String),
    #[error("it was signed with {0}, whose end date has passed")]
    ExpiredKey(String),
    #[error("the signature is right, but was made {0} s ago: it is a replay, or a clock is wrong")]
    Stale(u64),
    #[error("the signature is right, but is dated {0} s ahead: a clock is wrong")]
    Ahead(u64),
}

impl Refusal {
    pub(super) fn malformed(header: &str, problem: &str) -> Self {
        Self::Malformed(format!("the {header} header {problem}"))
    }

    /// Whether no configured key gives the signature.
    pub fn is_no_match(&self) -> bool {
        self.cause() == RefusalCause::NoMatch
    }

    /// The kind of refusal without its details, as it is counted.
    pub fn cause(&self) -> RefusalCause {
        match self {
            Self::NoHeader(_) => RefusalCause::NoHeader,
            Self::Malformed(_) => RefusalCause::Malformed,
            Self::BasicAuth => RefusalCause::BasicAuth,
            Self::NoMatch | Self::NoMatchingCertificate(_) => RefusalCause::NoMatch,
            Self::ExpiredKey(_) => RefusalCause::ExpiredKey,
            Self::Stale(_) => RefusalCause::Stale,
            Self::Ahead(_) => RefusalCause::Ahead,
        }
    }
}
