//! Platform and management webhooks, which sign their whole body and book nothing.

use super::catalog::PLATFORM_TYPES;
use crate::domain::account::Mode;
use crate::domain::payment::question::Unbooked;
use crate::providers::json::Object;
use crate::providers::{Envelope, Meaning};

/// These webhooks have no ID, so each is known by its content.
pub fn envelope(body: &[u8]) -> Envelope {
    if let Ok((event, data)) = Object::parse_with_inner(body, &["data"])
        && let Some(event_type) = event_type(&event)
    {
        return Envelope {
            object_id: data.and_then(|data| data.get("id").id().ok()),
            ..Envelope::by_content(event_type, body)
        };
    }
    Envelope::unreadable(body)
}

/// Opens a mismatch for an unknown type that has an amount, and passes over all others.
pub fn translate(event: &Object, mode: Mode) -> Meaning {
    if event.get("environment").is(mode.other().into_str()) {
        return Meaning::WrongMode;
    }
    let Some(event_type) = event_type(event) else {
        return Meaning::NoPayment;
    };

    let is_listed = PLATFORM_TYPES.get(&event_type).is_some();
    let has_amount = event.at("/data/amount", |field| field.raw()).is_ok();
    if is_listed || !has_amount {
        return Meaning::NoPayment;
    }

    let cause = format!("{event_type} has an amount, and is not a known type of event");
    let data_id = event.at("/data/id", |field| field.id());
    Meaning::Unbooked(Unbooked {
        id: data_id.unwrap_or(event_type),
        money: None,
        cause,
    })
}

fn event_type(event: &Object) -> Option<String> {
    if let Ok(event_type) = event.get("type").id() {
        return Some(event_type);
    }
    // Classic platforms have their own name for the field.
    event.get("eventType").id().ok()
}
