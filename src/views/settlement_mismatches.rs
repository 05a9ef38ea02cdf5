//! The mismatches of settlement in words: what each is about, its amounts, and what to do.

use serde_json::Value;
use strum::VariantArray;

use super::billing_words::money;
use super::detail::shell_word;
use super::{Advice, Cell, links};
use crate::db::browse::Scope;
use crate::db::browse::mismatches::Mismatch;
use crate::domain::bank::deposit::DepositGapKind;
use crate::domain::five_checks::Check;
use crate::domain::settlement::checks::GapKind;

const SYNC: &str = "`hookledger settlement sync --endpoint NAME --since DATE`";

/// What it means and what to do, for the kinds that only settlement has.
pub fn advice(mismatch: &Mismatch) -> Option<Advice> {
    if let Ok(gap) = mismatch.kind.parse() {
        return Some(of_gap(gap, &mismatch.payment_id));
    }
    let mut of_deposits = DepositGapKind::VARIANTS.iter().copied();
    let gap = of_deposits.find(|gap| gap.into_str() == mismatch.kind)?;
    Some(of_deposit(gap))
}

fn of_gap(kind: GapKind, id: &str) -> Advice {
    match kind {
        GapKind::UnreadableSettlement => Advice::new(
            "The provider has a line or payout that this release cannot read. Its money is not in \
             the journal, so a payout or the balance may differ too.",
            "Read the cause, and find the ID in the provider's dashboard. Upgrade Hookledger or \
             report a bug, and then run `hookledger rebuild`.",
        ),
        GapKind::UnknownLine => Advice::new(
            "A line of the provider's balance has a type that this release does not know. Its \
             money is counted, and stands in the account `suspense`.",
            "Upgrade to a release that knows the type, and run `hookledger rebuild`. Or find the \
             line in the provider's dashboard, post it from `suspense` in your own books, and \
             close this mismatch.",
        ),
        GapKind::LineNetDiffers => Advice::new(
            "A line's net is not its gross less its fee and taxes, so the provider has taken or \
             added something that it does not name. That part stands in the account `suspense`.",
            format!(
                "Read the line again with {SYNC}, since a fee can come late. If this stays open, \
                 ask the provider, post the difference in your own books, and close this mismatch."
            ),
        ),
        GapKind::SettledAmountDiffers => Advice::new(
            "The provider has settled another amount for this payment than its events proved. \
             Either a webhook is lost, or a line has not been read.",
            format!(
                "If more was settled, look the payment up with `hookledger payments look-up {}`, \
                 or run `hookledger reconcile --since DATE` for many. If less was, read the lines \
                 again with {SYNC}, from before the payment.",
                shell_word(id)
            ),
        ),
        GapKind::PayoutDiffers => Advice::new(
            "This payout is not the net of its lines, or another amount has left the provider's \
             balance for it. A line may be missing.",
            format!(
                "Read its lines again with {SYNC}, from before the payout, or import its report \
                 again. If this stays open, compare its lines with the provider's dashboard."
            ),
        ),
        GapKind::BalanceDiffers => Advice::new(
            "The provider holds another amount than follows from all its lines, so a line is \
             missing or has changed.",
            format!(
                "Read the lines again with {SYNC}, from before this was found. If this stays \
                 open, the very first sync may have missed a line: sync from a little before the \
                 account's start, which derives the opening balance anew."
            ),
        ),
    }
}

fn of_deposit(kind: DepositGapKind) -> Advice {
    match kind {
        DepositGapKind::Missing => Advice::new(
            "This payout should have reached the bank by now, and no entry of the statements \
             matches it.",
            "If its deposit is among the suggestions, confirm that, or run `hookledger bank match`. \
             If it went to another bank account, import that one's statement. Otherwise ask the \
             provider to trace the payout.",
        ),
        DepositGapKind::Differs => Advice::new(
            "The bank has booked another amount than the provider paid out. The difference still \
             counts as in transit.",
            "If the bank has kept a charge, post that in your own books, and close this mismatch. \
             If the payout has failed, import the statement that gives it back. If the entry is \
             not this payout's, unmatch it.",
        ),
        DepositGapKind::Ambiguous => Advice::new(
            "Several payouts or bank entries have the same amount on nearly the same day, and \
             nothing tells which belong together.",
            "Compare the entries' texts with the payouts. Confirm the right suggestion, or run \
             `hookledger bank match`.",
        ),
    }
}

/// Whose word `theirs` is.
pub fn other_side(mismatch: &Mismatch) -> &'static str {
    if mismatch.kind.parse() == Ok(GapKind::UnreadableSettlement) {
        return "What went wrong";
    }
    match Check::of_kind(&mismatch.kind) {
        Some(Check::Deposits) => "The statements show",
        _ => "The provider says",
    }
}

/// The line, payment, payout or balance that its `payment_id` names.
pub fn about(mismatch: &Mismatch, check: Check) -> Cell {
    let id = &mismatch.payment_id;
    let scope = Scope::of(&mismatch.provider, &mismatch.account, &mismatch.mode);
    let is_unreadable = mismatch.kind.parse() == Ok(GapKind::UnreadableSettlement);

    let (noun, name) = match check {
        // It has no row to link to.
        Check::Lines if is_unreadable => ("line or payout", Cell::code(id)),
        Check::Lines => ("line", links::line(id, &scope)),
        Check::Payments => return links::search(id),
        Check::Payouts | Check::Deposits => ("payout", links::payout(id, &scope)),
        Check::Balance => {
            let currency = id.trim_start_matches("balance:");
            let label = format!("balance in {currency}");
            return Cell::link(links::balances_page(&scope), label);
        }
    };
    Cell::Joined(vec![noun.into(), name])
}

/// Like `$99.99`, or on the side that has the difference, `$99.99, which is $0.01 less`.
pub fn amounts_in_words(side: &Value) -> String {
    let Some(amount) = side["amount"].as_i64() else {
        return String::new();
    };
    let currency = side["currency"].as_str().and_then(|code| code.parse().ok());
    let stated = money(amount, currency);

    let difference = side["difference"].as_i64().unwrap_or(0);
    let size = money(difference.saturating_abs(), currency);
    match difference.signum() {
        1 => format!("{stated}, which is {size} more"),
        -1 => format!("{stated}, which is {size} less"),
        _ => stated,
    }
}
