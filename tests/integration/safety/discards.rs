//! What the app hears is safe to act on: nothing that a discarded event made up, and revisions that only rise.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::StatusCode;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::orders::paid_for;
use crate::support::receiver::Receiver;
use crate::support::shop::Shop;
use crate::support::stripe::{event, intent, paid, refunded, with};

/// `[type, reference, captured, refunded]` of each message.
fn states(messages: impl IntoIterator<Item = Value>) -> Value {
    let state = |message: Value| {
        let data = &message["data"];
        json!([
            message["type"],
            data["reference"],
            data["captured"],
            data["refunded"]
        ])
    };
    messages.into_iter().map(state).collect()
}

/// What a paused destination gets once these events are booked and some are discarded in turn. The feed must agree.
async fn heard_after_discarding(discarded: &str, events: Vec<Value>) -> Value {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    app.deliver(events).await;
    app.db
        .wait_for_count(
            "deliveries",
            app.db.count("outbox WHERE payment_id IS NOT NULL").await,
        )
        .await;

    for event in discarded.split(' ') {
        app.cli(&["events", "discard", event]).await.success();
    }
    app.cli(&["deliveries", "resume", "app"]).await.success();

    let pulled = app.feed("types=payment.*").await["messages"]
        .as_array()
        .unwrap()
        .clone();
    let pushed = states(
        receiver
            .wait_for(pulled.len())
            .await
            .iter()
            .map(|request| request.json()),
    );
    app.db
        .wait_for_count("deliveries WHERE status = 'pending'", 0)
        .await;
    assert_eq!(
        (&pushed, receiver.all().len()),
        (&states(pulled.clone()), pulled.len())
    );
    pushed
}

fn succeeded_for(order: &str, amount: i64) -> Value {
    let paid = with(
        intent("pi_1", "succeeded", amount, amount),
        json!({"metadata": {"order_id": order}}),
    );
    event("payment_intent.succeeded", paid)
}

