//! The payment subject: who paid, and how much.
//!
//! An event is translated to [`event_facts`]. Those are [merged](merged_facts), in any order, and
//! [`formulas`] give the [`state`]. A [`Payment`] posts the difference between that state and what
//! is booked, and a [`batch`] collects the transfers and messages of several events.

pub mod batch;
pub mod confirmation;
mod conflict;
pub mod doubt;
pub mod event_facts;
mod formulas;
pub mod item;
pub mod merged_facts;
pub mod message;
pub mod milestones;
#[cfg(test)]
mod properties;
pub mod question;
pub mod reference;
mod reported_amounts;
pub mod same_money;
pub mod state;
mod tally;
pub mod withdrawal;

use chrono::serde::ts_seconds;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::domain::account::PaymentKey;
use crate::domain::announce::Cause;
use crate::domain::billing::batch::BillingBatch;
use crate::domain::billing::links::PaymentLinks;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::{CitedEvent, Movement, Posting};
use crate::domain::message::Message;
use crate::domain::money::Currency;
use crate::domain::revision::next_revision;
use crate::domain::{InboxId, Timestamp};
use event_facts::EventFacts;
use item::Items;
use merged_facts::MergedFacts;
use message::{Milestone, ShownPayment};
use milestones::Milestones;
use state::{Amounts, PaymentState, PaymentStatus};

/// Early movements past this many are booked together with the last one.
const EARLY_MOVEMENTS_KEPT: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Payment {
    pub record: PaymentRecord,
    /// Every item, or at least the items that the events in hand are about.
    pub items: Items,
    /// The state as it was last booked and shown.
    pub state: PaymentState,
    /// As they were last shown. They follow from its own facts, its invoices and its subscription.
    pub links: PaymentLinks,
    /// It is 0 until the payment is first stored.
    pub revision: i64,
    /// The revision that the payment had when a discard removed it, if one ever did.
    pub retracted_revision: i64,
    /// Set where this ID is only another name of a payment.
    pub alias_of: Option<String>,
}

/// What is left of a payment whose events were all discarded.
pub struct Retracted {
    pub revision: i64,
    pub milestones: Milestones,
}

/// What a payment keeps between events, besides its items. It is stored as JSON, in the column
/// `memory`, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PaymentRecord {
    pub facts: MergedFacts,
    #[serde(rename = "early", skip_serializing_if = "is_default")]
    early_movements: Vec<EarlyMovement>,
    /// Some event has been left waiting for this payment's capture.
    #[serde(rename = "awaited", skip_serializing_if = "is_default")]
    pub has_waiting_events: bool,
    /// Unlike the rest, these cannot be derived again, so they outlive every correction.
    #[serde(skip_serializing_if = "is_default")]
    pub milestones: Milestones,
}

/// A refund or dispute that came before the capture. It is kept so that its transfer gets its own
/// date, and cites its own event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct EarlyMovement {
    movement: Movement,
    /// All that was reported of this kind of movement, up to and with this one.
    total: i64,
    #[serde(with = "ts_seconds")]
    at: Timestamp,
    inbox_id: InboxId,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The one currency of a payment's money. Fails if two amounts are in different ones.
pub fn same_currency(
    known: Option<Currency>,
    seen: Option<Currency>,
) -> Result<Option<Currency>, Failure> {
    if let (Some(known), Some(seen)) = (known, seen)
        && known != seen
    {
        let cause = format!("the event's money is in {seen}, but the payment's is in {known}");
        return Err(Failure::Permanent(Reason::CurrencyMismatch, cause));
    }
    Ok(known.or(seen))
}

impl Payment {
    pub fn is_alias(&self) -> bool {
        self.alias_of.is_some()
    }

    /// Its own reference, or else its subscription's.
    pub fn shown_reference(&self) -> Option<&str> {
        let inherited = self.links.inherited_reference.as_deref();
        self.state.reference.as_deref().or(inherited)
    }

    /// The links that it has with these invoices and subscriptions.
    pub fn links_in(&self, key: &PaymentKey, billing: &BillingBatch) -> PaymentLinks {
        if self.is_alias() {
            return PaymentLinks::default();
        }
        let has_reference = self.state.reference.is_some();
        billing.links_of(key, &self.record.facts.links, has_reference)
    }

    /// Whether readers see a payment here, and one that has anything to show.
    fn has_visible_state(&self) -> bool {
        !self.is_alias() && !is_default(&self.state)
    }

    /// The event's movement that has to wait for this payment's capture, if there is one.
    fn early_movement(&self, event: &EventFacts) -> Option<Movement> {
        event
            .dependent_movement()
            .filter(|movement| self.record.facts.keeps_waiting(*movement))
    }

