//! Platform and management webhooks, which sign their whole body.

use super::catalog::PLATFORM_TYPES;
use crate::domain::account::Mode;
use crate::domain::payment::question::Unbooked;
use crate::providers::json::Object;
use crate::providers::{Envelope, Meaning};

pub fn envelope(body: &[u8]) -> Envelope {
    match Object::parse(body).ok().as_ref().and_then(event_type) {
        Some(event_type) => Envelope::by_content(event_type, body),
        None => Envelope::unreadable(body),
    }
}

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
    let id = event
        .at("/data/id", |field| field.id())
        .unwrap_or(event_type);
    Meaning::Unbooked(Unbooked {
        id,
        money: None,
        cause,
    })
}

/// Classic platforms have their own name for it.
fn event_type(event: &Object) -> Option<String> {
    event
        .get("type")
        .id()
        .or_else(|_| event.get("eventType").id())
        .ok()
}
