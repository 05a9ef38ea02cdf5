//! Takes a stand-in's webhooks and answers through the real translation.

use chrono::TimeDelta;

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::{Answers, lookup_body};
use crate::providers::endpoint::Endpoint;
use crate::providers::settings::Capture;
use crate::providers::{self, Envelope, Headers, Meaning, Provider, StoredEvent, Translated};
use crate::testkit::provider::{Dialect, RenderedStory};

pub const RECEIVED_AT: Timestamp = Timestamp::UNIX_EPOCH;

/// The real provider that a stand-in plays.
pub fn provider(dialect: Dialect) -> &'static dyn Provider {
    providers::named(dialect.name()).unwrap()
}

/// An inbox row, with the settings that fit the stand-in.
pub fn stored(dialect: Dialect, body: &[u8]) -> StoredEvent<'_> {
    let capture = match dialect {
        Dialect::Adyen {
            automatic_capture: true,
        } => Capture::Automatic,
        _ => Capture::Manual,
    };
    StoredEvent {
        reference_from: Some(dialect.test_setup().reference_from),
        capture: Some(capture),
        ..StoredEvent::new(body, Mode::Test, RECEIVED_AT)
    }
}

/// The events in a request.
pub fn envelopes(dialect: Dialect, body: &[u8]) -> Vec<Envelope> {
    let endpoint = Endpoint::new("shop", provider(dialect), Mode::Test);
    // Standard Webhooks has the event's ID in this header.
    let headers = Headers::from([("webhook-id".to_owned(), "1".to_owned())]);
    endpoint.envelopes(&headers, body)
}

/// The meaning of each event in a request.
pub fn meanings(dialect: Dialect, body: &[u8]) -> Vec<Translated> {
    let translate = |envelope: &Envelope| {
        let event = stored(dialect, envelope.payload(body));
        providers::translate_event(provider(dialect), &event)
    };
    envelopes(dialect, body).iter().map(translate).collect()
}

/// The meaning of each event in all of a payment's webhooks.
pub fn meanings_of_webhooks(dialect: Dialect, rendered: &RenderedStory) -> Vec<Translated> {
    rendered
        .webhooks
        .iter()
        .flat_map(|webhook| meanings(dialect, &webhook.body))
        .collect()
}

/// The body under which the inbox would hold these answers.
pub fn stored_lookup(answers: &Answers) -> Vec<u8> {
    let began_at = RECEIVED_AT + TimeDelta::microseconds(1_234_567);
    lookup_body(began_at, answers)
}

pub fn meaning_of_lookup(dialect: Dialect, body: &[u8]) -> Translated {
    providers::translate_lookup(provider(dialect), &stored(dialect, body))
}

/// What a request says of its payments without a look-up. Each of its events must be readable.
pub fn facts_in(dialect: Dialect, body: &[u8]) -> Vec<EventFacts> {
    let mut all_facts = Vec::new();
    for meaning in meanings(dialect, body) {
        match meaning {
            Ok(Meaning::Facts(event_facts) | Meaning::Unconfirmed(event_facts, _)) => {
                assert_survives_storing(&event_facts);
                all_facts.push(event_facts);
            }
            Ok(Meaning::NeedsLookup(_) | Meaning::NoPayment | Meaning::Unbooked(_)) => {}
            Ok(Meaning::Billing(_) | Meaning::Settlement(_)) => {}
            other => panic!("{other:?} from {}", String::from_utf8_lossy(body)),
        }
    }
    all_facts
}

/// An audit compares fresh facts with the stored ones, so storing must lose nothing.
pub fn assert_survives_storing(event_facts: &EventFacts) {
    let json = serde_json::to_string(event_facts).unwrap();
    let read_back: EventFacts = serde_json::from_str(&json).unwrap();
    assert_eq!(&read_back, event_facts);
}
