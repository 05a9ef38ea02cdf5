//! Facts that do not add up. They are never dropped, since that would depend on arrival order.

use serde::Serialize;

use super::facts::Facts;
use super::words::words;

words! {
    DoubtKind {
        RefundsExceedCapture = "refunds_exceed_capture",
        /// A refund failed, and a total may or may not include another one in its place.
        UnlistedRefunds = "unlisted_refunds",
        /// After a partial capture, the refunds may or may not include the released rest.
        UnprovenRelease = "unproven_release",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The refunded amount that is booked.
    pub booked: i64,
    /// The refunded amount that another reading of the events gives.
    pub possible: i64,
}

pub fn doubts(facts: &Facts) -> Vec<Doubt> {
    if !facts.capture_known() {
        return Vec::new();
    }
    let booked = facts.bookable().refunded;
    let possible = |kind| match kind {
        DoubtKind::RefundsExceedCapture => Some(facts.proven().refunded).filter(|proven| *proven > booked),
        DoubtKind::UnlistedRefunds => unlisted_refunds(facts),
        DoubtKind::UnprovenRelease => unproven_release(facts),
    };
    DoubtKind::ALL
        .iter()
        .filter_map(|&kind| Some(Doubt { kind, booked, possible: possible(kind)? }))
        .collect()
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