    /// Merges an event's facts, and returns the postings that bring the ledger up to the new state.
    /// The caller has checked the currency.
    pub fn merge(&mut self, event: &EventFacts, inbox_id: InboxId) -> Vec<Posting> {
        self.record.facts.currency = self.record.facts.currency.or(event.currency);
        self.record.facts.date_stored_reference();

        // Fact by fact, so that each movement gets a transfer with its own date.
        let mut postings = Vec::new();
        for fact in &event.facts {
            let reported_before = self.reported_amounts();
            self.record.facts.merge(fact, event, &mut self.items);

            let cited = CitedEvent {
                inbox_id,
                at: fact.at().unwrap_or(event.at),
            };
            if self.record.facts.capture_known() {
                self.post_all(cited, &mut postings);
            } else {
                self.remember_early_movements(reported_before, cited);
            }
        }

        self.state = self.record.facts.state();
        postings
    }

    /// Reverses everything, since the payment has turned out to be `other` under another name.
    fn become_alias(&mut self, other: &str, cited: CitedEvent) -> Vec<Posting> {
        let mut reversals = Vec::new();
        for &movement in Movement::VARIANTS {
            reversals.extend(self.post_up_to(movement, 0, cited));
        }

        self.state.status = PaymentStatus::default();
        self.record = PaymentRecord {
            milestones: std::mem::take(&mut self.record.milestones),
            ..PaymentRecord::default()
        };
        self.items.clear();
        self.links = PaymentLinks::default();
        self.alias_of = Some(other.to_owned());
        reversals
    }

    /// Each message gets a revision of its own, since an app drops a message whose revision is not
    /// above the last.
    fn announce(
        &mut self,
        milestone: Milestone,
        key: &PaymentKey,
        inbox_id: InboxId,
        cause: Cause,
        now: Timestamp,
    ) -> Message {
        self.advance_revision(now);
        let shown = ShownPayment {
            state: &self.state,
            links: &self.links,
            revision: self.revision,
        };
        milestone.into_message(key, shown, inbox_id, cause)
    }

    fn advance_revision(&mut self, now: Timestamp) {
        let last = self.revision.max(self.retracted_revision);
        self.revision = next_revision(last, now);
    }

    /// The amounts as the provider reports them. Before the capture, nobody can tell a refund from
    /// the release of a hold.
    fn reported_amounts(&self) -> Amounts {
        let facts = &self.record.facts;
        Amounts {
            refunded: facts.reported_refunds(),
            ..facts.proven()
        }
    }

    fn remember_early_movements(&mut self, before: Amounts, cited: CitedEvent) {
        let after = self.reported_amounts();
        let early_movements = &mut self.record.early_movements;

        for movement in Movement::AFTER_CAPTURE {
            if after[movement] > before[movement] {
                early_movements.truncate(EARLY_MOVEMENTS_KEPT - 1);
                early_movements.push(EarlyMovement {
                    movement,
                    total: after[movement],
                    at: cited.at,
                    inbox_id: cited.inbox_id,
                });
            }
        }
    }

    /// Posts whatever the ledger lacks: the capture, then what waited for it, and then the rest.
    fn post_all(&mut self, cited: CitedEvent, postings: &mut Vec<Posting>) {
        let bookable = self.record.facts.bookable();

        postings.extend(self.post_up_to(Movement::Capture, bookable.captured, cited));
        for early in std::mem::take(&mut self.record.early_movements) {
            postings.extend(self.post_early(&early, bookable));
        }
        postings.extend(self.post_up_to(Movement::Refund, bookable.refunded, cited));
        postings.extend(self.post_up_to(Movement::Dispute, bookable.disputed, cited));
    }

    /// An early event reported 500 as refunded. The capture then shows that 400 of that were the
    /// release of a hold, so 100 are posted, with the early event's date.
    fn post_early(&mut self, early: &EarlyMovement, bookable: Amounts) -> Option<Posting> {
        let released = match early.movement {
            Movement::Refund => self.record.facts.released(),
            Movement::Capture | Movement::Dispute => 0,
        };
        let total = (early.total - released).min(bookable[early.movement]);
        if total <= self.state.amounts[early.movement] {
            return None;
        }

        let cited = CitedEvent {
            inbox_id: early.inbox_id,
            at: early.at,
        };
        self.post_up_to(early.movement, total, cited)
    }

    /// Sets the movement's booked amount to `total`, and returns the posting that takes it there.
    fn post_up_to(&mut self, movement: Movement, total: i64, cited: CitedEvent) -> Option<Posting> {
        let change = total - self.state.amounts[movement];
        if change == 0 {
            return None;
        }
        self.state.amounts[movement] = total;

        let currency = self.record.facts.currency;
        Some(Posting {
            movement,
            change,
            currency: currency.expect("facts about money name its currency"),
            effective_at: cited.at,
            inbox_id: cited.inbox_id,
        })
    }
}
