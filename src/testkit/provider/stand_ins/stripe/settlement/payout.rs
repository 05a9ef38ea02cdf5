//! Writes a Payout, and the events about it.

use super::ids::{account_of, ids_of_payout, line_id};
use crate::testkit::provider::settlement::{Books, Payout, PayoutMethod, PayoutStatus, midnight};
use crate::testkit::provider::stand_ins::stripe::events::{Event, to_body};
use crate::testkit::provider::stand_ins::stripe::ids::catalog_id;
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::{object, only_if};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

/// How long after a payout is made Stripe can list its lines.
const RECONCILING_SECONDS: i64 = 600;
/// How long after it is made a standard payout goes to the bank.
const SUBMITTING_SECONDS: i64 = 4 * 3600;

/// Whether the payout's lines can be listed at this time.
pub fn is_reconciled(payout: &Payout, now: i64) -> bool {
    payout.method == PayoutMethod::Automatic && now >= payout.key.created_at + RECONCILING_SECONDS
}

pub fn payout_status(payout: &Payout, now: i64) -> &'static str {
    let is_submitted = now >= payout.key.created_at + SUBMITTING_SECONDS;
    match payout.status_at(now) {
        PayoutStatus::Pending if is_submitted => "in_transit",
        status => status.as_str(),
    }
}

/// The payout as it stands at this time.
pub fn write_payout<'a>(books: &Books, payout: &'a Payout, now: i64) -> Json<'a> {
    let is_automatic = payout.method == PayoutMethod::Automatic;
    let has_failed = payout.status_at(now) == PayoutStatus::Failed;
    let failure_line = payout.failure_line.filter(|_| has_failed);
    let id_of_line = |number| line_id(books, books.line(number));
    let reconciliation_status = if is_reconciled(payout, now) {
        "completed"
    } else if is_automatic {
        "in_progress"
    } else {
        "not_applicable"
    };
    let trace_id = if now >= payout.paid_at {
        object! { "status": "supported", "value": payout.bank_reference.as_ref() }
    } else {
        object! { "status": "pending", "value": Null }
    };

    object! {
        "id": &payout.id,
        "object": "payout",
        "amount": payout.amount,
        "application_fee": Null,
        "application_fee_amount": Null,
        "arrival_date": midnight(payout.arrival_date),
        "automatic": is_automatic,
        "balance_transaction": id_of_line(payout.own_line),
        "created": payout.key.created_at,
        "currency": payout.currency.to_lowercase(),
        "description": is_automatic.then_some("STRIPE PAYOUT"),
        "destination": catalog_id("ba", payout.currency),
        "failure_balance_transaction": failure_line.map(id_of_line),
        "failure_code": has_failed.then_some("could_not_process"),
        "failure_message": has_failed.then_some("The bank could not process this payout."),
        "livemode": false,
        "metadata": object! {},
        "method": if payout.method == PayoutMethod::Instant { "instant" } else { "standard" },
        "original_payout": Null,
        "reconciliation_status": reconciliation_status,
        "reversed_by": Null,
        "source_type": "card",
        "statement_descriptor": Null,
        "status": payout_status(payout, now),
        "trace_id": trace_id,
        "type": "bank_account",
    }
}

/// The events so far, payout by payout.
pub fn payout_events(books: &Books, version: ApiVersion) -> Vec<Event> {
    let account = account_of(books);
    let mut events = Vec::new();
    for payout in books.payouts() {
        let mut ids = ids_of_payout(payout.key);
        for (event_type, created) in changes_of(payout) {
            if created > books.now() {
                break;
            }
            ids.next_step();
            let id = ids.object("evt");
            let body = to_body(&object! {
                "id": &id,
                "object": "event",
                "account": only_if(account.is_some(), account.as_ref()),
                "api_version": version.as_str(),
                "created": created,
                "data": object! { "object": write_payout(books, payout, created) },
                "livemode": false,
                "pending_webhooks": 1,
                "request": object! { "id": Null, "idempotency_key": Null },
                "type": event_type,
            });
            events.push(Event {
                id,
                event_type,
                created,
                body,
            });
        }
    }
    events
}

/// The type and the time of each event that the payout ever has, in order.
fn changes_of(payout: &Payout) -> Vec<(&'static str, i64)> {
    let created = payout.key.created_at;
    let mut changes = vec![("payout.created", created)];
    if payout.method == PayoutMethod::Automatic {
        let reconciled_at = created + RECONCILING_SECONDS;
        changes.push(("payout.reconciliation_completed", reconciled_at));
    }
    if payout.method != PayoutMethod::Instant {
        changes.push(("payout.updated", created + SUBMITTING_SECONDS));
    }
    changes.push(("payout.paid", payout.paid_at));
    changes.extend(payout.failed_at.map(|at| ("payout.failed", at)));
    changes
}
