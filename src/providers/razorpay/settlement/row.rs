//! Reads a row of Razorpay's settlement reconciliation as a line.

use super::payout::rupee;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::{Line, LineKind};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::json::Object;
use crate::providers::lines::money_of;
use crate::providers::razorpay::entities::brings_no_new_money;

/// The fields that are read. A row's notes, description and card are not among them.
pub const ROW_FIELDS: &[&str] = &[
    "entity_id",
    "type",
    "amount",
    "currency",
    "fee",
    "tax",
    "credit",
    "debit",
    "created_at",
    "settlement_id",
    "payment_id",
    "dispute_id",
    "method",
];

/// A row's `type`. Any other opens a mismatch.
const ROW_TYPES: Catalog<LineKind> = Catalog(&[
    (&["payment"], Book(LineKind::Capture)),
    (&["refund"], Book(LineKind::Refund)),
    (&["transfer"], Book(LineKind::Transfer)),
    (&["adjustment"], Book(LineKind::Adjustment)),
]);

/// The dispute whose money the row moves. A disputed payment's own row names it too.
pub fn dispute_of(row: &Object) -> Option<String> {
    let is_adjustment = row.get("type").is("adjustment");
    row.get("dispute_id").link().filter(|_| is_adjustment)
}

/// `disputes` has those whose rows name no payment.
pub fn read(row: &Object, disputes: &[Object]) -> Result<Line, Failure> {
    let entity_id = row.get("entity_id").id()?;
    let row_type = row.get("type").id()?;
    let kind = match ROW_TYPES.booked(&row_type).unwrap_or(LineKind::Unknown) {
        LineKind::Adjustment if dispute_of(row).is_some() => LineKind::Dispute,
        LineKind::Capture | LineKind::Refund if brings_no_new_money(row) => LineKind::Transfer,
        kind => kind,
    };
    let payment_id = match kind {
        LineKind::Capture => Some(entity_id.clone()),
        LineKind::Refund => Some(row.get("payment_id").id()?),
        LineKind::Dispute => Some(disputed_payment(row, disputes)?),
        _ => None,
    };

    let amount = row.get("amount").money(row.get("currency").currency()?)?;
    let figures = Figures::read(row, amount.currency())?;
    let usually_goes_out = matches!(row_type.as_str(), "refund" | "transfer");
    let goes_out = figures.net < 0 || (figures.net == 0 && usually_goes_out);
    let signed_amount = if goes_out { -amount } else { amount };

    // A refund that comes back keeps its ID.
    let line_id = match kind {
        LineKind::Refund if !goes_out => format!("{entity_id}:reversed"),
        _ => entity_id,
    };

    let gross = figures.gross(signed_amount).map_err(Failure::format)?;
    let created_at = row.get("created_at").exact_time()?;
    let mut line = Line {
        fee: figures.fee_with_tax - figures.tax,
        fee_tax: figures.tax,
        net: figures.net,
        payment_id,
        payout_id: row.get("settlement_id").link(),
        ..Line::new(line_id, kind, row_type, gross, created_at)
    };
    line.set_original(amount);
    Ok(line)
}

fn disputed_payment(row: &Object, disputes: &[Object]) -> Result<String, Failure> {
    let dispute_id = row.get("dispute_id").id()?;
    let dispute = disputes.iter().find(|of| of.get("id").is(&dispute_id));
    dispute.unwrap_or(row).get("payment_id").id()
}

/// A transfer of 100000 with a `fee` of 296, of which 46 are `tax`, has a `debit` of 100296.
struct Figures {
    fee_with_tax: i64,
    tax: i64,
    net: i64,
}

impl Figures {
    fn read(row: &Object, currency: Currency) -> Result<Self, Failure> {
        let credit = row.get("credit").minor_units(currency)?;
        let debit = row.get("debit").minor_units(currency)?;
        Ok(Self {
            fee_with_tax: row.get("fee").signed_minor_units(currency)?,
            tax: row.get("tax").signed_minor_units(currency)?,
            net: credit - debit,
        })
    }

    /// If a foreign amount does not lead to the net, the other figures are what it became in rupees.
    fn gross(&self, amount: Money) -> Result<Money, String> {
        let settled = self.net + self.fee_with_tax;
        if amount.currency() == rupee() || amount.amount() == settled {
            return Ok(amount);
        }
        money_of(settled, rupee()).map_err(|problem| format!("its gross {problem}"))
    }
}
