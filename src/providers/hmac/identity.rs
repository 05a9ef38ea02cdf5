//! Finds each event's ID, type and object where a [`Scheme`] says that they are.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::envelope::{LARGEST_BATCH, UNNAMED_EVENT_TYPE};
use crate::providers::hmac_scheme::{RequestPart, Scheme};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::{Envelope, Headers, VerifiedRequest};

/// The request's one event, or each event of its batch.
pub fn envelopes(scheme: &Scheme, request: &VerifiedRequest) -> Vec<Envelope> {
    let body = request.body;
    let Some(pointer) = &scheme.batch else {
        return vec![envelope(scheme, request.headers, body)];
    };
    let Some(events) = events_of_batch(body, pointer) else {
        return vec![Envelope::unreadable(body)];
    };

    let payloads = events.iter().map(|event| event.get().as_bytes());
    payloads
        .map(|payload| envelope(scheme, request.headers, payload).within(body, payload))
        .collect()
}

/// `None` if the list is missing, empty or too long.
fn events_of_batch<'a>(body: &'a [u8], pointer: &str) -> Option<Vec<&'a RawValue>> {
    let batch = Object::parse(body).ok()?;
    let events = batch.at(pointer, |events| events.list()).ok()?;
    if events.is_empty() || events.len() > LARGEST_BATCH {
        return None;
    }
    Some(events)
}

fn envelope(scheme: &Scheme, headers: &Headers, payload: &[u8]) -> Envelope {
    let form_field = json_in_form(payload);
    let json = form_field.as_deref().map_or(payload, str::as_bytes);
    let event = Event {
        headers,
        fields: Object::parse(json).ok(),
    };
    let event_type = event.type_under(scheme);

    let identified = match event.first_usable(&scheme.id) {
        Some(event_id) => Envelope::new(event_id, Some(event_type), hash(scheme, payload)),
        None if scheme.id.contains(&RequestPart::Hash) => Envelope::by_content(event_type, payload),
        None => return Envelope::unreadable(payload),
    };
    Envelope {
        object_id: event.first_usable(&scheme.object),
        ..identified
    }
}

fn hash(scheme: &Scheme, payload: &[u8]) -> [u8; 32] {
    let names: Vec<&str> = scheme.volatile.iter().map(String::as_str).collect();
    let volatile = VolatileFields {
        at_top: &names,
        anywhere: &[],
    };
    content_hash(payload, &volatile)
}

/// GitHub by default, and Slack for a button, send a form whose field `payload` holds the event.
fn json_in_form(body: &[u8]) -> Option<Cow<'_, str>> {
    if body.trim_ascii_start().starts_with(b"{") {
        return None;
    }
    url::form_urlencoded::parse(body)
        .find(|(name, _)| name == "payload")
        .map(|(_, json)| json)
}

/// All that a [`RequestPart`] can be read from.
struct Event<'a> {
    headers: &'a Headers,
    /// `None` if the event is not a JSON object.
    fields: Option<Object<'a>>,
}

impl Event<'_> {
    /// The parts of the type that are there, joined by dots.
    fn type_under(&self, scheme: &Scheme) -> String {
        let parts: Vec<String> = scheme
            .event_type
            .iter()
            .filter_map(|part| self.first_usable(&part.sources))
            .collect();
        if parts.is_empty() {
            return UNNAMED_EVENT_TYPE.to_owned();
        }
        parts.join(".")
    }

    fn first_usable(&self, sources: &[RequestPart]) -> Option<String> {
        sources
            .iter()
            .filter_map(|source| self.read(source))
            .find(|text| is_usable_id(text))
    }

    fn read(&self, source: &RequestPart) -> Option<String> {
        match source {
            RequestPart::Header(name) => self.headers.get(name).cloned(),
            RequestPart::Pointer(pointer) => {
                let fields = self.fields.as_ref()?;
                fields.at(pointer, |field| field.scalar()).ok()
            }
            RequestPart::SignatureEntry(_) | RequestPart::Hash => None,
        }
    }
}
