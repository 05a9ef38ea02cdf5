//! What holds for every provider's snapshots, and the corners of those other than Stripe.

use serde_json::{Value, json};

use super::samples::{
    ANSWERED_AT, PERIOD_END, SENT_AT, SENT_AT_EXACTLY, Sample, first_facts, lookup_of, time,
    translate_lookup,
};
use crate::domain::Timestamp;
use crate::domain::billing::state::{BillingState, InvoiceStatus, SubscriptionStatus};

#[test]
fn every_providers_objects_read_alike() {
    for sample in Sample::all() {
        let facts = sample.facts();
        assert_eq!(facts.began_at, time(SENT_AT - 60), "{sample:?}");
        assert_eq!(facts.named_customer().unwrap(), "cus_1");

        match facts.snapshot.unwrap().state {
            BillingState::Subscription(state) => {
                assert_eq!(state.status, SubscriptionStatus::Active);
                assert_eq!(state.current_period_end, time(PERIOD_END), "{sample:?}");
                assert_eq!(state.reference.unwrap(), "u_1");
                assert_eq!(state.items[0].price_id.as_deref(), Some("price_1"));
            }
            BillingState::Invoice(state) => {
                assert_eq!(state.status, InvoiceStatus::Open);
                assert_eq!((state.total, state.amount_paid), (Some(2000), 500));
                assert_eq!(state.subscription_id.unwrap(), "sub_1");
            }
        }
    }
}

#[test]
fn an_answer_gives_the_state_of_its_event_as_of_its_own_date() {
    for sample in Sample::all() {
        let answered = sample.answered_facts().snapshot.unwrap();
        let sent = sample.snapshot();

        assert_eq!(answered.state, sent.state);
        assert!(answered.is_answer && !sent.is_answer);
        assert_eq!(Ok(answered.position.at), ANSWERED_AT.parse());
        assert!(answered.rank() > sent.rank(), "{sample:?}");
    }
}

#[test]
fn an_events_time_keeps_its_fraction() {
    let exact: Timestamp = SENT_AT_EXACTLY.parse().unwrap();
    for provider in ["paddle", "paypal", "square"] {
        assert_eq!(Sample::subscription(provider).snapshot().position.at, exact);
    }
}

#[test]
fn one_type_of_event_reports_a_failed_attempt() {
    for (provider, event_type) in [
        ("stripe", "invoice.payment_failed"),
        ("paddle", "transaction.payment_failed"),
        ("square", "invoice.scheduled_charge_failed"),
    ] {
        let invoice = Sample::invoice(provider);
        assert_eq!(invoice.facts().failed_at, None);
        assert_eq!(invoice.answered_facts().failed_at, None);

        let failed_at = invoice.sent_as(event_type).facts().failed_at;
        assert_eq!(failed_at.unwrap().timestamp(), SENT_AT);
    }
}

#[test]
fn paddle_shows_a_scheduled_cancellation_and_no_scheduled_pause() {
    let cancel_at = |action: &str| {
        let change = json!({"action": action, "effective_at": "2026-04-01T00:00:00Z"});
        let subscription = Sample::subscription("paddle").with(json!({"scheduled_change": change}));
        subscription.subscription_state().cancel_at
    };
    assert_eq!(cancel_at("cancel"), time(PERIOD_END));
    assert_eq!(cancel_at("pause"), None);
}

#[test]
fn a_paddle_downgrade_is_an_invoice_with_a_negative_total() {
    let totals = json!({"total": "-700", "grand_total": "0"});
    let changes = json!({"status": "completed", "details": {"totals": totals}, "payments": []});

    let state = Sample::invoice("paddle").with(changes).invoice_state();
    assert_eq!((state.total, state.amount_paid), (Some(-700), 0));
}

#[test]
fn a_paid_paddle_transaction_without_an_answers_date_still_follows_an_unpaid_one() {
    let billed = Sample::invoice("paddle");
    let paid = billed.clone().with(json!({"status": "paid"}));
    let lookup = lookup_of(json!({"transactions": [paid.object]}));

    let found = first_facts(translate_lookup("paddle", &lookup))
        .snapshot
        .unwrap();
    assert!(!found.is_answer);
    assert!(found.position.at < billed.snapshot().position.at);
    assert!(found.rank() > billed.snapshot().rank());
}

#[test]
fn a_paypal_trial_lasts_until_a_regular_cycle_is_billed() {
    let read = |trials_left: i64, regular_billed: i64, failures: i64| {
        let billing_info = json!({
            "next_billing_time": "2026-04-01T00:00:00Z", "failed_payments_count": failures,
            "cycle_executions": [
                {"tenure_type": "TRIAL", "cycles_completed": 1, "cycles_remaining": trials_left},
                {"tenure_type": "REGULAR", "cycles_completed": regular_billed},
            ],
        });
        let subscription =
            Sample::subscription("paypal").with(json!({"billing_info": billing_info}));
        let state = subscription.subscription_state();
        (state.status, state.trial_end)
    };

    assert_eq!(read(1, 0, 0), (SubscriptionStatus::Trialing, None));
    assert_eq!(
        read(0, 0, 0),
        (SubscriptionStatus::Trialing, time(PERIOD_END))
    );
    assert_eq!(read(0, 0, 1), (SubscriptionStatus::PastDue, None));
    assert_eq!(read(0, 1, 0), (SubscriptionStatus::Active, None));
}

#[test]
fn a_razorpay_subscriptions_states_of_one_second_follow_its_paid_cycles() {
    let position = |status: &str, paid_count: i64| {
        let changes: Value = json!({"status": status, "paid_count": paid_count});
        Sample::subscription("razorpay")
            .with(changes)
            .snapshot()
            .position
    };
    let life = [
        position("authenticated", 0),
        position("active", 0),
        position("pending", 1),
        position("active", 2),
        position("completed", 2),
    ];
    assert!(life.is_sorted_by(|earlier, later| earlier < later));
}
