//! A period's batches, and the rows of their reports. The rows of each currency add up to zero.

use std::collections::BTreeMap;

use super::row::{HEADINGS, Row, RowPayment};
use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement};
use crate::testkit::provider::stand_ins::adyen::changes::{
    changes, merchant_account_of, payment_reference,
};
use crate::testkit::provider::stand_ins::common::{csv_text, instant};

pub struct Batch<'a> {
    /// Counted from 1.
    number: usize,
    pub closed_at: i64,
    lines: Vec<&'a Line>,
}

/// The closed batches, oldest first.
pub fn batches(books: &Books) -> Vec<Batch<'_>> {
    // A line shows when its batch is closed.
    let mut by_closing = BTreeMap::<i64, Vec<&Line>>::new();
    for line in books.listed_lines() {
        by_closing.entry(line.shown_at).or_default().push(line);
    }

    let numbered = by_closing.into_iter().zip(1..);
    let batches = numbered.map(|((closed_at, lines), number)| Batch {
        number,
        closed_at,
        lines,
    });
    batches.collect()
}

pub fn payout_text(reference: &str, merchant_account: &str, batch_number: usize) -> String {
    format!("{reference} batch {batch_number}, {merchant_account}")
}

impl Batch<'_> {
    pub fn file_name(&self) -> String {
        format!("settlement_detail_report_batch_{}.csv", self.number)
    }

    pub fn report(&self, books: &Books) -> String {
        let account = merchant_account_of(books.period().sub_account);
        let rows = self
            .lines
            .iter()
            .map(|line| self.row(books, line, &account));
        csv_text(&HEADINGS, rows.map(|row| row.cells(&account, self.number)))
    }

    fn row(&self, books: &Books, line: &Line, merchant_account: &str) -> Row {
        let row = |row_type, text: &str| Row {
            at: line.at,
            row_type,
            modification_reference: text.to_owned(),
            currency: line.currency,
            net: line.net(),
            fee: line.fees.total(),
            ..Row::default()
        };
        let transfer = |direction, other_batch| Row {
            modification_merchant_reference: format!(
                "Balancetransfer {direction} batch {other_batch}"
            ),
            ..row("Balancetransfer", "Balancetransfer")
        };

        match line.kind {
            LineKind::Payment(movement) => with_payment(row(type_of(movement), ""), books, line),
            LineKind::Fee => {
                let month = instant(line.at).format("%B %Y");
                row("Fee", &format!("Transaction Fees {month}"))
            }
            LineKind::ReserveHold | LineKind::ReserveRelease => {
                row("DepositCorrection", "Deposit Correction")
            }
            LineKind::DeficitCarried => transfer("to", self.number + 1),
            LineKind::DeficitBrought => transfer("from", self.number - 1),
            LineKind::Payout(number) => {
                let reference = &books.payouts()[number].id;
                let text = payout_text(reference, merchant_account, self.number);
                row("MerchantPayout", &text)
            }
            LineKind::Unknown => row("LoyaltyLevy", "Loyalty Levy"),
            other => unreachable!("Adyen's abilities allow no {other:?}"),
        }
    }
}

fn type_of(movement: Movement) -> &'static str {
    match movement {
        Movement::Capture => "Settled",
        Movement::Refund => "Refunded",
        Movement::RefundFailure => "RefundedReversed",
        Movement::Dispute => "Chargeback",
        Movement::DisputeReversal => "ChargebackReversed",
        Movement::ReleasedHold => unreachable!("Adyen credits only what is captured"),
    }
}

/// The row names the modification by the reference that its webhook has.
fn with_payment(row: Row, books: &Books, line: &Line) -> Row {
    let part = line.payment.expect("a payment's line");
    let (story, state) = books.step_of(line).expect("a payment's line");
    let last_change = changes(story, &state).pop();
    let modification = last_change.and_then(|change| change.modification);
    Row {
        payment: Some(RowPayment {
            psp_reference: payment_reference(story),
            merchant_reference: story.reference.clone(),
            currency: part.currency,
            gross: part.amount,
            rate: part.rate,
        }),
        modification_reference: modification.expect("only a modification moves money"),
        ..row
    }
}
