//! The example app, which verifies with the official Standard Webhooks library, under faults.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::support::receiver::{Received, Receiver};
use crate::support::shop::Shop;
use crate::support::stripe::{charge, event, intent, paid, refunded, with};
use crate::support::{App, Database};

const ORDERS: usize = 150;

fn pays(payment: &str, order: usize, changes: Value) -> Value {
    event(
        "charge.succeeded",
        with(
            with(
                charge(payment, 1000),
                json!({"metadata": {"order_id": format!("o{order}")}}),
            ),
            changes,
        ),
    )
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn with_a_flaky_receiver_two_replicas_and_a_kill_each_order_ships_once() {
    let mut app = App::stopped(Database::new().await, "");
    let shop = Shop::start("stripe:default:test").await;
    let orders: Vec<_> = (0..ORDERS + 3)
        .map(|n| format!("('o{n}', 1000, 'USD')"))
        .collect();
    shop.rows(&format!("INSERT INTO orders VALUES {}", orders.join(",")))
        .await;

    // A third of the requests fail: half of those before the app has seen them, half after.
    let (verdicts, http) = (Arc::new(Mutex::new(HashSet::new())), app.http.clone());
    let (seen, url) = (verdicts.clone(), shop.url.clone());
    let front = Receiver::start(move |request: Received| {
        let (forward, seen) = (
            http.post(&url).headers(request.headers).body(request.body),
            seen.clone(),
        );
        async move {
            if request.number % 6 != 1 {
                let status = forward.send().await.unwrap().status().as_u16();
                seen.lock().unwrap().insert(status);
            }
            if request.number % 3 == 1 {
                StatusCode::INTERNAL_SERVER_ERROR
            } else {
                StatusCode::OK
            }
        }
    })
    .await;
    app.configure(&front.destination(
        "app",
        &format!(
            "events = ['*']\nconcurrency = 8\nretry = {:?}",
            ["10ms"; 30]
        ),
    ));
    app.serve(&[]).await;
    let doomed = app.replica(&["--role", "worker"]).await;

    let mut events = vec![
        pays(
            "pi_short",
            ORDERS,
            json!({"amount": 900, "amount_captured": 900}),
        ),
        pays("pi_euros", ORDERS + 1, json!({"currency": "eur"})),
        refunded("pi_refunded_first", "re_1", 1000),
    ];
    events.extend((0..ORDERS).map(|n| pays(&format!("pi_{n}"), n, json!({}))));
    app.flood(events.iter().map(Value::to_string)).await;
    let later = (0..ORDERS / 3)
        .flat_map(|n| ["re_a", "re_b"].map(|id| refunded(&format!("pi_{n}"), id, 100)));
    let later = later
        .chain([pays("pi_refunded_first", ORDERS + 2, json!({}))])
        .map(|event| event.to_string());
    let kill = async {
        front.wait_for(ORDERS).await;
        doomed.kill();
    };
    tokio::join!(app.flood(later), kill);
    let delivered = async || {
        app.db
            .wait_for_count(
                "deliveries WHERE status = 'succeeded'",
                app.db.count("outbox").await,
            )
            .await
    };
    delivered().await;
    app.deliver([pays("pi_second", ORDERS - 1, json!({}))])
        .await;
    delivered().await;

    assert_eq!(
        *verdicts.lock().unwrap(),
        HashSet::from([204]),
        "the official library accepts every delivery"
    );
    let mut arrived: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for request in front.all() {
        arrived
            .entry(request.json()["data"]["payment_id"].to_string())
            .or_default()
            .push(request.id());
    }
    let written = app.db.rows("SELECT payment_id, array_agg(message_id ORDER BY id) FROM hookledger.outbox WHERE payment_id IS NOT NULL GROUP BY 1").await;
    for row in written.as_array().unwrap() {
        let mut ids = arrived[&row[0].to_string()].clone();
        ids.dedup();
        assert_eq!(json!(ids), row[1], "{}", row[0]);
    }

    assert_eq!(
        shop.rows(
            "SELECT count(*), sum(order_id = replace(payment_id, 'pi_', 'o')) FROM shipments"
        )
        .await,
        json!([[ORDERS, ORDERS]])
    );
    assert_eq!(
        shop.rows("SELECT reason, count(*) FROM reviews GROUP BY 1 ORDER BY 1")
            .await,
        json!([
            ["a second payment for this order", 1],
            ["does not match its order", 2],
            ["money went back after shipping", ORDERS / 3]
        ])
    );

    // A capture that is sent again is older than the refunds, and must not undo them.
    app.cli(&[
        "deliveries",
        "retry",
        "--status",
        "succeeded",
        "--payment",
        "pi_refunded_first",
        "--yes",
    ])
    .await
    .success();
    let old_capture = app.db.rows("SELECT d.id FROM hookledger.deliveries d JOIN hookledger.outbox o ON o.id = outbox_id WHERE payment_id = 'pi_0' ORDER BY 1").await;
    app.cli(&["deliveries", "retry", &old_capture[0].to_string()])
        .await
        .success();
    delivered().await;
    assert_eq!(
        shop.rows("SELECT (SELECT count(*) FROM shipments), (SELECT count(*) FROM reviews)")
            .await,
        json!([[ORDERS, ORDERS / 3 + 3]])
    );
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_capture_that_is_retried_after_its_late_reference_still_ships() {
    let shop = Shop::start("stripe:default:test").await;
    shop.rows("INSERT INTO orders VALUES ('o1', 1000, 'USD')")
        .await;
    let mut app = App::with(&(shop.destination() + "events = ['payment.updated']")).await;
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "o1"});
    app.deliver([
        paid("pi_1", 1000),
        event("checkout.session.completed", session),
    ])
    .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    assert_eq!(shop.rows("SELECT order_id FROM shipments").await, json!([]));

    app.configure(&shop.destination());
    app.serve(&[]).await;
    app.cli(&[
        "deliveries",
        "backfill",
        "--destination=app",
        "--since=1h",
        "--yes",
    ])
    .await
    .success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    assert_eq!(
        shop.rows("SELECT order_id FROM shipments").await,
        json!([["o1"]])
    );
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_payment_whose_reference_is_corrected_after_shipping_ships_no_second_order() {
    let shop = Shop::start("stripe:default:test").await;
    shop.rows("INSERT INTO orders VALUES ('o1', 1000, 'USD'), ('o2', 1000, 'USD')")
        .await;
    let app = App::with(&shop.destination()).await;
    let paid_for = with(
        intent("pi_1", "succeeded", 1000, 1000),
        json!({"metadata": {"order_id": "o2"}}),
    );
    app.deliver([pays("pi_1", 1, json!({}))]).await;
    app.deliver([event("payment_intent.succeeded", paid_for)])
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;

    assert_eq!(
        shop.rows("SELECT order_id FROM shipments").await,
        json!([["o1"]])
    );
    assert_eq!(
        shop.rows("SELECT reason FROM reviews").await,
        json!([["shipped under another reference"]])
    );
}
