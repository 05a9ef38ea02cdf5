//! PortOne V2. Its events say only that a payment has changed.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::{Dispute, Moment, Refund, utc, zoned};
use super::shelf::{Shelf, invalid, missing, page, unix_time};
use super::{Told, Webhook, base64_mac};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["KRW", "USD", "JPY"],
    retries: true,
    holds: Holds::None,
    failing_captures: true,
    failing_refunds: false,
    disputes: false,
    corners: &[
        StoryName::WalletPoints,
        StoryName::PaidInPoints,
        StoryName::CanceledByChargeback,
        StoryName::SlowPayment,
        StoryName::SlowRefund,
        StoryName::Recaptured,
    ],
};
const STORE: &str = "store-00000000-0000-4000-8000-000000000001";

pub fn tell(story: &Story) -> Told {
    let mut told = Told::new(story.reference.clone());
    for moment in story.moments() {
        if story.corner == Some(StoryName::SlowRefund) && moment.refund().is_some() {
            told.send(
                story.id("request", moment.number),
                &notice(story, &moment, "CancelPending"),
            );
        }
        let (change, status) = change_and_status(&moment);
        told.send(
            story.id("event", moment.number),
            &notice(story, &moment, change),
        );
        told.keep(
            "payments",
            &story.reference,
            moment.at,
            &payment(story, &moment, status),
        );
    }
    told
}

fn change_and_status(moment: &Moment) -> (&'static str, &'static str) {
    match moment.truth.status {
        _ if moment.truth.disputed > 0 => ("Cancelled", "CANCELLED"),
        Status::Captured => ("Paid", "PAID"),
        Status::PartiallyRefunded => ("PartialCancelled", "PARTIAL_CANCELLED"),
        Status::Refunded | Status::Canceled => ("Cancelled", "CANCELLED"),
        _ if moment.action == Action::Decline => ("Failed", "FAILED"),
        _ => ("VirtualAccountIssued", "VIRTUAL_ACCOUNT_ISSUED"),
    }
}

/// PortOne's times have milliseconds, so two steps that share a second are still in order.
fn changed_at(moment: &Moment) -> String {
    let at = zoned(moment.at, 0) + TimeDelta::milliseconds(moment.number as i64);
    at.to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn notice(story: &Story, moment: &Moment, change: &str) -> Value {
    let mut data = json!({ "paymentId": story.reference, "storeId": STORE, "transactionId": story.id("attempt", 0) });
    if let Some((position, _)) = moment.refund() {
        data["cancellationId"] = story.id("cancellation", position).into();
    }
    if let Some((position, _)) = moment.dispute() {
        data["cancellationId"] = story.id("chargeback", position).into();
    }
    json!({ "type": format!("Transaction.{change}"), "timestamp": changed_at(moment), "data": data })
}

fn payment(story: &Story, moment: &Moment, status: &str) -> Value {
    let truth = moment.truth;
    let points = match story.corner {
        Some(StoryName::WalletPoints) => truth.captured * 3 / 10,
        Some(StoryName::PaidInPoints) => truth.captured,
        _ => 0,
    };
    let amount = json!({
        "total": story.amount, "taxFree": 0, "discount": points, "paid": truth.captured - points,
        "cancelled": truth.refunded + truth.disputed,
    });
    let mut payment = json!({
        "status": status, "id": story.reference, "transactionId": story.id("attempt", 0), "storeId": STORE,
        "channel": { "type": "TEST" }, "version": "V2", "requestedAt": utc(story.began_at()),
        "statusChangedAt": changed_at(moment), "paidAt": moment.captured_at.map(utc), "currency": story.currency,
        "amount": amount, "cancellations": cancellations(story, moment),
    });
    if points > 0 {
        payment["method"] = json!({ "type": "PaymentMethodEasyPay", "provider": "NAVERPAY" });
    }
    payment
}

fn cancellations(story: &Story, moment: &Moment) -> Vec<Value> {
    let cancellation = |id: String, trigger: &str, amount: i64, at: i64| {
        json!({
            "status": "SUCCEEDED", "id": id, "totalAmount": amount, "taxFreeAmount": 0, "trigger": trigger,
            "reason": "고객 요청", "requestedAt": utc(at), "cancelledAt": utc(at),
        })
    };
    let of_refund = |(position, refund): (usize, &Refund)| {
        cancellation(
            story.id("cancellation", position),
            "API",
            refund.amount,
            refund.at,
        )
    };
    let of_dispute = |(position, dispute): (usize, &Dispute)| {
        cancellation(
            story.id("chargeback", position),
            "CHARGEBACK",
            dispute.amount,
            dispute.at,
        )
    };
    let refunds = moment.refunds.iter().enumerate().map(of_refund);
    refunds
        .chain(moment.disputes.iter().enumerate().map(of_dispute))
        .collect()
}

pub fn sign(
    secret: &str,
    at: i64,
    webhook: &Webhook,
) -> Result<Vec<(&'static str, String)>, &'static str> {
    let key = BASE64_STANDARD
        .decode(secret.trim_start_matches("whsec_"))
        .map_err(|_| "is not whsec_ and padded base64")?;
    let signature = base64_mac(
        &key,
        &[format!("{}.{at}.", webhook.id).as_bytes(), &webhook.body],
    );
    Ok(vec![
        ("webhook-id", webhook.id.clone()),
        ("webhook-timestamp", at.to_string()),
        ("webhook-signature", format!("v1,{signature}")),
    ])
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    match route {
        ["payments", id] => {
            call.only(&["storeId"])?;
            if call.text("storeId").is_some_and(|store| store != STORE) {
                return Err(missing());
            }
            shelf.get("payments", id)
        }
        ["payments"] => {
            call.only(&["requestBody"])?;
            let body = call.parse("requestBody", Value::Null)?;
            let time = |name| {
                body["filter"][name]
                    .as_str()
                    .and_then(unix_time)
                    .ok_or_else(|| invalid(name))
            };
            let span = time("from")?..=time("until")?;
            let payments = shelf.list("payments", |payment| {
                span.contains(&payment.at) && body["filter"]["isTest"] != false
            });
            let count = |name, default| {
                body["page"][name]
                    .as_u64()
                    .map_or(default, |count| count as usize)
            };
            let (number, size) = (count("number", 0), count("size", 10));
            let items = page(&payments, number * size, size).0;
            Ok(
                json!({ "items": items, "page": { "number": number, "size": size, "totalCount": payments.len() } }),
            )
        }
        _ => Err(missing()),
    }
}
