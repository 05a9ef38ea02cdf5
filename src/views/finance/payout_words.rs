//! How a payout stands, in words.

use crate::db::browse::payouts::Payout;
use crate::domain::settlement::payout::{Members, PayoutStatus};
use crate::views::billing_words::money;

/// Like `$94.12 was paid out, to arrive on 2026-01-12. No statement shows it yet.`
pub fn standing(payout: &Payout) -> String {
    let amount = in_its_currency(payout, payout.amount.abs());
    let sentence = match payout.status.parse() {
        Ok(PayoutStatus::Failed) => format!("This payout of {amount} has failed, and is undone."),
        Ok(PayoutStatus::Canceled) => format!("This payout of {amount} was canceled."),
        _ if !payout.goes_to_bank => {
            format!("{amount} goes to something that has no bank statement, such as a balance.")
        }
        _ => as_booked(payout).unwrap_or_else(|| as_expected(payout)),
    };

    if payout.mode == "live" {
        return sentence;
    }
    format!("Test mode: {sentence}")
}

/// For a payout that is on a statement.
fn as_booked(payout: &Payout) -> Option<String> {
    let (deposited, day) = payout.deposited.zip(payout.deposited_on)?;
    let amount = in_its_currency(payout, payout.amount);

    let sentence = if deposited != payout.amount {
        let deposited = in_its_currency(payout, deposited);
        format!("The bank booked {deposited} on {day}, but the payout is {amount}.")
    } else if deposited < 0 {
        let taken = in_its_currency(payout, -deposited);
        format!("The provider took {taken} from the bank on {day}.")
    } else {
        format!("{amount} reached the bank on {day}.")
    };
    Some(sentence)
}

/// For one that is on none.
fn as_expected(payout: &Payout) -> String {
    let amount = in_its_currency(payout, payout.amount.abs());
    let day = payout.arrival_date;
    let unseen = "No statement shows it yet.";

    if payout.amount < 0 {
        format!("The provider takes {amount} from the bank on {day}. {unseen}")
    } else if payout.status == PayoutStatus::Pending.into_str() {
        format!("{amount} is on its way, to arrive on {day}.")
    } else {
        format!("{amount} was paid out, to arrive on {day}. {unseen}")
    }
}

fn in_its_currency(payout: &Payout, amount: i64) -> String {
    money(amount, payout.currency.parse().ok())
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
