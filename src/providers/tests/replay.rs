//! Applies one payment's facts as the booking does, and says where they lead.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::translating::{RECEIVED_AT, facts_in};
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::doubt::{DoubtKind, doubts};
use crate::domain::payment::event_facts::{EventFacts, SourcedFacts};
use crate::domain::payment::state::{Amounts, PaymentState};
use crate::testkit::provider::Dialect;

/// Where the events of one payment have led.
#[derive(Debug, PartialEq)]
pub struct Ending {
    pub state: PaymentState,
    pub doubts: Vec<DoubtKind>,
    /// An event still waits for money that it depends on.
    pub is_waiting: bool,
}

impl Ending {
    /// `[captured, refunded, disputed]`.
    pub fn amounts(&self) -> [i64; 3] {
        let amounts = self.state.amounts;
        [amounts.captured, amounts.refunded, amounts.disputed]
    }
}

/// Expects this status and `[captured, refunded, disputed]` in every order of the events, with no
/// doubt and nothing waiting.
#[track_caller]
pub fn assert_settles(dialect: Dialect, events: &[Value], status: &str, amounts: [i64; 3]) {
    let ending = in_every_order(dialect, events);
    assert_eq!(ending.state.status.into_str(), status, "{ending:?}");
    assert_eq!(ending.amounts(), amounts, "{ending:?}");
    assert_eq!(ending.doubts, [], "{ending:?}");
    assert!(!ending.is_waiting, "{ending:?}");
}

/// The ending, which must be the same in every order of the events.
#[track_caller]
pub fn in_every_order(dialect: Dialect, events: &[Value]) -> Ending {
    let all_facts: Vec<EventFacts> = events
        .iter()
        .flat_map(|event| facts_in(dialect, event.to_string().as_bytes()))
        .collect();

    let orders = all_facts.iter().permutations(all_facts.len());
    let mut endings: Vec<Ending> = orders.map(|order| play(order.chunks(1))).dedup().collect();
    assert!(endings.len() == 1, "the order matters: {endings:#?}");
    endings.remove(0)
}

/// Applies each batch by itself, with the payments stored and read back between them.
pub fn play<'a>(batches: impl IntoIterator<Item = &'a [&'a EventFacts]>) -> Ending {
    let mut replay = Replay::new();
    for batch in batches {
        for &event_facts in batch {
            replay.apply(event_facts);
        }
        replay = replay.commit();
    }
    replay.ending()
}

struct Replay<'a> {
    account: Account,
    batch: PaymentBatch,
    /// The sums of all transfers that were committed.
    ledger: Amounts,
    applied: Vec<&'a EventFacts>,
}

impl<'a> Replay<'a> {
    fn new() -> Self {
        Self {
            account: Account {
                provider: "stripe".into(),
                name: "default".into(),
                mode: Mode::Test,
            },
            batch: PaymentBatch::new(HashMap::new(), RECEIVED_AT),
            ledger: Amounts::default(),
            applied: Vec::new(),
        }
    }

    fn apply(&mut self, event_facts: &'a EventFacts) {
        let sourced = SourcedFacts {
            inbox_id: self.applied.len() as i64,
            event_facts: event_facts.clone(),
        };
        let announce = AnnouncePolicy::nothing(Cause::Webhook);
        self.batch.apply(&self.account, sourced, announce).unwrap();
        self.applied.push(event_facts);
    }

    /// Books the batch's transfers, and begins a new batch with only what the database would keep.
    fn commit(mut self) -> Self {
        for transfer in &self.batch.entries.transfers {
            self.ledger[transfer.posting.movement] += transfer.posting.change;
        }
        for payment in self.batch.payments.values_mut() {
            payment.record = through_json(&payment.record);
            payment.items = through_json(&payment.items);
        }

        let mut next_batch = PaymentBatch::new(self.batch.payments, RECEIVED_AT);
        next_batch.histories = self.batch.histories;
        self.batch = next_batch;
        self
    }

    fn ending(&self) -> Ending {
        let payments: Vec<_> = self
            .batch
            .payments
            .iter()
            .filter(|(_, payment)| payment.alias_of.is_none())
            .collect();
        let [(key, payment)] = payments[..] else {
            panic!("not one payment: {payments:#?}")
        };
        assert_eq!(
            self.ledger, payment.state.amounts,
            "the ledger follows the state"
        );

        let open_doubts = doubts(&payment.record.facts);
        let is_waiting = self
            .applied
            .iter()
            .any(|event_facts| self.batch.early_movement(key, event_facts).is_some());
        Ending {
            state: payment.state.clone(),
            doubts: open_doubts.iter().map(|doubt| doubt.kind).collect(),
            is_waiting,
        }
    }
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let json = serde_json::to_string(value).unwrap();
    serde_json::from_str(&json).unwrap()
}
