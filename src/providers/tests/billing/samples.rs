//! One subscription and one invoice of each provider, and the events and answers that hold them.

use serde_json::{Value, json};

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::snapshot::Snapshot;
use crate::domain::billing::state::BillingKind::{self, Invoice, Subscription};
use crate::domain::billing::state::{InvoiceState, SubscriptionState};
use crate::providers::{self, StoredEvent, Translated};

/// When every event is sent, where the provider counts in seconds.
pub const SENT_AT: i64 = 1_772_366_400;
/// The same second, where it has fractions.
pub const SENT_AT_EXACTLY: &str = "2026-03-01T12:00:00.123456Z";
pub const ANSWERED_AT: &str = "2026-03-01T12:01:00Z";
/// 2026-04-01 at midnight.
pub const PERIOD_END: i64 = 1_775_001_600;

/// A provider's object, and a type of event that holds it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub provider: &'static str,
    pub kind: BillingKind,
    pub event_type: &'static str,
    pub object: Value,
}

impl Sample {
    pub fn all() -> impl Iterator<Item = Self> {
        let providers = ["stripe", "paddle", "paypal", "square", "razorpay"];
        let subscriptions = providers.into_iter().map(Self::subscription);
        let with_invoices = providers.into_iter().filter(|name| *name != "paypal");
        subscriptions.chain(with_invoices.map(Self::invoice))
    }

    /// `sub_1` of `cus_1` is active until [`PERIOD_END`].
    #[rustfmt::skip]
    pub fn subscription(provider: &'static str) -> Self {
        let (event_type, object) = match provider {
            "stripe" => ("customer.subscription.updated", json!({
                "id": "sub_1", "customer": "cus_1", "status": "active", "created": SENT_AT - 60,
                "items": {"data": [{
                    "current_period_end": PERIOD_END, "quantity": 2,
                    "price": {"id": "price_1", "product": "prod_1"},
                }]},
                "cancel_at": null, "cancel_at_period_end": false, "notes": {"user": "u_1"},
            })),
            "paddle" => ("subscription.updated", json!({
                "id": "sub_1", "customer_id": "cus_1", "status": "active",
                "created_at": "2026-03-01T11:59:00Z", "updated_at": "2026-03-01T11:59:30Z",
                "current_billing_period": {"ends_at": "2026-04-01T00:00:00Z", "starts_at": null},
                "items": [{"quantity": 2, "price": {"id": "price_1", "product_id": "prod_1"}}],
                "notes": {"user": "u_1"},
            })),
            "paypal" => ("BILLING.SUBSCRIPTION.UPDATED", json!({
                "id": "sub_1", "subscriber": {"payer_id": "cus_1"}, "status": "ACTIVE",
                "create_time": "2026-03-01T11:59:00Z", "update_time": "2026-03-01T11:59:30Z",
                "billing_info": {"next_billing_time": "2026-04-01T00:00:00Z", "failed_payments_count": 0},
                "plan_id": "price_1", "quantity": "2", "custom_id": "u_1",
            })),
            "square" => ("subscription.updated", json!({
                "id": "sub_1", "customer_id": "cus_1", "status": "ACTIVE", "version": 3,
                "created_at": "2026-03-01T11:59:00Z", "charged_through_date": "2026-03-31",
                "plan_variation_id": "price_1", "notes": {"user": "u_1"},
            })),
            _ => ("subscription.updated", json!({
                "id": "sub_1", "customer_id": "cus_1", "status": "active", "created_at": SENT_AT - 60,
                "current_end": PERIOD_END, "plan_id": "price_1", "quantity": 2, "paid_count": 1,
                "notes": {"user": "u_1"},
            })),
        };
        Self { provider, kind: Subscription, event_type, object }
    }

