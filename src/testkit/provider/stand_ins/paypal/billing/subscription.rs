//! A subscription, and the IDs of a life.

use serde_json::{Value, json};

use crate::testkit::provider::life::{
    Attempt, Change, Life, LifeState, SubscriptionStatus as Status, Tier, Try,
};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::stand_ins::paypal::LINK_ORIGIN;
use crate::testkit::provider::stand_ins::paypal::resources::money_in;

pub fn subscription_id(life: &Life) -> String {
    format!("I-{}", life.id("subscription", 0)[..12].to_uppercase())
}

pub fn payer_id(life: &Life) -> String {
    life.customers_id("payer")[..13].to_uppercase()
}

pub fn plan_id(life: &Life, tier: Tier) -> String {
    format!("P-{}PLAN", life.price_id(tier).to_uppercase())
}

/// The reference itself, or JSON text that holds it.
pub fn custom_id(life: &Life) -> String {
    match life.reference_path() {
        Some(path) if path.starts_with("custom_id.") => {
            json!(life.reference_object("custom_id")).to_string()
        }
        _ => life.reference.clone(),
    }
}

/// Too many failed payments suspend a subscription, as a pause does.
pub fn status_word(status: Status) -> &'static str {
    match status {
        Status::Incomplete => "APPROVAL_PENDING",
        Status::Trialing | Status::Active | Status::PastDue => "ACTIVE",
        Status::Unpaid | Status::Paused => "SUSPENDED",
        Status::Canceled => "CANCELLED",
        Status::Expired => "EXPIRED",
    }
}

pub fn next_billing_time(state: &LifeState) -> Option<i64> {
    let is_active = status_word(state.subscription.status) == "ACTIVE";
    state.subscription.period_end().filter(|_| is_active)
}

/// The subscription before the customer has approved it, when PayPal does not know who that is.
pub fn unapproved(life: &Life, state: &LifeState) -> Value {
    let id = subscription_id(life);
    let item = state.subscription.item;
    let href = format!("{LINK_ORIGIN}/v1/billing/subscriptions/{id}");
    json!({
        "id": id,
        "plan_id": plan_id(life, item.tier),
        "quantity": item.quantity.to_string(),
        "custom_id": custom_id(life),
        "status": status_word(Status::Incomplete),
        "plan_overridden": false,
        "start_time": utc(life.began_at()),
        "create_time": utc(life.began_at()),
        "links": [
            { "href": href, "rel": "self", "method": "GET" },
            { "href": href, "rel": "edit", "method": "PATCH" },
        ],
    })
}

/// The subscription as it stands at the end of `life`, which may be the first steps of a longer one.
pub fn subscription(life: &Life) -> Value {
    let states = life.states();
    let state = life.final_state();
    let mut body = unapproved(life, &state);
    if state.subscription.status == Status::Incomplete {
        return body;
    }

    // A failed payment moves neither of the two times.
    let is_failure = |change| matches!(change, Change::FailRenewal | Change::FailRetry);
    let last_update = states.iter().rfind(|state| !is_failure(state.change));
    let word = status_word(state.subscription.status);
    let same_word = |state: &&LifeState| status_word(state.subscription.status) == word;
    let first_with_word = states.iter().rev().take_while(same_word).last();

    body["status"] = word.into();
    body["status_update_time"] = json!(first_with_word.map(|state| utc(state.at)));
    body["update_time"] = json!(last_update.map(|state| utc(state.at)));
    body["shipping_amount"] = money_in(life.currency, 0);
    body["subscriber"] = json!({
        "payer_id": payer_id(life),
        "email_address": life.email(),
        "name": { "given_name": "Test", "surname": "Customer" },
        "tenant": "PAYPAL",
    });
    body["billing_info"] = billing_info(life, &state);
    body
}

fn billing_info(life: &Life, state: &LifeState) -> Value {
    let unpaid = state.invoice.filter(|invoice| !invoice.is_paid());
    let mut info = json!({
        "outstanding_balance": money_in(life.currency, unpaid.map_or(0, |invoice| invoice.total)),
        "cycle_executions": cycle_executions(state),
        "failed_payments_count": state.failures(),
    });
    if let Some(at) = next_billing_time(state) {
        info["next_billing_time"] = utc(at).into();
    }

    let tries = life.tries();
    let last = |outcome| tries.iter().rfind(|tried| tried.outcome == outcome);
    let payment = |tried: &Try| json!({ "amount": money_in(life.currency, tried.invoice.total), "time": utc(tried.at) });
    if let Some(paid) = last(Attempt::Paid) {
        info["last_payment"] = payment(paid);
    }
    if let Some(declined) = last(Attempt::Declined) {
        info["last_failed_payment"] = payment(declined);
        info["last_failed_payment"]["reason_code"] = "PAYMENT_DENIED".into();
    }
    info
}

/// A cycle counts as completed once it is billed, which is when it begins. So a trial is running
/// for as long as no regular cycle is completed.
fn cycle_executions(state: &LifeState) -> Vec<Value> {
    let cycle = |tenure_type, sequence: usize, completed: i64, total: i64| {
        json!({
            "tenure_type": tenure_type,
            "sequence": sequence,
            "cycles_completed": completed,
            "cycles_remaining": 0,
            "current_pricing_scheme_version": 1,
            "total_cycles": total,
        })
    };

    let mut cycles = Vec::new();
    if state.subscription.trial.is_some() {
        cycles.push(cycle("TRIAL", 1, 1, 1));
    }
    // A total of 0 means that it never ends.
    cycles.push(cycle("REGULAR", cycles.len() + 1, state.periods_paid, 0));
    cycles
}
