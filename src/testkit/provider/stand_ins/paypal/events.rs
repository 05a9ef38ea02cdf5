//! What each step of a story leaves at PayPal: an event, its object, and a row in the transaction
//! search.

use serde_json::{Value, json};

use super::resources::{
    Resource, ResourceWriter, capture_id, hold_id, id, money, payment_created_at,
};
use crate::testkit::provider::stand_ins::common::{RenderedStory, utc};
use crate::testkit::provider::story::{Action, PaymentState, Status, Story, StoryName};

// The event codes of the transaction search.
pub const SALE: &str = "T0006";
pub const REVERSAL: &str = "T1106";
pub const REFUND: &str = "T1107";
pub const CHARGEBACK: &str = "T1201";
pub const CHARGEBACK_RETURNED: &str = "T1202";

/// The object that a step changes, and the event that tells of it.
struct Change {
    event_type: &'static str,
    resource: Resource,
}

pub fn render(story: &Story) -> RenderedStory {
    let mut rendered = with_payment_ids(story);
    for state in &story.states() {
        let writer = ResourceWriter { story, state };
        let change = change(&writer);
        add_resource(&mut rendered, state, &change.resource);
        if state.is_paid() {
            let capture = writer.capture(paid_capture_status(state));
            add_resource(&mut rendered, state, &capture);
        }
        // The rows of a simulated period come from its books.
        if story.settled.is_empty()
            && let Some(row) = search_row(story, state, &change)
        {
            add_search_row(&mut rendered, story, state, &row);
        }
        add_events(&mut rendered, story, state, change);
    }
    add_order(&mut rendered, story);
    rendered
}

/// The read API adds the order's payments.
fn add_order(rendered: &mut RenderedStory, story: &Story) {
    let order_id = id(story, "order", 0);
    let order = json!({
        "id": order_id,
        "status": "COMPLETED",
        "purchase_units": [{ "amount": money(story, story.amount), "invoice_id": story.reference }],
    });
    rendered.add_record("orders", &order_id, story.began_at(), &order);
    rendered.checkout_id = Some(order_id);
}

/// A payment is known by its capture, or by its authorisation if nothing is ever captured.
fn with_payment_ids(story: &Story) -> RenderedStory {
    let is_held = story.steps[0].action == Action::Authorize;
    if is_held && story.truth().captured == 0 {
        return RenderedStory::new(hold_id(story));
    }

    let mut rendered = RenderedStory::new(capture_id(story));
    if is_held {
        rendered.hold_id = Some(hold_id(story));
    }
    rendered
}

fn change(writer: &ResourceWriter) -> Change {
    let change = |event_type, resource| Change {
        event_type,
        resource,
    };

    if let Some(refund) = writer.state.changed_refund() {
        return if refund.has_failed {
            change("PAYMENT.REFUND.FAILED", writer.refund(refund, "FAILED"))
        } else if writer.story.refund_fails(refund.position) {
            change("PAYMENT.REFUND.PENDING", writer.refund(refund, "PENDING"))
        } else {
            change(
                "PAYMENT.CAPTURE.REFUNDED",
                writer.refund(refund, "COMPLETED"),
            )
        };
    }
    if let Some(dispute) = writer.state.changed_dispute() {
        return match writer.state.action {
            Action::OpenInquiry(_) => change("CUSTOMER.DISPUTE.CREATED", writer.dispute(dispute)),
            Action::OpenDispute(_) => change("PAYMENT.CAPTURE.REVERSED", writer.reversal(dispute)),
            _ => change("CUSTOMER.DISPUTE.RESOLVED", writer.dispute(dispute)),
        };
    }
    match writer.state.action {
        Action::Authorize => change(
            "PAYMENT.AUTHORIZATION.CREATED",
            writer.authorization("CREATED"),
        ),
        Action::Void => change(
            "PAYMENT.AUTHORIZATION.VOIDED",
            writer.authorization("VOIDED"),
        ),
        Action::StartDebit => change("PAYMENT.CAPTURE.PENDING", writer.capture("PENDING")),
        Action::Decline => change("PAYMENT.CAPTURE.DECLINED", writer.capture("DECLINED")),
        _ => change("PAYMENT.CAPTURE.COMPLETED", writer.capture("COMPLETED")),
    }
}