#[tokio::test]
async fn a_forged_capture_never_reaches_an_app_that_was_down() {
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = is_up.clone();
    let receiver = Receiver::start(move |_| {
        std::future::ready(if answers.load(SeqCst) {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        })
    })
    .await;
    let app = App::with(&receiver.destination("app", "retry = ['1d']")).await;
    app.deliver([paid_for("o1", "pi_forged", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 1)
        .await;

    is_up.store(true, SeqCst);
    assert_eq!(
        app.json(&["events", "discard", "1"]).await["deliveries_canceled"],
        1
    );

    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    assert_eq!(receiver.types()[1..], ["payment.capture_reversed"]);
    assert_eq!(
        app.json(&["deliveries", "retry", "1"]).await["deliveries_queued"],
        0
    );
    assert_eq!(
        app.db.count("deliveries WHERE status = 'canceled'").await,
        1
    );
    assert_eq!(
        app.db
            .rows("SELECT type FROM hookledger.outbox WHERE withdrawn")
            .await,
        json!(["payment.captured"])
    );
}

#[tokio::test]
async fn what_the_app_has_heard_is_reversed() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.deliver([paid("pi_forged", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;

    app.cli(&["events", "discard", "1"]).await.success();

    receiver.wait_for(2).await;
    assert_eq!(
        receiver.types(),
        ["payment.captured", "payment.capture_reversed"]
    );
}

#[tokio::test]
async fn a_sale_that_another_event_proves_too_is_still_announced() {
    let events = vec![paid_for("o1", "pi_1", 100), succeeded_for("o1", 100)];
    assert_eq!(
        heard_after_discarding("1", events).await,
        json!([["payment.captured", "o1", 100, 0]])
    );
}

#[tokio::test]
async fn a_sale_goes_out_without_the_order_or_the_amount_that_a_forgery_gave_it() {
    let wrong_order = vec![paid_for("forged", "pi_1", 100), succeeded_for("o1", 100)];
    assert_eq!(
        heard_after_discarding("1", wrong_order).await,
        json!([
            ["payment.captured", "o1", 100, 0],
            ["payment.updated", "o1", 100, 0]
        ])
    );

    let too_much = vec![succeeded_for("o1", 9999), succeeded_for("o1", 100)];
    assert_eq!(
        heard_after_discarding("1", too_much).await,
        json!([
            ["payment.captured", "o1", 100, 0],
            ["payment.capture_reversed", "o1", 100, 0]
        ])
    );
}

#[tokio::test]
async fn a_later_message_does_not_carry_the_forged_money_either() {
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "o1"});
    let heard = heard_after_discarding(
        "1",
        vec![
            paid("pi_1", 100),
            event("checkout.session.completed", session),
        ],
    )
    .await;
    assert_eq!(
        heard,
        json!([
            ["payment.updated", "o1", 0, 0],
            ["payment.capture_reversed", "o1", 0, 0]
        ])
    );
}

#[tokio::test]
async fn a_forged_refund_is_withdrawn_and_the_honest_ones_around_it_are_not() {
    let refunds = [("re_1", 10), ("re_forged", 50), ("re_2", 20)]
        .map(|(id, amount)| refunded("pi_1", id, amount));
    let heard = heard_after_discarding("3", [&[paid("pi_1", 100)], &refunds[..]].concat()).await;
    assert_eq!(
        heard,
        json!([
            ["payment.captured", null, 100, 0],
            ["payment.refunded", null, 100, 10],
            ["payment.refunded", null, 100, 30],
            ["payment.refund_reversed", null, 100, 30]
        ])
    );
}

#[tokio::test]
async fn a_forged_refund_leaves_no_total_that_was_never_true() {
    let refunds = [("re_forged", 1), ("re_1", 10), ("re_2", 20)]
        .map(|(id, amount)| refunded("pi_1", id, amount));
    let heard = heard_after_discarding("2", [&[paid("pi_1", 100)], &refunds[..]].concat()).await;
    assert_eq!(
        heard,
        json!([
            ["payment.captured", null, 100, 0],
            ["payment.refunded", null, 100, 30],
            ["payment.refunded", null, 100, 30],
            ["payment.refund_reversed", null, 100, 30]
        ])
    );
}

#[tokio::test]
async fn a_forged_sale_is_withdrawn_in_whichever_order_its_events_are_discarded() {
    for order in ["1 2 3", "3 2 1", "2 1 3"] {
        let events = vec![
            paid_for("x", "pi_1", 100),
            succeeded_for("x", 100),
            succeeded_for("y", 150),
        ];
        let heard = heard_after_discarding(order, events).await;

        let is_empty_reversal =
            |message: &Value| *message == json!(["payment.capture_reversed", null, 0, 0]);
        assert!(
            heard.as_array().unwrap().iter().all(is_empty_reversal),
            "{order}: {heard}"
        );
    }
}

#[tokio::test]
async fn an_honest_capture_and_refund_outlive_a_forgery_before_them() {
    let created = with(
        intent("pi_1", "requires_confirmation", 100, 0),
        json!({"metadata": {"order_id": "forged"}}),
    );
    let events = vec![
        event("payment_intent.created", created),
        event(
            "payment_intent.amount_capturable_updated",
            intent("pi_1", "requires_capture", 100, 0),
        ),
        paid("pi_1", 100),
        refunded("pi_1", "re_1", 10),
    ];
    let types = [
        "payment.authorized",
        "payment.captured",
        "payment.refunded",
        "payment.updated",
    ];
    assert_eq!(
        heard_after_discarding("1", events).await,
        json!(types.map(|kind| json!([kind, null, 100, 10])))
    );
}

#[tokio::test]
async fn a_forgery_announces_no_sale_that_was_booked_as_history() {
    let mut app = App::with("endpoints.shop.announce_from = 2099-01-01T00:00:00Z").await;
    app.deliver([succeeded_for("o1", 100)]).await;
    app.configure("");
    app.serve(&[]).await;
    app.deliver([succeeded_for("o1", 9999)]).await;
    assert_eq!(
        app.db.count("outbox WHERE type = 'payment.captured'").await,
        1
    );

    app.cli(&["events", "discard", "2"]).await.success();

    assert_eq!(
        app.feed("types=payment.captured").await["messages"],
        json!([])
    );
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn the_example_app_ships_an_honest_sale_after_a_forgery_that_it_never_heard_of() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    app.deliver([paid_for("o1", "pi_1", 100)]).await;
    shop.place_order(&app, "o1", 100).await;
    app.cli(&["events", "discard", "1"]).await.success();
    app.cli(&["deliveries", "resume", "app"]).await.success();
    shop.catch_up(&app).await;
    assert!(shop.shipments().await.is_empty());

    app.deliver([succeeded_for("o1", 100)]).await;

    shop.catch_up(&app).await;
    assert_eq!(shop.shipments().await, ["o1"]);
}

async fn assert_revisions_rise(app: &App, types: Value) {
    assert_eq!(app.milestones().await, types);
    let revisions = "SELECT (payload #> '{data,revision}')::bigint FROM hookledger.outbox WHERE payment_id IS NOT NULL ORDER BY id";
    let revisions: Vec<i64> = serde_json::from_value(app.db.rows(revisions).await).unwrap();
    assert!(
        revisions
            .iter()
            .tuple_windows()
            .all(|(earlier, later)| earlier < later),
        "{revisions:?}"
    );
    assert_eq!(
        app.db
            .rows("SELECT revision FROM hookledger.payments")
            .await,
        json!([revisions.last()])
    );
}

#[tokio::test]
async fn each_message_of_one_change_has_a_revision_of_its_own() {
    let app = App::start().await;
    app.deliver([refunded("pi_1", "re_1", 40), paid("pi_1", 100)])
        .await;
    assert_revisions_rise(&app, json!(["payment.captured", "payment.refunded"])).await;
}

#[tokio::test]
async fn revisions_rise_across_a_discard_that_overtakes_a_worker() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    // The worker has begun its transaction, and has yet to lock the payment.
    let gate = app.db.shut_gate("BEFORE INSERT ON hookledger.claims").await;
    assert_eq!(
        app.post("shop", succeeded_for("o1", 100).to_string()).await,
        200
    );
    gate.reached().await;

    app.cli(&["events", "discard", "1"]).await.success();
    gate.open().await;
    app.settle().await;

    assert_revisions_rise(
        &app,
        json!([
            "payment.captured",
            "payment.capture_reversed",
            "payment.captured"
        ]),
    )
    .await;
}
