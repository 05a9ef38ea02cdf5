//! Paddle's odd corners.

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::{Scripted, orders_of};
use crate::support::dialects::signed;

const LIVE: &str = "mode = 'live'\n";
const BILLED_AT: &str = "2026-03-02T10:00:00Z";
const PAID_AT: &str = "2026-03-20T10:00:00Z";

/// An invoice in USD, with a bank transfer for each of `received`.
fn invoice(id: &str, status: &str, grand_total: i64, received: &[i64]) -> Value {
    let transfer = |(number, amount): (usize, &i64)| {
        json!({
            "payment_attempt_id": format!("attempt-{number}"), "status": "captured", "amount": amount.to_string(),
            "method_details": {"type": "wire_transfer"}, "captured_at": PAID_AT,
        })
    };
    json!({
        "id": id, "status": status, "collection_mode": "manual", "currency_code": "USD", "billed_at": BILLED_AT,
        "details": {"totals": {"grand_total": grand_total.to_string()}},
        "payments": received.iter().enumerate().map(transfer).collect::<Vec<_>>(),
        "created_at": BILLED_AT, "updated_at": PAID_AT,
    })
}

fn credit(transaction: &str, total: i64) -> Value {
    json!({
        "id": format!("adj_{transaction}"), "action": "credit", "status": "approved", "transaction_id": transaction,
        "currency_code": "USD", "totals": {"total": total.to_string()}, "created_at": BILLED_AT, "updated_at": BILLED_AT,
    })
}

fn event(event_type: &str, data: Value) -> Value {
    let id = format!("evt_{}", crate::support::unique_number());
    json!({"event_id": id, "event_type": event_type, "occurred_at": PAID_AT, "data": data})
}

fn page(data: Value) -> Value {
    json!({"data": data, "meta": {"pagination": {"has_more": false}}})
}

async fn deliver(app: &App, event: &Value) {
    assert_eq!(app.post_as(Dialect::Paddle, "", event).await, 200);
    app.settle_lookups().await;
}

#[tokio::test]
async fn a_simulated_sale_is_a_test_event() {
    let mut simulated = event(
        "transaction.completed",
        invoice("txn_1", "completed", 65215, &[65215]),
    );
    simulated["event_id"] = "ntfsimevt_01j9yq3yt7b418zwfs5pzsefqs".into();

    let mut app = App::of(Dialect::Paddle, LIVE).await;
    deliver(&app, &simulated).await;
    assert_eq!(
        app.db
            .rows("SELECT status, outcome FROM hookledger.outcomes")
            .await,
        json!([["succeeded", "wrong_mode"]])
    );
    assert_eq!(
        app.db.count("ledger_transfers").await + app.db.count("outbox").await,
        0
    );

    app.serve_as(Dialect::Paddle, "").await;
    deliver(&app, &simulated).await;
    assert_eq!(app.transfers().await, json!([["capture", 65215]]));
}

#[tokio::test]
async fn the_simulators_story_leaves_nothing_on_a_live_endpoint_in_any_order() {
    let app = App::of(Dialect::Paddle, LIVE).await;
    for (index, order) in (0..).zip(orders_of(2)) {
        let story = Dialect::Paddle
            .story(StoryName::Simulated, 1, index)
            .unwrap();
        let webhooks = Dialect::Paddle.render(&story).webhooks;
        for position in order {
            let answer = app
                .request(signed(Dialect::Paddle, &webhooks[position]))
                .send()
                .await
                .unwrap();
            assert_eq!(answer.status(), 200);
        }
    }
    app.settle().await;
    assert_eq!(
        app.db.count("outcomes WHERE outcome = 'wrong_mode'").await,
        4
    );
    assert_eq!(
        app.db.count("payments").await + app.db.count("outbox").await,
        0
    );
}

#[tokio::test]
async fn a_credited_invoice_books_what_was_transferred_on_the_day_of_the_transfer() {
    let app = App::of(Dialect::Paddle, LIVE).await;
    for (number, order) in orders_of(3).into_iter().enumerate() {
        let id = format!("txn_{number}");
        let events = [
            event("transaction.billed", invoice(&id, "billed", 10000, &[])),
            event("adjustment.created", credit(&id, 2000)),
            event(
                "transaction.completed",
                invoice(&id, "completed", 8000, &[8000]),
            ),
        ];
        for position in order {
            deliver(&app, &events[position]).await;
        }
        assert_eq!(
            app.dated_transfers(&id).await,
            json!([["capture", 8000, "2026-03-20"]])
        );
    }
    assert_eq!(app.db.count("mismatches").await, 0);
}

#[tokio::test]
async fn a_part_payment_shows_in_a_mismatch_until_the_invoice_is_paid() {
    let app = App::of(Dialect::Paddle, LIVE).await;
    for order in orders_of(2) {
        let id = format!("txn_{}", order[0]);
        let events = [
            event(
                "transaction.updated",
                invoice(&id, "billed", 10000, &[4000]),
            ),
            event(
                "transaction.completed",
                invoice(&id, "completed", 10000, &[4000, 6000]),
            ),
        ];
        deliver(&app, &events[order[0]]).await;
        if order[0] == 0 {
            assert_eq!(app.unbooked(&id).await["captured"], 4000);
        }
        deliver(&app, &events[order[1]]).await;
        assert_eq!(app.payment(&id).await, json!(["captured", 10000, 0, 0]));
        assert_eq!(app.open_mismatches(&id).await, json!([]));
    }
}

