//! Reads a query of Stripe's search language, as far as one clause about metadata.

use super::refusals::invalid_parameter;
use crate::testkit::provider::stand_ins::common::Refusal;

/// `metadata["KEY"]:"VALUE"`.
pub struct MetadataClause {
    pub key: String,
    pub value: String,
}

impl MetadataClause {
    pub fn parse(query: &str) -> Result<Self, Refusal> {
        Self::read(query).ok_or_else(|| invalid_parameter("query"))
    }

    fn read(query: &str) -> Option<Self> {
        let (key, rest) = read_string(query.strip_prefix("metadata[")?)?;
        let (value, rest) = read_string(rest.strip_prefix("]:")?)?;
        rest.is_empty().then_some(Self { key, value })
    }
}

/// The quoted string that the text begins with, and what follows it. A backslash escapes the next
/// character.
fn read_string(text: &str) -> Option<(String, &str)> {
    let mut characters = text.strip_prefix('"')?.chars();
    let mut string = String::new();
    loop {
        match characters.next()? {
            '"' => return Some((string, characters.as_str())),
            '\\' => string.push(characters.next()?),
            plain => string.push(plain),
        }
    }
}
