//! The rows of the transaction search that one line of the balance gives.

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement, PayoutMethod};
use crate::testkit::provider::stand_ins::common::Record;
use crate::testkit::provider::stand_ins::paypal::events::{
    CHARGEBACK, CHARGEBACK_RETURNED, REFUND, REVERSAL, SALE, search_time,
};
use crate::testkit::provider::stand_ins::paypal::resources::{ID_DIGITS, capture_id, id, money_in};
use crate::testkit::provider::stand_ins::paypal::search::AUTHORIZATION;
use crate::testkit::provider::story::{Action, PaymentState, Story};

const OTHER_FEE: &str = "T0100";
const CHARGEBACK_FEE: &str = "T0106";
const CONVERSION: &str = "T0200";
const WITHDRAWAL: &str = "T0400";
const SWEPT_WITHDRAWAL: &str = "T0401";
const MANUAL_WITHDRAWAL: &str = "T0403";
const WITHDRAWAL_REVERSED: &str = "T1101";
const RESERVE_HOLD: &str = "T2103";
const RESERVE_RELEASE: &str = "T2104";
/// PayPal has no group of codes that begins like this.
const UNDOCUMENTED: &str = "T8842";

#[derive(Clone, Default)]
struct Row {
    /// Not unique: both sides of an exchange share one, and so do a hold and its release.
    id: String,
    event_code: &'static str,
    /// The earlier transaction that this one concerns.
    reference_id: Option<String>,
    amount: i64,
    /// Positive when it is charged.
    fee: i64,
    invoice_id: Option<String>,
    bank_reference: Option<String>,
}

pub fn records(books: &Books, line: &Line) -> Vec<Record> {
    let rows = rows(books, line).into_iter().enumerate();
    let records = rows.map(|(position, row)| Record {
        kind: "transactions",
        // Within a second, the search has them in the order of this.
        id: format!("{} {:09} {position}", books.period().seed, line.number),
        payment_id: row.reference_id.clone().unwrap_or(row.id.clone()),
        listed_at: line.at,
        body: json!({ "transaction_info": transaction_info(row, line) }),
    });
    records.collect()
}

fn rows(books: &Books, line: &Line) -> Vec<Row> {
    let row = |event_code, id: &str| Row {
        id: id[..ID_DIGITS].to_uppercase(),
        event_code,
        amount: line.gross,
        fee: line.fees.total(),
        ..Row::default()
    };
    let own_id = books.id_of_line(line);

    let only_row = match line.kind {
        LineKind::Payment(movement) => return payment_rows(books, line, movement),
        LineKind::Conversion {
            payment,
            step_index,
        } => {
            let story = &books.payments()[payment].story;
            Row {
                reference_id: Some(transaction_id(story, &story.states()[step_index])),
                ..row(CONVERSION, &id(story, "conversion", step_index))
            }
        }
        LineKind::Fee => row(OTHER_FEE, &own_id),
        LineKind::ReserveHold => row(RESERVE_HOLD, &books.id("hold", line.at)),
        LineKind::ReserveRelease => {
            let held_at = line.undoes_at.expect("a release undoes a hold");
            row(RESERVE_RELEASE, &books.id("hold", held_at))
        }
        LineKind::Payout(number) => {
            let payout = &books.payouts()[number];
            let event_code = match payout.method {
                PayoutMethod::Automatic => SWEPT_WITHDRAWAL,
                PayoutMethod::Manual => MANUAL_WITHDRAWAL,
                PayoutMethod::Instant => WITHDRAWAL,
            };
            Row {
                bank_reference: payout.bank_reference.clone(),
                ..row(event_code, &payout.id)
            }
        }
        LineKind::PayoutFailure(number) => Row {
            reference_id: Some(books.payouts()[number].id.clone()),
            ..row(WITHDRAWAL_REVERSED, &own_id)
        },
        LineKind::Unknown => row(UNDOCUMENTED, &own_id),
        other => unreachable!("PayPal's abilities allow no {other:?}"),
    };
    vec![only_row]
}

fn payment_rows(books: &Books, line: &Line, movement: Movement) -> Vec<Row> {
    let (story, state) = books.step_of(line).expect("a payment's line");
    let row = |event_code| Row {
        id: transaction_id(story, &state),
        event_code,
        reference_id: (movement != Movement::Capture).then(|| capture_id(story)),
        amount: line.gross,
        invoice_id: Some(story.reference.clone()),
        ..Row::default()
    };

    match movement {
        Movement::Capture => {
            let mut rows = vec![Row {
                fee: line.fees.total(),
                ..row(SALE)
            }];
            if story.steps[0].action == Action::Authorize {
                rows.push(row(AUTHORIZATION));
            }
            rows
        }
        Movement::Refund => vec![row(REFUND)],
        Movement::Dispute => {
            let is_won = story.has_action(|action| action == Action::WinDispute);
            let fee = Row {
                id: id(story, "chargeback fee", state.step_index),
                amount: -line.fees.total(),
                ..row(CHARGEBACK_FEE)
            };
            // Only a chargeback has a code for its undoing.
            vec![row(if is_won { CHARGEBACK } else { REVERSAL }), fee]
        }
        Movement::DisputeReversal => vec![row(CHARGEBACK_RETURNED)],
        Movement::ReleasedHold | Movement::RefundFailure => {
            unreachable!("PayPal's abilities allow no {movement:?}")
        }
    }
}

/// The ID of the capture, the refund or the reversal, as its webhook has it.
fn transaction_id(story: &Story, state: &PaymentState) -> String {
    if let Some(refund) = state.changed_refund() {
        return id(story, "refund", refund.position);
    }
    match state.changed_dispute() {
        Some(_) if state.action == Action::WinDispute => id(story, "return", state.step_index),
        Some(dispute) => id(story, "reversal", dispute.position),
        None => capture_id(story),
    }
}

/// A field with nothing to say is left out.
fn transaction_info(row: Row, line: &Line) -> Value {
    let mut info = json!({
        "transaction_id": row.id,
        "transaction_event_code": row.event_code,
        "transaction_initiation_date": search_time(line.at),
        "transaction_updated_date": search_time(line.at),
        "transaction_amount": money_in(line.currency, row.amount),
        "transaction_status": "S",
    });
    if row.fee != 0 {
        info["fee_amount"] = money_in(line.currency, -row.fee);
    }
    if let Some(reference_id) = row.reference_id {
        info["paypal_reference_id"] = reference_id.into();
        info["paypal_reference_id_type"] = "TXN".into();
    }
    if let Some(invoice_id) = row.invoice_id {
        info["invoice_id"] = invoice_id.into();
    }
    if let Some(bank_reference) = row.bank_reference {
        info["bank_reference_id"] = bank_reference.into();
    }
    info
}
