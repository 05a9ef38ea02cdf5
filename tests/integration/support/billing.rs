//! Small Stripe subscriptions and invoices in the shape of 2025-03-31, and what became of them.

use serde_json::{Value, json};

use super::App;
use super::stripe::{CREATED, charge, event, with};

pub const CUSTOMER: &str = "cus_1";
/// So far ahead that no subscription with this period end is overdue.
pub const PERIOD_END: i64 = 4_102_444_800;
pub const MONTH: i64 = 30 * 86_400;

/// An event that Stripe made this many seconds after [`CREATED`].
pub fn event_at(seconds: i64, kind: &str, object: Value) -> Value {
    with(event(kind, object), json!({"created": CREATED + seconds}))
}

pub fn subscription(id: &str, status: &str) -> Value {
    subscription_until(id, status, PERIOD_END)
}

pub fn subscription_until(id: &str, status: &str, period_end: i64) -> Value {
    let item = json!({
        "id": format!("si_{id}"), "object": "subscription_item", "quantity": 1,
        "price": {"id": "price_basic", "object": "price", "product": "prod_app"},
        "current_period_start": period_end - MONTH, "current_period_end": period_end,
    });
    json!({
        "id": id, "object": "subscription", "customer": CUSTOMER, "status": status, "created": CREATED,
        "cancel_at": null, "cancel_at_period_end": false, "trial_end": null, "metadata": {},
        "items": {"object": "list", "data": [item], "has_more": false},
    })
}

/// `customer.subscription.updated`, which names no previous values.
pub fn subscription_event(seconds: i64, id: &str, status: &str) -> Value {
    event_at(
        seconds,
        "customer.subscription.updated",
        subscription(id, status),
    )
}

/// An invoice of 1250 USD.
pub fn invoice(id: &str, subscription_id: &str, status: &str) -> Value {
    let amount_paid = if status == "paid" { 1250 } else { 0 };
    json!({
        "id": id, "object": "invoice", "customer": CUSTOMER, "status": status, "created": CREATED,
        "currency": "usd", "total": 1250, "amount_due": 1250, "amount_paid": amount_paid,
        "parent": {"type": "subscription_details", "subscription_details": {"subscription": subscription_id}},
    })
}

/// The event that joins a payment to its invoice.
pub fn invoice_payment(invoice_id: &str, payment: &str) -> Value {
    let object = json!({
        "id": format!("inpay_{invoice_id}_{payment}"), "object": "invoice_payment", "invoice": invoice_id,
        "status": "paid", "currency": "usd", "amount_paid": 1250, "created": CREATED,
        "payment": {"type": "payment_intent", "payment_intent": payment},
    });
    event("invoice_payment.paid", object)
}

/// A sale of 1250 USD that names only its customer.
pub fn paid_by_customer(payment: &str) -> Value {
    let object = with(charge(payment, 1250), json!({"customer": CUSTOMER}));
    event("charge.succeeded", object)
}

/// The Checkout Session that began a subscription, with the merchant's own ID.
pub fn checkout(subscription_id: &str, reference: &str) -> Value {
    let session = json!({
        "id": format!("cs_{subscription_id}"), "object": "checkout.session", "mode": "subscription",
        "customer": CUSTOMER, "subscription": subscription_id, "invoice": null, "payment_intent": null,
        "client_reference_id": reference, "created": CREATED,
    });
    event("checkout.session.completed", session)
}

impl App {
    /// The subscription's row as an object, or null if there is none.
    pub async fn subscription(&self, id: &str) -> Value {
        let select = "SELECT to_jsonb(s) FROM hookledger.subscriptions s";
        let query = format!("{select} WHERE subscription_id = '{id}'");
        self.db.rows(&query).await[0].clone()
    }

    /// The invoice's row as an object, or null if there is none.
    pub async fn invoice(&self, id: &str) -> Value {
        let query =
            format!("SELECT to_jsonb(i) FROM hookledger.invoices i WHERE invoice_id = '{id}'");
        self.db.rows(&query).await[0].clone()
    }

    /// `[customer_id, invoice_id, subscription_id, reference]`, or null if there is no such payment.
    pub async fn links(&self, payment: &str) -> Value {
        let select =
            "SELECT customer_id, invoice_id, subscription_id, reference FROM hookledger.payments";
        let query = format!("{select} WHERE payment_id = '{payment}'");
        self.db.rows(&query).await[0].clone()
    }

    /// The types of an entity's messages that are not withdrawn, in order.
    pub async fn messages_about(&self, id: &str) -> Value {
        let select = "SELECT type FROM hookledger.outbox WHERE NOT withdrawn";
        let query = format!("{select} AND payment_id = '{id}' ORDER BY id");
        self.db.rows(&query).await
    }

    /// The data of the last message about an entity, as it goes out.
    pub async fn last_message_about(&self, id: &str) -> Value {
        let query = format!(
            "SELECT coalesce(corrected_data, payload -> 'data') FROM hookledger.outbox
             WHERE NOT withdrawn AND payment_id = '{id}' ORDER BY id DESC LIMIT 1"
        );
        self.db.rows(&query).await[0].clone()
    }

    /// The kinds of an entity's open mismatches.
    pub async fn mismatches_of(&self, id: &str) -> Value {
        let select = "SELECT kind FROM hookledger.mismatches WHERE resolved_at IS NULL";
        let query = format!("{select} AND payment_id = '{id}' ORDER BY kind");
        self.db.rows(&query).await
    }
}
