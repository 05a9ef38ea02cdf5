//! Razorpay. A released authorisation is told as a refund.

mod api;
mod billing;
mod settlement;

use serde_json::{Value, json};

use super::StandIn;
use super::common::{
    Answer, ApiRequest, RenderedStory, SignResult, Signer, TestSetup, Webhook, basic_auth, hex_hmac,
};
use super::interface::{Billing, Settling};
use crate::testkit::provider::story::{
    Abilities, Action, Dispute, Holds, PaymentState, ReferencePlace, Refund, Status, Story,
    StoryName,
};

const ID_DIGITS: usize = 14;
const ACCOUNT_ID: &str = "acc_TestMerchant01";

/// A merchant may subscribe to just one of these, in place of `payment.captured`.
const LINK_EVENTS: [&str; 5] = [
    "payment_link.paid",
    "invoice.paid",
    "qr_code.credited",
    "virtual_account.credited",
    "subscription.charged",
];

pub struct Razorpay;

impl StandIn for Razorpay {
    fn name(&self) -> &'static str {
        "razorpay"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            currencies: &["INR", "USD", "EUR", "JPY", "KWD"],
            retries: false,
            holds: Holds::Whole,
            edge_cases: &[
                StoryName::SlowPayment,
                StoryName::CashOnDelivery,
                StoryName::PaymentLink,
                StoryName::StoredValue,
            ],
            ..Abilities::USUAL
        }
    }

    fn render(&self, story: &Story) -> RenderedStory {
        let payment_id = payment_id(story);
        let mut rendered = RenderedStory::new(payment_id.clone());
        rendered.checkout_id = Some(order_id(story));
        rendered.add_record("orders", &order_id(story), story.began_at(), &order(story));

        for state in story.states() {
            let payment = payment(story, &state);
            rendered.add_record("payments", &payment_id, story.began_at(), &payment);

            let related = related_entity(story, &state);
            if let Some(entity) = &related {
                rendered.add_record(entity.list, &entity.id, entity.created_at, &entity.body);
            }

            for event_type in event_types(story, &state) {
                let event = event(story, &state, event_type, related.as_ref());
                rendered.add_webhook(story.id(event_type, state.step_index), &event);
            }
        }
        rendered
    }

    fn sign(&self, signer: &Signer, _at: i64, webhook: &Webhook) -> SignResult {
        let signature = hex_hmac(signer.secret.as_bytes(), &[&webhook.body]);
        Ok(webhook.with_headers([
            ("x-razorpay-signature", signature),
            ("x-razorpay-event-id", webhook.id.clone()),
        ]))
    }

    fn test_setup(&self) -> TestSetup {
        TestSetup {
            reference_from: "notes.order_id",
            ..TestSetup::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["notes.*", "description"]
    }

    fn billing(&self) -> Option<Box<dyn Billing>> {
        Some(Box::new(billing::RazorpayBilling))
    }

    fn settling(&self) -> Option<Box<dyn Settling>> {
        Some(Box::new(settlement::RazorpaySettling))
    }

    fn has_read_api(&self) -> bool {
        true
    }

    fn authorization(&self, key: &str, _path: &str) -> String {
        basic_auth(key)
    }

    fn answer(&self, request: &ApiRequest) -> Answer {
        api::answer(request)
    }
}

fn id(story: &Story, prefix: &str, position: usize) -> String {
    format!("{prefix}_{}", &story.id(prefix, position)[..ID_DIGITS])
}

fn payment_id(story: &Story) -> String {
    id(story, "pay", 0)
}

fn order_id(story: &Story) -> String {
    id(story, "order", 0)
}

fn event_types(story: &Story, state: &PaymentState) -> Vec<&'static str> {
    match state.action {
        Action::StartDebit if story.is_edge_case(StoryName::CashOnDelivery) => {
            vec!["payment.pending"]
        }
        Action::StartDebit => vec![],
        Action::Decline => vec!["payment.failed"],
        Action::Authorize => vec!["payment.authorized"],
        Action::Void => vec!["refund.processed"],
        Action::Refund(_) => vec!["refund.created", "refund.processed"],
        Action::FailRefund(_) => vec!["refund.failed"],
        Action::OpenInquiry(_) | Action::OpenDispute(_) => vec!["payment.dispute.created"],
        Action::CloseInquiry => vec!["payment.dispute.closed"],
        Action::WinDispute => vec!["payment.dispute.won"],
        Action::LoseDispute => vec!["payment.dispute.lost"],
        _ if story.is_edge_case(StoryName::PaymentLink) => {
            vec![LINK_EVENTS[story.serial as usize % LINK_EVENTS.len()]]
        }
        _ => vec!["payment.captured", "order.paid"],
    }
}

