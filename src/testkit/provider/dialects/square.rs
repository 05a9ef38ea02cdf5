//! Square: one seller with two locations.

use serde_json::{Value, json};

use super::abilities::{Abilities, Holds};
use super::moment::{Moment, utc};
use super::shelf::{Shelf, after, missing, page, unix_time};
use super::{Signer, Told, base64_mac};
use crate::testkit::provider::api::{Call, Refusal};
use crate::testkit::provider::{Action, Status, Story, StoryName};

pub const ABILITIES: Abilities = Abilities {
    currencies: &["USD", "EUR", "GBP", "JPY"],
    retries: false,
    holds: Holds::Whole,
    corners: &[StoryName::SlowPayment, StoryName::StoredValue],
    ..Abilities::USUAL
};
const SELLER: &str = "MLTESTSELLER1";
const LOCATIONS: [&str; 2] = ["LMAINSTREET01", "LHARBOURSIDE2"];

fn money(story: &Story, amount: i64) -> Value {
    json!({ "amount": amount, "currency": story.currency })
}

pub fn tell(story: &Story) -> Told {
    let mut told = Told {
        sub_account: Some(SELLER.to_owned()),
        ..Told::new(story.id("payment", 0))
    };
    for moment in story.moments() {
        let (payment_id, now) = (told.payment_id.clone(), utc(moment.at));
        let mut changed = Vec::new();
        if let Some((position, refund)) = moment.refund() {
            let refund = json!({
                "id": refund_id(story, position), "payment_id": payment_id, "amount_money": money(story, refund.amount),
                "status": if refund.failed { "FAILED" } else { "PENDING" }, "created_at": utc(refund.at), "updated_at": now,
                "destination_type": source_type(story),
            });
            changed.push((
                if refund["status"] == "FAILED" {
                    "refund.updated"
                } else {
                    "refund.created"
                },
                "refunds",
                refund,
            ));
        }
        if let Some((position, dispute)) = moment.dispute() {
            let (event_type, state) = match moment.action {
                Action::OpenInquiry(_) => ("dispute.created", "INQUIRY_EVIDENCE_REQUIRED"),
                Action::CloseInquiry => ("dispute.state.updated", "INQUIRY_CLOSED"),
                Action::WinDispute => ("dispute.state.updated", "WON"),
                Action::LoseDispute => ("dispute.state.updated", "LOST"),
                _ => ("dispute.created", "EVIDENCE_REQUIRED"),
            };
            let dispute = json!({
                "id": story.id("dispute", position), "state": state, "amount_money": money(story, dispute.amount),
                "disputed_payment": { "payment_id": payment_id }, "version": moment.number,
                "created_at": utc(dispute.at), "updated_at": now,
            });
            changed.push((event_type, "disputes", dispute));
        } else {
            let event_type = if moment.number == 0 {
                "payment.created"
            } else {
                "payment.updated"
            };
            changed.push((event_type, "payments", payment(story, &moment)));
        }
        for (event_type, kind, object) in changed {
            let (event_id, name) = (
                story.id(event_type, moment.number),
                kind.trim_end_matches('s'),
            );
            let event = json!({
                "merchant_id": SELLER, "type": event_type, "event_id": event_id, "created_at": now,
                "data": { "type": name, "id": object["id"], "object": { name: object } },
            });
            told.send(event_id, &event);
            told.keep(
                kind,
                object["id"].as_str().expect("written above"),
                moment.at,
                &object,
            );
        }
    }
    told
}

fn refund_id(story: &Story, position: usize) -> String {
    format!(
        "{}_{}",
        story.id("payment", 0),
        story.id("refund", position)
    )
}

/// A gift card is a `CARD` like any other, and its refund does not name the brand.
fn source_type(story: &Story) -> &'static str {
    match story.corner {
        Some(StoryName::SlowPayment) => "BANK_ACCOUNT",
        Some(StoryName::StoredValue) if story.serial.is_multiple_of(3) => "SQUARE_ACCOUNT",
        _ => "CARD",
    }
}

fn payment(story: &Story, moment: &Moment) -> Value {
    let status = match moment.truth.status {
        Status::Pending => "PENDING",
        Status::Failed => "FAILED",
        Status::Authorized => "APPROVED",
        Status::Canceled => "CANCELED",
        _ => "COMPLETED",
    };
    let tip = story.amount / 10;
    let source_type = source_type(story);
    let brand = if story.corner == Some(StoryName::StoredValue) {
        "SQUARE_GIFT_CARD"
    } else {
        "VISA"
    };
    let card_details = json!({
        "card": { "card_brand": brand }, "card_payment_timeline": { "captured_at": moment.captured_at.map(utc) },
    });
    json!({
        "id": story.id("payment", 0), "created_at": utc(story.began_at()), "updated_at": utc(moment.at), "status": status,
        "amount_money": money(story, story.amount - tip), "tip_money": money(story, tip), "total_money": money(story, story.amount),
        "refunded_money": money(story, moment.truth.refunded), "source_type": source_type, "reference_id": story.reference,
        "location_id": LOCATIONS[story.serial as usize % 2],
        "card_details": (source_type == "CARD").then_some(card_details),
        "refund_ids": (0..moment.refunds.len()).map(|position| refund_id(story, position)).collect::<Vec<_>>(),
    })
}

pub fn sign(signer: &Signer, body: &[u8]) -> Vec<(&'static str, String)> {
    vec![(
        "x-square-hmacsha256-signature",
        base64_mac(
            signer.secret.as_bytes(),
            &[signer.public_url.as_bytes(), body],
        ),
    )]
}

pub fn answer(shelf: &Shelf, route: &[&str], call: &Call) -> Result<Value, Refusal> {
    const FILTERS: &[&str] = &[
        "begin_time",
        "end_time",
        "updated_at_begin_time",
        "updated_at_end_time",
        "location_id",
        "limit",
        "cursor",
    ];
    let (kind, filters) = match route {
        ["v2", "locations"] => {
            return Ok(
                json!({ "locations": LOCATIONS.map(|id| json!({ "id": id, "merchant_id": SELLER })) }),
            );
        }
        ["v2", "payments", id] => return Ok(json!({ "payment": shelf.get("payments", id)? })),
        ["v2", "refunds", id] => return Ok(json!({ "refund": shelf.get("refunds", id)? })),
        ["v2", "payments"] => ("payments", FILTERS),
        ["v2", "refunds"] => ("refunds", FILTERS),
        ["v2", "disputes"] => ("disputes", &["cursor"][..]),
        _ => return Err(missing()),
    };
    call.only(filters)?;
    let span =
        call.time("updated_at_begin_time", 0)?..call.time("updated_at_end_time", i64::MAX)?;
    let created = call.time("begin_time", 0)?..call.time("end_time", i64::MAX)?;
    // Without a location, only the main one's payments are listed.
    let location = call.text("location_id").unwrap_or(LOCATIONS[0]);
    let found = shelf.list(kind, |record| {
        let created_at = record.body["created_at"].as_str().and_then(unix_time);
        let is_in_time =
            span.contains(&record.at) && created_at.is_some_and(|at| created.contains(&at));
        is_in_time && (kind != "payments" || record.body["location_id"] == location)
    });
    let size = call.size("limit", 100, 100)?.min(shelf.page_limit);
    let (objects, more) = page(&found, after(&found, call.text("cursor"))?, size);
    let cursor = objects
        .last()
        .filter(|_| more)
        .map(|last| last["id"].clone());
    // An empty list is left out.
    Ok(if objects.is_empty() {
        json!({})
    } else {
        json!({ kind: objects, "cursor": cursor })
    })
}
