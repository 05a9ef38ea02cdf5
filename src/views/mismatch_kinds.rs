//! What each kind of mismatch means, what to do about it, and whose word its two sides are.
//!
//! A kind that is an enum's variant cannot be left out of its match. A test checks the others
//! against the manual's list.

use strum::VariantArray;

use super::{Advice, billing_mismatches, settlement_mismatches};
use crate::db::browse::mismatches::Mismatch;
use crate::domain::order::discrepancy::DiscrepancyKind;
use crate::domain::payment::doubt::DoubtKind;
use crate::services::reconcile::DifferenceKind;

pub struct Explanation {
    pub advice: Advice,
    /// Where `theirs` comes from, such as `The provider says`. Often the provider was never asked.
    pub other_side: &'static str,
}

pub fn explain(mismatch: &Mismatch) -> Explanation {
    let kind = mismatch.kind.as_str();
    let discrepancies = DiscrepancyKind::VARIANTS;
    let differences = DifferenceKind::VARIANTS;

    let (advice, other_side) = if let Ok(doubt) = kind.parse() {
        (of_doubt(doubt), "Its events could also mean")
    } else if let Some(&known) = discrepancies.iter().find(|one| one.into_str() == kind) {
        (of_order(known, mismatch), "The order says")
    } else if let Some(&known) = differences.iter().find(|one| one.into_str() == kind) {
        (of_difference(known), "The provider says")
    } else if let Some(advice) = billing_mismatches::advice(mismatch) {
        (advice, other_side_of(kind))
    } else if let Some(advice) = settlement_mismatches::advice(mismatch) {
        (advice, settlement_mismatches::other_side(mismatch))
    } else {
        (of_other_kind(kind), other_side_of(kind))
    };
    Explanation { advice, other_side }
}

fn other_side_of(kind: &str) -> &'static str {
    match kind {
        "api_behind" | "contrary_answer" => "The provider says",
        "tied_snapshots" => "Another event says",
        _ => "What went wrong",
    }
}

fn of_doubt(kind: DoubtKind) -> Advice {
    match kind {
        DoubtKind::RefundsExceedCapture => Advice::new(
            "The payment's refunds add up to more than it is known to have captured. No more than \
             the capture is booked as refunded.",
            "Look the payment up, since a capture's webhook may be lost. If an event is forged or \
             wrong, discard it.",
        ),
        DoubtKind::UnlistedRefunds => Advice::new(
            "A refund failed, and the provider's total of refunds is higher than the other \
             refunds explain. It may still count the failed one, or a new refund may have taken \
             its place.",
            "Look the payment up, so that the provider settles it. Without an API key, count its \
             refunds in the provider's dashboard.",
        ),
        DoubtKind::UnprovenRelease => Advice::new(
            "Only part of a hold was captured. The reported refunds may or may not include the \
             rest, which was released and never paid.",
            "Look the payment up, so that the provider settles it. Without an API key, compare \
             its refunds with the provider's dashboard.",
        ),
        DoubtKind::UnorderedEvents => Advice::new(
            "One event says that a deposit or refund stands, another says that it does not, and \
             nothing shows which is newer.",
            "Look the payment up, so that the provider settles it. Without an API key, check the \
             provider's dashboard, and discard the event that is out of date.",
        ),
        DoubtKind::UnmatchedDispute => Advice::new(
            "A dispute in the provider's report or lists may be the same one that a webhook has \
             booked under another ID. Only the larger of the two counts.",
            "Count the payment's chargebacks in the provider's dashboard. If it has one more than \
             the ledger, resend that one's webhook. Otherwise close this mismatch.",
        ),
        DoubtKind::UnbookedMoney => Advice::new(
            "Something may have moved money, but does not prove it, so the ledger may differ from \
             the provider's books.",
            "Read the cause, and check it in the provider's dashboard. If money has moved that \
             Hookledger cannot book, enter it in your own books. Then close this mismatch.",
        ),
        DoubtKind::ConflictingSources => Advice::new(
            "Two events or reports give different amounts for the same money, or name different \
             orders.",
            "Look the payment up, so that the provider settles it. If that does not, discard the \
             event that is wrong.",
        ),
    }
}

/// An order's mismatch holds its own remedy, with the amounts.
fn of_order(kind: DiscrepancyKind, mismatch: &Mismatch) -> Advice {
    let meaning = match kind {
        DiscrepancyKind::Underpaid => "The order's payments have captured less than it is for.",
        DiscrepancyKind::Overpaid => "The order's payments hold more than it is for.",
        DiscrepancyKind::PaidTwice => "More than one payment would pay this order alone.",
        DiscrepancyKind::WrongCurrency => "A payment for this order is in another currency.",
        DiscrepancyKind::OtherAccount => "A payment for this order is at another account.",
    };
    let theirs = mismatch.theirs.as_ref();
    let remedy = theirs.and_then(|theirs| theirs["cause"].as_str());
    let remedy = remedy.unwrap_or("Compare the order with its payments");
    Advice::new(meaning, format!("{remedy}."))
}

fn of_difference(kind: DifferenceKind) -> Advice {
    match kind {
        DifferenceKind::MissingPayment => Advice::new(
            "The provider has a payment that the ledger lacks, so its webhooks were lost or \
             refused.",
            "Run `hookledger reconcile` again, which books it. If this stays open, see whether \
             the payment has a dead letter.",
        ),
        DifferenceKind::WrongAmount => Advice::new(
            "The ledger and the provider have different amounts or currencies for this payment.",
            "Run `hookledger reconcile` again. If this stays open, an event shows money that the \
             provider does not know: check it in the dashboard, and discard it if it is forged or \
             wrong.",
        ),
        DifferenceKind::WrongStatus => Advice::new(
            "The amounts agree, but the provider gives it another status.",
            "Run `hookledger reconcile` again. If this stays open, compare its events with the \
             provider's dashboard, and discard the one that is wrong.",
        ),
        DifferenceKind::UnknownToProvider => Advice::new(
            "Hookledger has it, but the provider does not know it. Its events may be forged.",
            "Check that the API key is of the right account. If it is, and the dashboard lacks it \
             too, discard its events and replace the endpoint's secret.",
        ),
        DifferenceKind::UnreadableAtProvider => Advice::new(
            "The provider's answer has a status or currency that this release cannot read, so the \
             two could not be compared.",
            "Compare it with the provider's dashboard. Upgrade Hookledger or report a bug, and \
             then reconcile again.",
        ),
    }
}

fn of_other_kind(kind: &str) -> Advice {
    match kind {
        "unknown_status" => Advice::new(
            "An event has a status that this release does not know. It is a dead letter, and may \
             have moved money that is not booked.",
            "Upgrade to a release that knows the status, and run `hookledger rebuild`. This \
             closes with the dead letter.",
        ),
        "incomplete_report" => Advice::new(
            "A report has only some of the rows that a capture or refund needs.",
            "Reconcile a report file that has them all, such as one for a longer period.",
        ),
        "api_behind" => Advice::new(
            "The provider's API still does not show what a signed webhook reported.",
            "Reconcile, in case the API has caught up. If the dashboard agrees with the API, \
             close the payment's mismatches, and reconcile again once the event is an hour old.",
        ),
        "lookup_failed" => Advice::new(
            "The provider could not be asked about it, and the look-up was given up. Money may be \
             missing from the ledger.",
            "Fix what the error names, and run `hookledger reconcile` from a time before this was \
             found.",
        ),
        _ => Advice::new(
            "This release does not know this kind of mismatch.",
            "Open it with the release that found it.",
        ),
    }
}
