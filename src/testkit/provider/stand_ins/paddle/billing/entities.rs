//! A subscription, with its price and product, and the IDs of a life.

use serde_json::{Value, json};

use crate::testkit::provider::life::{
    Invoice, Life, LifeState, Period, Subscription, SubscriptionStatus as Status, Tier,
};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::stand_ins::paddle::events::dated_id;
use crate::testkit::provider::story::DAY_SECONDS;

/// 2025-01-01, when the prices and the customers were made.
const LONG_AGO: i64 = 1_735_689_600;

pub fn subscription_id(life: &Life) -> String {
    dated_id("sub", life.began_at(), &life.id("sub", 0))
}

pub fn transaction_id(life: &Life, invoice: &Invoice) -> String {
    let own_part = life.id("txn", invoice.position);
    dated_id("txn", invoice.period.start, &own_part)
}

/// The customer's own ID with `ctm`, or that of something of theirs.
pub fn customers_id(life: &Life, prefix: &str) -> String {
    dated_id(prefix, LONG_AGO, &life.customers_id(prefix))
}

pub fn price_id(life: &Life, tier: Tier) -> String {
    dated_id("pri", LONG_AGO, &life.price_id(tier))
}

pub fn product_id(tier: Tier) -> String {
    dated_id("pro", LONG_AGO, &tier.product_id())
}

/// Paddle copies it from the checkout to the subscription, and from there to each transaction.
pub fn custom_data(life: &Life) -> Option<Value> {
    life.reference_object("custom_data")
}

/// A paused or canceled subscription has none.
pub fn current_period(subscription: &Subscription) -> Option<Period> {
    let is_stopped = matches!(subscription.status, Status::Paused | Status::Canceled);
    subscription.period.filter(|_| !is_stopped)
}

/// A scheduled change is cleared once it has happened.
pub fn scheduled_cancel(subscription: &Subscription) -> Option<i64> {
    let is_ended = subscription.ended_at.is_some();
    subscription.cancel_at.filter(|_| !is_ended)
}

pub fn subscription(life: &Life, state: &LifeState, updated_at: &str) -> Value {
    let subscription = &state.subscription;
    let period = current_period(subscription);
    let cancel_at = scheduled_cancel(subscription);
    let next_billed_at = match (period, cancel_at) {
        (Some(period), None) => Some(utc(period.end)),
        _ => None,
    };
    let is_billed = state.periods_begun > 0;
    let first_billed_at = subscription
        .trial
        .map_or(life.began_at(), |trial| trial.end);
    let last_billed_at = subscription.period.map(|period| utc(period.start));
    let is_paused = subscription.status == Status::Paused;
    let is_trialing = subscription.status == Status::Trialing;
    let scheduled_change =
        |at| json!({ "action": "cancel", "effective_at": utc(at), "resume_at": null });

    json!({
        "id": subscription_id(life),
        "status": subscription.status.as_str(),
        "customer_id": customers_id(life, "ctm"),
        "address_id": customers_id(life, "add"),
        "business_id": null,
        "currency_code": life.currency,
        "created_at": utc(life.began_at()),
        "updated_at": updated_at,
        "started_at": utc(life.began_at()),
        "first_billed_at": is_billed.then(|| utc(first_billed_at)),
        "next_billed_at": next_billed_at,
        "paused_at": is_paused.then(|| utc(state.status_changed_at)),
        "canceled_at": subscription.ended_at.map(utc),
        "discount": null,
        "collection_mode": "automatic",
        "billing_details": null,
        "current_billing_period": period.map(span),
        "billing_cycle": billing_cycle(life),
        "scheduled_change": cancel_at.map(scheduled_change),
        "items": [{
            "status": if is_trialing { "trialing" } else { "active" },
            "quantity": subscription.item.quantity,
            "recurring": true,
            "created_at": utc(life.began_at()),
            "updated_at": updated_at,
            "previously_billed_at": last_billed_at.filter(|_| is_billed),
            "next_billed_at": next_billed_at,
            "trial_dates": period.filter(|_| is_trialing).map(span),
            "price": price(life, subscription),
            "product": product(subscription.item.tier),
        }],
        "custom_data": custom_data(life),
        "import_meta": null,
    })
}

pub fn span(period: Period) -> Value {
    json!({ "starts_at": utc(period.start), "ends_at": utc(period.end) })
}

fn billing_cycle(life: &Life) -> Value {
    json!({ "interval": "day", "frequency": life.period_days })
}

pub fn price(life: &Life, subscription: &Subscription) -> Value {
    let tier = subscription.item.tier;
    let trial_period = |trial: Period| json!({ "interval": "day", "frequency": (trial.end - trial.start) / DAY_SECONDS });
    json!({
        "id": price_id(life, tier),
        "product_id": product_id(tier),
        "type": "standard",
        "name": tier.name(),
        "description": format!("{}, for each seat", tier.name()),
        "billing_cycle": billing_cycle(life),
        "trial_period": subscription.trial.map(trial_period),
        "tax_mode": "account_setting",
        "unit_price": {
            "amount": life.unit_price(tier).to_string(),
            "currency_code": life.currency,
        },
        "unit_price_overrides": [],
        "quantity": { "minimum": 1, "maximum": 100 },
        "status": "active",
        "custom_data": null,
        "import_meta": null,
        "created_at": utc(LONG_AGO),
        "updated_at": utc(LONG_AGO),
    })
}

pub fn product(tier: Tier) -> Value {
    json!({
        "id": product_id(tier),
        "name": tier.name(),
        "type": "standard",
        "tax_category": "standard",
        "description": format!("The test shop's {} plan.", tier.name()),
        "image_url": null,
        "custom_data": null,
        "status": "active",
        "import_meta": null,
        "created_at": utc(LONG_AGO),
        "updated_at": utc(LONG_AGO),
    })
}
