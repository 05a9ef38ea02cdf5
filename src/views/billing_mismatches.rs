//! The mismatches of subscriptions and invoices in words: what differs, and what to do.

use serde_json::Value;

use super::Advice;
use super::billing_words::{items_in_words, money};
use crate::db::browse::mismatches::Mismatch;
use crate::domain::Timestamp;
use crate::domain::billing::state::SubscriptionItem;

/// What it means and what to do, for the kinds that only billing has.
pub fn advice(mismatch: &Mismatch) -> Option<Advice> {
    let noun = mismatch.billing_kind.as_deref().unwrap_or("subscription");
    let look_up = format!("`hookledger {noun}s look-up {}`", mismatch.payment_id);
    let advice = match mismatch.kind.as_str() {
        "tied_snapshots" => Advice::new(
            format!(
                "Two events of the same moment give this {noun} different states, and nothing \
                 tells which came last, so the one that stands may be wrong."
            ),
            format!("Look it up with {look_up}. Its next event also settles this."),
        ),
        "contrary_answer" => Advice::new(
            format!(
                "The provider's API has given this {noun} another state than its events have, and \
                 one of the two may be behind."
            ),
            format!(
                "Look it up again with {look_up}. If they still differ, check it in the \
                 provider's dashboard."
            ),
        ),
        "unreadable_snapshot" => Advice::new(
            format!(
                "An event's money was booked, but what it says of this {noun} could not be read, \
                 so its state may be out of date."
            ),
            format!(
                "Look it up with {look_up}, or wait for its next event. If the cause is a new \
                 status, upgrade Hookledger and run `hookledger rebuild`."
            ),
        ),
        "subscription_overdue" => Advice::new(
            "Its period ended days ago, and there has been no news of a renewal or an end, so \
             your app may be giving access that is not paid for.",
            format!(
                "Look it up with {look_up}, and check that the provider sends subscription \
                 webhooks."
            ),
        ),
        _ => return None,
    };
    Some(advice)
}

/// One side's status, and the fields in which it differs from the other side.
pub fn state_in_words(side: &Value, other: Option<&Value>) -> String {
    let Some(fields) = side.as_object() else {
        return String::new();
    };
    let rival = other.filter(|other| other.get("status").is_some());
    let is_shown = |name: &str, value: &Value| match rival {
        // It differs whenever the status does, and then adds nothing.
        Some(rival) if name == "provider_status" => {
            rival["status"] == side["status"] && rival[name] != *value
        }
        Some(rival) => rival[name] != *value,
        None => !value.is_null(),
    };

    let mut phrases = Vec::new();
    if let Some(status) = side["status"].as_str() {
        phrases.push(status.replace('_', " "));
    }
    for (name, value) in fields {
        if name != "status" && name != "cause" && is_shown(name, value) {
            let value = value_in_words(value, side);
            phrases.push(format!("{} {value}", name.replace('_', " ")));
        }
    }
    phrases.join(", ")
}

/// Every number of a state is an amount in its `currency`, and its only list is its items.
fn value_in_words(value: &Value, state: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::Number(amount) => {
            let currency = state["currency"]
                .as_str()
                .and_then(|code| code.parse().ok());
            money(amount.as_i64().unwrap_or(0), currency)
        }
        Value::String(text) => match text.parse::<Timestamp>() {
            Ok(at) => at.format("%F %TZ").to_string(),
            Err(_) => text.clone(),
        },
        other => match serde_json::from_value::<Vec<SubscriptionItem>>(other.clone()) {
            Ok(items) if items.is_empty() => "none".to_owned(),
            Ok(items) => items_in_words(&items),
            Err(_) => other.to_string(),
        },
    }
}
