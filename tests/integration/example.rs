//! The example app, which verifies with the official Standard Webhooks library, under faults.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::support::orders::{charge_for, paid_for};
use crate::support::receiver::{Received, Receiver};
use crate::support::shop::Shop;
use crate::support::stripe::{event, intent, paid, refunded, with};
use crate::support::{App, Database};

const ORDERS: usize = 150;
const REFUNDED_AFTER_SHIPPING: usize = 10;

/// The statuses with which the shop has answered.
type Verdicts = Arc<Mutex<HashSet<u16>>>;

/// Stands before the shop, and fails a third of the requests: half of those before the shop has
/// seen them, and half after.
async fn flaky_front(shop: &Shop, http: reqwest::Client, verdicts: Verdicts) -> Receiver {
    let url = shop.url.clone();
    Receiver::start(move |request: Received| {
        let forward = http.post(&url).headers(request.headers).body(request.body);
        let verdicts = verdicts.clone();
        async move {
            if request.number % 6 != 1 {
                let status = forward.send().await.unwrap().status().as_u16();
                verdicts.lock().unwrap().insert(status);
            }
            if request.number % 3 == 1 {
                StatusCode::INTERNAL_SERVER_ERROR
            } else {
                StatusCode::OK
            }
        }
    })
    .await
}

/// Checks that each order's messages came in the order in which they were written.
async fn assert_arrived_in_order(app: &App, front: &Receiver) {
    let mut arrived: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for request in front.all() {
        let message = request.json();
        if message["type"].as_str().unwrap().starts_with("order.") {
            let reference = message["data"]["reference"].to_string();
            arrived.entry(reference).or_default().push(request.id());
        }
    }

    let select = "SELECT payload #> '{data,reference}', array_agg(message_id ORDER BY id)
                  FROM hookledger.outbox WHERE type LIKE 'order.%' GROUP BY 1";
    for row in app.db.rows(select).await.as_array().unwrap() {
        let mut ids = arrived[&row[0].to_string()].clone();
        ids.dedup();
        assert_eq!(json!(ids), row[1], "{}", row[0]);
    }
}

