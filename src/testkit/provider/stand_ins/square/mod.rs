//! Square: one seller with two locations.

mod api;
mod billing;
mod payouts_api;
mod settlement;

use serde_json::{Value, json};

use super::StandIn;
use super::common::{
    Answer, ApiRequest, RenderedStory, SignResult, Signer, Webhook, base64_hmac, utc,
};
use super::interface::{Billing, Settling};
use crate::testkit::provider::story::{
    Abilities, Action, Dispute, Holds, PaymentState, Refund, Status, Story, StoryName,
};

const SELLER: &str = "MLTESTSELLER1";
const MAIN_LOCATION: &str = "LMAINSTREET01";
const LOCATIONS: [&str; 2] = [MAIN_LOCATION, "LHARBOURSIDE2"];

pub struct Square;

impl StandIn for Square {
    fn name(&self) -> &'static str {
        "square"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: &["USD", "EUR", "GBP", "JPY"],
            accepted_currencies: &["AUD", "CAD", "EUR", "GBP", "JPY", "USD"],
            retries: false,
            holds: Holds::Whole,
            edge_cases: &[StoryName::SlowPayment, StoryName::StoredValue],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        let mut rendered = RenderedStory::new(payment_id(story));
        rendered.sub_account = Some(SELLER.to_owned());
        for state in story.states() {
            for change in changes(story, &state) {
                let object_id = change.object["id"].as_str().expect("every object has one");
                let object_type = change.list.trim_end_matches('s');
                let event_id = story.id(change.event_type, state.step_index);
                let event = json!({
                    "merchant_id": SELLER,
                    "type": change.event_type,
                    "event_id": event_id,
                    "created_at": utc(state.at),
                    "data": {
                        "type": object_type,
                        "id": object_id,
                        "object": { object_type: change.object },
                    },
                });
                rendered.add_webhook(event_id, &event);
                rendered.add_record(change.list, object_id, state.at, &change.object);
            }
        }

        let order_id = story.id("order", 0);
        rendered.add_record(
            "orders",
            &order_id,
            story.began_at(),
            &order(story, &order_id),
        );
        rendered.checkout_id = Some(order_id);
        rendered
    }

    fn sign(&self, signer: &Signer, _at: i64, webhook: &Webhook) -> SignResult {
        let key = signer.secret.as_bytes();
        let signature = base64_hmac(key, &[signer.public_url.as_bytes(), &webhook.body]);
        Ok(webhook.with_headers([("x-square-hmacsha256-signature", signature)]))
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["reference_id", "note"]
    }

    fn billing(&self) -> Option<Box<dyn Billing>> {
        Some(Box::new(billing::SquareBilling))
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::SquareSettling))
    }

    fn has_read_api(&self) -> bool {
        true
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        api::answer(request)
    }
}

/// An object that a step changes, and the event that tells of it.
struct Change {
    event_type: &'static str,
    /// The API's list of such objects, which is the plural of their type.
    list: &'static str,
    object: Value,
}

fn changes(story: &Story, state: &PaymentState) -> Vec<Change> {
    if let Some(dispute) = state.changed_dispute() {
        return vec![dispute_change(story, state, dispute)];
    }
    match state.changed_refund() {
        Some(refund) => vec![
            refund_change(story, state, refund),
            payment_change(story, state),
        ],
        None => vec![payment_change(story, state)],
    }
}

fn payment_change(story: &Story, state: &PaymentState) -> Change {
    let event_type = match state.step_index {
        0 => "payment.created",
        _ => "payment.updated",
    };
    Change {
        event_type,
        list: "payments",
        object: payment(story, state),
    }
}

fn refund_change(story: &Story, state: &PaymentState, refund: Refund) -> Change {
    let event_type = if refund.has_failed {
        "refund.updated"
    } else {
        "refund.created"
    };
    let object = json!({
        "id": refund_id(story, &refund),
        "payment_id": payment_id(story),
        "amount_money": money(story, refund.amount),
        "status": if refund.has_failed { "FAILED" } else { "PENDING" },
        "created_at": utc(refund.created_at),
        "updated_at": utc(state.at),
        "destination_type": source_type(story),
    });
    Change {
        event_type,
        list: "refunds",
        object,
    }
}

