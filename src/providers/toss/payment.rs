//! What a Payment object proves. Its amounts are decimals in major units.

use super::catalog::{CANCEL_STATUSES, CancelStatus, STATUSES, Status};
use super::time;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::{Field, Object};
use crate::providers::{StoredEvent, Translated};

const CAPTURE: &str = "approval";

/// `began_at` is given for a look-up. Only that can undo a capture, since a deposit can be reversed and
/// made again, and webhooks have no order.
pub fn translate(
    payment: &Object,
    at: Timestamp,
    began_at: Option<Timestamp>,
    stored: &StoredEvent,
) -> Translated {
    let changed_at = began_at.and_then(|began_at| status_changed_at(payment, began_at));
    build_facts(
        payment.get("paymentKey").id()?,
        changed_at.unwrap_or(at),
        |facts| {
            order(facts, payment, began_at.is_some());
            facts.configured_reference(payment, stored.reference_from);

            let total = money(payment, payment.get("totalAmount"))?;
            let currency = total.currency();
            let status = STATUSES.status(payment.get("status"))?;
            let is_paid = is_paid(payment, status);
            if is_paid {
                facts.firm_price(total);
            } else {
                facts.provisional_price(total);
            }
            if status == Status::Canceled && !is_paid {
                facts.add(Fact::Canceled);
            }
            if has_failed(payment, status) {
                facts.add(Fact::AttemptFailed);
            }
            if began_at.is_some() || status != Status::Started {
                facts.unordered(Movement::Capture, is_paid, began_at, stored);
            }

            let stage = began_at.map_or(0, lookup_stage);
            if is_paid {
                let capture = Item::new(total.amount(), stage, false);
                facts.item(
                    Movement::Capture,
                    CAPTURE.to_owned(),
                    time(payment.get("approvedAt")),
                    currency,
                    capture,
                )?;
                cancels(facts, payment, status, stored)?;
            } else if began_at.is_some() {
                // Toss does not say when a deposit was reversed.
                facts.item(
                    Movement::Capture,
                    CAPTURE.to_owned(),
                    began_at,
                    currency,
                    Item::new(0, stage, true),
                )?;
            }
            Ok(())
        },
    )
}

/// A payment has one order for life. Where two events name different ones, a look-up decides.
fn order(facts: &mut FactsBuilder, payment: &Object, is_looked_up: bool) {
    let Some(order) = payment.reference_at("orderId") else {
        return;
    };
    facts.add(Fact::Fixed {
        what: "order".to_owned(),
        value: order.clone(),
        is_confirmed: is_looked_up,
    });
    facts.reference(0, Some(order));
}

fn is_paid(payment: &Object, status: Status) -> bool {
    match status {
        Status::Paid | Status::PartlyCanceled => true,
        // An unpaid virtual account can be canceled too.
        Status::Canceled => payment.get("approvedAt").is_present(),
        Status::Started | Status::AwaitsDeposit | Status::Failed => false,
    }
}

/// A virtual account that has expired may keep its status, and only say so in a flag.
fn has_failed(payment: &Object, status: Status) -> bool {
    let has_expired = payment.at("/virtualAccount/expired", |expired| expired.flag()) == Ok(true);
    status == Status::Failed || (status == Status::AwaitsDeposit && has_expired)
}

/// When a payment that was looked up at `began_at` got its status.
fn status_changed_at(payment: &Object, began_at: Timestamp) -> Option<Timestamp> {
    let status = STATUSES.status(payment.get("status")).ok()?;
    let ended_at = if has_failed(payment, status) {
        let due_at = payment
            .at("/virtualAccount/dueDate", |due| Ok(time(due)))
            .ok()
            .flatten();
        due_at.filter(|due_at| *due_at <= began_at)
    } else if status == Status::Canceled && !is_paid(payment, status) {
        let cancels = payment.get("cancels").any_objects().unwrap_or_default();
        cancels
            .iter()
            .filter_map(|cancel| time(cancel.get("canceledAt")))
            .max()
    } else {
        None
    };
    ended_at
        .or(time(payment.get("approvedAt")))
        .or(time(payment.get("requestedAt")))
}

/// After payment, a cancel is a refund.
fn cancels(
    facts: &mut FactsBuilder,
    payment: &Object,
    status: Status,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    let cancels = payment.get("cancels").any_objects()?;
    if cancels.is_empty() && status != Status::Paid {
        let total = money(payment, payment.get("totalAmount"))?;
        let left = money(payment, payment.get("balanceAmount"))?;
        facts.add(Fact::RefundedTotal {
            amount: (total.amount() - left.amount()).max(0),
            received_at: stored.received_at,
        });
    }
    for cancel in cancels {
        let status = cancel_status(&cancel)?;
        // The event that ends an asynchronous cancel has only this key to name the payment by.
        let is_asynchronous =
            status == CancelStatus::InProgress || cancel.get("cancelRequestId").is_present();
        if is_asynchronous && let Ok(key) = cancel.get("transactionKey").id() {
            facts.alias(key);
        }
        if status != CancelStatus::Done {
            continue;
        }
        let key = cancel.get("transactionKey").id()?;
        let refunded = money(payment, cancel.get("cancelAmount"))?;
        facts.item(
            Movement::Refund,
            key,
            time(cancel.get("canceledAt")),
            refunded.currency(),
            Item::new(refunded.amount(), 0, false),
        )?;
    }
    Ok(())
}

/// Older API versions give a cancel no status.
pub fn cancel_status(cancel: &Object) -> Result<CancelStatus, Failure> {
    let status = cancel
        .get("cancelStatus")
        .optional(|status| CANCEL_STATUSES.status(status))?;
    Ok(status.unwrap_or(CancelStatus::Done))
}

pub fn is_refund(cancel: &Object) -> bool {
    cancel_status(cancel) == Ok(CancelStatus::Done)
}

fn money(payment: &Object, amount: Field) -> Result<Money, Failure> {
    // Millionths of a dollar.
    if payment.get("currency").is("MUSD") {
        let dollar = "USD".parse().expect("an ISO 4217 code");
        return amount.money_with_decimals(dollar, 6);
    }
    let currency = payment.get("currency").currency()?;
    amount.decimal_money(currency)
}
