//! Paddle Billing. A refund awaits approval, and a won chargeback is told twice.

use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::{Moment, utc};
use super::shelf::{Shelf, after, missing, page};
use super::{Told, mac};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["USD", "EUR", "GBP", "JPY"],
    holds: Holds::None,
    corners: &[
        StoryName::CreditedInvoice,
        StoryName::SlowPayment,
        StoryName::Simulated,
    ],
    ..Abilities::USUAL
};

pub fn tell(story: &Story) -> Told {
    let mut told = Told::new(story.dated_id("txn", 0, story.began_at()));
    let is_simulated = story.corner == Some(StoryName::Simulated);
    let (event_prefix, notification_prefix) = if is_simulated {
        ("ntfsimevt", "ntfsimntf")
    } else {
        ("evt", "ntf")
    };
    for moment in story.moments() {
        for (event_type, data) in changes(story, &told.payment_id, &moment) {
            let event_id = story.dated_id(event_prefix, told.webhooks.len(), moment.at);
            let mut event = json!({ "event_id": event_id, "event_type": event_type, "occurred_at": utc(moment.at), "data": data });
            // The simulator makes its entities up, so the API knows none of them.
            if !is_simulated {
                let kind = if event_type.starts_with("transaction") {
                    "transactions"
                } else {
                    "adjustments"
                };
                told.keep(
                    kind,
                    data["id"].as_str().expect("every entity has one"),
                    moment.at,
                    &data,
                );
                told.keep("events", &event_id, moment.at, &event);
            }
            event["notification_id"] = event_id
                .replacen(event_prefix, notification_prefix, 1)
                .into();
            told.send(event_id, &event);
        }
    }
    told
}

/// What the seller takes off an invoice after it was issued. The story's amount is what remains to be paid.
fn credit_of(story: &Story) -> i64 {
    if story.corner == Some(StoryName::CreditedInvoice) {
        story.amount / 5
    } else {
        0
    }
}

fn transaction(story: &Story, id: &str, moment: &Moment, status: &str) -> Value {
    let amount = story.amount.to_string();
    let declines = story.steps[..=moment.number]
        .iter()
        .filter(|step| step.action == Action::Decline);
    let attempts =
        declines.map(|step| json!({ "status": "error", "amount": amount, "created_at": utc(step.at), "captured_at": null }));
    let capture = moment.captured_at.map(
        |at| json!({ "status": "captured", "amount": amount, "created_at": utc(at), "captured_at": utc(at) }),
    );

    let total = story.amount + credit_of(story);
    let credit = if moment.is_paid() {
        credit_of(story)
    } else {
        0
    };
    let totals = json!({ "total": total.to_string(), "credit": credit.to_string(), "grand_total": (total - credit).to_string() });
    json!({
        "id": id, "status": status, "currency_code": story.currency, "custom_data": { "order_id": story.reference },
        "details": { "totals": totals }, "payments": attempts.chain(capture).collect::<Vec<_>>(),
        "created_at": utc(story.began_at()), "updated_at": utc(moment.at),
    })
}

fn changes(story: &Story, id: &str, moment: &Moment) -> Vec<(&'static str, Value)> {
    let transaction = |status| transaction(story, id, moment, status);
    let adjustment = |action: &str, position, amount: i64, at, status: &str| {
        json!({
            "id": format!("adj_{at:09x}{}", story.id(action, position)), "action": action, "transaction_id": id, "status": status,
            "currency_code": story.currency, "totals": { "total": amount.to_string() },
            "created_at": utc(at), "updated_at": utc(moment.at),
        })
    };
    let (created, updated) = ("adjustment.created", "adjustment.updated");
    if let Some((position, refund)) = moment.refund() {
        let is_rejected = story
            .steps
            .iter()
            .any(|step| step.action == Action::FailRefund(position));
        let refund_in = |status| adjustment("refund", position, refund.amount, refund.at, status);
        return match (is_rejected, refund.failed) {
            (false, _) => vec![
                (created, refund_in("pending_approval")),
                (updated, refund_in("approved")),
            ],
            (true, false) => vec![(created, refund_in("pending_approval"))],
            (true, true) => vec![(updated, refund_in("rejected"))],
        };
    }
    if let Some((position, dispute)) = moment.dispute() {
        let of = |action, status| adjustment(action, position, dispute.amount, dispute.at, status);
        return match moment.action {
            Action::OpenDispute(_) => vec![(created, of("chargeback", "approved"))],
            Action::WinDispute => {
                vec![
                    (updated, of("chargeback", "reversed")),
                    (created, of("chargeback_reverse", "approved")),
                ]
            }
            _ => vec![],
        };
    }
    match moment.action {
        Action::Decline => vec![("transaction.payment_failed", transaction("ready"))],
        _ if moment.is(Status::Canceled) => vec![("transaction.canceled", transaction("canceled"))],
        _ if moment.is_paid() => vec![
            ("transaction.paid", transaction("paid")),
            ("transaction.completed", transaction("completed")),
        ],
        _ if story.corner == Some(StoryName::CreditedInvoice) => vec![
            ("transaction.billed", transaction("billed")),
            (
                created,
                adjustment("credit", 0, credit_of(story), moment.at, "approved"),
            ),
        ],
        _ => vec![("transaction.ready", transaction("ready"))],
    }
}

pub fn sign(secret: &str, at: i64, body: &[u8]) -> Vec<(&'static str, String)> {
    let signature = hex::encode(mac(secret.as_bytes(), &[format!("{at}:").as_bytes(), body]));
    vec![("paddle-signature", format!("ts={at};h1={signature}"))]
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    let (kind, largest_page, filters): (_, _, &[&str]) = match route {
        ["transactions", id] => return Ok(json!({ "data": shelf.get("transactions", id)? })),
        ["transactions"] => (
            "transactions",
            30,
            &["updated_at[GTE]", "created_at[LTE]", "include"],
        ),
        ["adjustments"] => ("adjustments", 50, &["transaction_id"]),
        ["events"] => ("events", 200, &[]),
        _ => return Err(missing()),
    };
    call.only(&[filters, &["order_by", "per_page", "after"]].concat())?;
    let (since, payment) = (
        call.time("updated_at[GTE]", 0)?,
        call.text("transaction_id"),
    );
    let mut found = shelf.list(kind, |record| {
        record.at >= since && payment.is_none_or(|id| id == record.payment)
    });
    if call.text("created_at[LTE]").is_some() {
        // Times that are written alike sort as text.
        let until = utc(call.time("created_at[LTE]", 0)?);
        found.retain(|record| record.body["created_at"].as_str() <= Some(&until));
    }
    found.sort_by_key(|record| &record.id);
    if call.text("order_by") != Some("id[ASC]") {
        found.reverse();
    }
    let size = call
        .size("per_page", 10, largest_page)?
        .min(shelf.page_limit);
    let (mut data, has_more) = page(&found, after(&found, call.text("after"))?, size);
    for transaction in data
        .iter_mut()
        .filter(|_| call.text("include") == Some("adjustments"))
    {
        let adjustments = shelf.list("adjustments", |record| transaction["id"] == record.payment);
        transaction["adjustments"] = page(&adjustments, 0, adjustments.len()).0.into();
    }
    Ok(
        json!({ "data": data, "meta": { "pagination": { "per_page": size, "has_more": has_more } } }),
    )
}
