//! Paddle's events, and the transactions and adjustments that they show.

use serde_json::{Value, json};

use super::totals;
use crate::testkit::provider::stand_ins::common::{RenderedStory, utc};
use crate::testkit::provider::story::{
    Action, Dispute, PaymentState, ReferencePlace, Refund, Status, Step, Story, StoryName,
};

const CREATED: &str = "adjustment.created";
const UPDATED: &str = "adjustment.updated";

/// An entity that a step changes, and the event that tells of it.
struct Change {
    event_type: &'static str,
    /// The API's list of such entities.
    list: &'static str,
    entity: Value,
}

pub fn render(story: &Story) -> RenderedStory {
    let is_simulated = story.is_edge_case(StoryName::Simulated);
    let event_prefix = if is_simulated { "ntfsimevt" } else { "evt" };
    let notification_prefix = if is_simulated { "ntfsimntf" } else { "ntf" };

    let mut rendered = RenderedStory::new(transaction_id(story));
    for state in story.states() {
        for change in changes(story, &state) {
            let own_part = story.id(event_prefix, rendered.webhooks.len());
            let event_id = dated_id(event_prefix, state.at, &own_part);
            let mut event = json!({
                "event_id": event_id,
                "event_type": change.event_type,
                "occurred_at": utc(state.at),
                "data": change.entity,
            });

            // The simulator makes its entities up, so the API knows none of them.
            if !is_simulated {
                let entity_id = change.entity["id"].as_str().expect("every entity has one");
                rendered.add_record(change.list, entity_id, state.at, &change.entity);
                rendered.add_record("events", &event_id, state.at, &event);
            }

            event["notification_id"] = dated_id(notification_prefix, state.at, &own_part).into();
            rendered.add_webhook(event_id, &event);
        }
    }
    rendered
}

/// An ID begins with a time, since Paddle orders its lists by ID.
pub fn dated_id(prefix: &str, at: i64, own_part: &str) -> String {
    format!("{prefix}_{at:09x}{own_part}")
}

pub fn transaction_id(story: &Story) -> String {
    dated_id("txn", story.began_at(), &story.id("txn", 0))
}

/// The ID of the adjustment by which this step moves money. `None` for a sale.
pub fn moving_adjustment_id(story: &Story, state: &PaymentState) -> Option<String> {
    let change = changes(story, state).pop()?;
    let id = change.entity["id"].as_str()?;
    (change.list == "adjustments").then(|| id.to_owned())
}

fn changes(story: &Story, state: &PaymentState) -> Vec<Change> {
    if let Some(refund) = state.changed_refund() {
        return refund_changes(story, state, refund);
    }
    if let Some(dispute) = state.changed_dispute() {
        return dispute_changes(story, state, dispute);
    }
    transaction_changes(story, state)
}

fn transaction_changes(story: &Story, state: &PaymentState) -> Vec<Change> {
    let change = |event_type, status| Change {
        event_type,
        list: "transactions",
        entity: transaction(story, state, status),
    };

    if state.action == Action::Decline {
        return vec![change("transaction.payment_failed", "ready")];
    }
    if state.status() == Status::Canceled {
        return vec![change("transaction.canceled", "canceled")];
    }
    if state.is_paid() {
        return vec![
            change("transaction.paid", "paid"),
            change("transaction.completed", "completed"),
        ];
    }
    if story.is_edge_case(StoryName::CreditedInvoice) {
        let credit = Adjustment {
            story,
            action: "credit",
            position: 0,
            step_index: state.step_index,
            amount: invoice_credit(story),
            created_at: state.at,
            updated_at: state.at,
        };
        return vec![
            change("transaction.billed", "billed"),
            credit.change(CREATED, "approved"),
        ];
    }
    vec![change("transaction.ready", "ready")]
}

/// A refund that is going to fail is never approved.
fn refund_changes(story: &Story, state: &PaymentState, refund: Refund) -> Vec<Change> {
    let adjustment = Adjustment {
        story,
        action: "refund",
        position: refund.position,
        step_index: state.step_index,
        amount: refund.amount,
        created_at: refund.created_at,
        updated_at: state.at,
    };
    if refund.has_failed {
        return vec![adjustment.change(UPDATED, "rejected")];
    }

    let mut changes = vec![adjustment.change(CREATED, "pending_approval")];
    if !story.refund_fails(refund.position) {
        changes.push(adjustment.change(UPDATED, "approved"));
    }
    changes
}

