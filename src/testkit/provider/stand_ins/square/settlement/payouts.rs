//! A payout as Square writes it, and its events.

use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, Payout, PayoutMethod, PayoutStatus};
use crate::testkit::provider::stand_ins::common::{DatedWebhook, as_uuid, utc};
use crate::testkit::provider::stand_ins::square::{LOCATIONS, SELLER, money_in};

/// The payout as it stands at the time `now`. Its amount is what the bank gets, after any fee.
pub fn write_payout(books: &Books, payout: &Payout, now: i64) -> Value {
    let created_at = payout.key.created_at;
    let (status, version, updated_at) = match payout.status_at(now) {
        PayoutStatus::Pending => ("SENT", 1, created_at),
        PayoutStatus::Paid => ("PAID", 2, payout.paid_at),
        PayoutStatus::Failed => ("FAILED", 3, payout.failed_at.expect("it has failed")),
    };
    let is_batch = payout.method == PayoutMethod::Automatic;
    let mut written = json!({
        "id": payout.id,
        "status": status,
        "location_id": LOCATIONS[payout.location],
        "created_at": utc(created_at),
        "updated_at": utc(updated_at),
        "amount_money": money_in(payout.currency, payout.amount),
        "destination": { "type": "BANK_ACCOUNT", "id": "bact:TestAccount01" },
        "version": version,
        "type": if is_batch { "BATCH" } else { "SIMPLE" },
        "arrival_date": payout.arrival_date,
        "end_to_end_id": payout.bank_reference,
    });

    let fee = books.line(payout.own_line).fees.total();
    if fee != 0 {
        written["payout_fee"] = json!([{
            "type": "TRANSFER_FEE",
            "amount_money": money_in(payout.currency, fee),
            "effective_at": utc(created_at),
        }]);
    }
    written
}

/// One for each status that the payout has had so far.
pub fn events(books: &Books, payout: &Payout) -> Vec<DatedWebhook> {
    let mut changes = vec![
        ("payout.sent", payout.key.created_at),
        ("payout.paid", payout.paid_at),
    ];
    changes.extend(payout.failed_at.map(|at| ("payout.failed", at)));
    changes.retain(|(_, at)| *at <= books.now());

    let events = changes.into_iter().map(|(event_type, at)| {
        let event_id = as_uuid(&payout.key.id(event_type));
        let event = json!({
            "merchant_id": SELLER,
            "location_id": LOCATIONS[payout.location],
            "type": event_type,
            "event_id": event_id,
            "created_at": utc(at),
            "data": {
                "type": "payout",
                "id": payout.id,
                "object": { "payout": write_payout(books, payout, at) },
            },
        });
        DatedWebhook::new(at, event_id, &event)
    });
    events.collect()
}
