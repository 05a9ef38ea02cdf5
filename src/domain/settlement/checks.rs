//! What must add up between a payment, its lines, their payout and the provider's balance.

use chrono::TimeDelta;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::facts::{Amounts, ObservedBalance};
use super::line::{Line, LineKind};
use super::payout::{Members, PayoutRecord};
use super::settled::PaymentSettlement;
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;

/// A bank debit has its line while it is still pending, and can stay so for this long.
const LONGEST_PENDING: TimeDelta = TimeDelta::days(21);
/// A provider's list of lines can be this far behind its list of payouts.
const LINES_BEHIND_PAYOUT: TimeDelta = TimeDelta::days(1);

/// The kinds of mismatch that these checks open.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum GapKind {
    /// A line or payout cannot be read.
    UnreadableSettlement,
    /// A line is of a type that we do not know.
    UnknownLine,
    /// A line's net is not its gross less its fee and taxes.
    LineNetDiffers,
    /// A payment's lines do not add up to what its events proved.
    SettledAmountDiffers,
    /// A payout is not the net of its lines, or did not leave the balance with its amount.
    PayoutDiffers,
    /// `provider_funds` is not the provider's own balance.
    BalanceDiffers,
}

/// Two amounts that should be equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    pub currency: Currency,
    /// What follows from all that we hold.
    pub ours: i64,
    /// What the provider states.
    pub theirs: i64,
    /// What the amounts are, in a few words.
    pub cause: String,
}

/// The result of a check.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    AddsUp,
    /// Lines may be yet to come. It is known once they are complete up to this time.
    KnownAfter(Timestamp),
    Differs(Gap),
}

impl Verdict {
    /// A gap that counts only once the lines are complete past `due`.
    fn when_due(gap: Gap, due: Timestamp, complete_until: Timestamp) -> Self {
        if complete_until > due {
            Self::Differs(gap)
        } else {
            Self::KnownAfter(due)
        }
    }

    /// Of two results, the one that says more.
    fn or(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::AddsUp, _) | (Self::KnownAfter(_), Self::Differs(_)) => other,
            _ => self,
        }
    }
}

/// What of a line has gone to `suspense`.
pub fn check_line(line: &Line) -> Option<Gap> {
    let gap = |kind, ours, cause| Gap {
        kind,
        currency: line.currency,
        ours,
        theirs: line.net,
        cause,
    };

    if line.kind == LineKind::Unknown {
        let cause = format!("a line of the type {}", line.provider_type);
        let explained = line.net - line.gross - line.unexplained();
        return Some(gap(GapKind::UnknownLine, explained, cause));
    }
    if line.unexplained() != 0 {
        let cause = "its gross less its fee and taxes, and its net".to_owned();
        let explained = line.net - line.unexplained();
        return Some(gap(GapKind::LineNetDiffers, explained, cause));
    }
    None
}

/// Compares a payment's ledger with its lines. One without a line has simply not settled yet.
/// `settles_within` is the longest that the provider takes to give a movement its line.
pub fn check_payment(
    payment: &PaymentSettlement,
    settles_within: TimeDelta,
    complete_until: Timestamp,
) -> Verdict {
    let (true, Some(last_moved_at)) = (payment.has_posted_line, payment.last_moved_at) else {
        return Verdict::AddsUp;
    };

    let mut verdict = Verdict::AddsUp;
    for (&(movement, currency), sums) in &payment.sums {
        let gap = Gap {
            kind: GapKind::SettledAmountDiffers,
            currency,
            ours: sums.booked,
            theirs: sums.settled(),
            cause: format!("{} by its events, and by its lines", movement.figure()),
        };

        // A refund whose failure is booked first leaves no transfer, so any refund or dispute may
        // have been undone.
        let may_lack_a_line = movement != Movement::Capture || gap.ours + sums.undone >= gap.theirs;

        let of_movement = if gap.ours == gap.theirs {
            Verdict::AddsUp
        } else if may_lack_a_line {
            Verdict::when_due(gap, last_moved_at + settles_within, complete_until)
        } else if payment.is_pending {
            Verdict::when_due(gap, last_moved_at + LONGEST_PENDING, complete_until)
        } else {
            Verdict::Differs(gap)
        };
        verdict = verdict.or(of_movement);
    }
    verdict
}