fn paid_capture_status(state: &PaymentState) -> &'static str {
    match state.status() {
        Status::PartiallyRefunded => "PARTIALLY_REFUNDED",
        Status::Refunded => "REFUNDED",
        _ => "COMPLETED",
    }
}

fn add_resource(rendered: &mut RenderedStory, state: &PaymentState, resource: &Resource) {
    rendered.add_record(resource.list, &resource.id, state.at, &resource.body);
}

fn add_events(rendered: &mut RenderedStory, story: &Story, state: &PaymentState, change: Change) {
    let mut add_event = |id_name: &str, event_type: &str, resource: Value| {
        let event_id = format!("WH-{}", id(story, id_name, state.step_index));
        let event = json!({
            "id": event_id,
            "event_version": "1.0",
            "create_time": utc(state.at),
            "resource_version": "2.0",
            "event_type": event_type,
            "resource": resource,
        });
        rendered.add_record("events", &event_id, state.at, &event);
        rendered.add_webhook(event_id, &event);
    };

    let mut resource = change.resource.body;
    if story.is_edge_case(StoryName::SlowRefund) && matches!(state.action, Action::Refund(_)) {
        let mut pending = resource.clone();
        pending["status"] = "PENDING".into();
        add_event("earlier event", "PAYMENT.REFUND.PENDING", pending);
    }
    if story.is_edge_case(StoryName::DisputePaidOut) && state.action == Action::WinDispute {
        // Only the API has the movements.
        let fields = resource.as_object_mut().expect("a dispute is an object");
        fields.remove("fund_movements");
    }
    add_event("event", change.event_type, resource);
}

struct SearchRow {
    id: String,
    event_code: &'static str,
    /// Negative if the money leaves the seller.
    amount: i64,
}

/// `None` for a step that the transaction search does not show.
fn search_row(story: &Story, state: &PaymentState, change: &Change) -> Option<SearchRow> {
    let row = |event_code, amount| SearchRow {
        id: change.resource.id.clone(),
        event_code,
        amount,
    };

    let is_chargeback = story.is_edge_case(StoryName::DisputePaidOut);
    match change.event_type {
        "PAYMENT.CAPTURE.COMPLETED" => Some(row(SALE, story.amount)),
        "PAYMENT.CAPTURE.REFUNDED" => Some(row(REFUND, -state.changed_refund()?.amount)),
        "PAYMENT.CAPTURE.REVERSED" => {
            let event_code = if is_chargeback { CHARGEBACK } else { REVERSAL };
            Some(row(event_code, -state.changed_dispute()?.amount))
        }
        "CUSTOMER.DISPUTE.RESOLVED" if is_chargeback => Some(SearchRow {
            id: id(story, "return", state.step_index),
            event_code: CHARGEBACK_RETURNED,
            amount: state.changed_dispute()?.amount,
        }),
        _ => None,
    }
}

fn add_search_row(
    rendered: &mut RenderedStory,
    story: &Story,
    state: &PaymentState,
    row: &SearchRow,
) {
    let is_sale = row.event_code == SALE;
    let began_at = if is_sale {
        payment_created_at(story, state)
    } else {
        state.at
    };
    let related_sale = if is_sale {
        None
    } else {
        Some(capture_id(story))
    };
    let body = json!({
        "transaction_info": {
            "transaction_id": row.id,
            "paypal_reference_id": related_sale,
            "transaction_event_code": row.event_code,
            "transaction_status": "S",
            "transaction_amount": money(story, row.amount),
            "transaction_initiation_date": search_time(began_at),
            "transaction_updated_date": search_time(state.at),
            "invoice_id": story.reference,
        },
    });
    rendered.add_record("transactions", &row.id, began_at, &body);
}

pub fn search_time(at: i64) -> String {
    utc(at).replace('Z', "+0000")
}
