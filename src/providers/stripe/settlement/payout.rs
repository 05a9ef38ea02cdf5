//! Reads a payout.

use std::collections::BTreeSet;

use crate::domain::failure::Failure;
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::json::Object;
use crate::providers::stripe::amounts::{read_currency, read_signed_money};

/// The fields that are read.
#[rustfmt::skip]
pub const FIELDS: &[&str] = &[
    "id", "status", "currency", "amount", "created", "arrival_date", "automatic",
    "reconciliation_status", "trace_id",
];

const STATUSES: Catalog<PayoutStatus> = Catalog(&[
    (&["pending", "in_transit"], Book(PayoutStatus::Pending)),
    (&["paid"], Book(PayoutStatus::Paid)),
    (&["failed"], Book(PayoutStatus::Failed)),
    (&["canceled"], Book(PayoutStatus::Canceled)),
]);

pub fn read(object: &Object) -> Result<Payout, Failure> {
    let currency = read_currency(object)?;
    let trace_id = object.at("/trace_id/value", |value| value.id()).ok();

    Ok(Payout {
        payout_id: object.get("id").id()?,
        status: STATUSES.status(object.get("status"))?,
        currency,
        amount: read_signed_money(object.get("amount"), currency)?.amount(),
        created_at: object.get("created").exact_time()?,
        arrival_date: object.get("arrival_date").exact_time()?.date_naive(),
        bank_references: BTreeSet::from_iter(trace_id),
        members: members_of(object),
        goes_to_bank: true,
    })
}

fn members_of(object: &Object) -> Members {
    let reconciliation = object.get("reconciliation_status");
    if reconciliation.is("completed") {
        return Members::Listed;
    }
    // An old version of the API does not say. Ours will, when the payout is read again.
    let is_automatic = object.get("automatic").flag() == Ok(true);
    if is_automatic && !reconciliation.is("not_applicable") {
        return Members::NotYet;
    }
    Members::None
}
