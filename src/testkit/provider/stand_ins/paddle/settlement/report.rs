//! Paddle's payout reconciliation report, with those of its columns that bear on money.
//!
//! Its documentation says that the movements add up to the payout, so they have signs. It does not
//! give the unit. Here that is the major one.

use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement, Payout};
use crate::testkit::provider::stand_ins::common::{Report, csv_text, decimal, major_rate, utc};
use crate::testkit::provider::stand_ins::paddle::events::{moving_adjustment_id, transaction_id};
use crate::testkit::provider::stand_ins::paddle::totals::Deductions;

const HEADINGS: [&str; 20] = [
    "remittance_reference",
    "payout_created_at",
    "balance_movement_date",
    "balance_movement_type",
    "direction",
    "transaction_id",
    "adjustment_id",
    "transaction_currency_code",
    "total_gross_in_transaction_currency",
    "transaction_to_balance_currency_exchange_rate",
    "balance_currency_code",
    "total_gross_in_balance_currency",
    "tax_in_balance_currency",
    "paddle_fee_in_balance_currency",
    "retained_fee_in_balance_currency",
    "fx_fee_in_balance_currency",
    "fx_fee_precision_adjustment_in_balance_currency",
    "chargeback_fee_in_balance_currency",
    "payout_rebates_and_fees_in_balance_currency",
    "balance_movement_in_balance_currency",
];

/// The report for one remittance reference. It does not have the payout's ID.
pub fn payout_reconciliation(books: &Books, payout: &Payout) -> Report {
    let reference = payout.bank_reference.as_ref().expect("each payout has one");
    let lines = payout.lines.iter().map(|number| books.line(*number));
    let rows = lines.filter(|line| !line.is_missing).map(|line| {
        let mut cells = vec![
            reference.clone(),
            utc(payout.key.created_at),
            utc(line.at),
            movement_type(line.kind).to_owned(),
            if line.net() < 0 { "out" } else { "in" }.to_owned(),
        ];
        cells.extend(transaction_cells(books, line).unwrap_or_default());
        cells.push(line.currency.to_owned());
        cells.extend(amounts(line).map(|amount| decimal(line.currency, amount)));
        cells
    });
    Report {
        file_name: format!("payout_reconciliation_{reference}.csv"),
        text: csv_text(&HEADINGS, rows),
    }
}

fn movement_type(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Payment(Movement::Capture) => "sale",
        LineKind::Payment(Movement::Refund) => "refund",
        LineKind::Payment(Movement::Dispute) => "chargeback",
        LineKind::Payment(Movement::DisputeReversal) => "chargeback_reversal",
        LineKind::Fee => "swift_fee",
        LineKind::Unknown => "loyalty_levy",
        other => unreachable!("Paddle's abilities allow no {other:?}"),
    }
}

fn transaction_cells(books: &Books, line: &Line) -> Option<[String; 5]> {
    let part = line.payment?;
    let (story, state) = books.step_of(line)?;
    Some([
        transaction_id(story),
        moving_adjustment_id(story, &state).unwrap_or_default(),
        part.currency.to_owned(),
        decimal(part.currency, part.amount),
        major_rate(part.rate, part.currency, line.currency),
    ])
}

/// The movement is the gross, less the tax and the five fees, plus the rebates and fees of the
/// payout itself.
fn amounts(line: &Line) -> [i64; 9] {
    let (gross, deductions, of_payout) = match line.kind {
        LineKind::Payment(movement) => (line.gross, Deductions::of(movement, line.gross), 0),
        _ => (0, Deductions::default(), line.gross),
    };
    // The margin on an exchange is in its rate.
    let (fx_fee, fx_fee_adjustment) = (0, 0);
    [
        gross,
        deductions.tax,
        deductions.fee,
        deductions.retained_fee,
        fx_fee,
        fx_fee_adjustment,
        deductions.chargeback_fee,
        of_payout,
        line.net(),
    ]
}
