//! Toss Payments. A delayed payment is a virtual account, whose deposit is told only by order.
//! A slow refund is the cancel of a foreign method, whose event names no payment.

use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::{Moment, zoned};
use super::shelf::{Shelf, after, invalid, missing, page, unix_time};
use super::{Told, base64_mac};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["KRW", "USD", "JPY"],
    retries: false,
    holds: Holds::None,
    failing_captures: true,
    failing_refunds: false,
    disputes: false,
    corners: &[
        StoryName::SlowPayment,
        StoryName::Recaptured,
        StoryName::SlowRefund,
        StoryName::PaymentLink,
    ],
};

fn korean(at: i64) -> String {
    zoned(at, 9).to_rfc3339()
}

pub fn tell(story: &Story) -> Told {
    let mut told = Told::new(format!("tviva{}", story.id("payment", 0)));
    let is_virtual = story
        .steps
        .iter()
        .any(|step| matches!(step.action, Action::StartDebit | Action::FailCapture));
    let mut approved_at = None;
    for moment in story.moments() {
        // A deposit that is reversed leaves the time of its approval behind.
        approved_at = moment.captured_at.or(approved_at);
        let payment = payment(story, &told.payment_id, &moment, is_virtual, approved_at);
        let key = match moment.action {
            Action::Refund(_) => story.id("cancel", moment.refunds.len() - 1),
            _ => story.id("step", moment.number),
        };
        let created_at = format!(
            "{}.{:06}",
            zoned(moment.at, 9).format("%FT%T"),
            moment.number
        );
        let event = match moment.action {
            Action::Pay | Action::FailCapture if is_virtual => json!({
                "createdAt": created_at, "secret": format!("ps_{}", story.id("secret", 0)),
                "status": payment["status"], "transactionKey": key, "orderId": story.reference,
            }),
            Action::Refund(_) if story.corner == Some(StoryName::SlowRefund) => {
                let cancel = &payment["cancels"][moment.refunds.len() - 1];
                json!({ "eventType": "CANCEL_STATUS_CHANGED", "createdAt": created_at, "data": cancel })
            }
            _ if story.corner == Some(StoryName::PaymentLink) => {
                let order = json!({
                    "orderKey": story.id("link", 0), "amount": payment["totalAmount"], "currency": story.currency,
                    "payment": payment, "orderItems": [],
                });
                json!({ "eventType": "ORDER_PAYMENT_STATUS_CHANGED", "createdAt": created_at, "data": order })
            }
            _ => {
                json!({ "eventType": "PAYMENT_STATUS_CHANGED", "createdAt": created_at, "data": payment })
            }
        };
        told.send(key.clone(), &event);
        told.keep("payments", &told.payment_id.clone(), moment.at, &payment);
        told.keep("orders", &story.reference, moment.at, &payment);
        let row = json!({
            "transactionKey": key, "paymentKey": told.payment_id, "orderId": story.reference,
            "status": payment["status"], "transactionAt": korean(moment.at), "currency": story.currency,
        });
        told.keep("transactions", &key, moment.at, &row);
    }
    told
}

fn payment(
    story: &Story,
    key: &str,
    moment: &Moment,
    is_virtual: bool,
    approved_at: Option<i64>,
) -> Value {
    let number = |amount| {
        story
            .decimal(amount)
            .parse::<Value>()
            .expect("a JSON number")
    };
    let is_asynchronous = story.corner == Some(StoryName::SlowRefund);
    let cancel = |(position, refund): (usize, &super::moment::Refund)| {
        json!({
            "transactionKey": story.id("cancel", position), "cancelAmount": number(refund.amount),
            "canceledAt": korean(refund.at), "cancelStatus": "DONE", "cancelReason": "고객 요청",
            "cancelRequestId": is_asynchronous.then(|| story.id("cancel request", position)),
        })
    };
    let cancels: Vec<Value> = moment.refunds.iter().enumerate().map(cancel).collect();
    let status = match moment.truth.status {
        Status::Captured => "DONE",
        Status::PartiallyRefunded => "PARTIAL_CANCELED",
        Status::Refunded | Status::Canceled => "CANCELED",
        _ if moment.action == Action::Decline => "ABORTED",
        _ => "WAITING_FOR_DEPOSIT",
    };
    json!({
        "version": "2022-11-16", "mId": "tosspayments", "paymentKey": key, "orderId": story.reference, "type": "NORMAL",
        "status": status, "method": if is_virtual { "가상계좌" } else { "카드" }, "currency": story.currency,
        "totalAmount": number(story.amount), "balanceAmount": number(story.amount - moment.truth.refunded),
        "requestedAt": korean(story.began_at()), "approvedAt": approved_at.map(korean),
        "cancels": (!cancels.is_empty()).then_some(cancels), "metadata": null,
    })
}

pub fn sign(secret: &str, at: i64, body: &[u8]) -> Vec<(&'static str, String)> {
    let time = korean(at);
    let signature = base64_mac(secret.as_bytes(), &[body, b":", time.as_bytes()]);
    vec![
        ("tosspayments-webhook-signature", format!("v1:{signature}")),
        ("tosspayments-webhook-transmission-time", time),
    ]
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    match route {
        ["v1", "payments", "orders", order] => shelf.get("orders", order),
        ["v1", "payments", key] => shelf.get("payments", key),
        ["v1", "transactions"] => {
            call.only(&["startDate", "endDate", "startingAfter", "limit"])?;
            let time = |name| {
                unix_time(&format!("{}+09:00", call.text(name).unwrap_or_default()))
                    .ok_or_else(|| invalid(name))
            };
            let span = time("startDate")?..=time("endDate")?;
            let rows = shelf.list("transactions", |row| span.contains(&row.at));
            Ok(page(
                &rows,
                after(&rows, call.text("startingAfter"))?,
                call.size("limit", 100, 5000)?,
            )
            .0
            .into())
        }
        _ => Err(missing()),
    }
}
