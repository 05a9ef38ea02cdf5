//! Stripe's two shapes, its previous attributes and its thin events.

use serde_json::{Value, json};

use super::samples::{
    ANSWERED_AT, PERIOD_END, SENT_AT, Sample, first_facts, lookup_of, time, translate_event,
    translate_lookup,
};
use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{BillingState, InvoiceStatus};
use crate::providers::Meaning;

fn subscription(changes: Value) -> Sample {
    Sample::subscription("stripe").with(changes)
}

fn invoice(changes: Value) -> Sample {
    Sample::invoice("stripe").with(changes)
}

fn state_before(sample: &Sample, previous_attributes: Value) -> Option<BillingState> {
    let mut event = sample.event();
    event["data"]["previous_attributes"] = previous_attributes;
    let facts = first_facts(translate_event("stripe", &event));
    facts.snapshot.unwrap().previous
}

#[test]
fn a_subscription_reads_the_same_in_both_shapes() {
    let plan = json!({"id": "price_1", "product": "prod_1"});
    let old = subscription(json!({
        "current_period_end": PERIOD_END,
        "items": {"data": [{"plan": plan, "quantity": 2}]},
        "cancel_at_period_end": true,
    }));
    let new = subscription(json!({"cancel_at": PERIOD_END, "customer": {"id": "cus_1"}}));

    assert_eq!(old.subscription_state(), new.subscription_state());
    assert_eq!(old.subscription_state().cancel_at, time(PERIOD_END));
}

#[test]
fn an_invoice_paid_outside_stripe_reads_the_same_in_both_shapes() {
    let old = invoice(json!({
        "status": "paid", "paid_out_of_band": true, "amount_paid": 0,
        "subscription": "sub_1", "parent": null,
    }));
    let new = invoice(json!({"status": "paid", "amount_paid": 2000}));

    assert_eq!(old.invoice_state(), new.invoice_state());
}

#[test]
fn the_order_of_items_is_no_change_and_the_first_to_end_gives_the_period() {
    let monthly = json!({"price": "price_b", "current_period_end": PERIOD_END});
    let yearly = json!({"price": "price_a", "current_period_end": PERIOD_END + 1});
    let one_way = subscription(json!({"items": {"data": [monthly, yearly]}}));
    let other_way = subscription(json!({"items": {"data": [yearly, monthly]}}));

    let state = one_way.subscription_state();
    assert_eq!(state, other_way.subscription_state());
    assert_eq!(state.current_period_end, time(PERIOD_END));
}

#[test]
fn an_ended_subscription_keeps_its_dates_and_has_changed_at_its_end() {
    let ended = subscription(json!({
        "status": "canceled", "cancel_at": PERIOD_END, "canceled_at": SENT_AT - 9, "ended_at": SENT_AT,
    }));

    let state = ended.subscription_state();
    assert_eq!(state.current_period_end, time(PERIOD_END));
    assert_eq!(state.cancel_at, time(PERIOD_END));
    assert_eq!(ended.answered_facts().changed_at, time(SENT_AT));
}

#[test]
fn previous_attributes_are_laid_over_the_object() {
    let now = subscription(json!({}));
    let old_items = json!({"data": [{"price": "price_0", "current_period_end": SENT_AT}]});

    for replaced in [
        json!({"status": "past_due"}),
        json!({"items": old_items}),
        json!({"notes": {"user": null}}),
        json!({"cancel_at_period_end": true}),
    ] {
        let before = subscription(replaced.clone()).snapshot().state;
        assert_eq!(state_before(&now, replaced), Some(before));
    }
    for says_nothing in [
        json!({"notes": {"other": "key"}}),
        json!({"items": {"total_count": 3}}),
        json!({"status": "not known"}),
    ] {
        assert_eq!(state_before(&now, says_nothing), None);
    }
}

#[test]
fn an_invoices_states_of_one_second_are_ordered_by_status_and_then_by_what_is_paid() {
    let life = [
        invoice(json!({"status": "paid"})).sent_as("invoice.created"),
        invoice(json!({"amount_paid": 0})),
        invoice(json!({"amount_paid": 500})),
        invoice(json!({"status": "uncollectible"})),
        invoice(json!({"status": "paid", "amount_paid": 0})),
        invoice(json!({"status": "void"})),
    ];
    let positions = life.map(|sample| sample.snapshot().position);
    assert!(positions.is_sorted_by(|earlier, later| earlier < later));
}

#[test]
fn a_deleted_draft_is_void_for_good_and_a_preview_is_no_invoice() {
    let deleted = invoice(json!({"status": "draft"})).sent_as("invoice.deleted");
    assert_eq!(deleted.invoice_state().status, InvoiceStatus::Void);
    assert_eq!(deleted.snapshot().position.stage, Stage::Terminal);

    let preview = invoice(json!({"id": "upcoming_in_1"}));
    assert_eq!(preview.translated(), Ok(Meaning::NoPayment));
}

#[test]
fn an_invoice_names_its_payments_in_either_shape() {
    let paid_through = |changes| invoice(changes).facts().paid_through;
    assert_eq!(
        paid_through(json!({"payment_intent": "pi_1", "charge": "ch_1"})),
        ["pi_1"]
    );
    assert_eq!(paid_through(json!({"charge": "ch_1"})), ["ch_1"]);

    let by_intent = json!({"payment": {"payment_intent": {"id": "pi_1"}}});
    let by_charge = json!({"payment": {"charge": "ch_2"}});
    let elsewhere = json!({"payment": {"payment_record": "pr_3"}});
    let expanded = invoice(json!({"payments": {"data": [by_intent]}}));
    let lookup = lookup_of(json!({
        "invoice": [expanded.object],
        "invoice_payments": [by_intent, by_charge, elsewhere],
        "answered_at": [ANSWERED_AT],
    }));
    let answered = first_facts(translate_lookup("stripe", &lookup));
    assert_eq!(answered.paid_through, ["ch_2", "pi_1"]);
}

#[test]
fn a_thin_event_asks_for_a_lookup_unless_it_tells_of_a_deletion() {
    let facts_of = |event_type: &str| {
        let event = json!({
            "id": "evt_1", "object": "v2.core.event", "type": event_type,
            "created": "2026-03-01T12:00:00Z", "related_object": {"id": "x_1"},
        });
        first_facts(translate_event("stripe", &event))
    };

    let updated = facts_of("v1.customer.subscription.updated");
    assert!(updated.needs_lookup && updated.snapshot.is_none());

    let failed = facts_of("v1.invoice.payment_failed");
    assert!(failed.needs_lookup);
    assert_eq!(failed.failed_at, time(SENT_AT));

    let deleted = facts_of("v1.invoice.deleted");
    assert!(!deleted.needs_lookup);
    assert_eq!(deleted.snapshot.unwrap().state.status(), "void");
}

#[test]
fn a_live_subscription_proves_nothing_at_a_test_endpoint() {
    let mut event = subscription(json!({})).event();
    event["livemode"] = json!(true);
    assert_eq!(translate_event("stripe", &event), Ok(Meaning::WrongMode));
}
