//! What the app hears of an order, and what it is spared.

use hookledger::testkit::provider::StoryName;
use serde_json::json;

use crate::support::orders::{charge_for, paid_for};
use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::stripe::{event, refund, refunded, with};
use crate::support::{App, Database};

async fn with_app() -> (App, Receiver) {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "events = ['order.*']")).await;
    (app, receiver)
}

#[tokio::test]
async fn order_paid_carries_the_views_columns_and_goes_only_to_who_asks_for_it() {
    let (orders, payments) = (Receiver::accepting().await, Receiver::accepting().await);
    let app = App::with(
        &(orders.destination("app", "events = ['order.paid']") + &payments.destination("old", "")),
    )
    .await;
    app.expect_order("order-1", 1250).await;
    app.deliver([
        paid_for("order-1", "pi_1", 1250),
        refunded("pi_1", "re_1", 250),
    ])
    .await;

    let message = orders.wait_for(1).await[0].json();
    assert_eq!(
        message,
        json!({
            "type": "order.paid", "timestamp": "2026-01-01T00:00:00Z",
            "data": {
                "mode": "test", "reference": "order-1", "status": "paid", "currency": "USD", "amount": 1250,
                "captured": 1250, "refunded": 0, "disputed": 0, "revision": message["data"]["revision"], "cause": "webhook",
            },
        })
    );
    assert_eq!(app.order("order-1").await, json!(["paid", 1250, 250, 0]));
    payments.wait_for(2).await;
    assert_eq!(payments.types(), ["payment.captured", "payment.refunded"]);
}

#[tokio::test]
async fn an_app_that_was_down_ships_nothing_that_was_refunded_meanwhile() {
    let (app, receiver) = with_app().await;
    app.cli(&["deliveries", "pause", "app"]).await.success();
    for reference in ["order-refunded", "order-kept"] {
        app.expect_order(reference, 1000).await;
        app.deliver([paid_for(reference, &format!("pi_{reference}"), 1000)])
            .await;
    }
    app.db.wait_for_count("deliveries", 2).await;
    app.deliver([refunded("pi_order-refunded", "re_1", 1000)])
        .await;
    assert_eq!(
        app.order_types_in_feed().await,
        ["order.paid", "order.refunded"]
    );

    app.cli(&["deliveries", "resume", "app"]).await.success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    let mut heard: Vec<String> = receiver
        .all()
        .iter()
        .map(|request| {
            format!(
                "{} {}",
                request.json()["type"],
                request.json()["data"]["reference"]
            )
        })
        .collect();
    heard.sort();
    assert_eq!(
        heard,
        [
            r#""order.paid" "order-kept""#,
            r#""order.refunded" "order-refunded""#
        ]
    );
    assert_eq!(
        app.db
            .rows("SELECT last_error FROM hookledger.deliveries WHERE status = 'canceled'")
            .await,
        json!(["its order is no longer paid"])
    );

    // Nor does anyone get it by sending old messages again.
    app.cli(&[
        "deliveries",
        "backfill",
        "--destination=app",
        "--since=1d",
        "--yes",
    ])
    .await
    .success();
    assert_eq!(
        app.db.count("deliveries WHERE status <> 'canceled'").await,
        2
    );
}

#[tokio::test]
async fn an_order_paid_that_waits_for_its_retry_is_withdrawn_and_frees_its_lane() {
    let receiver = Receiver::start(async |request| match request.json()["type"].as_str() {
        Some("order.paid") => axum::http::StatusCode::INTERNAL_SERVER_ERROR,
        _ => axum::http::StatusCode::OK,
    })
    .await;
    let app = App::with(&receiver.destination("app", "events = ['order.*']\nretry = ['1d']")).await;
    app.expect_order("order-1", 1000).await;
    app.deliver([paid_for("order-1", "pi_1", 1000)]).await;
    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 1)
        .await;

    app.deliver([refunded("pi_1", "re_1", 1000)]).await;
    receiver.wait_for(2).await;
    assert_eq!(receiver.types(), ["order.paid", "order.refunded"]);
}