/// The sums of a payout's lines, in the payout's currency.
#[derive(Clone, Copy, Debug, Default)]
pub struct PayoutLines {
    /// The net of the lines that it pays out. `None` if no line names it.
    pub members_net: Option<i64>,
    pub member_count: i64,
    /// Those two are what the payout's row shows.
    pub are_stored: bool,
    /// The API has listed all of those.
    pub were_listed: bool,
    /// The gross of the lines with which it left and came back.
    pub own_gross: i64,
    /// What the line with which it left has cost, beside its amount.
    pub own_fee: i64,
}

/// Compares a payout with the lines that it pays out, and with those by which it moved.
pub fn check_payout(
    record: &PayoutRecord,
    lines: PayoutLines,
    complete_until: Timestamp,
) -> Verdict {
    let of_members = check_members(record, lines, complete_until);
    of_members.or(check_own_lines(record, lines, complete_until))
}

fn check_members(record: &PayoutRecord, lines: PayoutLines, complete_until: Timestamp) -> Verdict {
    let payout = &record.payout;
    let gap = Gap {
        kind: GapKind::PayoutDiffers,
        currency: payout.currency,
        ours: lines.members_net.unwrap_or(0) - lines.own_fee,
        theirs: payout.amount,
        cause: "the net of its lines, and its amount".to_owned(),
    };

    // An undone payout may have lost its lines to a later one.
    let has_lost_its_lines = payout.status.is_undone() && lines.members_net.is_none();
    if gap.ours == gap.theirs || has_lost_its_lines {
        return Verdict::AddsUp;
    }

    let has_lines = lines.members_net.is_some();
    match payout.members {
        Members::Listed if lines.were_listed => Verdict::Differs(gap),
        Members::InReport | Members::WithLines if has_lines => Verdict::Differs(gap),
        Members::WithLines => {
            let due = payout.created_at + LINES_BEHIND_PAYOUT;
            Verdict::when_due(gap, due, complete_until)
        }
        Members::None | Members::NotYet | Members::InReport | Members::Listed => Verdict::AddsUp,
    }
}

/// This is the check of a manual or instant payout, which has no other lines. With the check of the
/// balance, it shows that the payout took exactly its amount from the running balance.
fn check_own_lines(
    record: &PayoutRecord,
    lines: PayoutLines,
    complete_until: Timestamp,
) -> Verdict {
    let payout = &record.payout;
    let (expected, due) = if payout.status.is_undone() {
        (0, record.told_at)
    } else {
        (payout.amount, payout.created_at)
    };

    let gap = Gap {
        kind: GapKind::PayoutDiffers,
        currency: payout.currency,
        ours: -lines.own_gross,
        theirs: expected,
        cause: format!(
            "what has left the balance for it, and what should have since it is {}",
            payout.status
        ),
    };
    if gap.ours == gap.theirs {
        return Verdict::AddsUp;
    }
    Verdict::when_due(gap, due, complete_until)
}

/// Compares the provider's balance with `funds`, which are ours at the same time.
pub fn check_balance(funds: &Amounts, observed: &ObservedBalance) -> Vec<Gap> {
    let difference = observed.amounts.less(funds);
    let gap_in = |currency| Gap {
        kind: GapKind::BalanceDiffers,
        currency,
        ours: funds.of(currency),
        theirs: observed.amounts.of(currency),
        cause: format!(
            "provider_funds and the provider's balance, as of {}",
            observed.at.format("%Y-%m-%d %H:%M UTC")
        ),
    };
    let differing = difference
        .currencies()
        .filter(|currency| difference.of(*currency) != 0);
    differing.map(gap_in).collect()
}
