//! Finds each event's ID and type where a [`Scheme`] says that they are.

use std::borrow::Cow;

use crate::providers::content::{VolatileFields, content_hash};
use crate::providers::envelope::LARGEST_BATCH;
use crate::providers::hmac_scheme::{Scheme, Source};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::{Envelope, VerifiedRequest};

pub fn envelopes(scheme: &Scheme, received: &VerifiedRequest) -> Vec<Envelope> {
    let body = received.body;
    let Some(pointer) = &scheme.batch else {
        return vec![envelope(scheme, received, body)];
    };
    match Object::parse(body).and_then(|batch| batch.at(pointer, |events| events.list())) {
        Ok(events) if (1..=LARGEST_BATCH).contains(&events.len()) => {
            let parts = events.iter().map(|event| event.get().as_bytes());
            parts
                .map(|part| envelope(scheme, received, part).within(body, part))
                .collect()
        }
        _ => vec![Envelope::unreadable(body)],
    }
}

fn envelope(scheme: &Scheme, received: &VerifiedRequest, payload: &[u8]) -> Envelope {
    let in_form = json_in_form(payload);
    let event = Object::parse(in_form.as_deref().map_or(payload, str::as_bytes)).ok();
    let first = |sources: &[Source]| {
        let read = |source: &Source| match source {
            Source::Header(name) => received.headers.get(name).cloned(),
            Source::Pointer(pointer) => event.as_ref()?.at(pointer, |field| field.scalar()).ok(),
            Source::Entry(_) | Source::Hash => None,
        };
        sources
            .iter()
            .filter_map(read)
            .find(|text| is_usable_id(text))
    };
    let parts: Vec<String> = scheme
        .event_type
        .iter()
        .filter_map(|part| first(&part.0))
        .collect();
    let event_type = if parts.is_empty() {
        "event".to_owned()
    } else {
        parts.join(".")
    };
    match first(&scheme.id) {
        Some(id) => {
            let volatile: Vec<&str> = scheme.volatile.iter().map(String::as_str).collect();
            Envelope::new(
                id,
                Some(event_type),
                content_hash(
                    payload,
                    &VolatileFields {
                        at_top: &volatile,
                        anywhere: &[],
                    },
                ),
            )
        }
        None if scheme.id.contains(&Source::Hash) => Envelope::by_content(event_type, payload),
        None => Envelope::unreadable(payload),
    }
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
