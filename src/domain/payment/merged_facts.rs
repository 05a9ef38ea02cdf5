//! The merge. Every field only ever joins (a maximum, an "or", a sum over merged items), so the result
//! depends on the set of facts and never on their order or repetition.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::conflict::{ContestedItems, FixedValue};
use super::event_facts::{Adjustment, EventFacts, Fact, Price, Release};
use super::item::{Item, Origin, is_default};
use super::question::Question;
use super::reference::Reference;
use super::reported_amounts::Extremes;
use super::state::{Amounts, State, Status};
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;

pub type Items = BTreeMap<String, Item>;

/// All facts of one payment in constant space. Items are kept beside it and show here as sums, so that
/// an event costs the same however many came before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergedFacts {
    #[serde(skip_serializing_if = "is_default")]
    pub currency: Option<Currency>,
    #[serde(skip_serializing_if = "is_default")]
    price: Option<Price>,
    #[serde(skip_serializing_if = "is_default")]
    adjustment: Option<Adjustment>,
    #[serde(skip_serializing_if = "is_default")]
    reference: Option<Reference>,
    #[serde(skip_serializing_if = "is_default")]
    authorized: bool,
    #[serde(skip_serializing_if = "is_default")]
    attempt_failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) canceled: bool,
    #[serde(skip_serializing_if = "is_default")]
    lapsed: bool,
    #[serde(skip_serializing_if = "is_default")]
    no_new_money: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) captures: Tally,
    #[serde(skip_serializing_if = "is_default")]
    captured_at_most: i64,
    #[serde(skip_serializing_if = "is_default")]
    capture_presumed: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) refunds: Tally,
    #[serde(skip_serializing_if = "is_default")]
    disputes: Tally,
    /// The captures that only a report has told of.
    #[serde(skip_serializing_if = "is_default")]
    unsigned_captures: i128,
    /// The amounts with which the payment was said to be captured whole.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) whole_captures: Option<Extremes<i64>>,
    #[serde(skip_serializing_if = "is_default")]
    chargebacks: Reported,
    #[serde(skip_serializing_if = "is_default")]
    chargeback_reversals: Reported,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) release: Releases,
    /// When the latest refunded total was received, in microseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) total_received: i64,
    /// When the latest look-up that listed all refunds began, in microseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) refunds_listed: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) unordered: Unordered,
    /// Those that no item has answered.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) questions: BTreeSet<Question>,
    /// The keys of the void items that those are about.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) failed_in_question: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) fixed: BTreeMap<String, FixedValue>,
}

/// One kind of movement, as items and as a running total.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tally {
    #[serde(skip_serializing_if = "is_default")]
    pub live: i128,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: i128,
    #[serde(skip_serializing_if = "is_default")]
    pub highest_total: i128,
    #[serde(skip_serializing_if = "is_default")]
    pub given_back: i128,
    #[serde(skip_serializing_if = "is_default")]
    pub contested: ContestedItems,
}

impl Tally {
    /// The live items, each with the amount that stands.
    fn standing(&self) -> i128 {
        self.live - self.contested.overstated
    }
}

#[derive(Clone, Copy)]
pub(super) struct DisputeMoney {
    pub taken: i128,
    pub given_back: i128,
}

/// How much of one kind of dispute money a report has shown. Its rows may name a dispute otherwise than
/// its events do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Reported {
    with_event: i128,
    without_event: i128,
}

impl Reported {
    fn add(&mut self, origin: Origin, amount: i128) {
        match origin {
            Origin::Event => {}
            Origin::Report => self.without_event += amount,
            Origin::Both => self.with_event += amount,
        }
    }

    /// The part of `total` that may be counted twice. With an event of 2500 and a row of 2500 under
    /// another ID, the total is 5000 and the row's 2500 is in doubt. Once each event has a row under its own
    /// ID, the other rows are other disputes.
    fn in_doubt(&self, total: i128) -> i128 {
        let events_without_row = total - self.with_event - self.without_event;
        self.without_event.min(events_without_row)
    }
}

/// What events without an order have said of a movement that can go either way. Times are in microseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Unordered {
    pub stood: bool,
    pub undone: Option<Movement>,
    pub last_received: i64,
    pub settled: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Releases {
    pub uncaptured: i64,
    pub implied: i64,
    pub absent: bool,
    pub confirmed: Option<i64>,
}

