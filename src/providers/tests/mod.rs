//! Each provider's events through the real translation and merge, in memory.

mod any_order;
mod fuzz;
mod others;
mod stripe;

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::settings::Capture;
use super::{Meaning, Provider, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::ledger::Movement;
use crate::domain::payment::batch::{PaymentBatch, SourcedFacts};
use crate::domain::payment::doubt::{DoubtKind, doubts};
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::payment::state::{Amounts, State};
use crate::providers::endpoint::Endpoint;
use crate::testkit::provider::Dialect;

const RECEIVED_AT: Timestamp = Timestamp::UNIX_EPOCH;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn provider(dialect: Dialect) -> &'static dyn Provider {
    super::named(dialect.name()).unwrap()
}

fn stored(dialect: Dialect, body: &[u8]) -> StoredEvent<'_> {
    let automatic = dialect
        == Dialect::Adyen {
            automatic_capture: true,
        };
    StoredEvent {
        reference_from: Some(match dialect {
            Dialect::Paddle => "custom_data.order_id",
            Dialect::Razorpay => "notes.order_id",
            _ => "metadata.order_id",
        }),
        capture: Some(if automatic {
            Capture::Automatic
        } else {
            Capture::Manual
        }),
        ..StoredEvent::new(body, Mode::Test, RECEIVED_AT)
    }
}

fn envelopes(dialect: Dialect, body: &[u8]) -> Vec<super::Envelope> {
    let endpoint = &Endpoint::new("shop", provider(dialect), Mode::Test);
    let headers = &[("webhook-id".to_owned(), "1".to_owned())].into();
    endpoint.envelopes(headers, body)
}

/// Of each event in a request.
fn meanings(dialect: Dialect, body: &[u8]) -> Vec<Translated> {
    let translate = |event: &super::Envelope| {
        provider(dialect)
            .translator()
            .unwrap()
            .translate_event(&stored(dialect, event.payload(body)))
    };
    envelopes(dialect, body).iter().map(translate).collect()
}

/// An audit compares fresh evidence with the stored one, so storing must lose nothing.
fn as_stored(event_facts: EventFacts) -> EventFacts {
    assert_eq!(
        serde_json::from_str::<EventFacts>(&serde_json::to_string(&event_facts).unwrap()).unwrap(),
        event_facts
    );
    event_facts
}

/// What a request proves without a look-up.
fn proofs(dialect: Dialect, body: &[u8]) -> Vec<EventFacts> {
    let proof = |meaning| match meaning {
        Ok(Meaning::Facts(event_facts) | Meaning::Unconfirmed(event_facts, _)) => {
            Some(as_stored(event_facts))
        }
        Ok(Meaning::NeedsLookup(_) | Meaning::NoPayment | Meaning::Unbooked(_)) => None,
        other => panic!("{other:?} from {}", String::from_utf8_lossy(body)),
    };
    meanings(dialect, body)
        .into_iter()
        .filter_map(proof)
        .collect()
}

#[track_caller]
fn in_every_order(dialect: Dialect, events: &[Value]) -> End {
    let events: Vec<_> = events
        .iter()
        .flat_map(|event| proofs(dialect, event.to_string().as_bytes()))
        .collect();
    let ends = events
        .iter()
        .permutations(events.len())
        .map(|order| play(order.chunks(1)));
    ends.dedup()
        .exactly_one()
        .unwrap_or_else(|ends| panic!("the order matters: {:#?}", ends.collect_vec()))
}

/// Expects `[captured, refunded, disputed]`, with no doubt and nothing waiting.
#[track_caller]
fn settles(dialect: Dialect, events: &[Value], status: &str, amounts: [i64; 3]) {
    let End {
        state,
        doubts,
        waiting,
    } = in_every_order(dialect, events);
    let booked = [
        state.amounts.captured,
        state.amounts.refunded,
        state.amounts.disputed,
    ];
    assert_eq!(
        (state.status.into_str(), booked, doubts, waiting),
        (status, amounts, vec![], false)
    );
}

/// Where the events of one payment have led.
#[derive(Debug, PartialEq)]
struct End {
    state: State,
    doubts: Vec<DoubtKind>,
    waiting: bool,
}

/// Applies each batch in a book of its own, with the payments stored and read back between them.
fn play<'a>(batches: impl IntoIterator<Item = &'a [&'a EventFacts]>) -> End {
    let account = Account {
        provider: "stripe".into(),
        name: "default".into(),
        mode: Mode::Test,
    };
    let announce = AnnouncePolicy::nothing(Cause::Webhook);
    let (mut book, mut ledger, mut applied) = (
        PaymentBatch::new(HashMap::new(), RECEIVED_AT),
        Amounts::default(),
        Vec::new(),
    );
    for batch in batches {
        for &event_facts in batch {
            book.apply(
                &account,
                &SourcedFacts {
                    inbox_id: applied.len() as i64,
                    event_facts: event_facts.clone(),
                },
                announce,
            )
            .unwrap();
            applied.push(event_facts);
        }
        book.transfers
            .iter()
            .for_each(|transfer| ledger[transfer.posting.movement] += transfer.posting.change);
        for payment in book.payments.values_mut() {
            payment.record =
                serde_json::from_str(&serde_json::to_string(&payment.record).unwrap()).unwrap();
            payment.items =
                serde_json::from_str(&serde_json::to_string(&payment.items).unwrap()).unwrap();
        }
        let histories = book.histories;
        book = PaymentBatch::new(book.payments, RECEIVED_AT);
        book.histories = histories;
    }

    let payments: Vec<_> = book
        .payments
        .iter()
        .filter(|(_, payment)| payment.alias_of.is_none())
        .collect();
    let [(key, payment)] = payments[..] else {
        panic!("not one payment: {payments:#?}")
    };
    assert_eq!(
        ledger, payment.state.amounts,
        "the ledger follows the state"
    );
    let early: Vec<Movement> = applied
        .iter()
        .filter_map(|event_facts| event_facts.dependent_movement())
        .collect();
    End {
        state: payment.state.clone(),
        doubts: doubts(&payment.record.facts)
            .iter()
            .map(|doubt| doubt.kind)
            .collect(),
        waiting: early
            .into_iter()
            .any(|movement| book.keeps_waiting(key, movement)),
    }
}
