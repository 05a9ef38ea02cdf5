//! Apps with something on every page.

use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::settlement::Period;
use hookledger::testkit::provider::stripe::ApiVersion;
use serde_json::json;

use super::bank::{january, payout};
use super::billing::{checkout, event_at, invoice, invoice_payment, subscription};
use super::provider::{API_KEY, Provider};
use super::receiver::Receiver;
use super::stripe::{CREATED, charge, event, paid, refunded, with};
use super::{App, Finished, now};

pub const MARKUP: &str = "<img src=x onerror=alert(1)>\"'";

/// The console's pages, each of which has something to show in the fuller of the two apps.
pub const PAGES: &[&str] = &[
    "/",
    "/?day",
    "/paid",
    "/money",
    "/payouts",
    "/payouts/1",
    "/payouts/2",
    "/fees",
    "/settlement-lines",
    "/settlement-lines/1",
    "/balances",
    "/transfers",
    "/transfers/1",
    "/bank",
    "/bank/imports",
    "/bank/suggestions",
    "/months",
    "/months/2026-01",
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

/// The same, with an underpaid order, an open one, a subscription whose state is in doubt, payouts,
/// and a bank statement with a match and a suggestion.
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
    add_payouts(&app).await;

    app.deliver([payout("po_whole", 1000, 5), payout("po_short", 2000, 5)])
        .await;
    app.import(&january(&[(5, 1000, MARKUP), (6, 1999, MARKUP)]))
        .await;
    (app, receiver)
}

/// One with markup, from a webhook, and one with its payments and fees, from a sync.
async fn add_payouts(app: &App) {
    let marked = json!({
        "id": format!("po_{MARKUP}"), "object": "payout", "status": "paid", "automatic": false,
        "currency": "usd", "amount": 500, "created": CREATED, "arrival_date": CREATED,
        "type": "bank_account", "trace_id": {"status": "supported", "value": MARKUP},
    });
    app.deliver([event("payout.paid", marked)]).await;

    let stripe = Dialect::Stripe(ApiVersion::default());
    let books = stripe.settle(&Period::one_payout(1, now() - 60, 2, "USD"));
    let books = books.unwrap();
    let webhooks = stripe.webhooks_of(&books);
    app.flood(webhooks.into_iter().map(|webhook| webhook.body))
        .await;

    let provider = Provider::start().await;
    provider.api.record_books(&books, stripe);
    app.write("api.key", API_KEY);
    let settings = provider.settings("endpoints.shop.api.settlement = true");
    let since = books.period().start.to_string();
    let sync = [
        "settlement",
        "sync",
        "--endpoint=shop",
        "--trust-key",
        "--since",
        &since,
    ];
    Finished::run(app.command_with(&settings, &sync))
        .await
        .success();
}