fn dispute_changes(story: &Story, state: &PaymentState, dispute: Dispute) -> Vec<Change> {
    let so_far = &story.steps[..=state.step_index];
    let is_opening = |step: &Step| matches!(step.action, Action::OpenDispute(_));
    let Some(opening_step) = so_far.iter().rposition(is_opening) else {
        return vec![];
    };
    let chargeback = Adjustment {
        story,
        action: "chargeback",
        position: dispute.position,
        step_index: opening_step,
        amount: dispute.amount,
        created_at: dispute.created_at,
        updated_at: state.at,
    };
    match state.action {
        Action::OpenDispute(_) => vec![chargeback.change(CREATED, "approved")],
        Action::WinDispute => {
            let reversal = Adjustment {
                action: "chargeback_reverse",
                step_index: state.step_index,
                created_at: state.at,
                ..chargeback
            };
            vec![
                chargeback.change(UPDATED, "reversed"),
                reversal.change(CREATED, "approved"),
            ]
        }
        _ => vec![],
    }
}

/// What the seller takes off an invoice after it was issued. The story's amount is what remains to
/// be paid: a story of 1000 is an invoice of 1200 with a credit of 200.
fn invoice_credit(story: &Story) -> i64 {
    if story.is_edge_case(StoryName::CreditedInvoice) {
        story.amount / 5
    } else {
        0
    }
}

fn transaction(story: &Story, state: &PaymentState, status: &str) -> Value {
    let total = story.amount + invoice_credit(story);
    let credit = if state.is_paid() {
        invoice_credit(story)
    } else {
        0
    };
    // Paddle has no field of its own for an order ID.
    let custom_data = match story.reference_place {
        ReferencePlace::Usual => json!({ "order_id": story.reference }),
        _ => Value::Null,
    };
    let mut transaction = json!({
        "id": transaction_id(story),
        "status": status,
        "currency_code": story.currency,
        "custom_data": custom_data,
        "details": {
            "totals": {
                "total": total.to_string(),
                "credit": credit.to_string(),
                "grand_total": (total - credit).to_string(),
            },
        },
        "payments": payment_attempts(story, state),
        "created_at": utc(story.began_at()),
        "updated_at": utc(state.at),
    });
    if !story.settled.is_empty() {
        transaction["billed_at"] = state.captured_at.map(utc).into();
    }
    totals::add_to_transaction(&mut transaction["details"], story, status == "completed");
    story.write_reference(&mut transaction);
    transaction
}

fn payment_attempts(story: &Story, state: &PaymentState) -> Vec<Value> {
    let attempt = |status: &str, created_at: i64, captured_at: Option<i64>| {
        json!({
            "status": status,
            "amount": story.amount.to_string(),
            "created_at": utc(created_at),
            "captured_at": captured_at.map(utc),
        })
    };

    let mut attempts = Vec::new();
    for step in &story.steps[..=state.step_index] {
        if step.action == Action::Decline {
            attempts.push(attempt("error", step.at, None));
        }
    }
    if let Some(at) = state.captured_at {
        attempts.push(attempt("captured", at, Some(at)));
    }
    attempts
}

/// A refund, a credit, a chargeback or a chargeback's reversal.
struct Adjustment<'a> {
    story: &'a Story,
    action: &'static str,
    position: usize,
    /// The step at which its money moves.
    step_index: usize,
    amount: i64,
    created_at: i64,
    updated_at: i64,
}

impl Adjustment<'_> {
    fn change(&self, event_type: &'static str, status: &str) -> Change {
        let own_part = self.story.id(self.action, self.position);
        let mut entity = json!({
            "id": dated_id("adj", self.created_at, &own_part),
            "action": self.action,
            "transaction_id": transaction_id(self.story),
            "status": status,
            "currency_code": self.story.currency,
            "totals": { "total": self.amount.to_string() },
            "created_at": utc(self.created_at),
            "updated_at": utc(self.updated_at),
        });
        totals::add_to_adjustment(&mut entity, self.story, self.step_index, self.amount);
        Change {
            event_type,
            list: "adjustments",
            entity,
        }
    }
}
