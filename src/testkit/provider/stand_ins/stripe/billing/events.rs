//! The events that Stripe sends for a life, with those of its payments.

use super::objects::{LifeObjects, Snapshot};
use super::timeline::{Notice, notices};
use super::writer::BillingWriter;
use crate::testkit::provider::life::Life;
use crate::testkit::provider::stand_ins::stripe::events::{Event, render, to_body};
use crate::testkit::provider::stand_ins::stripe::json::{Json, object};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

/// The events since the life's latest period began. Earlier ones are not written, so that a load
/// test can afford many: of a [`Renewal`](crate::testkit::provider::LifeName::Renewal), these are
/// the renewal of a subscription that exists already.
pub fn last_renewal(life: &Life, version: ApiVersion) -> Vec<Event> {
    let period = life.final_state().subscription.period;
    let since = period.map_or(i64::MAX, |period| period.start);
    sent_since(&LifeObjects::new(life, version), since)
}

/// In the order of their times. Within a second, the payment's come first.
pub fn sent_since(objects: &LifeObjects, since: i64) -> Vec<Event> {
    let mut events = Vec::new();
    for notice in notices(objects) {
        if notice.created >= since {
            events.push(Event {
                body: to_body(&write_event(objects, &notice)),
                id: notice.id,
                event_type: notice.event_type,
                created: notice.created,
            });
        }
    }

    let mut payment_events = Vec::new();
    for invoice in &objects.invoices {
        if invoice.issued_at >= since
            && let Some(payment) = objects.life.payment_of(invoice)
        {
            payment_events.extend(render(&payment, objects.version).events);
        }
    }

    payment_events.append(&mut events);
    payment_events.sort_by_key(|event| event.created);
    payment_events
}

pub fn write_event<'a>(objects: &'a LifeObjects, notice: &'a Notice) -> Json<'a> {
    let object = write_object(objects, notice.object, objects.version);
    let previous_attributes = match notice.before {
        Some(before) => write_object(objects, before, objects.version).changed_in(&object),
        None => Json::Absent,
    };
    object! {
        "id": &notice.id,
        "object": "event",
        "api_version": objects.version.as_str(),
        "created": notice.created,
        "data": object! { "object": object, "previous_attributes": previous_attributes },
        "livemode": false,
        "pending_webhooks": 1,
        "request": object! { "id": Json::Null, "idempotency_key": Json::Null },
        "type": notice.event_type,
    }
}

pub fn write_object(objects: &LifeObjects, snapshot: Snapshot, version: ApiVersion) -> Json<'_> {
    let writer = BillingWriter { objects, version };
    match snapshot {
        Snapshot::Subscription {
            subscription,
            latest_invoice,
        } => writer.subscription(&subscription, &objects.invoices[latest_invoice]),
        Snapshot::Invoice(invoice) => writer.invoice(&invoice, Some(objects.invoice_id(&invoice))),
        Snapshot::Upcoming(invoice) => writer.invoice(&invoice, None),
        Snapshot::InvoicePayment(invoice) => writer.invoice_payment(&invoice),
        Snapshot::CheckoutSession => writer.checkout_session(),
    }
}
