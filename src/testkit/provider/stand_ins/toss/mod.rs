//! Toss Payments. A delayed payment is a virtual account, whose deposit is told only by order.
//! A slow refund is the cancel of a foreign method, whose event names no payment.

mod settlement;

use serde_json::{Value, json};

use super::StandIn;
use super::common::{
    Answer, ApiRequest, Page, Query, Refusal, RenderedStory, SampleSecret, SignResult, Signer,
    TestSetup, Webhook, base64_hmac, basic_auth, count_up_to, decimal, in_zone, parse_rfc3339,
};
use super::interface::Settling;
use crate::testkit::provider::story::{
    Abilities, Action, Holds, PaymentState, ReferencePlace, Refund, Status, Story, StoryName,
};

const MERCHANT_ID: &str = "tosspayments";
const KOREA_HOURS_EAST: i32 = 9;
const CURRENCIES: &[&str] = &["KRW", "USD", "JPY"];

pub struct Toss;

impl StandIn for Toss {
    fn name(&self) -> &'static str {
        "toss"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: CURRENCIES,
            accepted_currencies: CURRENCIES,
            retries: false,
            holds: Holds::None,
            failing_captures: true,
            failing_refunds: false,
            disputes: false,
            edge_cases: &[
                StoryName::SlowPayment,
                StoryName::Recaptured,
                StoryName::SlowRefund,
                StoryName::PaymentLink,
            ],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        let payment_key = payment_key(story);
        let mut rendered = RenderedStory::new(payment_key.clone());
        let mut approved_at = None;
        for state in story.states() {
            // A deposit that is reversed leaves the time of its approval behind.
            approved_at = state.captured_at.or(approved_at);
            let payment = payment(story, &state, approved_at);
            let transaction_key = transaction_key(story, &state);
            let transaction = json!({
                "transactionKey": transaction_key,
                "paymentKey": payment_key,
                "orderId": story.reference,
                "status": payment["status"],
                "transactionAt": korean_time(state.at),
                "currency": story.currency,
            });

            rendered.add_record("payments", &payment_key, state.at, &payment);
            rendered.add_record("orders", &story.reference, state.at, &payment);
            rendered.add_record("transactions", &transaction_key, state.at, &transaction);
            rendered.add_webhook(transaction_key, &event(story, &state, &payment));
        }
        rendered
    }

    fn sign(&self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        let time = korean_time(at);
        let key = signer.secret.as_bytes();
        let signature = base64_hmac(key, &[&webhook.body, b":", time.as_bytes()]);
        Ok(webhook.with_headers([
            ("tosspayments-webhook-signature", format!("v1:{signature}")),
            ("tosspayments-webhook-transmission-time", time),
        ]))
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            secret: SampleSecret::HEX,
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["orderId", "orderName", "metadata.*"]
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::TossSettling))
    }

    fn has_read_api(&self) -> bool {
        true
    }

    fn authorization(&self, key: &str, _path: &str) -> String {
        basic_auth(&format!("{key}:"))
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        match request.route {
            ["v1", "payments", "orders", order] => request.records.get("orders", order),
            ["v1", "payments", key] => request.records.get("payments", key),
            ["v1", "transactions"] => list_transactions(request),
            ["v1", "settlements"] => settlement::list_settlements(request),
            _ => Err(Refusal::not_found()),
        }
    }
}

fn korean_time(at: i64) -> String {
    in_zone(at, KOREA_HOURS_EAST).to_rfc3339()
}

fn payment_key(story: &Story) -> String {
    format!("tviva{}", story.id("payment", 0))
}

fn transaction_key(story: &Story, state: &PaymentState) -> String {
    match state.changed_refund() {
        Some(refund) => story.id("cancel", refund.position),
        None => story.id("step", state.step_index),
    }
}

fn is_virtual_account(story: &Story) -> bool {
    story.has_action(|action| matches!(action, Action::StartDebit | Action::FailCapture))
}

fn method(story: &Story) -> &'static str {
    if is_virtual_account(story) {
        "가상계좌"
    } else {
        "카드"
    }
}

/// Toss writes an amount as a JSON number in major units.
fn money(currency: &str, amount: i64) -> Value {
    decimal(currency, amount).parse().expect("a JSON number")
}