fn dispute_change(story: &Story, state: &PaymentState, dispute: Dispute) -> Change {
    let event_type = match state.action {
        Action::OpenInquiry(_) | Action::OpenDispute(_) => "dispute.created",
        _ => "dispute.state.updated",
    };
    let dispute_state = match state.action {
        Action::OpenInquiry(_) => "INQUIRY_EVIDENCE_REQUIRED",
        Action::CloseInquiry => "INQUIRY_CLOSED",
        Action::WinDispute => "WON",
        Action::LoseDispute => "LOST",
        _ => "EVIDENCE_REQUIRED",
    };
    let object = json!({
        "id": story.id("dispute", dispute.position),
        "state": dispute_state,
        "amount_money": money(story, dispute.amount),
        "disputed_payment": { "payment_id": payment_id(story) },
        "version": state.step_index,
        "created_at": utc(dispute.created_at),
        "updated_at": utc(state.at),
    });
    Change {
        event_type,
        list: "disputes",
        object,
    }
}

fn payment(story: &Story, state: &PaymentState) -> Value {
    let status = match state.status() {
        Status::Pending => "PENDING",
        Status::Failed => "FAILED",
        Status::Authorized => "APPROVED",
        Status::Canceled => "CANCELED",
        Status::Captured | Status::PartiallyRefunded | Status::Refunded => "COMPLETED",
    };
    // The story's amount includes the tip: a total of 1000 is an amount of 900 and a tip of 100.
    let tip = story.amount / 10;
    let refund_ids = state.refunds.iter().map(|refund| refund_id(story, refund));
    let mut payment = json!({
        "id": payment_id(story),
        "created_at": utc(story.began_at()),
        "updated_at": utc(state.at),
        "status": status,
        "amount_money": money(story, story.amount - tip),
        "tip_money": money(story, tip),
        "total_money": money(story, story.amount),
        "refunded_money": money(story, state.totals.refunded),
        "source_type": source_type(story),
        "reference_id": story.reference,
        "location_id": LOCATIONS[story.serial as usize % LOCATIONS.len()],
        "card_details": card_details(story, state),
        "refund_ids": refund_ids.collect::<Vec<_>>(),
    });
    if let Some(capture) = story.settled.first()
        && let Some(captured_at) = state.captured_at
    {
        payment["processing_fee"] = json!([{
            "type": "INITIAL",
            "effective_at": utc(captured_at),
            "amount_money": money_in(capture.currency, capture.fees.total()),
        }]);
    }
    story.write_reference(&mut payment);
    payment
}

fn order(story: &Story, id: &str) -> Value {
    json!({
        "id": id,
        "total_money": money(story, story.amount),
        "tenders": [{ "id": payment_id(story), "payment_id": payment_id(story) }],
    })
}

fn card_details(story: &Story, state: &PaymentState) -> Value {
    if source_type(story) != "CARD" {
        return Value::Null;
    }
    let is_gift_card = story.is_edge_case(StoryName::StoredValue);
    json!({
        "card": { "card_brand": if is_gift_card { "SQUARE_GIFT_CARD" } else { "VISA" } },
        "card_payment_timeline": { "captured_at": state.captured_at.map(utc) },
    })
}

/// A gift card is a `CARD` like any other, and its refund does not name the brand. Every third
/// payment from stored value is from a house account instead.
fn source_type(story: &Story) -> &'static str {
    match story.edge_case {
        Some(StoryName::SlowPayment) => "BANK_ACCOUNT",
        Some(StoryName::StoredValue) if story.serial.is_multiple_of(3) => "SQUARE_ACCOUNT",
        _ => "CARD",
    }
}

fn payment_id(story: &Story) -> String {
    story.id("payment", 0)
}

fn refund_id(story: &Story, refund: &Refund) -> String {
    let own_part = story.id("refund", refund.position);
    format!("{}_{own_part}", payment_id(story))
}

fn money(story: &Story, amount: i64) -> Value {
    money_in(story.currency, amount)
}

fn money_in(currency: &str, amount: i64) -> Value {
    json!({ "amount": amount, "currency": currency })
}
