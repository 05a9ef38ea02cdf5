//! A subscription, its invoices, and their orders and payments.

use serde_json::{Value, json};

use crate::testkit::provider::life::{
    INCOMPLETE_SECONDS, Invoice, Life, LifeState, Period, SubscriptionStatus as Status, Tier, Try,
};
use crate::testkit::provider::stand_ins::razorpay::ID_DIGITS;
use crate::testkit::provider::story::DAY_SECONDS;

/// Razorpay wants a number of periods. No life reaches this one.
const TOTAL_PERIODS: i64 = 60;

fn id(prefix: &str, digits: &str) -> String {
    format!("{prefix}_{}", &digits[..ID_DIGITS])
}

pub fn subscription_id(life: &Life) -> String {
    id("sub", &life.id("sub", 0))
}

pub fn customer_id(life: &Life) -> String {
    id("cust", &life.customers_id("cust"))
}

pub fn plan_id(life: &Life, tier: Tier) -> String {
    id("plan", &life.price_id(tier))
}

pub fn invoice_id(life: &Life, invoice: &Invoice) -> String {
    id("inv", &life.id("inv", invoice.position))
}

pub fn payment_id(life: &Life, tried: &Try) -> String {
    id("pay", &life.id("pay", tried.position))
}

fn order_id(life: &Life, invoice: &Invoice) -> String {
    id("order", &life.id("order", invoice.position))
}

/// Razorpay does not copy them to the subscription's payments.
pub fn notes(life: &Life) -> Option<Value> {
    life.reference_object("notes")
}

pub fn status_word(status: Status) -> &'static str {
    match status {
        Status::Incomplete => "created",
        Status::Trialing => "authenticated",
        Status::Active => "active",
        Status::PastDue => "pending",
        Status::Unpaid => "halted",
        Status::Paused => "paused",
        Status::Canceled => "cancelled",
        Status::Expired => "expired",
    }
}

/// Until the customer has authorised it, a subscription has no customer and sends no events.
pub fn is_authorized(state: &LifeState) -> bool {
    state.subscription.period.is_some()
}

/// A trial is no period: it is the wait for the first one.
pub fn current_period(state: &LifeState) -> Option<Period> {
    let has_begun = state.periods_begun > 0;
    state.subscription.period.filter(|_| has_begun)
}

pub fn subscription(life: &Life, state: &LifeState) -> Value {
    let subscription = &state.subscription;
    let period = current_period(state);
    let start_at = match (subscription.trial, life.invoices().first()) {
        (Some(trial), _) => trial.end,
        (None, Some(first)) if is_authorized(state) => first.period.start,
        (None, _) => life.began_at() + INCOMPLETE_SECONDS,
    };
    let charge_at = match subscription.status {
        Status::Incomplete => Some(start_at),
        Status::Trialing | Status::Active | Status::Unpaid => subscription.period_end(),
        Status::PastDue => Some(state.at + DAY_SECONDS),
        Status::Paused | Status::Canceled | Status::Expired => None,
    };
    json!({
        "id": subscription_id(life),
        "entity": "subscription",
        "plan_id": plan_id(life, subscription.item.tier),
        "customer_id": is_authorized(state).then(|| customer_id(life)),
        "status": status_word(subscription.status),
        "current_start": period.map(|period| period.start),
        "current_end": period.map(|period| period.end),
        "ended_at": subscription.ended_at,
        "quantity": subscription.item.quantity,
        "notes": notes(life).unwrap_or(json!([])),
        "charge_at": charge_at,
        "start_at": start_at,
        "end_at": start_at + (TOTAL_PERIODS - 1) * life.period_days * DAY_SECONDS,
        "auth_attempts": state.failures(),
        "total_count": TOTAL_PERIODS,
        "paid_count": state.periods_paid,
        "customer_notify": true,
        "created_at": life.began_at(),
        "expire_by": null,
        "short_url": null,
        "has_scheduled_changes": false,
        "change_scheduled_at": null,
        "source": "api",
        "offer_id": null,
        "remaining_count": TOTAL_PERIODS - state.periods_begun,
    })
}

