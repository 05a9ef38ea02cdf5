//! One payment: its facts, and the ledger following them.

pub mod batch;
pub mod confirmation;
mod conflict;
pub mod doubt;
pub mod event_facts;
pub mod item;
pub mod merged_facts;
pub mod milestones;
pub mod question;
pub mod reference;
pub mod reported_amounts;
pub mod state;
pub mod withdrawal;

use chrono::serde::ts_seconds;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::{Movement, Posting};
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};
use event_facts::EventFacts;
use item::is_default;
use merged_facts::{Items, MergedFacts};
use milestones::Milestones;
use state::{Amounts, State};

/// Early movements past this many are booked together with the last one.
const EARLY_MOVEMENTS_KEPT: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Payment {
    pub record: PaymentRecord,
    /// Every item, or at least those that the events in hand speak of.
    pub items: Items,
    /// The state as last booked and shown.
    pub state: State,
    pub revision: i64,
    /// The last revision of its earlier life, if a discard has ended that.
    pub retracted_revision: i64,
    /// Set where this ID is only another name of a payment.
    pub alias_of: Option<String>,
}

/// What is left of a payment whose evidence was all discarded.
pub struct Retracted {
    pub revision: i64,
    pub milestones: Milestones,
}

/// What a payment keeps between events, besides its items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PaymentRecord {
    pub facts: MergedFacts,
    #[serde(skip_serializing_if = "is_default")]
    early: Vec<Early>,
    /// Some event has been left waiting for this payment's capture.
    #[serde(skip_serializing_if = "is_default")]
    pub awaited: bool,
    /// Unlike the rest, these cannot be derived again, so they outlive every correction.
    #[serde(skip_serializing_if = "is_default")]
    pub milestones: Milestones,
}

/// A refund or dispute that came before the capture. It is kept so that its transfer gets its own date
/// and evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Early {
    movement: Movement,
    /// The movement's reported total, with this one.
    total: i64,
    #[serde(with = "ts_seconds")]
    at: Timestamp,
    inbox_id: InboxId,
}

/// Fails if two amounts of one payment are in different currencies.
pub fn same_currency(
    known: Option<Currency>,
    seen: Option<Currency>,
) -> Result<Option<Currency>, Failure> {
    match (known, seen) {
        (Some(known), Some(seen)) if known != seen => Err(Failure::Permanent(
            Reason::CurrencyMismatch,
            format!("the event's money is in {seen}, but the payment's is in {known}"),
        )),
        _ => Ok(known.or(seen)),
    }
}

impl Payment {
    /// Merges an event's facts, and returns the postings that bring the ledger up to the new state.
    /// The caller has checked the currency.
    pub fn merge(&mut self, event_facts: &EventFacts, inbox_id: InboxId) -> Vec<Posting> {
        let mut postings = Vec::new();
        self.record.facts.currency = self.record.facts.currency.or(event_facts.currency);
        self.record.facts.date_stored_reference();
        for fact in &event_facts.facts {
            let before = self.reported();
            self.record.facts.merge(fact, event_facts, &mut self.items);
            let at = fact.at().unwrap_or(event_facts.at);
            if self.record.facts.capture_known() {
                self.book(at, inbox_id, &mut postings);
            } else {
                self.remember_early(before, at, inbox_id);
            }
        }
        self.state = self.record.facts.state();
        postings
    }

    /// Reverses everything, since the payment has turned out to be `other` under another name.
    pub fn become_alias(&mut self, other: &str, at: Timestamp, inbox_id: InboxId) -> Vec<Posting> {
        let mut postings = Vec::new();
        for &movement in Movement::VARIANTS {
            self.post(movement, 0, at, inbox_id, &mut postings);
        }
        self.state.status = Default::default();
        self.record = PaymentRecord {
            milestones: std::mem::take(&mut self.record.milestones),
            ..PaymentRecord::default()
        };
        self.items.clear();
        self.alias_of = Some(other.to_owned());
        postings
    }

    /// Microseconds of the clock, so that revisions keep growing after a restore from backup.
    pub fn advance_revision(&mut self, now: Timestamp) {
        let last = self.revision.max(self.retracted_revision);
        self.revision = (last + 1).max(now.timestamp_micros());
    }

    fn reported(&self) -> Amounts {
        Amounts {
            refunded: self.record.facts.reported_refunds(),
            ..self.record.facts.proven()
        }
    }

    fn remember_early(&mut self, before: Amounts, at: Timestamp, inbox_id: InboxId) {
        let after = self.reported();
        for movement in [Movement::Refund, Movement::Dispute] {
            if after[movement] > before[movement] {
                self.record.early.truncate(EARLY_MOVEMENTS_KEPT - 1);
                self.record.early.push(Early {
                    movement,
                    total: after[movement],
                    at,
                    inbox_id,
                });
            }
        }
    }

    fn book(&mut self, at: Timestamp, inbox_id: InboxId, postings: &mut Vec<Posting>) {
        let target = self.record.facts.bookable();
        self.post(Movement::Capture, target.captured, at, inbox_id, postings);
        for early in std::mem::take(&mut self.record.early) {
            let released = if early.movement == Movement::Refund {
                self.record.facts.released()
            } else {
                0
            };
            let total = (early.total - released).min(target[early.movement]);
            if total > self.state.amounts[early.movement] {
                self.post(early.movement, total, early.at, early.inbox_id, postings);
            }
        }
        self.post(Movement::Refund, target.refunded, at, inbox_id, postings);
        self.post(Movement::Dispute, target.disputed, at, inbox_id, postings);
    }

    fn post(
        &mut self,
        movement: Movement,
        total: i64,
        at: Timestamp,
        inbox_id: InboxId,
        out: &mut Vec<Posting>,
    ) {
        let change = total - std::mem::replace(&mut self.state.amounts[movement], total);
        if change != 0 {
            let currency = self
                .record
                .facts
                .currency
                .expect("evidence of money names its currency");
            out.push(Posting {
                movement,
                change,
                currency,
                effective_at: at,
                inbox_id,
            });
        }
    }
}
