//! Stripe's events through the real translation and merge, in memory.

mod any_order;
mod fuzz;
mod traps;

use std::collections::HashMap;

use super::Stripe;
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::book::{Book, Proof};
use crate::domain::doubt::{DoubtKind, doubts};
use crate::domain::evidence::Evidence;
use crate::domain::ledger::Movement;
use crate::domain::message::{Announce, Cause};
use crate::domain::state::{Amounts, State};
use crate::providers::{Meaning, Provider, StoredEvent};

const RECEIVED_AT: Timestamp = Timestamp::UNIX_EPOCH;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn stored(body: &[u8]) -> StoredEvent<'_> {
    StoredEvent {
        body,
        mode: Mode::Test,
        received_at: RECEIVED_AT,
        reference_from: Some("metadata.order_id"),
    }
}

/// An audit compares fresh evidence with the stored one, so storing must lose nothing.
fn as_stored(evidence: Evidence) -> Evidence {
    assert_eq!(
        serde_json::from_str::<Evidence>(&serde_json::to_string(&evidence).unwrap()).unwrap(),
        evidence
    );
    evidence
}

fn evidence(body: &[u8]) -> Evidence {
    match Stripe.translate(&stored(body)) {
        Ok(Meaning::Proves(evidence)) => as_stored(evidence),
        other => panic!("{other:?} from {}", String::from_utf8_lossy(body)),
    }
}

/// Where the events of one payment have led.
#[derive(Debug, PartialEq)]
struct End {
    state: State,
    doubts: Vec<DoubtKind>,
    waiting: bool,
}

/// Applies each batch in a book of its own, with the payments stored and read back between them.
fn play<'a>(batches: impl IntoIterator<Item = &'a [&'a Evidence]>) -> End {
    let account = Account { provider: "stripe".into(), name: "default".into(), mode: Mode::Test };
    let announce = Announce { cause: Cause::Webhook, from: Some(Timestamp::MAX_UTC) };
    let (mut book, mut ledger, mut applied) =
        (Book::new(HashMap::new(), RECEIVED_AT), Amounts::default(), Vec::new());
    for batch in batches {
        for &evidence in batch {
            book.apply(
                &account,
                &Proof { inbox_id: applied.len() as i64, evidence: evidence.clone() },
                announce,
            )
            .unwrap();
            applied.push(evidence);
        }
        book.transfers
            .iter()
            .for_each(|transfer| ledger[transfer.posting.movement] += transfer.posting.change);
        for payment in book.payments.values_mut() {
            payment.memory = serde_json::from_str(&serde_json::to_string(&payment.memory).unwrap()).unwrap();
            payment.items = serde_json::from_str(&serde_json::to_string(&payment.items).unwrap()).unwrap();
        }
        let histories = book.histories;
        book = Book::new(book.payments, RECEIVED_AT);
        book.histories = histories;
    }

    let payments: Vec<_> = book.payments.iter().filter(|(_, payment)| payment.alias_of.is_none()).collect();
    let [(key, payment)] = payments[..] else { panic!("not one payment: {payments:#?}") };
    assert_eq!(ledger, payment.state.amounts, "the ledger follows the state");
    let early: Vec<Movement> = applied.iter().filter_map(|evidence| evidence.dependent_movement()).collect();
    End {
        state: payment.state.clone(),
        doubts: doubts(&payment.memory.facts).iter().map(|doubt| doubt.kind).collect(),
        waiting: early.into_iter().any(|movement| book.keeps_waiting(key, movement)),
    }
}
