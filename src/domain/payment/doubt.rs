//! Facts that do not add up. They are never dropped, since that would depend on arrival order.

use serde::Serialize;
use strum::VariantArray;
use strum::{EnumString, IntoStaticStr};

use super::item::{Item, is_default};
use super::merged_facts::{DisputeMoney, MergedFacts};
use super::question::{OpenWhile, Question};
use super::reported_amounts::Extremes;
use crate::domain::ledger::Movement;

/// A mismatch words no more questions than this.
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
    /// One event says that money moved and another that it did not, and nothing tells which is newer.
    UnorderedEvents,
    /// A report's dispute may be one that an event has told of under another ID.
    UnmatchedDispute,
    /// Money may have moved that is not booked, or be booked and not have moved.
    UnbookedMoney,
    /// Two sources give different amounts for the same money, or name different orders.
    ConflictingSources,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The payment's amount that is in doubt: `captured`, `refunded` or `disputed`.
    pub figure: &'static str,
    pub booked: i64,
    /// What another reading of the events gives.
    pub possible: i64,
    /// Where the kind does not say it all.
    pub cause: Option<String>,
}

impl DoubtKind {
    /// Whether it waits for a look-up that is newer than its events, even one that tells nothing new.
    pub fn is_settled_by_lookup(self) -> bool {
        matches!(
            self,
            Self::UnlistedRefunds | Self::UnprovenRelease | Self::UnorderedEvents
        )
    }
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

    /// One by which the movement's amount would change this much.
    fn of_change(
        kind: DoubtKind,
        facts: &MergedFacts,
        movement: Movement,
        change: i128,
        cause: String,
    ) -> Self {
        let possible = (i128::from(facts.bookable()[movement]) + change).max(0);
        let possible = i64::try_from(possible).unwrap_or(i64::MAX);
        Self {
            cause: Some(cause),
            ..Self::new(kind, facts, movement, possible)
        }
    }
}

/// At most one of each kind.
pub fn doubts(facts: &MergedFacts) -> Vec<Doubt> {
    let mut doubts = doubts_of_captured(facts);
    doubts.extend(unbooked_money(facts));
    doubts.extend(conflicting_sources(facts));
    doubts
}

fn doubts_of_captured(facts: &MergedFacts) -> Vec<Doubt> {
    if !facts.capture_known() || facts.is_released_whole() {
        return Vec::new();
    }
    let booked = facts.bookable().refunded;
    let of_refunds =
        |kind, possible: Option<i64>| Some(Doubt::new(kind, facts, Movement::Refund, possible?));
    let doubts = [
        of_refunds(
            DoubtKind::RefundsExceedCapture,
            Some(facts.proven().refunded).filter(|proven| *proven > booked),
        ),
        of_refunds(DoubtKind::UnlistedRefunds, unlisted_refunds(facts)),
        of_refunds(DoubtKind::UnprovenRelease, unproven_release(facts)),
        unordered_events(facts),
        unmatched_dispute(facts),
    ];
    doubts.into_iter().flatten().collect()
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
    let of_movement = open.iter().filter(|question| question.movement == movement);
    let change = of_movement
        .map(|question| i128::from(question.change))
        .sum();
    let causes: Vec<&str> = open
        .iter()
        .take(MOST_CAUSES)
        .map(|question| question.cause.as_str())
        .collect();
    Some(Doubt::of_change(
        DoubtKind::UnbookedMoney,
        facts,
        movement,
        change,
        causes.join("; "),
    ))
}

fn is_open(question: &Question, facts: &MergedFacts) -> bool {
    let tally = facts.tally(question.movement);
    match question.open_while {
        OpenWhile::Always => true,
        OpenWhile::Unpaid => !facts.capture_known() && !facts.canceled,
        OpenWhile::MoneyIsBooked => facts.bookable()[question.movement] > 0,
        OpenWhile::NothingIsKnown => is_default(tally),
        OpenWhile::ItsItemHasFailed => facts
            .failed_in_question
            .contains(&Item::key(question.movement, &question.id)),
        OpenWhile::CaptureIsPresumed => facts.is_capture_only_presumed() && !facts.canceled,
        OpenWhile::TotalExceedsItems => tally.highest_total - tally.failed > tally.live,
    }
}

