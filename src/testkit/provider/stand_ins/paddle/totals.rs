//! What Paddle keeps of a transaction or an adjustment of a simulated period. It is the merchant of
//! record, so the tax never reaches the seller.

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Fees, Movement, Settled, share};
use crate::testkit::provider::stand_ins::common::major_rate;
use crate::testkit::provider::story::Story;

/// A tax of 20% is a sixth of the price that includes it.
const TAX_DIVISOR: i64 = 6;
const FEE_BASIS_POINTS: i64 = 500;
const FEE_FIXED: i64 = 50;
const CHARGEBACK_FEE: i64 = 1500;

/// In the currency of the balance. Each part is positive when it is taken from the seller.
#[derive(Clone, Copy, Default)]
pub struct Deductions {
    pub tax: i64,
    pub fee: i64,
    /// The part of a returned fee that Paddle keeps after all.
    pub retained_fee: i64,
    pub chargeback_fee: i64,
}

impl Deductions {
    /// A sale of 120.00 has a tax of 20.00 and a fee of 6.50. Its refund has a tax of -20.00, a fee
    /// of -6.00 and a retained fee of 6.00, and so costs the seller 100.00.
    pub fn of(movement: Movement, gross: i64) -> Self {
        let mut deductions = Self {
            tax: gross / TAX_DIVISOR,
            fee: share(gross, FEE_BASIS_POINTS),
            ..Self::default()
        };
        match movement {
            Movement::Capture => deductions.fee += FEE_FIXED,
            Movement::Refund => deductions.retained_fee = -deductions.fee,
            Movement::Dispute => deductions.chargeback_fee = CHARGEBACK_FEE,
            _ => {}
        }
        deductions
    }

    pub fn as_fees(self) -> Fees {
        Fees {
            provider: self.fee + self.retained_fee + self.chargeback_fee,
            withheld_tax: self.tax,
            ..Fees::default()
        }
    }
}

/// The fee and the earnings are known only once the transaction is completed.
pub fn add_to_transaction(details: &mut Value, story: &Story, is_completed: bool) {
    let Some(capture) = story.settled.first() else {
        return;
    };
    let own = totals(capture, story.currency, capture.amount);
    for field in ["subtotal", "tax", "currency_code"] {
        details["totals"][field] = own[field].clone();
    }
    details["totals"]["grand_total_tax"] = own["tax"].clone();
    if !is_completed {
        details["totals"]["fee"] = Value::Null;
        details["totals"]["earnings"] = Value::Null;
        details["payout_totals"] = Value::Null;
        return;
    }

    details["totals"]["fee"] = own["fee"].clone();
    details["totals"]["earnings"] = own["earnings"].clone();
    let mut for_payout = totals(capture, capture.currency, capture.gross);
    for_payout["credit"] = "0".into();
    for_payout["grand_total"] = for_payout["total"].clone();
    for_payout["grand_total_tax"] = for_payout["tax"].clone();
    for_payout["exchange_rate"] = major_rate(capture.rate, story.currency, capture.currency).into();
    details["payout_totals"] = for_payout;
}

/// The adjustment's money moved at the step `step_index`. One that moved none, since it was never
/// approved, has its totals all the same.
pub fn add_to_adjustment(entity: &mut Value, story: &Story, step_index: usize, amount: i64) {
    let Some(capture) = story.settled.first() else {
        return;
    };
    let unapproved = Settled {
        movement: Movement::Refund,
        amount: -amount,
        gross: capture.rate.map_or(-amount, |rate| rate.convert(-amount)),
        ..*capture
    };
    let settled = story.settled_at(step_index).unwrap_or(&unapproved);

    let deductions = Deductions::of(settled.movement, settled.gross);
    let with_retained_fee = |currency, total| {
        let mut written = totals(settled, currency, total);
        let retained_fee = part_of(deductions.retained_fee, settled, total);
        written["retained_fee"] = retained_fee.to_string().into();
        written
    };
    entity["totals"] = with_retained_fee(story.currency, settled.amount);
    entity["payout_totals"] = with_retained_fee(settled.currency, settled.gross);
    entity["payout_totals"]["chargeback_fee"] = match deductions.chargeback_fee {
        0 => Value::Null,
        fee => json!({ "amount": fee.to_string(), "original": null }),
    };
}

/// The totals in the currency in which the movement comes to `total`. None has a sign. The earnings
/// leave out a retained fee and a chargeback's fee.
fn totals(settled: &Settled, currency: &str, total: i64) -> Value {
    let deductions = Deductions::of(settled.movement, settled.gross);
    let tax = part_of(deductions.tax, settled, total);
    let fee = part_of(deductions.fee, settled, total);
    let subtotal = total.abs() - tax;
    json!({
        "subtotal": subtotal.to_string(),
        "tax": tax.to_string(),
        "total": total.abs().to_string(),
        "fee": fee.to_string(),
        "earnings": (subtotal - fee).to_string(),
        "currency_code": currency,
    })
}

/// A deduction of 20 from a gross of 120 is 10 in a currency in which the total is 60.
fn part_of(deduction: i64, settled: &Settled, total: i64) -> i64 {
    let exact = i128::from(deduction) * i128::from(total) / i128::from(settled.gross);
    exact.abs() as i64
}