    /// `in_1` of `sub_1` is open, with 500 of 2000 paid.
    #[rustfmt::skip]
    pub fn invoice(provider: &'static str) -> Self {
        let usd = |amount: i64| json!({"amount": amount, "currency": "USD"});
        let (event_type, object) = match provider {
            "stripe" => ("invoice.updated", json!({
                "id": "in_1", "customer": "cus_1", "status": "open", "created": SENT_AT - 60,
                "currency": "usd", "total": 2000, "amount_due": 2000, "amount_paid": 500,
                "parent": {"subscription_details": {"subscription": "sub_1"}},
            })),
            "paddle" => ("transaction.updated", json!({
                "id": "in_1", "customer_id": "cus_1", "subscription_id": "sub_1", "status": "billed",
                "created_at": "2026-03-01T11:59:00Z", "updated_at": "2026-03-01T11:59:30Z",
                "currency_code": "USD", "details": {"totals": {"total": "2000", "grand_total": "2000"}},
                "payments": [{"payment_attempt_id": "1", "status": "captured", "amount": "500"}],
            })),
            "square" => ("invoice.updated", json!({
                "id": "in_1", "primary_recipient": {"customer_id": "cus_1"}, "subscription_id": "sub_1",
                "status": "PARTIALLY_PAID", "version": 2, "created_at": "2026-03-01T11:59:00Z",
                "payment_requests": [
                    {"computed_amount_money": usd(500), "total_completed_amount_money": usd(500)},
                    {"computed_amount_money": usd(1500), "total_completed_amount_money": usd(0)},
                ],
                "order_id": "order_1",
            })),
            _ => ("invoice.expired", json!({
                "id": "in_1", "customer_id": "cus_1", "subscription_id": "sub_1", "status": "partially_paid",
                "created_at": SENT_AT - 60, "currency": "USD", "amount": 2000, "amount_paid": 500,
                "payment_id": "pay_1",
            })),
        };
        Self { provider, kind: Invoice, event_type, object }
    }

    /// With these top-level fields in place of the object's own.
    pub fn with(mut self, changes: Value) -> Self {
        let changes = changes.as_object().unwrap().clone();
        self.object.as_object_mut().unwrap().extend(changes);
        self
    }

    pub fn sent_as(self, event_type: &'static str) -> Self {
        Self { event_type, ..self }
    }

    #[rustfmt::skip]
    pub fn event(&self) -> Value {
        let Self { event_type, object, .. } = self;
        let kind = self.kind.into_str();
        match self.provider {
            "stripe" => json!({"id": "evt_1", "type": event_type, "created": SENT_AT, "data": {"object": object}}),
            "paddle" => json!({"event_type": event_type, "occurred_at": SENT_AT_EXACTLY, "data": object}),
            "paypal" => json!({"event_type": event_type, "create_time": SENT_AT_EXACTLY, "resource": object}),
            "square" => json!({
                "type": event_type, "created_at": SENT_AT_EXACTLY,
                "data": {"id": object["id"], "object": {kind: object}},
            }),
            _ => json!({"event": event_type, "created_at": SENT_AT, "payload": {kind: {"entity": object}}}),
        }
    }

    /// The body of a look-up that has found the object.
    pub fn lookup(&self) -> Value {
        let list = match (self.provider, self.kind) {
            ("paddle", Invoice) => "transactions",
            _ => self.kind.into_str(),
        };
        lookup_of(json!({list: [self.object], "answered_at": [ANSWERED_AT]}))
    }

    pub fn translated(&self) -> Translated {
        translate_event(self.provider, &self.event())
    }

    pub fn facts(&self) -> BillingFacts {
        first_facts(self.translated())
    }

    pub fn answered_facts(&self) -> BillingFacts {
        first_facts(translate_lookup(self.provider, &self.lookup()))
    }

    pub fn snapshot(&self) -> Snapshot {
        self.facts().snapshot.unwrap()
    }

    pub fn subscription_state(&self) -> SubscriptionState {
        self.snapshot().state.of_subscription().unwrap().clone()
    }

    pub fn invoice_state(&self) -> InvoiceState {
        self.snapshot().state.of_invoice().unwrap().clone()
    }
}

pub fn time(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_timestamp(seconds, 0)
}

pub fn lookup_of(answers: Value) -> Value {
    json!({"began_at": ANSWERED_AT, "answers": answers})
}

pub fn first_facts(translated: Translated) -> BillingFacts {
    translated.unwrap().billing_facts()[0].clone()
}

pub fn stored(body: &[u8]) -> StoredEvent<'_> {
    StoredEvent {
        reference_from: Some("notes.user"),
        ..StoredEvent::new(body, Mode::Test, ANSWERED_AT.parse().unwrap())
    }
}

pub fn translate_event(provider: &str, event: &Value) -> Translated {
    let provider = providers::named(provider).unwrap();
    providers::translate_event(provider, &stored(event.to_string().as_bytes()))
}

pub fn translate_lookup(provider: &str, lookup: &Value) -> Translated {
    let provider = providers::named(provider).unwrap();
    providers::translate_lookup(provider, &stored(lookup.to_string().as_bytes()))
}
