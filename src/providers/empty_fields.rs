//! Compares events without their empty fields. A sender may write a field without a value in one
//! delivery of an event, and leave it out of the next.

use serde_json::Value;

use super::content_hash::{VolatileFields, content_hash};
use super::endpoint::Endpoint;
use super::envelope::{Envelope, Headers};

/// The content hash that `payload` would have without its empty fields. `payload` is one version
/// of the event in `envelope`. `None` if it is not JSON.
pub fn hash_without_empty_fields(
    endpoint: &Endpoint,
    headers: &Headers,
    envelope: &Envelope,
    payload: &[u8],
) -> Option<[u8; 32]> {
    let event = serde_json::from_slice(payload).ok()?;
    let body = without_empty_fields(event).to_string().into_bytes();

    // A provider reads whole requests, which one event of a batch is not.
    if envelope.part.is_some() {
        return Some(content_hash(&body, &VolatileFields::NONE));
    }

    // The provider's own hash also leaves out the fields that change between deliveries.
    let envelopes = endpoint.envelopes(headers, &body);
    Some(envelopes.first()?.content_hash)
}

/// Drops each field that is null, or an empty text, list or object, at any depth. A list keeps its
/// elements, since their places count.
pub fn without_empty_fields(value: Value) -> Value {
    match value {
        Value::Array(elements) => elements.into_iter().map(without_empty_fields).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, without_empty_fields(value)))
            .filter(|(_, value)| !is_empty(value))
            .collect(),
        scalar => scalar,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
