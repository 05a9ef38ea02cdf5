//! The entries of a `BATCH` payout, which add up to its amount.

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement, Payout};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::stand_ins::square::{money_in, payment_id, refund_id};

/// An entry that is not written yet. A payout can have very many, and a page has few.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    line: &'a Line,
    /// The fee of a `SIMPLE` payout is an entry of its own, beside that of its amount.
    is_deposit_fee: bool,
}

/// Oldest first. A `SIMPLE` payout has none, and is itself among those of a later batch.
pub fn entries_of<'a>(books: &'a Books, payout: &Payout) -> Vec<Entry<'a>> {
    let lines = payout.lines.iter().map(|number| books.line(*number));
    let mut entries = Vec::new();
    for line in lines.filter(|line| !line.is_missing) {
        let entry = |is_deposit_fee| Entry {
            line,
            is_deposit_fee,
        };
        entries.push(entry(false));
        if matches!(line.kind, LineKind::Payout(_)) && line.fees.total() != 0 {
            entries.push(entry(true));
        }
    }
    entries
}

impl Entry<'_> {
    pub fn write(self, books: &Books, holder: &Payout) -> Value {
        let line = self.line;
        let (gross, fee) = match line.kind {
            LineKind::Payout(_) if self.is_deposit_fee => (-line.fees.total(), 0),
            LineKind::Payout(_) => (line.gross, 0),
            _ => (line.gross, line.fees.total()),
        };
        let own_part = if self.is_deposit_fee {
            books.id("deposit fee", line.number as i64)
        } else {
            books.id_of_line(line)
        };

        let (entry_type, details) = self.type_and_details(books);
        let mut entry = json!({
            "id": format!("poe_{own_part}"),
            "payout_id": holder.id,
            "effective_at": utc(line.at),
            "type": entry_type,
            "gross_amount_money": money_in(line.currency, gross),
            "fee_amount_money": money_in(line.currency, fee),
            "net_amount_money": money_in(line.currency, gross - fee),
        });
        if let Some(details) = details {
            entry[format!("type_{}_details", entry_type.to_lowercase())] = details;
        }
        entry
    }

    /// The specification has no details for a transfer or a return, so neither names its payout.
    fn type_and_details(self, books: &Books) -> (&'static str, Option<Value>) {
        match self.line.kind {
            LineKind::Payment(movement) => {
                (type_of(movement), Some(payment_details(books, self.line)))
            }
            LineKind::Fee => ("FEE", None),
            LineKind::FeeTax => ("TAX_ON_FEE", Some(json!({ "tax_rate_description": "19%" }))),
            LineKind::ReserveHold => ("RESERVE_HOLD", None),
            LineKind::ReserveRelease => ("RESERVE_RELEASE", None),
            LineKind::Payout(number) if self.is_deposit_fee => {
                let payout_id = &books.payouts()[number].id;
                ("DEPOSIT_FEE", Some(json!({ "payout_id": payout_id })))
            }
            LineKind::Payout(_) => ("MONEY_TRANSFER", None),
            LineKind::PayoutFailure(_) => ("RETURNED_PAYOUT", None),
            LineKind::Unknown => ("LOYALTY_LEVY", None),
            other => unreachable!("Square's abilities allow no {other:?}"),
        }
    }
}

fn type_of(movement: Movement) -> &'static str {
    match movement {
        Movement::Capture => "CHARGE",
        Movement::Refund => "REFUND",
        Movement::Dispute => "OPEN_DISPUTE",
        Movement::DisputeReversal => "DISPUTE",
        Movement::ReleasedHold | Movement::RefundFailure => {
            unreachable!("Square's abilities allow no {movement:?}")
        }
    }
}

fn payment_details(books: &Books, line: &Line) -> Value {
    let (story, state) = books.step_of(line).expect("a payment's line");
    let mut details = json!({ "payment_id": payment_id(story) });
    if let Some(refund) = state.changed_refund() {
        details["refund_id"] = refund_id(story, &refund).into();
    }
    if let Some(dispute) = state.changed_dispute() {
        details["dispute_id"] = story.id("dispute", dispute.position).into();
    }
    details
}
