//! What a Payment object proves. Its amounts are decimals in major units.

use super::time;
use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::gather::{Gather, Gathered, Money, gather, looked_up, unknown_status};
use crate::providers::json::{Field, Object};
use crate::providers::{StoredEvent, Translated};

/// `began_at` is given for a look-up. Only that can undo a capture, since a deposit can be reversed and
/// made again, and webhooks have no order.
pub fn translate(
    payment: &Object,
    at: Timestamp,
    began_at: Option<Timestamp>,
    stored: &StoredEvent,
) -> Translated {
    let approved_at = time(payment.get("approvedAt"));
    let last_step = began_at.and(approved_at.or(time(payment.get("requestedAt"))));
    gather(payment.get("paymentKey").id()?, last_step.unwrap_or(at), |facts| {
        facts.reference(0, payment.reference_at("orderId"));
        facts.configured_reference(payment, stored.reference_from);
        let (total, currency) = money(payment, payment.get("totalAmount"))?;
        let status = payment.get("status").text()?;
        let paid = match status.as_str() {
            "DONE" | "PARTIAL_CANCELED" => true,
            // An unpaid virtual account can be canceled too.
            "CANCELED" => payment.get("approvedAt").is_present(),
            "READY" | "IN_PROGRESS" | "WAITING_FOR_DEPOSIT" | "ABORTED" | "EXPIRED" => false,
            _ => return Err(unknown_status(payment.get("status"))),
        };
        facts.price((total, currency), paid);
        match status.as_str() {
            "CANCELED" if !paid => facts.add(Fact::Canceled),
            "ABORTED" | "EXPIRED" => facts.add(Fact::AttemptFailed),
            _ => {}
        }
        if began_at.is_some() || !matches!(status.as_str(), "READY" | "IN_PROGRESS") {
            facts.unordered(Movement::Capture, paid, began_at, stored);
        }
        if paid || began_at.is_some() {
            let capture = Item::new(if paid { total } else { 0 }, began_at.map_or(0, looked_up), !paid);
            // Toss does not say when a deposit was reversed.
            facts.item(
                Movement::Capture,
                "approval".to_owned(),
                if paid { approved_at } else { began_at },
                currency,
                capture,
            )?;
        }
        if paid { cancels(facts, payment, total, stored) } else { Ok(()) }
    })
}

/// After payment, a cancel is a refund.
fn cancels(facts: &mut Gather, payment: &Object, total: i64, stored: &StoredEvent) -> Gathered {
    let cancels = payment.get("cancels").any_objects()?;
    if cancels.is_empty() && !payment.get("status").is("DONE") {
        let amount = (total - money(payment, payment.get("balanceAmount"))?.0).max(0);
        facts.add(Fact::RefundedTotal { amount, received_at: stored.received_at });
    }
    for cancel in cancels {
        let status = cancel.get("cancelStatus");
        match status.optional(|status| status.text())?.as_deref() {
            None | Some("DONE") => {}
            Some("IN_PROGRESS" | "ABORTED") => continue,
            Some(_) => return Err(unknown_status(status)),
        }
        let (amount, currency) = money(payment, cancel.get("cancelAmount"))?;
        let refund = Item::new(amount, 0, false);
        facts.item(
            Movement::Refund,
            cancel.get("transactionKey").id()?,
            time(cancel.get("canceledAt")),
            currency,
            refund,
        )?;
    }
    Ok(())
}

fn money(payment: &Object, amount: Field) -> Result<Money, Failure> {
    // Millionths of a dollar.
    if payment.get("currency").is("MUSD") {
        let dollar = "USD".parse().expect("an ISO 4217 code");
        return Ok((amount.units(dollar, 6)?, dollar));
    }
    let currency = payment.get("currency").currency()?;
    Ok((amount.decimal(currency)?, currency))
}
