//! PortOne V2. Its events say only that a payment has changed.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};

use super::StandIn;
use super::common::{
    Answer, ApiRequest, Page, RecordStore, Refusal, RenderedStory, SignResult, Signer, TestSetup,
    Webhook, base64_hmac, in_zone, parse_rfc3339, utc,
};
use crate::testkit::provider::story::{
    Abilities, Action, Holds, PaymentState, Status, Story, StoryName,
};

const STORE: &str = "store-00000000-0000-4000-8000-000000000001";

pub struct PortOne;

impl StandIn for PortOne {
    fn name(&self) -> &'static str {
        "portone"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: &["KRW", "USD", "JPY"],
            retries: true,
            holds: Holds::None,
            failing_captures: true,
            failing_refunds: false,
            disputes: false,
            edge_cases: &[
                StoryName::WalletPoints,
                StoryName::PaidInPoints,
                StoryName::CanceledByChargeback,
                StoryName::SlowPayment,
                StoryName::SlowRefund,
                StoryName::Recaptured,
            ],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        let mut rendered = RenderedStory::new(payment_id(story));
        for state in story.states() {
            if story.is_edge_case(StoryName::SlowRefund) && state.changed_refund().is_some() {
                let pending = event(story, &state, "Transaction.CancelPending");
                rendered.add_webhook(story.id("request", state.step_index), &pending);
            }

            let status = payment_status(&state);
            let changed = event(story, &state, event_type(status));
            rendered.add_webhook(story.id("event", state.step_index), &changed);

            let payment = payment(story, &state, status);
            rendered.add_record("payments", &payment_id(story), state.at, &payment);
        }
        rendered
    }

    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        let key = BASE64_STANDARD
            .decode(signer.secret.trim_start_matches("whsec_"))
            .map_err(|_| "is not whsec_ and padded base64")?;
        let prefix = format!("{}.{at}.", webhook.id);
        let signature = base64_hmac(&key, &[prefix.as_bytes(), &webhook.body]);
        Ok(webhook.with_headers([
            ("webhook-id", webhook.id.clone()),
            ("webhook-timestamp", at.to_string()),
            ("webhook-signature", format!("v1,{signature}")),
        ]))
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            reference_from: "customData.order_id",
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["id", "orderName", "customData", "customData.*"]
    }

    /// A payment can have many attempts, but only one that succeeds.
    fn is_id_taken(&self, story: &Story, records: &RecordStore) -> bool {
        let Ok(known) = records.get("payments", &payment_id(story)) else {
            return false;
        };
        let is_same_attempt = known["transactionId"] == story.id("attempt", 0);
        !is_same_attempt && !known["paidAt"].is_null()
    }

    fn has_read_api(&self) -> bool {
        true
    }

    fn authorization(&self, key: &str, _path: &str) -> String {
        format!("PortOne {key}")
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        match request.route {
            ["payments", id] => get_payment(request, id),
            ["payments"] => list_payments(request),
            _ => Err(Refusal::not_found()),
        }
    }
}

/// The merchant chooses it. It is the order ID, unless the merchant keeps that in another field.
fn payment_id(story: &Story) -> String {
    match story.reference_path() {
        None | Some("id") => story.reference.clone(),
        Some(_) => format!("payment-{}", story.id("payment", 0)),
    }
}

fn payment_status(state: &PaymentState) -> &'static str {
    if state.totals.disputed > 0 {
        return "CANCELLED";
    }
    match state.status() {
        Status::Captured => "PAID",
        Status::PartiallyRefunded => "PARTIAL_CANCELLED",
        Status::Refunded | Status::Canceled => "CANCELLED",
        _ if state.action == Action::Decline => "FAILED",
        _ => "VIRTUAL_ACCOUNT_ISSUED",
    }
}

fn event_type(payment_status: &str) -> &'static str {
    match payment_status {
        "PAID" => "Transaction.Paid",
        "PARTIAL_CANCELLED" => "Transaction.PartialCancelled",
        "CANCELLED" => "Transaction.Cancelled",
        "FAILED" => "Transaction.Failed",
        _ => "Transaction.VirtualAccountIssued",
    }
}

