//! Apps with something on every page.

use serde_json::json;

use super::App;
use super::bank::{january, payout};
use super::billing::{checkout, event_at, invoice, invoice_payment, subscription};
use super::receiver::Receiver;
use super::stripe::{charge, event, paid, refunded, with};

pub const MARKUP: &str = "<img src=x onerror=alert(1)>\"'";

/// The console's pages, each of which has something to show in the fuller of the two apps.
pub const PAGES: &[&str] = &[
    "/",
    "/?day",
    "/paid",
    "/money",
    "/transfers",
    "/transfers/1",
    "/bank",
    "/bank/imports",
    "/bank/suggestions",
    "/search?q=onerror",
    "/search?q=%3Cimg%20src%3Dx",
    "/events",
    "/events/1",
    "/events/5",
    "/orders",
    "/orders/1",
    "/payments",
    "/payments/4",
    "/subscriptions",
    "/subscriptions/2",
    "/invoices",
    "/invoices/1",
    "/customers?id=cus_1",
    "/payments?customer=cus_1",
    "/events?search=sub_1",
    "/mismatches/1",
    "/dead-letters",
    "/conflicts",
    "/conflicts/1",
    "/mismatches",
    "/deliveries",
    "/deliveries/1",
    "/refusals",
    "/actions",
    "/tokens",
    "/events?status=failed&search=&text=onerror",
    "/events?cursor=3",
];

/// An app with a row of every kind, and markup in every field that an outsider can fill.
pub async fn eventful() -> (App, Receiver) {
    let receiver =
        Receiver::start(|_| async { (axum::http::StatusCode::UNPROCESSABLE_ENTITY, MARKUP) }).await;
    let app = App::with(&receiver.destination("app", "events = ['*']\nretry = []")).await;
    let marked = with(
        charge(MARKUP, 15_000),
        json!({"currency": "krw", "metadata": {"order_id": MARKUP}}),
    );
    let marked = with(
        event(&format!("charge.{MARKUP}"), marked),
        json!({"id": MARKUP, "api_version": MARKUP}),
    );
    let unknown = event(
        "charge.updated",
        with(charge("pi_2", 1), json!({"status": MARKUP})),
    );
    app.deliver([
        &marked,
        &paid("pi_1", 1250),
        &refunded("pi_1", "re_1", 2000),
        &paid("pi_1", 1250),
        &unknown,
    ])
    .await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_3", 700)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    app.post("shop", with(marked, json!({MARKUP: MARKUP})).to_string())
        .await;
    app.http.post(app.url("shop")).send().await.unwrap();
    app.db
        .wait_for_count(
            "deliveries WHERE status = 'failed'",
            app.db.count("outbox").await,
        )
        .await;
    app.cli(&["deliveries", "pause", "app", "--reason", MARKUP])
        .await
        .success();
    app.db.wait_for_count("refusals", 1).await;
    (app, receiver)
}

/// The same, with an underpaid order, an open one, a subscription whose state is in doubt, and a bank
/// statement with a match and a suggestion.
pub async fn eventful_with_orders_and_billing() -> (App, Receiver) {
    let (app, receiver) = eventful().await;
    for reference in [MARKUP, "order-1"] {
        let terms = json!({"currency": "KRW", "amount": 20_000});
        assert_eq!(app.put_order(reference, terms).await.0, 200);
    }

    let marked = |status| {
        let mut object = subscription("sub_1", status);
        object["items"]["data"][0]["price"]["id"] = json!(format!("{status}{MARKUP}"));
        event_at(0, "customer.subscription.updated", object)
    };
    app.deliver([
        event("invoice.paid", invoice("in_1", "sub_1", "paid")),
        checkout("sub_1", &format!("user {MARKUP}")),
        marked("active"),
        marked("past_due"),
        invoice_payment("in_1", "pi_1"),
    ])
    .await;

    app.deliver([payout("po_whole", 1000, 5), payout("po_short", 2000, 5)])
        .await;
    app.import(&january(&[(5, 1000, MARKUP), (6, 1999, MARKUP)]))
        .await;
    (app, receiver)
}
