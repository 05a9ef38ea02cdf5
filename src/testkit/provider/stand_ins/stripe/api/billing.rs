//! A subscription's objects in the read API: where they are listed, which filters find them, and
//! how they expand.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::testkit::provider::life::{Invoice, Subscription, SubscriptionStatus};
use crate::testkit::provider::stand_ins::stripe::billing::{
    LifeObjects, Snapshot, payment_status_word, status_word, write_object,
};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

/// One object as it stands at the end of its life.
pub struct BillingObject {
    objects: Arc<LifeObjects>,
    snapshot: Snapshot,
}

/// An object, and where the API lists it.
pub struct Listing {
    pub resource: &'static str,
    pub id: String,
    pub created: i64,
    /// Those that never stop finding it, such as `customer=cus_…`.
    pub filters: Vec<String>,
    pub object: BillingObject,
}

pub fn listings(objects: &Arc<LifeObjects>) -> Vec<Listing> {
    let listing = |resource, id, created, filters: &[String], snapshot| Listing {
        resource,
        id,
        created,
        filters: filters.to_vec(),
        object: BillingObject {
            objects: Arc::clone(objects),
            snapshot,
        },
    };
    let began_at = objects.life.began_at();
    let owners = [
        format!("customer={}", objects.customer.id),
        format!("subscription={}", objects.subscription_id),
    ];

    let subscription = Snapshot::Subscription {
        subscription: objects.life.final_state().subscription,
        latest_invoice: objects.invoices.len() - 1,
    };
    let id = objects.subscription_id.clone();
    let mut listings = vec![listing(
        "subscriptions",
        id,
        began_at,
        &owners,
        subscription,
    )];

    if objects.has_completed_checkout() {
        let id = objects.session_id();
        let session = Snapshot::CheckoutSession;
        listings.push(listing("checkout/sessions", id, began_at, &owners, session));
    }

    for invoice in &objects.invoices {
        let id = objects.invoice_id(invoice);
        let joined = [
            format!("invoice={id}"),
            format!(
                "payment[payment_intent]={}",
                objects.payment_id(invoice, "pi")
            ),
        ];
        let snapshot = Snapshot::Invoice(*invoice);
        listings.push(listing(
            "invoices",
            id,
            invoice.period.start,
            &owners,
            snapshot,
        ));

        if invoice.attempts > 0 {
            let id = objects.payment_id(invoice, "inpay");
            let snapshot = Snapshot::InvoicePayment(*invoice);
            listings.push(listing(
                "invoice_payments",
                id,
                invoice.issued_at,
                &joined,
                snapshot,
            ));
        }
    }
    listings
}

impl BillingObject {
    /// Whether a list with these conditions, such as `status=open`, has the object.
    pub fn meets(&self, conditions: &[(&str, &str)]) -> bool {
        let asked = |name| conditions.iter().find(|(given, _)| *given == name);
        let status = asked("status").map(|(_, status)| *status);
        let has_status = |own| status.is_none_or(|status| status == own);

        match &self.snapshot {
            Snapshot::Subscription { subscription, .. } => {
                let meets = |&(name, value)| self.subscription_meets(subscription, name, value);
                is_listed_under(subscription, status) && conditions.iter().all(meets)
            }
            Snapshot::Invoice(invoice) | Snapshot::Upcoming(invoice) => {
                has_status(invoice.status.as_str())
            }
            Snapshot::InvoicePayment(invoice) => {
                let payment_type = asked("payment[type]");
                has_status(payment_status_word(invoice))
                    && payment_type.is_none_or(|(_, given)| *given == "payment_intent")
            }
            Snapshot::CheckoutSession => has_status("complete"),
        }
    }

    fn subscription_meets(&self, subscription: &Subscription, name: &str, value: &str) -> bool {
        let period_end = subscription.period_end();
        let time = value.parse().ok();
        match name {
            "price" => self.objects.price_id(subscription.item.tier) == value,
            "current_period_end[gt]" => period_end > time,
            "current_period_end[gte]" => period_end >= time,
            "current_period_end[lt]" => period_end < time,
            "current_period_end[lte]" => period_end <= time,
            _ => true,
        }
    }

    pub fn show(&self, version: ApiVersion, expansions: &[&str]) -> Value {
        let write = |snapshot| json!(write_object(&self.objects, snapshot, version));
        let mut written = write(self.snapshot);
        for &field in expansions {
            written[field] = match (self.snapshot, field) {
                (Snapshot::Subscription { latest_invoice, .. }, "latest_invoice") => {
                    write(Snapshot::Invoice(self.objects.invoices[latest_invoice]))
                }
                (Snapshot::InvoicePayment(invoice), "invoice") => write(Snapshot::Invoice(invoice)),
                (Snapshot::Invoice(invoice), "payments") => payments_of(invoice, write),
                _ => continue,
            };
        }
        written
    }
}

/// Without a `status`, the list leaves out the canceled ones.
fn is_listed_under(subscription: &Subscription, status: Option<&str>) -> bool {
    match status {
        None => subscription.status != SubscriptionStatus::Canceled,
        Some("all") => true,
        Some("ended") => subscription.ended_at.is_some(),
        Some(word) => word == status_word(subscription.status),
    }
}

fn payments_of(invoice: Invoice, write: impl Fn(Snapshot) -> Value) -> Value {
    let mut data = Vec::new();
    if invoice.attempts > 0 {
        data.push(write(Snapshot::InvoicePayment(invoice)));
    }
    json!({ "object": "list", "data": data, "has_more": false, "url": "/v1/invoices/payments" })
}