#[tokio::test]
async fn payments_that_the_total_does_not_explain_open_a_mismatch() {
    let app = App::of(Dialect::Paddle, LIVE).await;
    deliver(
        &app,
        &event(
            "transaction.completed",
            invoice("overpaid", "completed", 10000, &[10000, 500]),
        ),
    )
    .await;
    assert_eq!(
        app.payment("overpaid").await,
        json!(["captured", 10000, 0, 0])
    );
    assert_eq!(app.unbooked("overpaid").await["captured"], 10500);

    deliver(
        &app,
        &event(
            "transaction.canceled",
            invoice("canceled", "canceled", 10000, &[4000]),
        ),
    )
    .await;
    assert_eq!(app.payment("canceled").await, json!(["canceled", 0, 0, 0]));
    assert_eq!(app.unbooked("canceled").await["captured"], 4000);
}

#[tokio::test]
async fn an_old_invoice_that_is_first_seen_as_it_is_revised_is_no_new_sale() {
    let app = App::of(
        Dialect::Paddle,
        &format!("{LIVE}announce_from = 2026-03-10T00:00:00Z"),
    )
    .await;
    let mut revised = invoice("txn_1", "completed", 10000, &[]);
    revised["revised_at"] = PAID_AT.into();
    deliver(&app, &event("transaction.revised", revised)).await;
    assert_eq!(
        app.dated_transfers("txn_1").await,
        json!([["capture", 10000, "2026-03-02"]])
    );
    assert_eq!(
        app.db.count("outbox WHERE type = 'payment.captured'").await,
        0
    );
}

#[tokio::test]
async fn what_is_in_no_list_opens_a_mismatch_if_it_may_move_money() {
    let app = App::of(Dialect::Paddle, LIVE).await;
    deliver(
        &app,
        &event(
            "payout.paid",
            json!({"id": "pay_1", "status": "paid", "amount": "90000", "currency_code": "USD"}),
        ),
    )
    .await;
    deliver(
        &app,
        &event("checkout_domain.created", json!({"id": "dom_1"})),
    )
    .await;
    assert_eq!(app.db.count("mismatches").await, 0);

    deliver(
        &app,
        &event("reserve.held", json!({"id": "rsv_1", "amount": "500"})),
    )
    .await;
    assert_eq!(
        app.open_mismatches("rsv_1").await,
        json!(["unbooked_money"])
    );

    let mut write_off = credit("txn_1", 500);
    write_off["action"] = "write_off".into();
    deliver(&app, &event("adjustment.created", write_off)).await;
    assert_eq!(
        app.open_mismatches("txn_1").await,
        json!(["unknown_status"])
    );
}

#[tokio::test]
async fn a_listed_event_that_the_destination_never_subscribed_to_is_not_recovered() {
    let api = Scripted::start().await;
    let sale = invoice("txn_1", "completed", 1000, &[1000]);
    let customer = json!({"id": "ctm_1", "email": "buyer@example.com"});
    api.answer("/adjustments", page(json!([])));
    api.answer("/transactions", page(json!([sale])));
    api.answer("/transactions/txn_1", json!({"data": sale}));
    api.answer(
        "/events",
        page(json!([
            event("customer.created", customer),
            event("transaction.completed", sale)
        ])),
    );
    let app = App::of(Dialect::Paddle, &api.api("off")).await;

    app.cli(&["reconcile", "--endpoint=other", "--since=2026-03-01"])
        .await
        .success();

    let recovered = app
        .db
        .rows("SELECT event_type FROM hookledger.inbox WHERE source = 'recovered'")
        .await;
    assert_eq!(recovered, json!(["transaction.completed"]));
    assert_eq!(app.transfers().await, json!([["capture", 1000]]));
}

#[tokio::test]
async fn until_leaves_out_what_came_later() {
    let api = Scripted::start().await;
    let sale = invoice("txn_1", "completed", 1000, &[1000]);
    api.answer("/adjustments", page(json!([credit("txn_1", 100)])));
    api.answer(
        "/events",
        page(json!([event("transaction.completed", sale.clone())])),
    );
    api.answer("/transactions/txn_1", json!({"data": sale}));
    api.answer_with("/transactions", move |query| {
        let is_listed = query
            .get("created_at[LTE]")
            .is_none_or(|until| BILLED_AT <= until.as_str());
        (200, page(if is_listed { json!([sale]) } else { json!([]) }))
    });
    let app = App::of(Dialect::Paddle, &api.api("off")).await;

    let january = [
        "reconcile",
        "--endpoint=other",
        "--since=2026-01-01",
        "--until=2026-02-01",
        "--trust-key",
    ];
    app.cli(&january).await.success();

    assert_eq!(app.db.count("inbox").await, 0);
}
