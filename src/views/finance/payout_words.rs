//! How a payout stands, in words.

use crate::db::browse::payouts::Payout;
use crate::domain::settlement::payout::{Members, PayoutStatus};
use crate::views::billing_words::money;

/// Like `$94.12 was paid out, to arrive on 2026-01-12. No statement shows it yet.`
pub fn standing(payout: &Payout) -> String {
    let amount = money(payout.amount.abs(), payout.currency.parse().ok());
    let day = payout.arrival_date;
    let is_debit = payout.amount < 0;

    let sentence = match payout.status.parse() {
        Ok(PayoutStatus::Failed) => format!("This payout of {amount} has failed, and is undone."),
        Ok(PayoutStatus::Canceled) => format!("This payout of {amount} was canceled."),
        Ok(_) if !payout.goes_to_bank => {
            format!("{amount} goes to something that has no bank statement, such as a balance.")
        }
        Ok(_) if payout.bank_entry_id.is_some() && is_debit => {
            format!("The provider has taken {amount} from the bank.")
        }
        Ok(_) if payout.bank_entry_id.is_some() => {
            format!("This payout of {amount} has reached the bank.")
        }
        Ok(_) if is_debit => {
            format!(
                "The provider takes {amount} from the bank on {day}. No statement shows it yet."
            )
        }
        Ok(PayoutStatus::Pending) => format!("{amount} is on its way, to arrive on {day}."),
        Ok(PayoutStatus::Paid) => {
            format!("{amount} was paid out, to arrive on {day}. No statement shows it yet.")
        }
        Err(_) => format!("This payout of {amount} is {}.", payout.status),
    };

    if payout.mode == "live" {
        return sentence;
    }
    format!("Test mode: {sentence}")
}

/// For a payout that no line names.
pub(super) fn why_without_lines(payout: &Payout) -> &'static str {
    if payout.status.parse().is_ok_and(PayoutStatus::is_undone) {
        return "No line names it. What it was to pay out goes with a later payout.";
    }
    match serde_json::from_value(payout.members.as_str().into()) {
        Ok(Members::None) => {
            "It is taken from the balance as a whole, as a manual or instant payout is, so the \
             provider names no payments for it."
        }
        Ok(Members::NotYet) => "The provider has not yet worked out which payments are in it.",
        Ok(Members::InReport) => {
            "Only the provider's report names the payments in it, and that has not been imported."
        }
        Ok(Members::WithLines | Members::Listed) | Err(_) => {
            "Its lines have not been read. A settlement sync from before it was made reads them."
        }
    }
}
