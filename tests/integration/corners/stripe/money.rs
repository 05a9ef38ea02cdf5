//! Refunds, disputes and currencies.

use serde_json::{Value, json};

use super::{asking, assert_nothing_needs_attention, in_every_order, on_day, reconcile};
use crate::support::App;
use crate::support::stripe::{CREATED, charge, event, intent, list, paid, refund, thin, with};

/// A dispute of USD 10.00 at an account that settles in euros.
fn converted_dispute(payment: &str, event_type: &str, status: &str, movements: &[i64]) -> Value {
    let transaction = |(&amount, day): (&i64, i64)| {
        let created = CREATED + day * 86_400;
        json!({"id": format!("txn_{day}"), "amount": amount, "currency": "eur", "created": created})
    };
    let transactions: Vec<Value> = movements.iter().zip(1..).map(transaction).collect();
    let dispute = json!({
        "id": format!("du_{payment}"), "object": "dispute", "payment_intent": payment, "status": status,
        "charge": format!("ch_{payment}"), "amount": 1000, "currency": "usd", "balance_transactions": transactions,
    });
    event(&format!("charge.dispute.{event_type}"), dispute)
}

#[tokio::test]
async fn a_won_dispute_is_reversed_though_its_money_returns_at_a_worse_rate() {
    let app = App::start().await;
    let story = |payment: &str| {
        vec![
            paid(payment, 1000),
            converted_dispute(payment, "created", "needs_response", &[-920]),
            converted_dispute(payment, "funds_reinstated", "won", &[-920, 905]),
        ]
    };
    for payment in in_every_order(&app, "pi", story).await {
        assert_eq!(app.payment(&payment).await, json!(["captured", 1000, 0, 0]));
    }
    assert_eq!(
        app.dated_transfers("pi_0").await[2],
        json!(["dispute_reversal", 1000, "2026-01-03"])
    );
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn a_lost_dispute_with_a_small_correction_stays_lost() {
    let app = App::start().await;
    let story = |payment: &str| {
        vec![
            paid(payment, 1000),
            converted_dispute(payment, "closed", "lost", &[-920, 7]),
        ]
    };
    for payment in in_every_order(&app, "pi", story).await {
        assert_eq!(
            app.payment(&payment).await,
            json!(["captured", 1000, 0, 1000])
        );
    }
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn converted_money_that_may_not_be_the_whole_dispute_opens_a_mismatch() {
    let app = App::start().await;
    for (status, returned) in [("won", 400), ("lost", 400), ("under_review", 905)] {
        let story = |payment: &str| {
            vec![
                paid(payment, 1000),
                converted_dispute(payment, "updated", status, &[-920, returned]),
            ]
        };
        for payment in in_every_order(&app, &format!("pi_{status}"), story).await {
            assert_eq!(
                app.payment(&payment).await,
                json!(["captured", 1000, 0, 1000])
            );
            assert_eq!(
                app.open_mismatches(&payment).await,
                json!(["unbooked_money"])
            );
        }
    }

    let payment = "pi_under_review_0";
    app.deliver([converted_dispute(payment, "closed", "won", &[-920, 905])])
        .await;
    assert_eq!(app.payment(payment).await, json!(["captured", 1000, 0, 0]));
    assert_eq!(app.open_mismatches(payment).await, json!([]));
}

#[tokio::test]
async fn a_refund_of_a_cash_balance_is_forwarded_and_books_nothing() {
    let (app, api) = asking("").await;
    let refund = with(
        refund("", "pyr_1", 700),
        json!({"charge": null, "payment_intent": null}),
    );
    api.answer("/v1/refunds/pyr_1", refund.clone());
    api.answer("/v1/refunds", list([refund.clone()]));

    app.deliver([event("refund.created", refund), thin("refund", "pyr_1")])
        .await;
    app.settle_lookups().await;
    reconcile(&app, &["--trust-key"]).await;

    assert_eq!(
        app.db
            .count("outbox WHERE type = 'stripe.refund.created'")
            .await,
        1
    );
    assert_eq!(app.db.count("payments").await, 0);
    assert_nothing_needs_attention(&app).await;
}

fn held_back(payment: &str) -> Value {
    let held = json!({"status": "pending", "pending_reason": "insufficient_funds", "balance_transaction": null});
    with(refund(payment, &format!("re_{payment}"), 300), held)
}

/// Three days later the balance covers the refund.
fn released(payment: &str, changes: Value) -> Value {
    let mut updated = on_day(
        3,
        event("refund.updated", with(held_back(payment), changes)),
    );
    updated["data"]["previous_attributes"] = json!({"balance_transaction": null});
    updated
}

fn total(payment: &str) -> Value {
    event(
        "charge.refunded",
        with(charge(payment, 1000), json!({"amount_refunded": 300})),
    )
}

#[tokio::test]
async fn a_refund_that_stripe_holds_back_is_booked_when_its_money_moves() {
    let app = App::start().await;
    let held = |payment: &str| {
        vec![
            paid(payment, 1000),
            event("refund.created", held_back(payment)),
        ]
    };
    for payment in in_every_order(&app, "pi_held", held).await {
        assert_eq!(app.payment(&payment).await, json!(["captured", 1000, 0, 0]));
    }

    for (name, changes) in [
        ("pi_moved", json!({"balance_transaction": "txn_1"})),
        ("pi_done", json!({"status": "succeeded"})),
    ] {
        let story =
            |payment: &str| [held(payment), vec![released(payment, changes.clone())]].concat();
        for payment in in_every_order(&app, name, story).await {
            assert_eq!(
                app.dated_transfers(&payment).await,
                json!([
                    ["capture", 1000, "2026-01-01"],
                    ["refund", 300, "2026-01-04"]
                ])
            );
        }
    }
    assert_nothing_needs_attention(&app).await;
}

#[tokio::test]
async fn a_total_that_counts_a_held_refund_is_a_mismatch_until_the_refund_ends() {
    let app = App::start().await;
    let counted = |payment: &str| vec![total(payment), event("refund.created", held_back(payment))];
    for payment in in_every_order(&app, "pi_counted", counted).await {
        assert_eq!(
            app.open_mismatches(&payment).await,
            json!(["unbooked_money"])
        );
    }

    let succeeds = |payment: &str| {
        [
            counted(payment),
            vec![released(payment, json!({"status": "succeeded"}))],
        ]
        .concat()
    };
    for payment in in_every_order(&app, "pi_done", succeeds).await {
        assert_eq!(
            app.payment(&payment).await,
            json!(["partially_refunded", 1000, 300, 0])
        );
        assert_eq!(app.open_mismatches(&payment).await, json!([]));
    }

    let failed = with(held_back("pi_counted_0"), json!({"status": "failed"}));
    app.deliver([event("refund.failed", failed)]).await;
    assert_eq!(
        app.payment("pi_counted_0").await,
        json!(["captured", 1000, 0, 0])
    );
}

#[tokio::test]
async fn a_look_up_books_a_held_refund_only_when_it_has_left_the_balance() {
    let (app, api) = asking("").await;
    api.answer(
        "/v1/payment_intents/pi_1",
        intent("pi_1", "succeeded", 1000, 1000),
    );
    api.answer(
        "/v1/charges",
        list([with(charge("pi_1", 1000), json!({"amount_refunded": 300}))]),
    );
    api.answer("/v1/refunds", list([held_back("pi_1")]));
    app.deliver([paid("pi_1", 1000)]).await;
    reconcile(&app, &[]).await;
    assert_eq!(app.payment("pi_1").await, json!(["captured", 1000, 0, 0]));

    let transaction = json!({"id": "txn_1", "created": CREATED + 3 * 86_400});
    api.answer(
        "/v1/refunds",
        list([with(
            held_back("pi_1"),
            json!({"balance_transaction": transaction}),
        )]),
    );
    reconcile(&app, &[]).await;
    assert_eq!(
        app.dated_transfers("pi_1").await[1],
        json!(["refund", 300, "2026-01-04"])
    );
}

#[tokio::test]
async fn withdrawn_currencies_are_booked_with_two_decimals() {
    let app = App::start().await;
    let codes = [
        "ANG", "BGN", "EEK", "HRK", "LTL", "LVL", "MRO", "SLL", "STD", "SVC", "VEF",
    ];
    for code in codes {
        let sale = with(
            charge(&format!("pi_{code}"), 5000),
            json!({"currency": code.to_lowercase()}),
        );
        app.deliver([event("charge.succeeded", sale)]).await;
    }

    let listed = app.cli(&["payments", "list"]).await.success().stdout;
    for code in codes {
        assert_eq!(
            app.payment(&format!("pi_{code}")).await,
            json!(["captured", 5000, 0, 0])
        );
        assert!(
            listed.contains(&format!("50.00 {code}")),
            "{code} in {listed}"
        );
    }
}