fn raise<T: Ord>(known: &mut T, seen: T) {
    if seen > *known {
        *known = seen;
    }
}

fn narrow(sum: i128) -> i64 {
    i64::try_from(sum.max(0)).unwrap_or(i64::MAX)
}

impl MergedFacts {
    /// Merges one fact of `evidence`. `items` must hold the item that it speaks of, if the payment already has it.
    pub fn merge(&mut self, fact: &Fact, event_facts: &EventFacts, items: &mut Items) {
        match fact {
            Fact::Price(price) => raise(&mut self.price, Some(*price)),
            Fact::Reference(reference) => self.merge_reference(
                reference
                    .clone()
                    .or_seen(event_facts.shows_money(Movement::Capture), event_facts.at),
            ),
            Fact::Authorized => self.authorized = true,
            Fact::AttemptFailed => self.attempt_failed = true,
            Fact::Canceled => self.canceled = true,
            Fact::Lapsed => self.lapsed = true,
            Fact::Adjusted(adjustment) => raise(&mut self.adjustment, Some(*adjustment)),
            Fact::NoNewMoney => self.no_new_money = true,
            Fact::CapturedTotal { amount, .. } => {
                raise(&mut self.captures.highest_total, (*amount).into());
                let whole = event_facts
                    .captures_whole(*amount)
                    .then(|| Extremes::of(*amount));
                self.whole_captures = Extremes::join_known(self.whole_captures, whole);
            }
            Fact::CapturedAtMost { amount, .. } => raise(&mut self.captured_at_most, *amount),
            Fact::CapturePresumed { amount, .. } => raise(&mut self.capture_presumed, *amount),
            Fact::Unordered {
                movement,
                stands,
                received_at,
            } => {
                self.unordered.stood |= stands;
                raise(&mut self.unordered.undone, (!stands).then_some(*movement));
                raise(
                    &mut self.unordered.last_received,
                    received_at.timestamp_micros(),
                );
            }
            Fact::OrderSettled(began) => {
                raise(&mut self.unordered.settled, began.timestamp_micros())
            }
            Fact::RefundedTotal {
                amount,
                received_at,
            } => {
                raise(&mut self.refunds.highest_total, (*amount).into());
                raise(&mut self.total_received, received_at.timestamp_micros());
            }
            Fact::RefundsListed(began) => raise(&mut self.refunds_listed, began.timestamp_micros()),
            Fact::Release(Release::Uncaptured(amount)) => {
                raise(&mut self.release.uncaptured, *amount)
            }
            Fact::Release(Release::Implied(amount)) => raise(&mut self.release.implied, *amount),
            Fact::Release(Release::Absent) => self.release.absent = true,
            Fact::Release(Release::Confirmed(amount)) => {
                raise(&mut self.release.confirmed, Some(*amount))
            }
            Fact::Item {
                movement, id, item, ..
            } => {
                let known = items.entry(Item::key(*movement, id)).or_default();
                self.count(*movement, known, -1);
                known.merge(item);
                self.count(*movement, known, 1);
                self.review_questions(*movement, id, known);
            }
            Fact::Question(question) => {
                self.questions.insert(question.clone());
                if let Some(known) = items.get(&Item::key(question.movement, &question.id)) {
                    self.review_questions(question.movement, &question.id, known);
                }
            }
            Fact::Fixed {
                what,
                value,
                is_confirmed,
            } => {
                let seen = FixedValue::new(value, *is_confirmed);
                let known = self
                    .fixed
                    .entry(what.clone())
                    .or_insert_with(|| seen.clone());
                *known = known.clone().join(seen);
            }
        }
    }

    /// Brings the questions about an item up to date with it.
    fn review_questions(&mut self, movement: Movement, id: &str, item: &Item) {
        let is_about_item =
            |question: &Question| question.movement == movement && question.id == id;
        self.questions.retain(|question| {
            let is_far_enough = question
                .answered_at_stage
                .is_some_and(|stage| item.stage >= stage);
            !(is_about_item(question) && is_far_enough)
        });

        let key = Item::key(movement, id);
        if item.void && self.questions.iter().any(is_about_item) {
            self.failed_in_question.insert(key);
        } else {
            self.failed_in_question.remove(&key);
        }
    }

