//! The merge. Each field is a maximum, an "or", or a sum over merged items. So the result depends
//! on the set of facts, and never on their order or repetition.
//!
//! The amounts that follow from the result are in [`super::formulas`].

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::conflict::{ContestedItems, FixedValue};
use super::event_facts::{Adjustment, EventFacts, Fact, Price, Release};
use super::is_default;
use super::item::{Item, Items, Origin};
use super::question::Question;
use super::reference::Reference;
use super::reported_amounts::Extremes;
use super::tally::{DisputeRows, Tally};
use crate::domain::Timestamp;
use crate::domain::billing::links::OwnLinks;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;

/// All facts of one payment, in constant space. The items are kept beside it, and show here as
/// sums. It is stored as JSON, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergedFacts {
    #[serde(skip_serializing_if = "is_default")]
    pub currency: Option<Currency>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) price: Option<Price>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) adjustment: Option<Adjustment>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) reference: Option<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    pub links: OwnLinks,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) authorized: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) attempt_failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) canceled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) lapsed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) no_new_money: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) captures: Tally,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) captured_at_most: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) capture_presumed: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) refunds: Tally,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) disputes: Tally,
    /// The sum of the captures that only a report has told of. A report has no signature.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unsigned_captures: i128,
    /// The amounts at which events have said that the whole payment was captured.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) whole_captures: Option<Extremes<i64>>,
    #[serde(rename = "chargebacks", skip_serializing_if = "is_default")]
    pub(super) chargeback_rows: DisputeRows,
    #[serde(rename = "chargeback_reversals", skip_serializing_if = "is_default")]
    pub(super) reversal_rows: DisputeRows,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) release: ReleaseFacts,
    /// When we received the latest refunded total, in microseconds.
    #[serde(rename = "total_received", skip_serializing_if = "is_default")]
    pub(super) refunded_total_received_at: i64,
    /// When the latest look-up that listed all refunds began, in microseconds.
    #[serde(rename = "refunds_listed", skip_serializing_if = "is_default")]
    pub(super) refunds_listed_at: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unordered: UnorderedFacts,
    /// The questions that no item has answered.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) questions: BTreeSet<Question>,
    /// The keys of the items that have failed, and that one of those questions is about.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) failed_in_question: BTreeSet<String>,
    /// What a payment cannot change, such as its order, by its name.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) fixed: BTreeMap<String, FixedValue>,
}

/// What events that cannot be put in order have said of a movement that can go either way, such as
/// a bank deposit that can be undone and made again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct UnorderedFacts {
    /// Some event has said that the movement stood.
    pub stood: bool,
    /// Some event has said that this movement was undone.
    pub undone: Option<Movement>,
    /// When we received the latest such event, in microseconds.
    #[serde(rename = "last_received")]
    pub last_received_at: i64,
    /// When the latest look-up that told which is true began, in microseconds.
    #[serde(rename = "settled")]
    pub settled_at: i64,
}

/// The merged [`Release`] facts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ReleaseFacts {
    pub uncaptured: i64,
    pub implied: i64,
    pub absent: bool,
    pub confirmed: Option<i64>,
}

fn keep_greater<T: Ord>(known: &mut T, seen: T) {
    if seen > *known {
        *known = seen;
    }
}