/// PortOne's times have milliseconds, so two steps that share a second are still in order.
fn changed_at(state: &PaymentState) -> String {
    let at = in_zone(state.at, 0) + TimeDelta::milliseconds(state.step_index as i64);
    at.to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn event(story: &Story, state: &PaymentState, event_type: &str) -> Value {
    let mut data = json!({
        "paymentId": payment_id(story),
        "storeId": STORE,
        "transactionId": story.id("attempt", 0),
    });
    if let Some(refund) = state.changed_refund() {
        data["cancellationId"] = story.id("cancellation", refund.position).into();
    }
    if let Some(dispute) = state.changed_dispute() {
        data["cancellationId"] = story.id("chargeback", dispute.position).into();
    }
    json!({
        "type": event_type,
        "timestamp": changed_at(state),
        "data": data,
    })
}

fn payment(story: &Story, state: &PaymentState, status: &str) -> Value {
    let totals = state.totals;
    // Points show as a discount: a sale of 1000 with 300 in points has 700 as paid.
    let points = match story.edge_case {
        Some(StoryName::WalletPoints) => totals.captured * 3 / 10,
        Some(StoryName::PaidInPoints) => totals.captured,
        _ => 0,
    };
    let mut payment = json!({
        "status": status,
        "id": payment_id(story),
        "transactionId": story.id("attempt", 0),
        "storeId": STORE,
        "channel": { "type": "TEST" },
        "version": "V2",
        "requestedAt": utc(story.began_at()),
        "statusChangedAt": changed_at(state),
        "paidAt": state.captured_at.map(utc),
        "currency": story.currency,
        "amount": {
            "total": story.amount,
            "taxFree": 0,
            "discount": points,
            "paid": totals.captured - points,
            "cancelled": totals.refunded + totals.disputed,
        },
        "cancellations": cancellations(story, state),
    });
    if points > 0 {
        payment["method"] = json!({ "type": "PaymentMethodEasyPay", "provider": "NAVERPAY" });
    }
    story.write_reference_as_text(&mut payment);
    payment
}

/// Refunds and chargebacks are both cancellations, and differ in their trigger.
fn cancellations(story: &Story, state: &PaymentState) -> Vec<Value> {
    let mut all = Vec::new();
    for refund in &state.refunds {
        let id = story.id("cancellation", refund.position);
        all.push(cancellation(&id, "API", refund.amount, refund.created_at));
    }
    for dispute in &state.disputes {
        let id = story.id("chargeback", dispute.position);
        all.push(cancellation(
            &id,
            "CHARGEBACK",
            dispute.amount,
            dispute.created_at,
        ));
    }
    all
}

fn cancellation(id: &str, trigger: &str, amount: i64, at: i64) -> Value {
    json!({
        "status": "SUCCEEDED",
        "id": id,
        "totalAmount": amount,
        "taxFreeAmount": 0,
        "trigger": trigger,
        "reason": "고객 요청",
        "requestedAt": utc(at),
        "cancelledAt": utc(at),
    })
}

fn get_payment(request: &ApiRequest, id: &str) -> Answer {
    request.query.allow_only(&["storeId"])?;
    let store = request.query.text("storeId").unwrap_or(STORE);
    if store != STORE {
        return Err(Refusal::not_found());
    }
    request.records.get("payments", id)
}

/// This GET carries its JSON body in a parameter.
fn list_payments(request: &ApiRequest) -> Answer {
    request.query.allow_only(&["requestBody"])?;
    let body = request.query.parse_or("requestBody", Value::Null)?;

    let filter = &body["filter"];
    let span = required_time(filter, "from")?..=required_time(filter, "until")?;
    let wants_test_payments = filter["isTest"] != false;
    let found = request.records.list("payments", |record| {
        wants_test_payments && span.contains(&record.listed_at)
    });

    let number = body["page"]["number"].as_u64().unwrap_or(0) as usize;
    let size = body["page"]["size"].as_u64().unwrap_or(10) as usize;
    Ok(json!({
        "items": Page::of(&found, number * size, size).bodies,
        "page": { "number": number, "size": size, "totalCount": found.len() },
    }))
}

fn required_time(filter: &Value, name: &str) -> Result<i64, Refusal> {
    let time = filter[name].as_str().and_then(parse_rfc3339);
    time.ok_or_else(|| Refusal::invalid(name))
}