fn event(story: &Story, state: &PaymentState, payment: &Value) -> Value {
    // The microseconds keep two steps in order that share a second.
    let second = in_zone(state.at, KOREA_HOURS_EAST).format("%FT%T");
    let created_at = format!("{second}.{:06}", state.step_index);

    let changes_deposit = matches!(state.action, Action::Pay | Action::FailCapture);
    // A deposit callback names only the order. Several payments can share a chosen one, so theirs
    // are told by the status event that Toss also has for a deposit.
    let has_order_to_itself = story.reference_place == ReferencePlace::Usual;
    if changes_deposit && is_virtual_account(story) && has_order_to_itself {
        return json!({
            "createdAt": created_at,
            "secret": format!("ps_{}", story.id("secret", 0)),
            "status": payment["status"],
            "transactionKey": transaction_key(story, state),
            "orderId": story.reference,
        });
    }

    let envelope = |event_type: &str, data: &Value| {
        json!({
            "eventType": event_type,
            "createdAt": created_at,
            "data": data,
        })
    };
    if story.is_edge_case(StoryName::SlowRefund)
        && let Some(refund) = state.changed_refund()
    {
        return envelope("CANCEL_STATUS_CHANGED", &cancel(story, &refund));
    }
    if story.is_edge_case(StoryName::PaymentLink) {
        let order = json!({
            "orderKey": story.id("link", 0),
            "amount": payment["totalAmount"],
            "currency": story.currency,
            "payment": payment,
            "orderItems": [],
        });
        return envelope("ORDER_PAYMENT_STATUS_CHANGED", &order);
    }
    envelope("PAYMENT_STATUS_CHANGED", payment)
}

fn payment(story: &Story, state: &PaymentState, approved_at: Option<i64>) -> Value {
    let status = match state.status() {
        Status::Captured => "DONE",
        Status::PartiallyRefunded => "PARTIAL_CANCELED",
        Status::Refunded | Status::Canceled => "CANCELED",
        _ if state.action == Action::Decline => "ABORTED",
        _ => "WAITING_FOR_DEPOSIT",
    };
    let cancels = match state.refunds.as_slice() {
        [] => Value::Null,
        refunds => refunds.iter().map(|refund| cancel(story, refund)).collect(),
    };
    let mut payment = json!({
        "version": "2022-11-16",
        "mId": MERCHANT_ID,
        "paymentKey": payment_key(story),
        "orderId": story.reference,
        "type": "NORMAL",
        "status": status,
        "method": method(story),
        "currency": story.currency,
        "totalAmount": money(story.currency, story.amount),
        "balanceAmount": money(story.currency, story.amount - state.totals.refunded),
        "requestedAt": korean_time(story.began_at()),
        "approvedAt": approved_at.map(korean_time),
        "cancels": cancels,
        "metadata": null,
    });
    story.write_reference(&mut payment);
    payment
}

fn cancel(story: &Story, refund: &Refund) -> Value {
    let is_asynchronous = story.is_edge_case(StoryName::SlowRefund);
    json!({
        "transactionKey": story.id("cancel", refund.position),
        "cancelAmount": money(story.currency, refund.amount),
        "canceledAt": korean_time(refund.created_at),
        "cancelStatus": "DONE",
        "cancelReason": "고객 요청",
        "cancelRequestId": is_asynchronous.then(|| story.id("cancel request", refund.position)),
    })
}

fn list_transactions(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["startDate", "endDate", "startingAfter", "limit"])?;
    let span = required_time(query, "startDate")?..=required_time(query, "endDate")?;

    let found = request
        .records
        .list("transactions", |record| span.contains(&record.listed_at));
    let skip = count_up_to(&found, query.text("startingAfter"))?;
    let size = query.count_or("limit", 100, 5000)?;
    Ok(Page::of(&found, skip, size).bodies.into())
}

/// A time in a query has no zone, and is Korean.
fn required_time(query: Query, name: &str) -> Result<i64, Refusal> {
    let local_time = query.text(name).unwrap_or_default();
    parse_rfc3339(&format!("{local_time}+09:00")).ok_or_else(|| Refusal::invalid(name))
}
