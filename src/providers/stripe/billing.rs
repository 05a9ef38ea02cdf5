//! Says what Stripe's events and answers about subscriptions and invoices mean.
//!
//! API version 2025-03-31 moved several fields, and an older version can carry both shapes. So the
//! fields that are present decide how an object is read, and never the event's version.

mod invoice;
mod layers;
mod subscription;

use self::layers::Layers;
use super::objects::usable_link;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::providers::api::billing::INVOICE_PAYMENTS;
use crate::providers::json::Object;
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotBuilder, SnapshotSource, build_billing, translate_billing_answer,
};
use crate::providers::{Meaning, StoredEvent, Translated};

/// How the ID of an invoice's preview begins.
const PREVIEW_ID_PREFIX: &str = "upcoming_in";

/// `previous_attributes` are the fields that the event's change has replaced.
pub fn translate_event(
    event_type: BillingEvent,
    event: &Object,
    object: &Object,
    previous_attributes: Option<&Object>,
    stored: &StoredEvent,
) -> Translated {
    if is_preview(object) {
        return Ok(Meaning::NoPayment);
    }

    build_billing(object, |id| {
        let created = event.get("created").exact_time()?;
        let source = SnapshotSource::of_event(event_type, created, stored);
        let kind = event_type.kind();
        let mut snapshot = read(kind, Layers::current(object), source)?;

        // The state before only helps to order a tie, so it may be unreadable.
        if let Some(previous_attributes) = previous_attributes {
            let before = read(kind, Layers::before(object, previous_attributes), source);
            snapshot.previous = before.ok().map(|before| before.state);
        }
        Ok(vec![snapshot.finish(id, source)])
    })
}

/// `None` if the answers are a payment's.
pub fn translate_answers(answers: &Object, stored: &StoredEvent) -> Option<Translated> {
    translate_billing_answer(answers, stored, |kind, object, source| {
        let mut snapshot = read(kind, Layers::current(object), source)?;
        if kind == BillingKind::Invoice {
            let invoice_payments = answers.get(INVOICE_PAYMENTS).any_objects()?;
            invoice::add_payers(&mut snapshot, &invoice_payments);
        }
        Ok(snapshot)
    })
}

/// An invoice payment joins a payment to its invoice, and proves no money itself.
pub fn translate_invoice_payment(invoice_payment: &Object) -> Translated {
    let invoice = invoice_payment.get("invoice");
    let Some(invoice_id) = usable_link(invoice) else {
        return Err(invoice.error("is missing or is no ID").into());
    };
    // A payment that was made outside Stripe is not one of the ledger's.
    let Some(payment_id) = invoice::payer_in(invoice_payment) else {
        return Ok(Meaning::NoPayment);
    };

    Ok(Meaning::Billing(vec![BillingFacts {
        paid_through: vec![payment_id],
        ..BillingFacts::about(BillingKind::Invoice, invoice_id)
    }]))
}

fn is_preview(object: &Object) -> bool {
    let id = object.get("id").link();
    id.is_some_and(|id| id.starts_with(PREVIEW_ID_PREFIX))
}

fn read(
    kind: BillingKind,
    object: Layers,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    match kind {
        BillingKind::Subscription => subscription::read(object, source),
        BillingKind::Invoice => invoice::read(object, source),
    }
}
