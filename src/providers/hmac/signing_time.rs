//! Finds the signing time where a [`Scheme`] says that it is.

use crate::providers::hmac_scheme::{RequestPart, Scheme, Unit};
use crate::providers::json::Object;
use crate::providers::signature::{Refusal, WebhookRequest};

/// A signing time that was sent in a header.
#[derive(Clone, Copy)]
pub struct HeaderTime<'a> {
    /// As it was written, which is what the signature covers.
    pub text: &'a str,
    pub unix_seconds: i64,
}

/// The time in a header of its own, or among the `entries` of the signature header. `None` if the
/// scheme has it in neither.
pub fn in_headers<'a>(
    scheme: &Scheme,
    request: &WebhookRequest<'a>,
    entries: &[&'a str],
) -> Result<Option<HeaderTime<'a>>, Refusal> {
    let Some(timestamp) = &scheme.timestamp else {
        return Ok(None);
    };
    let text = match &timestamp.from {
        RequestPart::Header(name) => request.header(name)?,
        RequestPart::SignatureEntry(prefix) => entries
            .iter()
            .find_map(|entry| entry.strip_prefix(prefix.as_str()))
            .ok_or_else(|| Refusal::malformed(&scheme.header, "has no time"))?,
        RequestPart::Pointer(_) | RequestPart::Hash => return Ok(None),
    };
    let unix_seconds = parse(text, timestamp.unit)?;
    Ok(Some(HeaderTime { text, unix_seconds }))
}

/// The time in a verified body, in Unix seconds. `None` if the scheme has it elsewhere.
pub fn in_body(scheme: &Scheme, body: &[u8]) -> Result<Option<i64>, Refusal> {
    let Some(timestamp) = &scheme.timestamp else {
        return Ok(None);
    };
    let RequestPart::Pointer(pointer) = &timestamp.from else {
        return Ok(None);
    };

    let text = Object::parse(body)
        .and_then(|event| event.at(pointer, |field| field.scalar()))
        .map_err(|_| Refusal::Malformed(format!("the body has no {pointer}")))?;
    Ok(Some(parse(&text, timestamp.unit)?))
}

fn parse(text: &str, unit: Unit) -> Result<i64, Refusal> {
    let count: i64 = text
        .parse()
        .map_err(|_| Refusal::Malformed("the signing time is not a whole number".to_owned()))?;
    match unit {
        Unit::Seconds => Ok(count),
        Unit::Milliseconds => Ok(count / 1000),
    }
}
