//! Reads a payout from one of its events. It has no date but the event's.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveTime};

use crate::domain::failure::Failure;
use crate::domain::settlement::line::Line;
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::json::Object;
use crate::providers::paddle::catalog::PAYOUT_CREATED;

pub const EVENT_FIELDS: &[&str] = &[
    "event_id",
    "event_type",
    "occurred_at",
    "data.id",
    "data.status",
    "data.amount",
    "data.currency_code",
    "data.remittance_reference",
];

/// Paddle makes a payout on the 1st, and has sent it by this day of the month.
const SENT_BY_DAY: u32 = 15;

const STATUSES: Catalog<PayoutStatus> = Catalog(&[
    (&["unpaid"], Book(PayoutStatus::Pending)),
    (&["paid"], Book(PayoutStatus::Paid)),
]);

/// The payout, and the line with which it leaves.
pub fn read_event(event: &Object) -> Result<(Payout, Line), Failure> {
    let entity = event.get("data").object()?;
    let currency = entity.get("currency_code").currency()?;
    let status = STATUSES.status(entity.get("status"))?;
    let occurred_at = event.get("occurred_at").exact_time()?;

    let today = occurred_at.date_naive();
    let arrival_date = match today.with_day(SENT_BY_DAY) {
        Some(due) if status == PayoutStatus::Pending => due.max(today),
        _ => today,
    };

    // The payout of the 1st pays out earlier months, so it comes before every line of that day. A
    // journal that begins with one of those lines then has neither the payout nor its members.
    let is_creation = event.get("event_type").is(PAYOUT_CREATED);
    let created_at = if is_creation && today.day() == 1 {
        today.and_time(NaiveTime::MIN).and_utc()
    } else {
        occurred_at
    };

    // The report names a payout only by its remittance reference, so that is its ID here.
    let paddles_id = entity.get("id").id()?;
    let reference = entity.get("remittance_reference").link();
    let payout = Payout {
        payout_id: reference.clone().unwrap_or(paddles_id.clone()),
        status,
        currency,
        amount: entity.get("amount").minor_units(currency)?,
        created_at,
        arrival_date,
        bank_references: BTreeSet::from_iter(reference.into_iter().chain([paddles_id])),
        members: Members::InReport,
        goes_to_bank: true,
    };

    // The date of its creation stands, whichever event comes first.
    let line = Line {
        is_provisional: !is_creation,
        ..payout.leaving_line()
    };
    Ok((payout, line))
}
