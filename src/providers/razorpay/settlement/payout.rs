//! Reads a Razorpay settlement as a payout.

use std::collections::BTreeSet;

use chrono::{FixedOffset, NaiveDate};

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::Currency;
use crate::domain::settlement::line::Line;
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::json::{Field, Object};
use crate::providers::lines::own_lines;

const INDIA: FixedOffset = FixedOffset::east_opt(5 * 3600 + 1800).expect("within a day");

pub const SETTLEMENT_FIELDS: &[&str] = &[
    "id",
    "status",
    "amount",
    "currency",
    "fees",
    "tax",
    "utr",
    "created_at",
];

const STATUSES: Catalog<PayoutStatus> = Catalog(&[
    (&["created"], Book(PayoutStatus::Pending)),
    (&["processed"], Book(PayoutStatus::Paid)),
    (&["failed"], Book(PayoutStatus::Failed)),
]);

/// Razorpay settles in rupees, whatever the customer paid in.
pub fn rupee() -> Currency {
    "INR".parse().expect("an ISO 4217 code")
}

pub fn day_in_india(time: Timestamp) -> NaiveDate {
    time.with_timezone(&INDIA).date_naive()
}

/// The payout, and the lines with which it leaves and comes back.
pub fn read(settlement: &Object) -> Result<(Payout, Vec<Line>), Failure> {
    let currency = settlement.get("currency").optional(Field::currency)?;
    let currency = currency.unwrap_or_else(rupee);
    let created_at = settlement.get("created_at").exact_time()?;
    let status = STATUSES.status(settlement.get("status"))?;

    let payout = Payout {
        payout_id: settlement.get("id").id()?,
        status,
        currency,
        amount: settlement.get("amount").signed_minor_units(currency)?,
        created_at,
        arrival_date: day_in_india(created_at),
        bank_references: BTreeSet::from_iter(settlement.get("utr").link()),
        members: match status {
            PayoutStatus::Pending => Members::NotYet,
            _ => Members::WithLines,
        },
        goes_to_bank: true,
    };

    // A failure has no date of its own, so it takes the one that every source gives alike.
    let mut lines = own_lines(&payout, created_at);
    // Both are 0, unless the settlement itself has cost something. The fees include the tax.
    let fees = settlement.get("fees").minor_units(currency)?;
    let tax = settlement.get("tax").minor_units(currency)?;
    let leaving = &mut lines[0];
    leaving.fee = fees - tax;
    leaving.fee_tax = tax;
    leaving.net -= fees;
    Ok((payout, lines))
}
