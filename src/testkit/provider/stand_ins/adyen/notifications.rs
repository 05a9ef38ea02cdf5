//! Adyen's webhooks: batches of items, each with its own signature inside it.

use serde_json::{Value, json};

use super::Adyen;
use super::changes::{Change, RecordType, changes, merchant_account, payment_reference};
use crate::testkit::provider::stand_ins::common::{
    RenderedStory, SignResult, SignedRequest, base64_hmac,
};
use crate::testkit::provider::story::{PaymentState, Story, StoryName};

/// What a signature covers of an item, in order.
const SIGNED_FIELDS: [&str; 8] = [
    "/pspReference",
    "/originalReference",
    "/merchantAccountCode",
    "/merchantReference",
    "/amount/value",
    "/amount/currency",
    "/eventCode",
    "/success",
];

pub fn render(adyen: &Adyen, story: &Story) -> RenderedStory {
    let captures_unasked = adyen.automatic_capture || story.is_edge_case(StoryName::InstantMethod);

    let mut rendered = RenderedStory::new(payment_reference(story));
    rendered.sub_account = Some(merchant_account(story));
    for state in story.states() {
        let mut items = Vec::new();
        for change in changes(story, &state) {
            // A capture that nobody asked for sends no webhook, unless it is made again.
            let is_silent = change.event_code == "CAPTURE" && captures_unasked && !change.is_retry;
            if !is_silent {
                items.push(json!({ "NotificationRequestItem": item(story, &state, &change) }));
            }
        }

        if !items.is_empty() {
            let batch = json!({ "live": "false", "notificationItems": items });
            rendered.add_webhook(story.id("batch", state.step_index), &batch);
        }
    }
    rendered
}

fn item(story: &Story, state: &PaymentState, change: &Change) -> Value {
    let payment_reference = payment_reference(story);
    let is_instant = story.is_edge_case(StoryName::InstantMethod);
    let is_success = change.record_type != Some(RecordType::Refused);
    let mut item = json!({
        "additionalData": {},
        "amount": { "currency": story.currency, "value": in_adyen_units(story, change.amount) },
        "eventCode": change.event_code,
        "eventDate": change.time(state).to_rfc3339(),
        "merchantAccountCode": merchant_account(story),
        "merchantReference": story.reference,
        "paymentMethod": if is_instant { "ideal" } else { "visa" },
        "pspReference": change.modification.as_ref().unwrap_or(&payment_reference),
        "success": is_success.to_string(),
    });

    if change.modification.is_some() {
        item["originalReference"] = payment_reference.into();
    }
    if change.is_retry {
        item["reason"] = "Transaction Recaptured".into();
    }
    if change.event_code == "CANCEL_OR_REFUND" {
        item["additionalData"]["modification.action"] = "cancel".into();
    }
    item
}

/// Adyen departs from ISO 4217: 500 ISK is 50000 to it, and 500.00 IDR is 500.
fn in_adyen_units(story: &Story, iso_minor_units: i64) -> i64 {
    match story.currency {
        "CLP" | "ISK" => iso_minor_units * 100,
        "CVE" | "IDR" => iso_minor_units / 100,
        _ => iso_minor_units,
    }
}

pub fn sign(secret: &str, body: &[u8]) -> SignResult {
    let key = hex::decode(secret).map_err(|_| "is not hex")?;
    let mut batch: Value = serde_json::from_slice(body).expect("a batch is JSON");
    if let Some(entries) = batch["notificationItems"].as_array_mut() {
        for entry in entries {
            let item = &mut entry["NotificationRequestItem"];
            let signature = base64_hmac(&key, &[signed_text(item).as_bytes()]);
            item["additionalData"]["hmacSignature"] = signature.into();
        }
    }
    Ok(SignedRequest {
        headers: vec![],
        body: format!("{batch:#}").into(),
    })
}

fn signed_text(item: &Value) -> String {
    let fields = SIGNED_FIELDS.map(|pointer| match item.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    });
    fields.join(":")
}