#[tokio::test]
async fn order_paid_goes_out_again_only_after_the_order_has_stopped_being_paid() {
    let (app, receiver) = with_app().await;
    app.expect_order("order-1", 1000).await;
    let failed = with(refund("pi_2", "re_1", 400), json!({"status": "failed"}));
    let steps = [
        paid_for("order-1", "pi_1", 600),
        paid_for("order-1", "pi_2", 400),
        refunded("pi_2", "re_1", 400),
        event("refund.failed", failed),
        refunded("pi_1", "re_2", 100),
    ];
    for (count, step) in (1..).zip(steps) {
        app.deliver([step]).await;
        receiver.wait_for(count).await;
    }

    assert_eq!(
        receiver.types(),
        [
            "order.updated",
            "order.paid",
            "order.unpaid",
            "order.paid",
            "order.updated"
        ]
    );
    let all = receiver.all();
    assert_ne!(all[1].id(), all[3].id());
    let revisions = all
        .iter()
        .map(|request| request.json()["data"]["revision"].as_i64());
    assert!(revisions.is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test]
async fn an_order_that_is_paid_and_refunded_in_one_batch_is_never_announced_as_paid() {
    let mut app = App::stopped(Database::new().await, "");
    app.serve(&["--role=intake"]).await;
    app.expect_order("order-1", 1000).await;
    for step in [
        paid_for("order-1", "pi_1", 1000),
        refunded("pi_1", "re_1", 1000),
    ] {
        assert_eq!(app.post("shop", step.to_string()).await, 200);
    }

    app.serve(&[]).await;
    app.settle().await;
    assert_eq!(
        app.order_messages("order-1").await,
        json!(["order.refunded"])
    );
}

#[tokio::test]
async fn a_sale_from_before_hookledger_pays_its_order_in_silence_whichever_comes_first() {
    let app = App::start().await;
    // The event of a refund only shows its sale, which is older than the installation.
    let old_sale = |reference: &str| {
        let charge = charge_for(reference, &format!("pi_{reference}"), 1000);
        with(
            event(
                "charge.refunded",
                with(charge, json!({"amount_refunded": 100})),
            ),
            json!({"created": crate::support::now()}),
        )
    };
    app.expect_order("first", 1000).await;
    app.deliver([old_sale("first"), old_sale("later")]).await;
    app.expect_order("later", 1000).await;

    for reference in ["first", "later"] {
        assert_eq!(app.order(reference).await, json!(["paid", 1000, 100, 0]));
        // A second payment is a mismatch, and no reason to ship again.
        app.deliver([paid_for(reference, &format!("pi_again_{reference}"), 1000)])
            .await;
        assert_eq!(app.open_mismatches(reference).await, json!(["paid_twice"]));
    }
    assert_eq!(app.db.count("outbox WHERE type = 'order.paid'").await, 0);

    // The sale's own webhook makes it news, however old it is.
    app.deliver([paid_for("first", "pi_first", 1000)]).await;
    assert_eq!(
        app.db
            .rows("SELECT payment_id FROM hookledger.outbox WHERE type = 'order.paid'")
            .await,
        json!(["first"])
    );
}

#[tokio::test]
async fn announce_from_keeps_the_orders_of_the_old_handler_from_the_app() {
    let app = App::with("endpoints.shop.announce_from = 2026-06-01T00:00:00Z").await;
    app.expect_order("first", 1000).await;
    app.deliver([
        paid_for("first", "pi_1", 1000),
        paid_for("later", "pi_2", 1000),
    ])
    .await;
    app.expect_order("later", 1000).await;

    assert_eq!(app.db.count("orders WHERE status = 'paid'").await, 2);
    assert_eq!(app.db.count("outbox").await, 0);
    let shown = app.cli(&["orders", "show", "first"]).await.success().stdout;
    assert!(shown.contains("no order.paid was sent"), "{shown}");
}

#[tokio::test]
async fn reconciliation_pays_the_order_of_a_lost_webhook_unless_it_is_told_to_keep_quiet() {
    for (flags, messages) in [
        (&[][..], json!(["order.paid"])),
        (&["--no-emit"], json!([])),
    ] {
        let mut provider = Provider::start().await;
        let app = provider.app(SERVED_FOR_YEARS).await;
        let story = provider.story(StoryName::Paid);
        provider.record(&story, Default::default());
        let terms = json!({"currency": story.truth().currency, "amount": story.amount});
        app.put_order(&story.reference, terms).await;

        app.cli(&[&["reconcile", "--endpoint=shop", "--since=7d"], flags].concat())
            .await
            .success();
        assert_eq!(app.order(&story.reference).await[0], "paid");
        assert_eq!(app.order_messages(&story.reference).await, messages);
    }
}

#[tokio::test]
async fn an_order_that_is_paid_again_after_a_restore_has_the_same_message_id() {
    let mut ids = Vec::new();
    for amounts in [&[1000][..], &[400, 600]] {
        let app = App::start().await;
        app.expect_order("order-1", 1000).await;
        app.deliver(
            amounts
                .iter()
                .map(|amount| paid_for("order-1", &format!("pi_{amount}"), *amount)),
        )
        .await;
        ids.push(app.feed("types=order.paid").await["messages"][0]["id"].clone());
    }
    assert!(ids[0].is_string());
    assert_eq!(ids[0], ids[1]);
}

#[tokio::test]
async fn a_payment_and_refund_that_a_restore_books_together_leave_the_next_order_paid_its_own_id() {
    let first_try = || {
        [
            paid_for("order-1", "pi_1", 1000),
            refunded("pi_1", "re_1", 1000),
        ]
    };
    let (original, restored) = (App::start().await, App::start().await);
    original.expect_order("order-1", 1000).await;
    original.deliver(first_try()).await;
    restored.deliver(first_try()).await;
    restored.expect_order("order-1", 1000).await;

    let mut ids = Vec::new();
    for app in [original, restored] {
        app.deliver([paid_for("order-1", "pi_2", 1000)]).await;
        ids.push(app.whole_feed("order.paid").await[0]["id"].clone());
    }
    assert_eq!(ids[0], ids[1]);
}

#[tokio::test]
async fn an_order_that_was_never_paid_is_never_announced_as_refunded() {
    let app = App::start().await;
    app.expect_order("order-1", 1000).await;
    for payment in ["pi_1", "pi_2"] {
        app.deliver([
            paid_for("order-1", payment, 600),
            refunded(payment, "re_1", 600),
        ])
        .await;
    }
    assert_eq!(
        app.order("order-1").await,
        json!(["refunded", 1200, 1200, 0])
    );
    assert_eq!(
        app.order_messages("order-1").await,
        json!(vec!["order.updated"; 4])
    );
}
