//! How people see an order: `orders show`, and the console.

use serde_json::json;

use super::registering::LIVE_SHOP;
use crate::support::App;
use crate::support::console::Console;
use crate::support::orders::{charge_for, paid_for};
use crate::support::stripe::{event, refunded, with};

/// An order that is underpaid, with a payment of each standing.
async fn with_troubled_order() -> App {
    let app = App::start().await;
    app.expect_order("주문 1042", 1000).await;
    let changed = |payment, changes| with(charge_for("주문 1042", payment, 1000), changes);
    app.deliver([
        paid_for("주문 1042", "pi_part", 400),
        paid_for("주문 1042", "pi_back", 100),
        refunded("pi_back", "re_1", 100),
        event(
            "charge.succeeded",
            changed("pi_euro", json!({"currency": "eur"})),
        ),
        event(
            "charge.failed",
            changed(
                "pi_failed",
                json!({"status": "failed", "paid": false, "captured": false, "amount_captured": 0}),
            ),
        ),
        with(
            paid_for("주문 1042", "pi_seller", 1000),
            json!({"account": "acct_1"}),
        ),
    ])
    .await;
    app
}

/// Where the console's search leads, and the page there.
async fn search(app: &App, text: &str) -> (String, String) {
    let console = Console::log_in(app).await;
    let query = serde_urlencoded::to_string([("q", text)]).unwrap();
    let found = console.get(&format!("/search?{query}")).await;

    let path = found.headers()["location"].to_str().unwrap();
    let page = console.get(path).await;
    (path.to_owned(), page.text().await.unwrap())
}

#[tokio::test]
async fn an_order_says_which_payments_count_and_has_their_events_on_one_timeline() {
    let app = with_troubled_order().await;
    let shown = app.json(&["orders", "show", "주문 1042"]).await;
    let column = |list: &str, key: &str| {
        json!(Vec::from_iter(
            shown[list].as_array().unwrap().iter().map(|row| &row[key])
        ))
    };
    assert_eq!(
        column("payments", "standing"),
        json!([
            "counts",
            "gone_back",
            "other_currency",
            "nothing_captured",
            "other_account"
        ])
    );
    assert_eq!(
        column("events", "payment_id"),
        json!([
            "주문 1042",
            "pi_part",
            "pi_back",
            "pi_back",
            "pi_euro",
            "pi_failed",
            "pi_seller"
        ])
    );

    let text = app
        .cli(&["orders", "show", "주문 1042"])
        .await
        .success()
        .stdout;
    for expected in [
        "Ask for the missing $6.00",
        "Refund the €10.00",
        "the app expects $10.00",
        "no: another currency",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
}

#[tokio::test]
async fn a_search_for_a_reference_lands_on_its_order() {
    let app = with_troubled_order().await;
    for text in ["주문 1042", " 주문 1042 "] {
        let (path, page) = search(&app, text).await;
        assert_eq!(path, "/orders/1");
        assert!(
            page.contains("<h1>Order 주문 1042</h1>") && page.contains("Do not ship"),
            "{page}"
        );
    }
    assert!(search(&app, "pi_part").await.0.starts_with("/payments/"));

    // A reference that is a number is not taken for a row's.
    app.expect_order("1", 100).await;
    assert!(search(&app, "1").await.1.contains("<h1>Order 1</h1>"));
}

#[tokio::test]
async fn a_search_for_a_reference_of_both_modes_lists_both_orders() {
    let app = App::with(LIVE_SHOP).await;
    for mode in ["live", "test"] {
        app.put_order(
            "order-1",
            json!({"currency": "USD", "amount": 1, "mode": mode}),
        )
        .await;
    }
    let page = Console::log_in(&app).await.page("/search?q=order-1").await;
    assert!(
        page.contains("/orders/1") && page.contains("/orders/2"),
        "{page}"
    );
}
