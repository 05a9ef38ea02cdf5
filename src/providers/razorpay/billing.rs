//! Reads Razorpay's subscriptions and invoices. One event can hold such an entity and a payment.

use super::catalog::{INVOICE_STATUSES, SUBSCRIPTION_STATUSES};
use super::entities::entity_in;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::links::Link;
use crate::domain::billing::state::{
    BillingKind, InvoiceState, SubscriptionItem, SubscriptionState, SubscriptionStatus,
};
use crate::domain::failure::Failure;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::providers::json::{Field, Object};
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotBuilder, SnapshotSource, build_billing, unreadable,
};
use crate::providers::{Meaning, StoredEvent, Translated, Untranslatable};

/// What an event says of the subscription or invoice in it, leaving its payment aside.
pub fn translate_event(event: &Object, kind: BillingKind, stored: &StoredEvent) -> Translated {
    let payload = event.get("payload").object()?;
    let Some(entity) = entity_in(&payload, kind.into_str())? else {
        return Ok(Meaning::NoPayment);
    };

    build_billing(&entity, |id| {
        let sent_at = event.get("created_at").exact_time()?;
        let source = SnapshotSource::of_event(BillingEvent::Changed(kind), sent_at, stored);
        Ok(vec![read(kind, &entity, source)?.finish(id, source)])
    })
}

/// Adds what [`translate_event`] gave to the facts of the same event's payment.
pub fn add_to_payment(payment: &mut EventFacts, kind: BillingKind, translated: Translated) {
    let entity_id = match translated {
        Ok(meaning) => {
            payment.billing = meaning.billing_facts().to_vec();
            payment.billing.first().map(|facts| facts.id.clone())
        }
        Err(Untranslatable { failure, entity_id }) => {
            let filed_under = entity_id.as_ref().unwrap_or(&payment.payment).clone();
            payment.billing = vec![unreadable(kind, filed_under, payment.at, &failure)];
            entity_id
        }
    };

    if let (BillingKind::Subscription, Some(subscription_id)) = (kind, entity_id) {
        link_to_subscription(payment, subscription_id);
    }
}

/// A payment names only its invoice, and an invoice's event may not name its subscription. An event
/// with both a subscription and its payment joins all three.
fn link_to_subscription(payment: &mut EventFacts, subscription_id: String) {
    let invoice_id = payment.links().find_map(|link| match link {
        Link::Invoice(id) => Some(id.clone()),
        _ => None,
    });
    if let Some(invoice_id) = invoice_id {
        payment.billing.push(BillingFacts {
            subscription_id: Some(subscription_id.clone()),
            ..BillingFacts::about(BillingKind::Invoice, invoice_id)
        });
    }
    let link = Link::Subscription(subscription_id);
    payment.facts.push(Fact::Link(link));
}

pub fn read(
    kind: BillingKind,
    entity: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let mut snapshot = match kind {
        BillingKind::Subscription => read_subscription(entity, source)?,
        BillingKind::Invoice => read_invoice(entity)?,
    };
    snapshot.began_at = entity.get("created_at").optional_time()?;
    Ok(snapshot)
}

fn read_subscription(
    subscription: &Object,
    source: SnapshotSource,
) -> Result<SnapshotBuilder, Failure> {
    let status_field = subscription.get("status");
    let (status, stage) = SUBSCRIPTION_STATUSES.status(status_field)?;
    let plan = SubscriptionItem {
        price_id: subscription.get("plan_id").link(),
        product_id: None,
        quantity: subscription.get("quantity").optional(Field::count)?,
    };
    // A trial is the time between the customer's consent and a later start.
    let trial_end = match status {
        SubscriptionStatus::Trialing => subscription.get("start_at").optional_time()?,
        _ => None,
    };

    let state = SubscriptionState {
        customer_id: subscription.get("customer_id").link(),
        reference: source.reference_in(subscription),
        status,
        provider_status: status_field.text()?,
        items: vec![plan],
        current_period_end: subscription.get("current_end").optional_time()?,
        trial_end,
        cancel_at: None,
    };
    let paid_count = subscription.get("paid_count").optional(Field::count)?;

    let mut snapshot = SnapshotBuilder::of_subscription(state, stage);
    snapshot.step = subscription_step(paid_count.unwrap_or(0), status);
    snapshot.changed_at = subscription.latest_time(&["ended_at", "paused_at"])?;
    Ok(snapshot)
}

/// Orders the snapshots of one second by the cycles that are paid. At the same count, a start comes
/// after the consent, and the completion after the last charge. An active subscription with 4 paid
/// cycles has the step 4 * 3 + 1 = 13.
fn subscription_step(paid_count: i64, status: SubscriptionStatus) -> i64 {
    const STEPS_PER_CYCLE: i64 = 3;

    let progress = match status {
        SubscriptionStatus::Trialing => 0,
        SubscriptionStatus::Expired => 2,
        _ => 1,
    };
    let first_step = paid_count.saturating_mul(STEPS_PER_CYCLE);
    first_step.saturating_add(progress)
}

fn read_invoice(invoice: &Object) -> Result<SnapshotBuilder, Failure> {
    let (status, stage) = INVOICE_STATUSES.status(invoice.get("status"))?;
    let currency = invoice.get("currency").currency()?;
    // A draft has no amounts yet.
    let amount = |name| {
        invoice
            .get(name)
            .optional(|field| field.minor_units(currency))
    };

    let state = InvoiceState {
        customer_id: invoice.get("customer_id").link(),
        subscription_id: invoice.get("subscription_id").link(),
        status,
        currency: Some(currency),
        total: amount("amount")?,
        amount_paid: amount("amount_paid")?.unwrap_or(0),
    };
    let mut snapshot = SnapshotBuilder::of_invoice(state, stage);
    snapshot.paid_through = Vec::from_iter(invoice.get("payment_id").link());
    let changes = ["issued_at", "paid_at", "cancelled_at", "expired_at"];
    snapshot.changed_at = invoice.latest_time(&changes)?;
    Ok(snapshot)
}