fn event(
    story: &Story,
    state: &PaymentState,
    event_type: &str,
    related: Option<&RelatedEntity>,
) -> Value {
    let mut payload = json!({ "payment": { "entity": payment(story, state) } });
    if event_type.ends_with(".paid") {
        payload["order"] = json!({ "entity": order(story) });
    }
    if let Some(entity) = related {
        payload[entity.payload_key] = json!({ "entity": entity.body });
    }
    json!({
        "entity": "event",
        "account_id": ACCOUNT_ID,
        "event": event_type,
        "payload": payload,
        "created_at": state.at,
    })
}

fn order(story: &Story) -> Value {
    json!({
        "id": order_id(story),
        "entity": "order",
        "amount": story.amount,
        "currency": story.currency,
        "receipt": story.reference,
    })
}

fn payment(story: &Story, state: &PaymentState) -> Value {
    let status = match state.status() {
        Status::Pending if story.is_edge_case(StoryName::CashOnDelivery) => "pending",
        Status::Pending => "created",
        Status::Failed => "failed",
        Status::Authorized => "authorized",
        Status::Captured | Status::PartiallyRefunded => "captured",
        Status::Refunded | Status::Canceled => "refunded",
    };
    let method = match story.edge_case {
        Some(StoryName::SlowPayment) => "emandate",
        Some(StoryName::CashOnDelivery) => "cod",
        Some(StoryName::StoredValue) => "wallet",
        _ => "card",
    };
    // Some events of a link embed no order, so only the payment's notes can name it.
    let is_link = story.is_edge_case(StoryName::PaymentLink);
    let notes = if is_link && story.reference_place == ReferencePlace::Usual {
        json!({ "order_id": story.reference })
    } else {
        json!([])
    };
    let amount_refunded = match state.status() {
        Status::Canceled => story.amount,
        _ => state.totals.refunded,
    };
    let mut payment = json!({
        "id": payment_id(story),
        "entity": "payment",
        "amount": story.amount,
        "currency": story.currency,
        "status": status,
        "order_id": order_id(story),
        "method": method,
        "wallet": (method == "wallet").then_some("openwallet"),
        "captured": state.is_paid(),
        "notes": notes,
        "amount_refunded": amount_refunded,
        "created_at": story.began_at(),
    });
    if let Some(capture) = story.settled.first()
        && state.is_paid()
    {
        // The fee includes its tax, and both are in the currency of the balance.
        payment["fee"] = capture.fees.total().into();
        payment["tax"] = capture.fees.tax.into();
        if capture.rate.is_some() {
            payment["base_amount"] = capture.gross.into();
            payment["base_currency"] = capture.currency.into();
        }
    }
    story.write_reference(&mut payment);
    payment
}

/// A refund or a dispute, which its events show beside the payment.
struct RelatedEntity {
    payload_key: &'static str,
    /// The API's list of such entities.
    list: &'static str,
    id: String,
    created_at: i64,
    body: Value,
}

fn related_entity(story: &Story, state: &PaymentState) -> Option<RelatedEntity> {
    if state.action == Action::Void {
        let release = Refund {
            position: 0,
            amount: story.amount,
            created_at: state.at,
            has_failed: false,
        };
        return Some(refund_entity(story, release));
    }
    if let Some(refund) = state.changed_refund() {
        return Some(refund_entity(story, refund));
    }
    let dispute = state.changed_dispute()?;
    Some(dispute_entity(story, state.action, dispute))
}

fn refund_entity(story: &Story, refund: Refund) -> RelatedEntity {
    let id = id(story, "rfnd", refund.position);
    let body = json!({
        "id": id,
        "payment_id": payment_id(story),
        "amount": refund.amount,
        "currency": story.currency,
        "status": if refund.has_failed { "failed" } else { "processed" },
        "created_at": refund.created_at,
    });
    RelatedEntity {
        payload_key: "refund",
        list: "refunds",
        id,
        created_at: refund.created_at,
        body,
    }
}

fn dispute_entity(story: &Story, action: Action, dispute: Dispute) -> RelatedEntity {
    let id = id(story, "disp", dispute.position);
    let status = match action {
        Action::CloseInquiry => "closed",
        Action::WinDispute => "won",
        Action::LoseDispute => "lost",
        _ => "open",
    };
    let is_deducted = !dispute.is_inquiry && action != Action::WinDispute;
    let body = json!({
        "id": id,
        "payment_id": payment_id(story),
        "amount": dispute.amount,
        "currency": story.currency,
        "status": status,
        "created_at": dispute.created_at,
        "phase": if dispute.is_inquiry { "retrieval" } else { "chargeback" },
        "amount_deducted": if is_deducted { dispute.amount } else { 0 },
    });
    RelatedEntity {
        payload_key: "dispute",
        list: "disputes",
        id,
        created_at: dispute.created_at,
        body,
    }
}
