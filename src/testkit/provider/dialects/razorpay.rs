//! Razorpay. A released authorisation is told as a refund.

use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::Moment;
use super::shelf::{Shelf, invalid, missing, page};
use super::{Told, Webhook, mac};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["INR", "USD", "EUR", "JPY", "KWD"],
    retries: false,
    holds: Holds::Whole,
    corners: &[
        StoryName::SlowPayment,
        StoryName::CashOnDelivery,
        StoryName::PaymentLink,
        StoryName::StoredValue,
    ],
    ..Abilities::USUAL
};

fn id(story: &Story, prefix: &str, position: usize) -> String {
    format!("{prefix}_{}", &story.id(prefix, position)[..14])
}

pub fn tell(story: &Story) -> Told {
    let (payment_id, order_id, began_at) =
        (id(story, "pay", 0), id(story, "order", 0), story.began_at());
    let mut told = Told::new(payment_id.clone());
    let order = json!({ "id": order_id, "entity": "order", "amount": story.amount, "currency": story.currency, "receipt": story.reference });
    told.keep("orders", &order_id, began_at, &order);
    for moment in story.moments() {
        let payment = payment(story, &moment);
        told.keep("payments", &payment_id, began_at, &payment);
        let entity = |prefix, position, amount: i64, status: &str, at: i64| {
            json!({
                "id": id(story, prefix, position), "payment_id": payment_id, "amount": amount, "currency": story.currency,
                "status": status, "created_at": at,
            })
        };
        let (events, beside): (&[&str], _) =
            match (moment.action, moment.refund(), moment.dispute()) {
                (Action::StartDebit, ..) if payment["status"] == "pending" => {
                    (&["payment.pending"], None)
                }
                (Action::StartDebit, ..) => (&[], None),
                (Action::Decline, ..) => (&["payment.failed"], None),
                (Action::Authorize, ..) => (&["payment.authorized"], None),
                (Action::Void, ..) => (
                    &["refund.processed"],
                    Some((
                        "refund",
                        entity("rfnd", 0, story.amount, "processed", moment.at),
                    )),
                ),
                (_, Some((position, refund)), _) => {
                    let (events, status): (&[_], _) = match refund.failed {
                        true => (&["refund.failed"], "failed"),
                        false => (&["refund.created", "refund.processed"], "processed"),
                    };
                    (
                        events,
                        Some((
                            "refund",
                            entity("rfnd", position, refund.amount, status, refund.at),
                        )),
                    )
                }
                (.., Some((position, dispute))) => {
                    let (events, status): (&[_], _) = match moment.action {
                        Action::CloseInquiry => (&["payment.dispute.closed"], "closed"),
                        Action::WinDispute => (&["payment.dispute.won"], "won"),
                        Action::LoseDispute => (&["payment.dispute.lost"], "lost"),
                        _ => (&["payment.dispute.created"], "open"),
                    };
                    let mut entity = entity("disp", position, dispute.amount, status, dispute.at);
                    entity["phase"] = if dispute.is_inquiry {
                        "retrieval"
                    } else {
                        "chargeback"
                    }
                    .into();
                    entity["amount_deducted"] = if dispute.is_inquiry || status == "won" {
                        0
                    } else {
                        dispute.amount
                    }
                    .into();
                    (events, Some(("dispute", entity)))
                }
                _ if story.corner == Some(StoryName::PaymentLink) => (link_event(story), None),
                _ => (&["payment.captured", "order.paid"], None),
            };
        for event in events {
            let mut payload = json!({ "payment": { "entity": payment } });
            if event.ends_with(".paid") {
                payload["order"] = json!({ "entity": order });
            }
            if let Some((name, entity)) = &beside {
                payload[*name] = json!({ "entity": entity });
            }
            let body = json!({ "entity": "event", "account_id": "acc_TestMerchant01", "event": event, "payload": payload, "created_at": moment.at });
            told.send(story.id(event, moment.number), &body);
        }
        if let Some((name, entity)) = beside {
            let (id, at) = entity["id"]
                .as_str()
                .zip(entity["created_at"].as_i64())
                .expect("written above");
            told.keep(
                if name == "refund" {
                    "refunds"
                } else {
                    "disputes"
                },
                id,
                at,
                &entity,
            );
        }
    }
    told
}

/// The one event that a merchant has subscribed to in place of `payment.captured`.
fn link_event(story: &Story) -> &'static [&'static str] {
    const EVENTS: [&str; 5] = [
        "payment_link.paid",
        "invoice.paid",
        "qr_code.credited",
        "virtual_account.credited",
        "subscription.charged",
    ];
    std::slice::from_ref(&EVENTS[story.serial as usize % EVENTS.len()])
}

fn payment(story: &Story, moment: &Moment) -> Value {
    let status = match moment.truth.status {
        Status::Pending if story.corner == Some(StoryName::CashOnDelivery) => "pending",
        Status::Pending => "created",
        Status::Failed => "failed",
        Status::Authorized => "authorized",
        Status::Captured | Status::PartiallyRefunded => "captured",
        Status::Refunded | Status::Canceled => "refunded",
    };
    let (method, wallet) = match story.corner {
        Some(StoryName::SlowPayment) => ("emandate", None),
        Some(StoryName::CashOnDelivery) => ("cod", None),
        Some(StoryName::StoredValue) => ("wallet", Some("openwallet")),
        _ => ("card", None),
    };
    // Some events of this story embed no order, so only the payment's notes can name it.
    let has_notes = story.corner == Some(StoryName::PaymentLink);
    let notes = if has_notes {
        json!({ "order_id": story.reference })
    } else {
        json!([])
    };
    json!({
        "id": id(story, "pay", 0), "entity": "payment", "amount": story.amount, "currency": story.currency, "status": status,
        "order_id": id(story, "order", 0), "method": method, "wallet": wallet, "captured": moment.is_paid(), "notes": notes,
        "amount_refunded": if moment.is(Status::Canceled) { story.amount } else { moment.truth.refunded },
        "created_at": story.began_at(),
    })
}

pub fn sign(secret: &str, webhook: &Webhook) -> Vec<(&'static str, String)> {
    vec![
        (
            "x-razorpay-signature",
            hex::encode(mac(secret.as_bytes(), &[&webhook.body])),
        ),
        ("x-razorpay-event-id", webhook.id.clone()),
    ]
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    let (kind, payment) = match route {
        ["v1", "payments", id] => return shelf.get("payments", id).map_err(|_| invalid("id")),
        ["v1", "orders", id] => return shelf.get("orders", id).map_err(|_| invalid("id")),
        ["v1", "payments", id, "refunds"] => ("refunds", Some(*id)),
        ["v1", "payments"] => ("payments", None),
        ["v1", "refunds"] => ("refunds", None),
        ["v1", "disputes"] => ("disputes", None),
        _ => return Err(missing()),
    };
    call.only(&["from", "to", "count", "skip"])?;
    let span = call.parse("from", 0)?..=call.parse("to", i64::MAX)?;
    let mut found = shelf.list(kind, |record| {
        span.contains(&record.at) && payment.is_none_or(|id| id == record.payment)
    });
    found.reverse();
    let items = page(&found, call.parse("skip", 0)?, call.size("count", 10, 100)?).0;
    Ok(json!({ "entity": "collection", "count": items.len(), "items": items }))
}
