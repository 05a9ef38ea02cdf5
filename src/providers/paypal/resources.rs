//! The facts in PayPal's authorisations, captures and refunds, in the shapes of both v1 and v2.

use chrono::TimeDelta;

use super::catalog::{
    AUTHORIZATION_STATUSES, CAPTURE_STATUSES, PaymentStatus, REFUND_STATUSES, RefundStatus,
    ResourceKind,
};
use super::fields::{CUSTOM_FIELD_RANK, INVOICE_ID_RANK, link, read_status, signed_money};
use super::{billing, dispute};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::StoredEvent;
use crate::providers::catalog::Catalog;
use crate::providers::facts_builder::FactsBuilder;
use crate::providers::json::{Object, is_usable_id};

/// PayPal returns a payment that has not been accepted within this time.
pub const LONGEST_PENDING: TimeDelta = TimeDelta::days(30);

/// An object from an event or a look-up, which does not itself say what kind it is.
pub struct Resource<'a> {
    pub kind: ResourceKind,
    pub object: Object<'a>,
}

impl Resource<'_> {
    /// The ID of the payment that the resource is, or belongs to.
    pub fn payment_id(&self) -> Result<String, Failure> {
        match self.kind {
            ResourceKind::Authorization | ResourceKind::Capture => self.object.get("id").id(),
            ResourceKind::Refund | ResourceKind::Reversal => refunded_payment_id(&self.object),
            ResourceKind::Dispute => dispute::payment_id(&self.object),
        }
    }

    pub fn is_dispute_without_money(&self) -> bool {
        self.kind == ResourceKind::Dispute && !dispute::may_return_money(&self.object)
    }

    pub fn add_facts(&self, facts: &mut FactsBuilder, stored: &StoredEvent) -> Result<(), Failure> {
        let object = &self.object;
        match self.kind {
            ResourceKind::Authorization => {
                add_payment(facts, object, &AUTHORIZATION_STATUSES, stored)
            }
            ResourceKind::Capture => add_payment(facts, object, &CAPTURE_STATUSES, stored),
            ResourceKind::Refund => add_refund(facts, object, Movement::Refund),
            ResourceKind::Reversal => add_refund(facts, object, Movement::Dispute),
            ResourceKind::Dispute => dispute::add_facts(facts, object),
        }
    }
}

/// `payment` is an authorisation, a capture or a sale.
fn add_payment(
    facts: &mut FactsBuilder,
    payment: &Object,
    statuses: &Catalog<PaymentStatus>,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    facts.reference(
        INVOICE_ID_RANK,
        reference(payment, "invoice_id", "invoice_number"),
    );
    facts.reference(CUSTOM_FIELD_RANK, reference(payment, "custom_id", "custom"));
    facts.configured_reference(payment, stored.reference_from);
    billing::add_subscription_of_sale(facts, payment.get("billing_agreement_id"));

    let money = signed_money(payment.get("amount"))?;
    if money.amount() < 0 {
        return Err(payment.get("amount").error("is negative"));
    }
    facts.firm_price(money);

    match read_status(payment, statuses)? {
        PaymentStatus::Pending => {}
        PaymentStatus::Declined => facts.add(Fact::AttemptFailed),
        PaymentStatus::Authorized => facts.authorized(money)?,
        PaymentStatus::Voided => facts.add(Fact::Canceled),
        PaymentStatus::Completed => facts.captured(money, completed_at(payment))?,
        PaymentStatus::CompletedEarlier => {
            let created_at = payment.get("create_time").time();
            facts.captured(money, created_at)?;
        }
    }
    Ok(())
}

fn reference(payment: &Object, name_in_v2: &str, name_in_v1: &str) -> Option<String> {
    payment
        .reference_at(name_in_v2)
        .or_else(|| payment.reference_at(name_in_v1))
}

/// A capture completes at its last update. An update that is too late for a pending capture is
/// some other change.
fn completed_at(capture: &Object) -> Option<Timestamp> {
    let updated_at = capture.get("update_time").time()?;
    match capture.get("create_time").time() {
        Some(created_at) if updated_at - created_at > LONGEST_PENDING => Some(created_at),
        _ => Some(updated_at),
    }
}

/// A reversal has the shape of a refund, and is booked as a dispute.
fn add_refund(
    facts: &mut FactsBuilder,
    refund: &Object,
    movement: Movement,
) -> Result<(), Failure> {
    let has_failed = read_status(refund, &REFUND_STATUSES)? == RefundStatus::Failed;
    let refunded = signed_money(refund.get("amount"))?.abs();
    let id = refund.get("id").id()?;
    let time_field = if has_failed {
        "update_time"
    } else {
        "create_time"
    };
    let moved_at = refund.get(time_field).time();

    let item = Item {
        amount: refunded.amount(),
        void: has_failed,
        ..Item::default()
    };
    facts.item(movement, id, moved_at, refunded.currency(), item)
}

/// The capture or sale of a refund.
fn refunded_payment_id(refund: &Object) -> Result<String, Failure> {
    for name in ["sale_id", "capture_id"] {
        if let Ok(id) = refund.get(name).id() {
            return Ok(id);
        }
    }
    linked_payment_id(refund).ok_or_else(|| {
        Failure::format("it names no capture or sale. `reconcile` can find its payment")
    })
}

/// The ID at the end of a refund's `up` link, such as `…/v2/payments/captures/ID`.
fn linked_payment_id(refund: &Object) -> Option<String> {
    let url = link(refund, "up")?;
    let mut segments = url.path_segments()?;
    let id = segments.next_back()?;
    let route = segments.next_back()?;

    let is_payment = matches!(route, "captures" | "capture" | "sale");
    if !is_payment || !is_usable_id(id) {
        return None;
    }
    Some(id.to_owned())
}