    pub(super) fn tally(&self, movement: Movement) -> &Tally {
        match movement {
            Movement::Capture => &self.captures,
            Movement::Refund => &self.refunds,
            Movement::Dispute => &self.disputes,
        }
    }

    /// Adds an item to the sums, or with a `sign` of -1 takes it out of them.
    fn count(&mut self, movement: Movement, item: &Item, sign: i128) {
        let tally = match movement {
            Movement::Capture => &mut self.captures,
            Movement::Refund => &mut self.refunds,
            Movement::Dispute => &mut self.disputes,
        };
        tally.live += sign * item.live();
        tally.failed += sign * item.failed();
        tally.given_back += sign * item.given_back();
        tally.contested.add(item, sign);
        if movement == Movement::Capture && item.origin == Origin::Report {
            self.unsigned_captures += sign * item.live();
        }
        if movement == Movement::Dispute {
            self.chargebacks.add(item.origin, sign * item.live());
            self.chargeback_reversals
                .add(item.origin, sign * item.given_back());
        }
    }

    fn merge_reference(&mut self, seen: Reference) {
        if self
            .reference
            .as_ref()
            .is_none_or(|known| seen.strength() > known.strength())
        {
            self.reference = Some(seen);
        }
    }

    /// The first release did not note when it saw a reference, so one of its own counts as the oldest.
    pub fn date_stored_reference(&mut self) {
        let is_captured = self.capture_known();
        self.reference = self
            .reference
            .take()
            .map(|known| known.or_seen(is_captured, Timestamp::UNIX_EPOCH));
    }

    /// Without the record of who said what, of which the first release kept none. All that it decides shows
    /// in the state and the doubts.
    pub fn without_sources(&self) -> Self {
        let mut facts = Self {
            reference: None,
            unsigned_captures: 0,
            whole_captures: None,
            fixed: BTreeMap::new(),
            ..self.clone()
        };
        for tally in [&mut facts.captures, &mut facts.refunds, &mut facts.disputes] {
            tally.contested = ContestedItems::default();
        }
        facts
    }

    /// Whether money was ever captured, even if that capture failed later.
    pub fn capture_known(&self) -> bool {
        self.captures != Tally::default() || self.captured_at_most > 0 || self.capture_presumed > 0
    }

    /// Whether an event without an order has been received at this time or later.
    pub fn heard_since(&self, time: Timestamp) -> bool {
        self.unordered.last_received >= time.timestamp_micros()
    }

    /// Whether an event about `movement` has to wait. A canceled payment will never be captured, and
    /// what looks like its refund is the released hold.
    pub fn keeps_waiting(&self, movement: Movement) -> bool {
        let is_release = self.canceled && movement == Movement::Refund;
        !self.capture_known() && !is_release && !self.no_new_money
    }

    fn captured(&self) -> i64 {
        let Tally {
            live,
            failed,
            highest_total,
            ..
        } = self.captures;
        let total = if highest_total > 0 {
            highest_total
        } else {
            self.captured_at_most.into()
        };
        let presumed = if self.canceled {
            0
        } else {
            i128::from(self.presumed_amount())
        };
        // A total covers the whole payment, so items that describe the same money cannot add to it.
        narrow(match (total, live) {
            (1.., _) => live.min(total).max(total - failed),
            (_, 1..) => self.captures.standing() - self.unsigned_excess(),
            _ => presumed - failed,
        })
    }

    /// What a payment that captures by itself would capture, and 0 for any other.
    fn presumed_amount(&self) -> i64 {
        match self.adjustment {
            Some(adjustment) if self.capture_presumed > 0 => adjustment.amount,
            _ => self.capture_presumed,
        }
    }

    /// Whether it captures by itself, and nothing has told of the capture.
    pub(super) fn is_capture_only_presumed(&self) -> bool {
        self.capture_presumed > 0 && is_default(&self.captures)
    }

    /// Whether it was canceled before it could capture by itself, and its refunds are just the released hold.
    pub(super) fn is_released_whole(&self) -> bool {
        self.canceled
            && self.is_capture_only_presumed()
            && self.reported_refunds() == self.presumed_amount()
    }

