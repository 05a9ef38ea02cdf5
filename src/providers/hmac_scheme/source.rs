//! Where in a request a scheme finds an ID, a type or a time.

use http::HeaderName;
use serde::Deserialize;

/// The value of a source is stored, so it cannot be one of these.
const HEADERS_WITH_CREDENTIALS: [&str; 3] = ["cookie", "authorization", "proxy-authorization"];

/// One place in a request.
#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum RequestPart {
    /// A header, by its lower-case name.
    Header(String),
    /// A JSON pointer into the event, written like `/id`.
    Pointer(String),
    /// The first entry of the signature header that has this prefix, written like `signature:t=`.
    SignatureEntry(String),
    /// The hash of the event's content, written `hash`.
    Hash,
}

impl RequestPart {
    pub fn header_name(&self) -> Option<&str> {
        match self {
            Self::Header(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_header(&self) -> bool {
        matches!(self, Self::Header(_))
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        if let Some(prefix) = text.strip_prefix("signature:") {
            return Ok(Self::SignatureEntry(prefix.to_owned()));
        }
        if text == "hash" {
            return Ok(Self::Hash);
        }
        if text.starts_with('/') {
            return Ok(Self::Pointer(text.to_owned()));
        }

        let Ok(header) = text.parse::<HeaderName>() else {
            return Err("is neither a header's name nor a JSON pointer such as \"/id\"");
        };
        if HEADERS_WITH_CREDENTIALS.contains(&header.as_str()) {
            return Err("is a header that holds credentials, and would be stored");
        }
        Ok(Self::Header(header.as_str().to_owned()))
    }
}

impl TryFrom<String> for RequestPart {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text)
    }
}

/// One part of an event's type, written like `/type|X-Event`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct TypePart {
    /// The first source that is there counts.
    pub sources: Vec<RequestPart>,
}

impl TryFrom<String> for TypePart {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let sources = text.split('|').map(RequestPart::parse);
        Ok(Self {
            sources: sources.collect::<Result<_, _>>()?,
        })
    }
}