/// Sends an order's messages of this type again, and waits until the shop has had them.
async fn send_again(app: &App, shop: &Shop, reference: &str, message_type: &str) {
    let select = format!(
        "SELECT d.id FROM hookledger.deliveries d JOIN hookledger.outbox o ON o.id = outbox_id
         WHERE type = '{message_type}' AND payload #>> '{{data,reference}}' = '{reference}'"
    );
    let delivery = app.db.rows(&select).await[0].to_string();
    app.cli(&["deliveries", "retry", &delivery]).await.success();
    app.db
        .wait_for_count("deliveries WHERE status = 'pending'", 0)
        .await;
    shop.catch_up(app).await;
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn with_a_flaky_receiver_two_replicas_and_a_kill_each_order_ships_once() {
    let mut app = App::stopped(Database::new().await, "");
    let shop = Shop::start("test").await;
    let verdicts = Verdicts::default();
    let front = flaky_front(&shop, app.http.clone(), verdicts.clone()).await;
    let quick_retries = format!(
        "events = ['*']\nconcurrency = 8\nretry = {:?}",
        ["10ms"; 30]
    );
    app.configure(&front.destination("app", &quick_retries));
    app.serve(&[]).await;
    let doomed = app.replica(&["--role", "worker"]).await;

    // Starting the shop's command for each order would take most of the test's time.
    let to_ship: Vec<String> = (0..ORDERS).map(|n| format!("o{n:03}")).collect();
    let rows = to_ship.join("'), ('");
    shop.rows(&format!("INSERT INTO orders (id) VALUES ('{rows}')"))
        .await;
    for reference in &to_ship {
        app.expect_order(reference, 1000).await;
    }
    for reference in ["short", "euros", "refunded-first"] {
        shop.place_order(&app, reference, 1000).await;
    }

    let in_euros = with(
        charge_for("euros", "pi_euros", 1000),
        json!({"currency": "eur"}),
    );
    let mut events = vec![
        paid_for("short", "pi_short", 900),
        event("charge.succeeded", in_euros),
        refunded("pi_refunded_first", "re_1", 1000),
    ];
    events.extend((0..ORDERS).map(|n| paid_for(&to_ship[n], &format!("pi_{n}"), 1000)));
    app.flood(events.iter().map(Value::to_string)).await;

    let mut later = vec![paid_for("refunded-first", "pi_refunded_first", 1000)];
    for n in 0..ORDERS / 3 {
        later.extend(["re_a", "re_b"].map(|id| refunded(&format!("pi_{n}"), id, 100)));
    }
    let kill = async {
        front.wait_for(ORDERS).await;
        doomed.kill();
    };
    tokio::join!(app.flood(later.iter().map(Value::to_string)), kill);
    shop.catch_up(&app).await;
    assert_eq!(shop.shipments().await, to_ship);

    let rest_refunded =
        (0..REFUNDED_AFTER_SHIPPING).map(|n| refunded(&format!("pi_{n}"), "re_c", 800));
    app.deliver(rest_refunded).await;
    app.deliver([paid_for(&to_ship[ORDERS - 1], "pi_second", 1000)])
        .await;
    shop.catch_up(&app).await;

    let answers = verdicts.lock().unwrap().clone();
    assert_eq!(
        answers,
        HashSet::from([204]),
        "the official library accepts every delivery"
    );
    assert_arrived_in_order(&app, &front).await;
    assert_eq!(shop.shipments().await, to_ship);
    assert_eq!(
        shop.rows("SELECT status, count(*) FROM reviews GROUP BY 1")
            .await,
        json!([["refunded", REFUNDED_AFTER_SHIPPING]])
    );
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_message_that_comes_again_after_a_newer_one_ships_nothing_and_undoes_nothing() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    shop.place_order(&app, "o1", 1000).await;
    for change in [paid_for("o1", "pi_1", 1000), refunded("pi_1", "re_1", 1000)] {
        app.deliver([change]).await;
        shop.catch_up(&app).await;
    }

    // An operator cannot send a withdrawn message again, but the network can still hold one.
    app.db
        .execute("UPDATE hookledger.messages SET withdrawn = false")
        .await;
    send_again(&app, &shop, "o1", "order.paid").await;
    assert_eq!(
        shop.rows("SELECT * FROM reviews").await,
        json!([["o1", "refunded"]])
    );

    // As if the shop had never had it.
    shop.rows("DELETE FROM shipments").await;
    send_again(&app, &shop, "o1", "order.paid").await;
    assert!(shop.shipments().await.is_empty());
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn an_order_that_is_paid_again_after_a_refund_ships_once_and_needs_no_review() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    shop.place_order(&app, "o1", 1000).await;

    for (change, reviews) in [
        (paid_for("o1", "pi_1", 1000), json!([])),
        (refunded("pi_1", "re_1", 1000), json!([["o1", "refunded"]])),
        (paid_for("o1", "pi_2", 1000), json!([])),
    ] {
        app.deliver([change]).await;
        shop.catch_up(&app).await;
        assert_eq!(shop.rows("SELECT * FROM reviews").await, reviews);
        assert_eq!(shop.shipments().await, ["o1"]);
    }
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn an_order_ships_if_it_is_placed_after_its_payment_or_named_only_later() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    let placed_late = "주문/7?";
    shop.place_order(&app, "o1", 1000).await;
    app.deliver([paid("pi_1", 1000), paid_for(placed_late, "pi_2", 1000)])
        .await;
    shop.catch_up(&app).await;
    assert!(shop.shipments().await.is_empty());

    let session = json!({
        "object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "o1",
    });
    app.deliver([event("checkout.session.completed", session)])
        .await;
    shop.place_order(&app, placed_late, 1000).await;
    shop.catch_up(&app).await;

    assert_eq!(shop.shipments().await, ["o1", placed_late]);
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_shipped_order_whose_payment_turns_out_to_be_anothers_is_up_for_review() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    shop.place_order(&app, "o1", 1000).await;
    shop.place_order(&app, "o2", 1000).await;
    app.deliver([paid_for("o1", "pi_1", 1000)]).await;
    shop.catch_up(&app).await;

    let metadata = json!({"metadata": {"order_id": "o2"}});
    let corrected = with(intent("pi_1", "succeeded", 1000, 1000), metadata);
    app.deliver([event("payment_intent.succeeded", corrected)])
        .await;
    shop.catch_up(&app).await;

    assert_eq!(
        app.order_messages("o1").await,
        json!(["order.paid", "order.unpaid"])
    );
    assert_eq!(shop.shipments().await, ["o1", "o2"]);
    assert_eq!(
        shop.rows("SELECT * FROM reviews").await,
        json!([["o1", "open"]])
    );
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_paid_test_order_ships_no_live_order_of_the_same_reference() {
    let shop = Shop::start("live").await;
    let app = App::with(&shop.destination()).await;
    shop.place_order(&app, "o1", 1000).await;
    app.expect_order("o1", 1000).await;

    app.deliver([paid_for("o1", "pi_1", 1000)]).await;
    shop.catch_up(&app).await;

    assert_eq!(app.order_messages("o1").await, json!(["order.paid"]));
    assert!(shop.shipments().await.is_empty());
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_message_without_a_signature_ships_nothing() {
    let shop = Shop::start("test").await;
    let app = App::with(&shop.destination()).await;
    shop.place_order(&app, "o1", 1000).await;

    let order = json!({"mode": "test", "reference": "o1", "status": "paid", "revision": 1});
    let message = json!({"type": "order.paid", "data": order});
    let answer = app
        .http
        .post(&shop.url)
        .json(&message)
        .send()
        .await
        .unwrap();

    assert_eq!(answer.status(), 401);
    assert!(shop.shipments().await.is_empty());
}
