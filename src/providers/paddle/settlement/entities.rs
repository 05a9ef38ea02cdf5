//! Reads a transaction or an adjustment as a line, from its totals in the payout's currency.

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::{Line, LineKind};
use crate::providers::json::{Field, Object};
use crate::providers::paddle::catalog::{ACTIONS, ADJUSTMENT_STATUSES, Action};
use crate::providers::paddle::transaction::Transaction;

/// The fields that are read. The customer, the items and the card are not among them.
pub const TRANSACTION_FIELDS: &[&str] = &[
    "id",
    "currency_code",
    "billed_at",
    "revised_at",
    "created_at",
    "payments.captured_at",
    "details.totals.grand_total",
    "details.payout_totals",
];
pub const ADJUSTMENT_FIELDS: &[&str] = &[
    "id",
    "transaction_id",
    "action",
    "status",
    "currency_code",
    "created_at",
    "updated_at",
    "totals.total",
    "payout_totals",
];

/// Paddle converts the total, the tax, the fee and the earnings each by itself, and rounds each.
const LARGEST_ROUNDING: i64 = 2;

pub fn paid_at(transaction: &Object) -> Result<Timestamp, Failure> {
    match Transaction::read(transaction)?.paid_at() {
        Some(paid_at) => Ok(paid_at),
        None => transaction.get("created_at").exact_time(),
    }
}

/// A total of 65215 with a tax of 5315 and a fee of 3311 has earnings of 56589.
pub fn read_transaction(transaction: &Object) -> Result<Line, Failure> {
    let id = transaction.get("id").id()?;
    let own_currency = transaction.get("currency_code").currency()?;
    let paid = Transaction::read(transaction)?.grand_total(own_currency)?;

    let totals = transaction.at("/details/payout_totals", |totals| totals.object())?;
    let currency = totals.get("currency_code").currency()?;
    // Where a credit has paid for a part, only the tax in the rest is withheld now.
    let tax_name = if totals.get("grand_total_tax").is_present() {
        "grand_total_tax"
    } else {
        "tax"
    };

    let gross = totals.get("grand_total").money(currency)?;
    let name = "transaction".to_owned();
    let line = Line {
        fee: totals.get("fee").signed_minor_units(currency)?,
        tax_withheld: totals.get(tax_name).signed_minor_units(currency)?,
        net: totals.get("earnings").signed_minor_units(currency)?,
        payment_id: Some(id.clone()),
        ..Line::new(id, LineKind::Capture, name, gross, paid_at(transaction)?)
    };
    Ok(with_original(line, paid))
}

/// A refund moves its money when it is approved. A chargeback has done so when it is made, and is
/// updated when it is reversed.
pub fn moved_at(adjustment: &Object) -> Result<Timestamp, Failure> {
    let updated_at = adjustment.get("updated_at").optional_time()?;
    match updated_at {
        Some(approved_at) if adjustment.get("action").is("refund") => Ok(approved_at),
        _ => adjustment.get("created_at").exact_time(),
    }
}

/// An adjustment's totals are positive, whichever way its money goes.
pub fn read_adjustment(adjustment: &Object) -> Result<Line, Failure> {
    ADJUSTMENT_STATUSES.status(adjustment.get("status"))?;
    let action = adjustment.get("action").id()?;
    let (kind, comes_in) = match ACTIONS.booked(&action) {
        Some(Action::Refund) => (LineKind::Refund, false),
        Some(Action::Chargeback) => (LineKind::Dispute, false),
        Some(Action::ChargebackReversal) => (LineKind::Dispute, true),
        // Not even the direction of its money is known.
        None => {
            let problem = format!("is the unknown value {action:?}");
            return Err(adjustment.get("action").error(problem));
        }
    };

    let own_currency = adjustment.get("currency_code").currency()?;
    let adjusted = adjustment.at("/totals/total", |total| total.money(own_currency))?;
    let totals = AdjustmentTotals::read(&adjustment.get("payout_totals").object()?)?;

    let sign = if comes_in { 1 } else { -1 };
    let gross = if comes_in {
        totals.total
    } else {
        -totals.total
    };
    let id = adjustment.get("id").id()?;
    let line = Line {
        fee: sign * totals.fee_given_back(),
        tax_withheld: sign * totals.tax,
        net: sign * totals.taken_from_balance(),
        payment_id: Some(adjustment.get("transaction_id").id()?),
        ..Line::new(id, kind, action, gross, moved_at(adjustment)?)
    };
    Ok(with_original(line, adjusted))
}

/// A refund of 100 with a tax of 8 and a fee of 5 has earnings of 87. If Paddle retains those 5, the
/// balance loses 92. A chargeback's fee comes on top.
struct AdjustmentTotals {
    total: Money,
    tax: i64,
    fee: i64,
    retained_fee: i64,
    chargeback_fee: i64,
    earnings: i64,
}

impl AdjustmentTotals {
    fn read(totals: &Object) -> Result<Self, Failure> {
        let currency: Currency = totals.get("currency_code").currency()?;
        let amount = |field: Field| field.signed_minor_units(currency);
        let retained_fee = totals.get("retained_fee").optional(amount)?;
        let chargeback_fee = totals.get("chargeback_fee");
        let chargeback_fee = chargeback_fee.optional(|fee| amount(fee.object()?.get("amount")))?;
        Ok(Self {
            total: totals.get("total").money(currency)?,
            tax: amount(totals.get("tax"))?,
            fee: amount(totals.get("fee"))?,
            retained_fee: retained_fee.unwrap_or(0),
            chargeback_fee: chargeback_fee.unwrap_or(0),
            earnings: amount(totals.get("earnings"))?,
        })
    }

    fn fee_given_back(&self) -> i64 {
        self.fee - self.retained_fee - self.chargeback_fee
    }

    /// Paddle does not say whether the earnings count the retained fee, so the figures have to.
    fn taken_from_balance(&self) -> i64 {
        let with_retained_fee = self.total.amount() - self.tax - self.fee + self.retained_fee;
        if self.earnings == with_retained_fee {
            return self.earnings + self.chargeback_fee;
        }
        self.earnings + self.retained_fee + self.chargeback_fee
    }
}

/// What rounding leaves over of a converted line is part of its conversion.
fn with_original(mut line: Line, original: Money) -> Line {
    let is_converted = original.currency() != line.currency;
    if is_converted && line.unexplained().abs() <= LARGEST_ROUNDING {
        line.gross += line.unexplained();
    }
    line.set_original(original);
    line
}
