//! Facts that do not add up. Such a fact is never dropped, since which one to drop would depend on
//! the order of arrival. The cautious amount is booked, and the doubt stands in `mismatches`.

use serde::Serialize;
use strum::VariantArray;
use strum::{EnumString, IntoStaticStr};

use super::formulas::to_amount;
use super::is_default;
use super::item::Item;
use super::merged_facts::MergedFacts;
use super::question::{OpenWhile, Question};
use super::reported_amounts::Extremes;
use super::tally::DisputeMoney;
use crate::domain::ledger::Movement;

/// A mismatch gives the causes of at most this many questions.
const MOST_CAUSES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[derive(EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum DoubtKind {
    RefundsExceedCapture,
    /// A refund failed, and a total may or may not include another one in its place.
    UnlistedRefunds,
    /// After a partial capture, the refunds may or may not include the released rest.
    UnprovenRelease,
    /// One event says that money moved, another that it did not, and neither is known to be newer.
    UnorderedEvents,
    /// A report's dispute may be one that an event has told of under another ID.
    UnmatchedDispute,
    /// Money may have moved that is not booked, or be booked and not have moved.
    UnbookedMoney,
    /// Two sources give different amounts for the same money, or name different orders.
    ConflictingSources,
}

impl DoubtKind {
    /// Whether a look-up that is newer than the events ends it, even one that tells nothing new.
    pub fn is_settled_by_lookup(self) -> bool {
        matches!(
            self,
            Self::UnlistedRefunds | Self::UnprovenRelease | Self::UnorderedEvents
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The payment's amount that is in doubt: `captured`, `refunded` or `disputed`.
    pub figure: &'static str,
    pub booked: i64,
    /// What that amount would be if the events were read the other way.
    pub possible: i64,
    /// Given where the kind does not say it all.
    pub cause: Option<String>,
}

impl Doubt {
    fn new(kind: DoubtKind, facts: &MergedFacts, movement: Movement, possible: i64) -> Self {
        Self {
            kind,
            figure: movement.figure(),
            booked: facts.bookable()[movement],
            possible,
            cause: None,
        }
    }

    /// A doubt by which the movement's amount would change this much.
    fn of_change(
        kind: DoubtKind,
        facts: &MergedFacts,
        movement: Movement,
        change: i128,
        cause: String,
    ) -> Self {
        let booked = i128::from(facts.bookable()[movement]);
        let possible = to_amount(booked + change);
        Self {
            cause: Some(cause),
            ..Self::new(kind, facts, movement, possible)
        }
    }
}

/// The payment's doubts: at most one of each kind.
pub fn doubts(facts: &MergedFacts) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    if facts.capture_known() && !facts.is_released_whole() {
        doubts.extend(refunds_exceed_capture(facts));
        doubts.extend(unlisted_refunds(facts));
        doubts.extend(unproven_release(facts));
        doubts.extend(unordered_events(facts));
        doubts.extend(unmatched_dispute(facts));
    }
    doubts.extend(unbooked_money(facts));
    doubts.extend(conflicting_sources(facts));
    doubts
}

fn refunds_exceed_capture(facts: &MergedFacts) -> Option<Doubt> {
    let proven = facts.proven().refunded;
    if proven <= facts.bookable().refunded {
        return None;
    }
    let kind = DoubtKind::RefundsExceedCapture;
    Some(Doubt::new(kind, facts, Movement::Refund, proven))
}

/// The total has reached 500, and the only refund that we know of, of 500, has failed. Either that
/// total was the failed refund's, and nothing is refunded, or a new refund has taken its place.
fn unlisted_refunds(facts: &MergedFacts) -> Option<Doubt> {
    let refunds = &facts.refunds;
    let is_unexplained = refunds.failed > 0 && refunds.highest_total > refunds.live;
    // A total that came after the look-up began can hide a refund that the look-up did not see.
    let is_listed = facts.refunds_listed_at > facts.refunded_total_received_at;
    if !is_unexplained || is_listed {
        return None;
    }

    let highest_total = i64::try_from(refunds.highest_total).ok()?;
    let possible = (highest_total - facts.released()).max(0);
    let kind = DoubtKind::UnlistedRefunds;
    Some(Doubt::new(kind, facts, Movement::Refund, possible))
}

/// Of 1000 authorised, 400 stay uncaptured, and the provider reports 500 as refunded. That is a
/// refund of 500, or a release of 400 and a refund of 100.
fn unproven_release(facts: &MergedFacts) -> Option<Doubt> {
    let release = &facts.release;
    let reported = facts.reported_refunds();
    let may_include_release = release.uncaptured != 0 && reported >= release.uncaptured;
    if release.confirmed.is_some() || !may_include_release {
        return None;
    }

    let is_implied = facts.implied_release() > 0;
    let possible = match (is_implied, release.absent) {
        // The events contradict each other, and a release is what is booked.
        (true, true) => reported,
        // No event tells, and all of it is booked as a refund.
        (false, false) => reported - release.uncaptured,
        (true, false) | (false, true) => return None,
    };
    let kind = DoubtKind::UnprovenRelease;
    Some(Doubt::new(kind, facts, Movement::Refund, possible))
}

fn unordered_events(facts: &MergedFacts) -> Option<Doubt> {
    let unordered = &facts.unordered;
    let movement = unordered.undone?;
    let is_settled = unordered.settled_at > unordered.last_received_at;
    if !unordered.stood || is_settled {
        return None;
    }

    // What is booked as failed may stand after all. What is booked as standing may be undone.
    let failed = facts.tally(movement).failed;
    let possible = if failed > 0 {
        let booked = facts.bookable()[movement];
        booked.saturating_add(i64::try_from(failed).ok()?)
    } else {
        0
    };
    let kind = DoubtKind::UnorderedEvents;
    Some(Doubt::new(kind, facts, movement, possible))
}

fn unmatched_dispute(facts: &MergedFacts) -> Option<Doubt> {
    let booked = facts.bookable().disputed;
    let left_out = facts.disputes_possibly_counted_twice();

    // Either kind of row may be new money while the other is not.
    let if_chargebacks_are_new = facts.disputed_without(DisputeMoney {
        taken: 0,
        ..left_out
    });
    let if_reversals_are_new = facts.disputed_without(DisputeMoney {
        given_back: 0,
        ..left_out
    });
    let possible = [if_chargebacks_are_new, if_reversals_are_new]
        .into_iter()
        .find(|amount| *amount != booked)?;

    let kind = DoubtKind::UnmatchedDispute;
    Some(Doubt::new(kind, facts, Movement::Dispute, possible))
}

/// Its figures are those of the first movement that is in question. Its cause tells of them all.
fn unbooked_money(facts: &MergedFacts) -> Option<Doubt> {
    let mut open: Vec<&Question> = facts
        .questions
        .iter()
        .filter(|question| is_open(question, facts))
        .collect();
    // A webhook and a look-up can ask the same in other words.
    open.dedup_by_key(|question| (question.movement, &question.id));

    let movement = open.first()?.movement;
    let change = open
        .iter()
        .filter(|question| question.movement == movement)
        .map(|question| i128::from(question.change))
        .sum();
    let causes: Vec<&str> = open
        .iter()
        .take(MOST_CAUSES)
        .map(|question| question.cause.as_str())
        .collect();

    let kind = DoubtKind::UnbookedMoney;
    let cause = causes.join("; ");
    Some(Doubt::of_change(kind, facts, movement, change, cause))
}

fn is_open(question: &Question, facts: &MergedFacts) -> bool {
    let tally = facts.tally(question.movement);
    match question.open_while {
        OpenWhile::Always => true,
        OpenWhile::Unpaid => !facts.capture_known() && !facts.canceled,
        OpenWhile::MoneyIsBooked => facts.bookable()[question.movement] > 0,
        OpenWhile::NothingIsKnown => is_default(tally),
        OpenWhile::ItsItemHasFailed => {
            let key = Item::key(question.movement, &question.id);
            facts.failed_in_question.contains(&key)
        }
        OpenWhile::CaptureIsPresumed => facts.is_capture_only_presumed() && !facts.canceled,
        OpenWhile::TotalExceedsItems => tally.total_without_failures() > tally.live,
    }
}

/// The first contradiction between the payment's sources.
fn conflicting_sources(facts: &MergedFacts) -> Option<Doubt> {
    let conflict = |movement, change, cause| {
        let kind = DoubtKind::ConflictingSources;
        Some(Doubt::of_change(kind, facts, movement, change, cause))
    };

    for (what, fixed) in &facts.fixed {
        if fixed.is_in_doubt() {
            let Extremes { least, greatest } = &fixed.said;
            let cause = format!("its {what} is given as {least} and as {greatest}");
            return conflict(Movement::Capture, 0, cause);
        }
    }

    if let Some(whole) = facts.whole_captures
        && whole.differ()
    {
        let change = i128::from(whole.least - whole.greatest);
        return conflict(Movement::Capture, change, two_amounts(Movement::Capture));
    }

    let unsigned_excess = facts.unsigned_excess();
    if unsigned_excess > 0 {
        let cause = "a report captures more than the signed authorisation allows".to_owned();
        return conflict(Movement::Capture, unsigned_excess, cause);
    }

    for &movement in Movement::VARIANTS {
        let contested = &facts.tally(movement).contested;
        // Beside a total, a capture's amount may grow, as one charge is captured in parts.
        let may_grow = movement == Movement::Capture && facts.captured_total().is_some();
        if contested.count > 0 && !may_grow {
            let change = contested.change_if_rivals_stood;
            return conflict(movement, change, two_amounts(movement));
        }
    }
    None
}

fn two_amounts(movement: Movement) -> String {
    format!("two sources give one {movement} different amounts")
}
