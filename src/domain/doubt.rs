//! Facts that do not add up. They are never dropped, since that would depend on arrival order.

use serde::Serialize;

use super::facts::{DisputeMoney, Facts};
use super::ledger::Movement;
use super::words::words;

words! {
    DoubtKind {
        RefundsExceedCapture = "refunds_exceed_capture",
        /// A refund failed, and a total may or may not include another one in its place.
        UnlistedRefunds = "unlisted_refunds",
        /// After a partial capture, the refunds may or may not include the released rest.
        UnprovenRelease = "unproven_release",
        /// One event says that money moved and another that it did not, and nothing tells which is newer.
        UnorderedEvents = "unordered_events",
        /// A report's dispute may be one that an event has told of under another ID.
        UnmatchedDispute = "unmatched_dispute",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The payment's amount that is in doubt: `captured`, `refunded` or `disputed`.
    pub figure: &'static str,
    pub booked: i64,
    /// What another reading of the events gives.
    pub possible: i64,
}

impl DoubtKind {
    pub fn is_settled_by_lookup(self) -> bool {
        !matches!(self, Self::RefundsExceedCapture | Self::UnmatchedDispute)
    }
}

pub fn doubts(facts: &Facts) -> Vec<Doubt> {
    if !facts.capture_known() {
        return Vec::new();
    }
    let booked = facts.bookable().refunded;
    let of_refunds =
        |kind, possible: Option<i64>| Some(Doubt { kind, figure: "refunded", booked, possible: possible? });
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

fn unmatched_dispute(facts: &Facts) -> Option<Doubt> {
    let booked = facts.bookable().disputed;
    let in_doubt = facts.disputes_in_doubt();
    // Either kind of row may be new money while the other is not.
    let readings = [DisputeMoney { taken: 0, ..in_doubt }, DisputeMoney { given_back: 0, ..in_doubt }]
        .map(|left_out| facts.disputed_without(left_out));
    let possible = readings.into_iter().find(|amount| *amount != booked)?;
    Some(Doubt { kind: DoubtKind::UnmatchedDispute, figure: "disputed", booked, possible })
}

fn unordered_events(facts: &Facts) -> Option<Doubt> {
    let said = &facts.unordered;
    let movement = said.undone.filter(|_| said.stood && said.last_received >= said.settled)?;
    let (figure, tally) = if movement == Movement::Capture {
        ("captured", &facts.captures)
    } else {
        ("refunded", &facts.refunds)
    };
    let booked = facts.bookable()[movement];
    let possible =
        if tally.failed > 0 { booked.saturating_add(i64::try_from(tally.failed).ok()?) } else { 0 };
    Some(Doubt { kind: DoubtKind::UnorderedEvents, figure, booked, possible })
}

fn unlisted_refunds(facts: &Facts) -> Option<i64> {
    let refunds = &facts.refunds;
    let unexplained = refunds.failed > 0 && refunds.highest_total > refunds.live;
    // A total that came after the look-up began can hide a refund that the look-up did not see.
    let listed = facts.refunds_listed > facts.total_received;
    let highest = i64::try_from(refunds.highest_total).ok()?;
    (unexplained && !listed).then(|| (highest - facts.released()).max(0))
}

fn unproven_release(facts: &Facts) -> Option<i64> {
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
