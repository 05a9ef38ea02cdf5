//! Writes a line as a BalanceTransaction.

use serde_json::{Value, json};

use super::ids::line_id;
use super::source::Source;
use crate::testkit::provider::settlement::{Books, Line, LineKind, Movement, Rate};
use crate::testkit::provider::stand_ins::stripe::ids::catalog_id;
use crate::testkit::provider::story::{Action, Story};

/// With its source as an ID.
pub fn write_transaction(source: Source, line: &Line) -> Value {
    let books = source.books;
    let (line_type, category) = type_and_category(books, line);
    let rate = line.payment.and_then(|part| part.rate);
    let is_available = line.available_at <= books.now();
    json!({
        "id": line_id(books, line),
        "object": "balance_transaction",
        "amount": line.gross,
        "available_on": line.available_at,
        "balance_type": "payments",
        "created": line.at,
        "currency": line.currency.to_lowercase(),
        "description": description(line.kind),
        "exchange_rate": rate.map(Rate::between_minor_units),
        "fee": line.fees.total(),
        "fee_details": fee_details(line),
        "net": line.net(),
        "reporting_category": category,
        "source": source.id(line),
        "status": if is_available { "available" } else { "pending" },
        "type": line_type,
    })
}

/// The line's `type` and `reporting_category`.
pub fn type_and_category(books: &Books, line: &Line) -> (&'static str, &'static str) {
    let is_debit = books.story_of(line).is_some_and(is_paid_by_debit);
    match line.kind {
        LineKind::Payment(Movement::Capture) if is_debit => ("payment", "charge"),
        LineKind::Payment(Movement::Capture) => ("charge", "charge"),
        LineKind::Payment(Movement::ReleasedHold) => ("refund", "partial_capture_reversal"),
        LineKind::Payment(Movement::Refund) if is_debit => ("payment_refund", "refund"),
        LineKind::Payment(Movement::Refund) => ("refund", "refund"),
        LineKind::Payment(Movement::RefundFailure) => ("refund_failure", "refund_failure"),
        LineKind::Payment(Movement::Dispute) => ("adjustment", "dispute"),
        LineKind::Payment(Movement::DisputeReversal) => ("adjustment", "dispute_reversal"),
        LineKind::Fee => ("stripe_fee", "fee"),
        LineKind::FeeTax => ("tax_fee", "tax"),
        LineKind::ReserveHold | LineKind::ReserveRelease => {
            ("reserved_funds", "risk_reserved_funds")
        }
        LineKind::Transfer => ("transfer", "transfer"),
        LineKind::TransferReversal => ("transfer_refund", "transfer_reversal"),
        LineKind::ApplicationFee => ("application_fee", "platform_earning"),
        LineKind::ApplicationFeeRefund => ("application_fee_refund", "platform_earning_refund"),
        LineKind::Payout(_) => ("payout", "payout"),
        LineKind::PayoutFailure(_) => ("payout_failure", "payout_reversal"),
        LineKind::Unknown => ("loyalty_levy", "loyalty_levy"),
        LineKind::Conversion { .. } | LineKind::DeficitCarried | LineKind::DeficitBrought => {
            unreachable!("Stripe has no such line")
        }
    }
}

pub fn description(kind: LineKind) -> Option<&'static str> {
    let text = match kind {
        LineKind::Payment(Movement::Refund) => "REFUND FOR CHARGE",
        LineKind::Payment(Movement::Dispute) => "Chargeback withdrawal",
        LineKind::Payment(Movement::DisputeReversal) => "Chargeback reversal",
        LineKind::Fee => "Radar, screened payments",
        LineKind::FeeTax => "Tax on Stripe fees",
        LineKind::ReserveHold => "Reserved funds",
        LineKind::ReserveRelease => "Release of reserved funds",
        LineKind::Payout(_) => "STRIPE PAYOUT",
        LineKind::PayoutFailure(_) => "REFUND FOR PAYOUT",
        _ => return None,
    };
    Some(text)
}

fn is_paid_by_debit(story: &Story) -> bool {
    let mut neighbours = story.steps.windows(2);
    neighbours.any(|pair| pair[0].action == Action::StartDebit && pair[1].action == Action::Pay)
}

fn fee_details(line: &Line) -> Vec<Value> {
    let own_description = match line.kind {
        LineKind::Payment(Movement::Dispute) => "Dispute fee",
        LineKind::Payout(_) => "Instant Payouts fee",
        _ => "Stripe processing fees",
    };
    let parts = [
        ("stripe_fee", own_description, line.fees.provider),
        ("application_fee", "Application fee", line.fees.application),
        ("tax", "VAT", line.fees.tax),
        ("withheld_tax", "Withheld tax", line.fees.withheld_tax),
    ];

    let mut details = Vec::new();
    for (fee_type, description, amount) in parts {
        if amount == 0 {
            continue;
        }
        let application = (fee_type == "application_fee").then(|| catalog_id("ca", "platform"));
        details.push(json!({
            "amount": amount,
            "application": application,
            "currency": line.currency.to_lowercase(),
            "description": description,
            "type": fee_type,
        }));
    }
    details
}