impl MergedFacts {
    /// Merges `fact`, which is one of `event`'s. If the payment already has the item that the fact
    /// is about, `items` must hold it.
    pub fn merge(&mut self, fact: &Fact, event: &EventFacts, items: &mut Items) {
        match fact {
            Fact::Price(price) => keep_greater(&mut self.price, Some(*price)),
            Fact::Adjusted(adjustment) => keep_greater(&mut self.adjustment, Some(*adjustment)),
            Fact::Reference(reference) => self.merge_reference(reference, event),
            Fact::Link(link) => self.links.merge(link, event.at),

            Fact::Authorized => self.authorized = true,
            Fact::AttemptFailed => self.attempt_failed = true,
            Fact::Canceled => self.canceled = true,
            Fact::Lapsed => self.lapsed = true,
            Fact::NoNewMoney => self.no_new_money = true,

            Fact::CapturedTotal { amount, .. } => self.merge_captured_total(*amount, event),
            Fact::CapturedAtMost { amount, .. } => {
                keep_greater(&mut self.captured_at_most, *amount);
            }
            Fact::CapturePresumed { amount, .. } => {
                keep_greater(&mut self.capture_presumed, *amount);
            }

            Fact::RefundedTotal {
                amount,
                received_at,
            } => self.merge_refunded_total(*amount, *received_at),
            Fact::RefundsListed(began_at) => {
                keep_greater(&mut self.refunds_listed_at, began_at.timestamp_micros());
            }
            Fact::Release(release) => self.release.merge(*release),

            Fact::Unordered {
                movement,
                stands,
                received_at,
            } => self.unordered.merge(*movement, *stands, *received_at),
            Fact::OrderSettled(began_at) => {
                keep_greater(&mut self.unordered.settled_at, began_at.timestamp_micros());
            }

            Fact::Item {
                movement, id, item, ..
            } => self.merge_item(*movement, id, item, items),
            Fact::Question(question) => self.merge_question(question, items),
            Fact::Fixed {
                what,
                value,
                is_confirmed,
            } => self.merge_fixed(what, FixedValue::new(value, *is_confirmed)),
        }
    }

    /// Every reference that the payment has, or that these facts could give it with further ones.
    pub fn possible_references(&self) -> impl Iterator<Item = &str> {
        let strongest = self.reference.iter().map(|reference| &reference.text);
        let confirmed = self.fixed.values().flat_map(|fixed| &fixed.confirmed);
        strongest.chain(confirmed).map(String::as_str)
    }

    fn merge_reference(&mut self, reference: &Reference, event: &EventFacts) {
        let is_captured = event.shows_money(Movement::Capture);
        let seen = reference.clone().or_seen(is_captured, event.at);

        let is_stronger = match &self.reference {
            Some(known) => seen.strength() > known.strength(),
            None => true,
        };
        if is_stronger {
            self.reference = Some(seen);
        }
    }

    fn merge_captured_total(&mut self, amount: i64, event: &EventFacts) {
        keep_greater(&mut self.captures.highest_total, amount.into());

        if event.captures_whole(amount) {
            let seen = Extremes::of(amount);
            self.whole_captures = match self.whole_captures {
                Some(known) => Some(known.join(seen)),
                None => Some(seen),
            };
        }
    }

    fn merge_refunded_total(&mut self, amount: i64, received_at: Timestamp) {
        keep_greater(&mut self.refunds.highest_total, amount.into());
        keep_greater(
            &mut self.refunded_total_received_at,
            received_at.timestamp_micros(),
        );
    }

    fn merge_item(&mut self, movement: Movement, id: &str, seen: &Item, items: &mut Items) {
        let known = items.entry(Item::key(movement, id)).or_default();

        // The sums lose the item as it was, and gain it as it is now.
        self.count(movement, known, -1);
        known.merge(seen);
        self.count(movement, known, 1);

        self.review_questions(movement, id, known);
    }

    /// Adds an item to the sums or, with a `sign` of -1, takes it out of them.
    fn count(&mut self, movement: Movement, item: &Item, sign: i128) {
        match movement {
            Movement::Capture => {
                self.captures.count(item, sign);
                if item.origin == Origin::Report {
                    self.unsigned_captures += sign * item.live();
                }
            }
            Movement::Refund => self.refunds.count(item, sign),
            Movement::Dispute => {
                self.disputes.count(item, sign);
                self.chargeback_rows.add(item.origin, sign * item.live());
                self.reversal_rows
                    .add(item.origin, sign * item.given_back());
            }
        }
    }