/// The invoice just after this attempt.
pub fn invoice(life: &Life, tried: &Try) -> Value {
    let invoice = &tried.invoice;
    json!({
        "id": invoice_id(life, invoice),
        "entity": "invoice",
        "receipt": null,
        "invoice_number": null,
        "customer_id": customer_id(life),
        "customer_details": {
            "id": customer_id(life),
            "name": null,
            "email": life.email(),
            "contact": "+919000090000",
            "gstin": null,
            "billing_address": null,
            "shipping_address": null,
        },
        "order_id": order_id(life, invoice),
        "subscription_id": subscription_id(life),
        "line_items": [{
            "id": id("li", &life.id("li", invoice.position)),
            "name": invoice.item.tier.name(),
            "amount": invoice.total / invoice.item.quantity,
            "gross_amount": invoice.total,
            "tax_amount": 0,
            "net_amount": invoice.total,
            "currency": life.currency,
            "type": "plan",
            "quantity": invoice.item.quantity,
            "taxes": [],
        }],
        "payment_id": invoice.is_paid().then(|| payment_id(life, tried)),
        "status": if invoice.is_paid() { "paid" } else { "issued" },
        "expire_by": null,
        "issued_at": invoice.issued_at,
        "paid_at": invoice.paid_at(),
        "cancelled_at": null,
        "expired_at": null,
        "date": invoice.issued_at,
        "partial_payment": false,
        "gross_amount": invoice.total,
        "tax_amount": 0,
        "taxable_amount": invoice.total,
        "amount": invoice.total,
        "amount_paid": invoice.amount_paid(),
        "amount_due": invoice.total - invoice.amount_paid(),
        "currency": life.currency,
        "description": null,
        "notes": [],
        "billing_start": invoice.period.start,
        "billing_end": invoice.period.end,
        "type": "invoice",
        "created_at": invoice.issued_at,
    })
}

pub fn order(life: &Life, invoice: &Invoice) -> Value {
    json!({
        "id": order_id(life, invoice),
        "entity": "order",
        "amount": invoice.total,
        "amount_paid": invoice.amount_paid(),
        "amount_due": invoice.total - invoice.amount_paid(),
        "currency": life.currency,
        "receipt": null,
        "offer_id": null,
        "status": if invoice.is_paid() { "paid" } else { "attempted" },
        "attempts": invoice.attempts,
        "notes": [],
        "created_at": invoice.issued_at,
    })
}

pub fn payment(life: &Life, tried: &Try, status: &str) -> Value {
    let has_failed = status == "failed";
    let card_id = id("card", &life.customers_id("card"));
    json!({
        "id": payment_id(life, tried),
        "entity": "payment",
        "amount": tried.invoice.total,
        "currency": life.currency,
        "status": status,
        "order_id": order_id(life, &tried.invoice),
        "invoice_id": invoice_id(life, &tried.invoice),
        "international": false,
        "method": "card",
        "amount_refunded": 0,
        "refund_status": null,
        "captured": status == "captured",
        "description": "Recurring Payment via Subscription",
        "card_id": card_id,
        "card": {
            "id": card_id,
            "entity": "card",
            "name": "Test Customer",
            "last4": "1111",
            "network": "Visa",
            "type": "credit",
            "international": false,
            "emi": false,
        },
        "bank": null,
        "wallet": null,
        "vpa": null,
        "email": life.email(),
        "contact": "+919000090000",
        "customer_id": customer_id(life),
        "token_id": id("token", &life.customers_id("token")),
        "notes": [],
        "error_code": has_failed.then_some("BAD_REQUEST_ERROR"),
        "error_description": has_failed.then_some("The card has insufficient funds."),
        "created_at": tried.at,
    })
}