fn conflicting_sources(facts: &MergedFacts) -> Option<Doubt> {
    let conflict = |movement, change, cause: String| {
        Some(Doubt::of_change(
            DoubtKind::ConflictingSources,
            facts,
            movement,
            change,
            cause,
        ))
    };
    let two_amounts = |movement| format!("two sources give one {movement} different amounts");

    if let Some((what, fixed)) = facts.fixed.iter().find(|(_, fixed)| fixed.is_in_doubt()) {
        let Extremes { least, greatest } = &fixed.said;
        return conflict(
            Movement::Capture,
            0,
            format!("its {what} is given as {least} and as {greatest}"),
        );
    }
    if let Some(whole) = facts.whole_captures.filter(Extremes::differ) {
        let change = i128::from(whole.least - whole.greatest);
        return conflict(Movement::Capture, change, two_amounts(Movement::Capture));
    }
    if facts.unsigned_excess() > 0 {
        let cause = "a report captures more than the signed authorisation allows".to_owned();
        return conflict(Movement::Capture, facts.unsigned_excess(), cause);
    }
    for &movement in Movement::VARIANTS {
        let contested = &facts.tally(movement).contested;
        let may_grow = movement == Movement::Capture && facts.has_captured_total();
        if contested.count > 0 && !may_grow {
            return conflict(movement, contested.swing, two_amounts(movement));
        }
    }
    None
}

fn unmatched_dispute(facts: &MergedFacts) -> Option<Doubt> {
    let booked = facts.bookable().disputed;
    let in_doubt = facts.disputes_in_doubt();
    // Either kind of row may be new money while the other is not.
    let readings = [
        DisputeMoney {
            taken: 0,
            ..in_doubt
        },
        DisputeMoney {
            given_back: 0,
            ..in_doubt
        },
    ]
    .map(|left_out| facts.disputed_without(left_out));
    let possible = readings.into_iter().find(|amount| *amount != booked)?;
    Some(Doubt::new(
        DoubtKind::UnmatchedDispute,
        facts,
        Movement::Dispute,
        possible,
    ))
}

fn unordered_events(facts: &MergedFacts) -> Option<Doubt> {
    let said = &facts.unordered;
    let movement = said
        .undone
        .filter(|_| said.stood && said.last_received >= said.settled)?;
    let tally = facts.tally(movement);
    let booked = facts.bookable()[movement];
    let possible = if tally.failed > 0 {
        booked.saturating_add(i64::try_from(tally.failed).ok()?)
    } else {
        0
    };
    Some(Doubt::new(
        DoubtKind::UnorderedEvents,
        facts,
        movement,
        possible,
    ))
}

fn unlisted_refunds(facts: &MergedFacts) -> Option<i64> {
    let refunds = &facts.refunds;
    let unexplained = refunds.failed > 0 && refunds.highest_total > refunds.live;
    // A total that came after the look-up began can hide a refund that the look-up did not see.
    let listed = facts.refunds_listed > facts.total_received;
    let highest = i64::try_from(refunds.highest_total).ok()?;
    (unexplained && !listed).then(|| (highest - facts.released()).max(0))
}

fn unproven_release(facts: &MergedFacts) -> Option<i64> {
    let (release, reported) = (&facts.release, facts.reported_refunds());
    if release.confirmed.is_some() || release.uncaptured == 0 || reported < release.uncaptured {
        return None;
    }
    match (facts.implied_release() > 0, release.absent) {
        (true, true) => Some(reported),
        (false, false) => Some(reported - release.uncaptured),
        _ => None,
    }
}