    fn merge_question(&mut self, question: &Question, items: &Items) {
        self.questions.insert(question.clone());

        // Its answer may have come first.
        let key = Item::key(question.movement, &question.id);
        if let Some(item) = items.get(&key) {
            self.review_questions(question.movement, &question.id, item);
        }
    }

    /// Brings the questions about one item up to date with that item.
    fn review_questions(&mut self, movement: Movement, id: &str, item: &Item) {
        let is_about_item =
            |question: &Question| question.movement == movement && question.id == id;
        let is_answered = |question: &Question| {
            let has_reached = |stage| item.stage >= stage;
            is_about_item(question) && question.answered_at_stage.is_some_and(has_reached)
        };
        self.questions.retain(|question| !is_answered(question));

        let key = Item::key(movement, id);
        if item.void && self.questions.iter().any(is_about_item) {
            self.failed_in_question.insert(key);
        } else {
            self.failed_in_question.remove(&key);
        }
    }

    fn merge_fixed(&mut self, what: &str, seen: FixedValue) {
        let merged = match self.fixed.remove(what) {
            Some(known) => known.join(seen),
            None => seen,
        };
        self.fixed.insert(what.to_owned(), merged);
    }

    /// The first release did not note when it saw a reference, so one that it stored counts as the
    /// oldest.
    pub(super) fn date_stored_reference(&mut self) {
        let is_captured = self.capture_known();
        if let Some(stored) = self.reference.take() {
            self.reference = Some(stored.or_seen(is_captured, Timestamp::UNIX_EPOCH));
        }
    }

    pub(super) fn tally(&self, movement: Movement) -> &Tally {
        match movement {
            Movement::Capture => &self.captures,
            Movement::Refund => &self.refunds,
            Movement::Dispute => &self.disputes,
        }
    }

    /// Whether money was ever captured, even if that capture failed later.
    pub fn capture_known(&self) -> bool {
        !is_default(&self.captures) || self.captured_at_most > 0 || self.capture_presumed > 0
    }

    /// Whether an event about `movement` has to wait for the capture.
    pub fn keeps_waiting(&self, movement: Movement) -> bool {
        if self.capture_known() || self.no_new_money {
            return false;
        }
        // A canceled payment will never be captured. What looks like its refund is the release of
        // its hold.
        let is_release = self.canceled && movement == Movement::Refund;
        !is_release
    }

    /// Whether we received a [`Fact::Unordered`] at this time or later.
    pub fn has_unordered_event_since(&self, time: Timestamp) -> bool {
        self.unordered.last_received_at >= time.timestamp_micros()
    }

    /// These facts without the record of who said what, which the first release did not keep. An
    /// audit loses nothing by that: all that the record decides shows in the state and the doubts.
    pub fn without_sources(&self) -> Self {
        let mut facts = self.clone();
        facts.reference = None;
        facts.unsigned_captures = 0;
        facts.whole_captures = None;
        facts.fixed.clear();
        facts.captures.contested = ContestedItems::default();
        facts.refunds.contested = ContestedItems::default();
        facts.disputes.contested = ContestedItems::default();
        facts
    }
}

impl UnorderedFacts {
    fn merge(&mut self, movement: Movement, stands: bool, received_at: Timestamp) {
        if stands {
            self.stood = true;
        } else {
            keep_greater(&mut self.undone, Some(movement));
        }
        keep_greater(&mut self.last_received_at, received_at.timestamp_micros());
    }
}

impl ReleaseFacts {
    fn merge(&mut self, release: Release) {
        match release {
            Release::Uncaptured(amount) => keep_greater(&mut self.uncaptured, amount),
            Release::Implied(amount) => keep_greater(&mut self.implied, amount),
            Release::Absent => self.absent = true,
            Release::Confirmed(amount) => keep_greater(&mut self.confirmed, Some(amount)),
        }
    }
}