    /// Whether a total says what was captured. Its items may then grow, as one charge is captured in parts.
    pub(super) fn has_captured_total(&self) -> bool {
        self.captures.highest_total > 0 || self.captured_at_most > 0
    }

    /// By how much a report's captures exceed what a payment that captures by itself was authorised for.
    pub(super) fn unsigned_excess(&self) -> i128 {
        if self.capture_presumed == 0 {
            return 0;
        }
        let excess = self.captures.standing() - i128::from(self.presumed_amount());
        excess.min(self.unsigned_captures).max(0)
    }

    /// The part of the reported refunds that is taken to be a released authorisation, before any look-up.
    pub(super) fn implied_release(&self) -> i64 {
        let exact = narrow(self.captures.highest_total);
        let overstated = if exact > 0 {
            self.captured_at_most - exact
        } else {
            0
        };
        self.release.implied.max(overstated)
    }

    pub(super) fn released(&self) -> i64 {
        self.release
            .confirmed
            .unwrap_or_else(|| self.implied_release())
    }

    /// The refunds as the provider reports them, with any release.
    pub(super) fn reported_refunds(&self) -> i64 {
        narrow(
            self.refunds
                .standing()
                .max(self.refunds.highest_total - self.refunds.failed),
        )
    }

    /// What the facts prove, whether or not it can be booked yet.
    pub fn proven(&self) -> Amounts {
        Amounts {
            captured: self.captured(),
            refunded: (self.reported_refunds() - self.released()).max(0),
            disputed: self.disputed_without(self.disputes_in_doubt()),
        }
    }

    /// What a report's rows may repeat.
    pub(super) fn disputes_in_doubt(&self) -> DisputeMoney {
        DisputeMoney {
            taken: self.chargebacks.in_doubt(self.disputes.live),
            given_back: self.chargeback_reversals.in_doubt(self.disputes.given_back),
        }
    }

    /// What disputes hold, if some of their money is left out.
    pub(super) fn disputed_without(&self, left_out: DisputeMoney) -> i64 {
        let taken = self.disputes.standing() - left_out.taken;
        let given_back = self.disputes.given_back - left_out.given_back;
        // An item that is void and one that gives it back are the same money.
        narrow(taken - (given_back - self.disputes.failed).max(0))
    }

    /// What the ledger should hold.
    pub fn bookable(&self) -> Amounts {
        if !self.capture_known() {
            return Amounts::default();
        }
        let proven = self.proven();
        Amounts {
            refunded: proven.refunded.min(proven.captured),
            ..proven
        }
    }

    pub fn state(&self) -> State {
        let amounts = self.bookable();
        let currency = self.currency.or(self.price.map(|price| price.currency));
        let price = self.price.filter(|price| Some(price.currency) == currency);
        State {
            reference: self.uncontested_reference(),
            status: self.status(amounts),
            currency,
            amount: price.map(|price| {
                self.adjustment
                    .map_or(price.amount, |adjusted| adjusted.amount)
            }),
            amounts,
        }
    }

    /// A payment whose events name two orders ships neither, until a look-up has said which it is.
    fn uncontested_reference(&self) -> Option<String> {
        let text = &self.reference.as_ref()?.text;
        match self
            .fixed
            .values()
            .find(|fixed| fixed.is_contested_as(text))
        {
            Some(contested) => contested.confirmed.clone(),
            None => Some(text.clone()),
        }
    }

    fn status(&self, amounts: Amounts) -> Status {
        // A capture that can go either way, such as a deposit, can be made again once it is undone.
        let may_be_paid_again = self.unordered.undone == Some(Movement::Capture);
        match amounts {
            Amounts {
                captured: 1..,
                refunded: 0,
                ..
            } => Status::Captured,
            Amounts { captured: 1.., .. } if amounts.refunded < amounts.captured => {
                Status::PartiallyRefunded
            }
            Amounts { captured: 1.., .. } => Status::Refunded,
            _ if self.canceled => Status::Canceled,
            _ if self.capture_known() && !may_be_paid_again => Status::Failed,
            _ if self.authorized => Status::Authorized,
            _ if self.lapsed => Status::Canceled,
            _ if self.attempt_failed => Status::Failed,
            _ => Status::Pending,
        }
    }
}
