//! How people see subscriptions, invoices and customers: the commands, the API and the console.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::{
    CUSTOMER, checkout, event_at, invoice, invoice_payment, paid_by_customer, subscription,
    subscription_event,
};
use crate::support::console::Console;
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, with};

/// `user-1` has paid the first invoice of `sub_1`, and owes the second. Another customer has a
/// trial, and `pi_other` is nobody's.
pub async fn with_a_subscriber(changes: &str) -> App {
    let app = App::with(changes).await;
    let of_another = with(
        subscription("sub_2", "trialing"),
        json!({"customer": "cus_2"}),
    );
    app.deliver([
        checkout("sub_1", "user-1"),
        subscription_event(10, "sub_1", "active"),
        event_at(20, "invoice.paid", invoice("in_1", "sub_1", "paid")),
        invoice_payment("in_1", "pi_1"),
        paid_by_customer("pi_1"),
        subscription_event(40, "sub_1", "past_due"),
        event_at(
            30,
            "invoice.payment_failed",
            invoice("in_2", "sub_1", "open"),
        ),
        event_at(0, "customer.subscription.created", of_another),
        paid("pi_other", 500),
    ])
    .await;
    app
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

async fn get(app: &App, path: &str) -> (u16, Value) {
    let answer = app.admin(&format!("/api/v1/{path}")).send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

async fn text_of(app: &App, command: &str) -> String {
    let words: Vec<&str> = command.split(' ').collect();
    app.cli(&words).await.success().stdout
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase}: {text}");
    }
}

#[tokio::test]
async fn each_list_has_the_same_filters_in_the_command_and_the_api() {
    let app = with_a_subscriber("").await;
    for (kind, key, value, found) in [
        ("subscription", "customer", "cus_2", json!(["sub_2"])),
        ("subscription", "status", "past_due", json!(["sub_1"])),
        ("subscription", "reference", "user-1", json!(["sub_1"])),
        ("subscription", "mode", "live", json!([])),
        ("invoice", "customer", CUSTOMER, json!(["in_2", "in_1"])),
        ("invoice", "subscription", "sub_2", json!([])),
        ("invoice", "status", "open", json!(["in_2"])),
        ("payment", "customer", CUSTOMER, json!(["pi_1"])),
        ("payment", "subscription", "sub_1", json!(["pi_1"])),
        ("payment", "invoice", "in_1", json!(["pi_1"])),
        ("payment", "invoice", "in_2", json!([])),
    ] {
        let flag = format!("--{key}={value}");
        let listed = app.json(&[&format!("{kind}s"), "list", &flag]).await;
        assert_eq!(
            column(&listed, &format!("{kind}_id")),
            found,
            "{kind}s {flag}"
        );

        let (_, page) = get(&app, &format!("{kind}s?{key}={value}")).await;
        assert_eq!(page["items"], listed, "{kind}s {flag}");
    }
}

#[tokio::test]
async fn a_subscription_shows_its_state_in_words_with_all_that_belongs_to_it() {
    let app = with_a_subscriber("").await;
    let shown = app.json(&["subscriptions", "show", "sub_1"]).await;
    assert_eq!(
        column(&shown["invoices"], "invoice_id"),
        json!(["in_2", "in_1"])
    );
    assert_eq!(
        column(&shown["payments"], "subscription_id"),
        json!(["sub_1"])
    );
    assert_eq!(
        column(&shown["messages"], "type"),
        json!(["subscription.started", "subscription.past_due"])
    );
    assert_eq!(get(&app, "subscriptions/sub_1").await, (200, shown));

    let text = text_of(&app, "subscriptions show sub_1").await;
    assert_says(
        &text,
        &[
            "A payment is overdue",
            "the subscription has the reference user-1",
            "the subscription is active until 2100-01-01, for price_basic",
            "the invoice is paid, for $12.50",
            "updated the subscription",
        ],
    );
}

#[tokio::test]
async fn a_customers_timeline_has_only_their_events_in_the_order_in_which_they_happened() {
    let app = with_a_subscriber("").await;
    let shown = app.json(&["customers", "show", CUSTOMER]).await;

    let mut about = column(&shown["events"], "payment_id");
    let at_the_checkout = 3;
    about.as_array_mut().unwrap().drain(..at_the_checkout);
    assert_eq!(about, json!(["sub_1", "in_1", "in_2", "sub_1"]));
    assert_eq!(column(&shown["transfers"], "payment_id"), json!(["pi_1"]));

    assert_eq!(get(&app, "customers/cus_1").await, (200, shown));
    assert_eq!(get(&app, "customers/cus_none").await.0, 404);
    assert_eq!(app.cli(&["customers", "show", "cus_none"]).await.code, 1);
}

#[tokio::test]
async fn a_payment_of_several_invoices_shows_on_each_until_its_link_is_discarded() {
    let app = with_a_subscriber("").await;
    let second_link = invoice_payment("in_2", "pi_1");
    app.deliver([&second_link]).await;
    let payments_of = async |id| {
        let shown = app.json(&["invoices", "show", id]).await;
        column(&shown["payments"], "payment_id")
    };
    assert_eq!(payments_of("in_1").await, json!(["pi_1"]));
    assert_eq!(payments_of("in_2").await, json!(["pi_1"]));

    let event_id = second_link["id"].as_str().unwrap();
    app.cli(&["events", "discard", event_id]).await.success();
    assert_eq!(payments_of("in_2").await, json!([]));
}

/// Paddle's invoice has its payment's ID, and Square's names only the order that its payment names.
#[tokio::test]
async fn an_invoice_has_its_own_page_and_its_payment_however_the_provider_links_them() {
    for dialect in [Dialect::Paddle, Dialect::Square, Dialect::Razorpay] {
        let app = App::of(dialect, "").await;
        app.play(&["--story=renewal"]).await;

        let invoices = app.json(&["invoices", "list", "--status=paid"]).await;
        let id = invoices[0]["invoice_id"].as_str().unwrap();
        let shown = app.json(&["invoices", "show", id]).await;
        assert_eq!(column(&shown["payments"], "invoice_id"), json!([id]));

        let query = serde_urlencoded::to_string([("q", id), ("kind", "invoice")]).unwrap();
        let page = Console::log_in(&app)
            .await
            .page(&format!("/search?{query}"))
            .await;
        assert_says(&page, &[&format!("<h1>Invoice {id}</h1>"), "invoice.paid"]);
    }
}

#[tokio::test]
async fn an_order_does_not_list_a_renewal_that_only_inherits_its_reference() {
    let app = with_a_subscriber("").await;
    app.expect_order("user-1", 1250).await;

    let order = app.json(&["orders", "show", "user-1"]).await;
    assert_eq!(order["payments"], json!([]));
    let payment = app.json(&["payments", "show", "pi_1"]).await;
    assert_eq!(payment["reference"], "user-1");
    assert_eq!(payment["inherits_reference"], true);
}

#[tokio::test]
async fn an_id_of_two_accounts_needs_a_choice() {
    let app = with_a_subscriber("").await;
    let at_a_seller = with(
        subscription_event(0, "sub_1", "active"),
        json!({"account": "acct_1"}),
    );
    app.deliver([at_a_seller]).await;

    for (list, id) in [("subscriptions", "sub_1"), ("customers", CUSTOMER)] {
        let refused = app.cli(&[list, "show", id]).await;
        assert_says(&refused.stderr, &["names several", "default/acct_1"]);
        assert_eq!(get(&app, &format!("{list}/{id}")).await.0, 409);

        let (_, chosen) = get(&app, &format!("{list}/{id}?account=default/acct_1")).await;
        assert_eq!(
            column(&chosen["events"], "account"),
            json!(["default/acct_1"])
        );
    }

    let console = Console::log_in(&app).await;
    assert_says(
        &console.page("/search?q=sub_1").await,
        &["Several things match", "acct_1"],
    );
    assert_says(
        &console.page("/search?q=cus_1").await,
        &["Several things match", "acct_1"],
    );
    assert_says(
        &console.page("/customers?id=cus_1").await,
        &["Several accounts"],
    );
}

#[tokio::test]
async fn a_customer_with_many_invoices_gets_the_newest_and_the_way_to_the_rest() {
    let app = App::start().await;
    let invoices = (0..51).map(|n| invoice(&format!("in_{n}"), "sub_1", "paid"));
    app.flood(invoices.map(|one| event_at(0, "invoice.paid", one).to_string()))
        .await;

    let shown = app.json(&["customers", "show", CUSTOMER]).await;
    assert_eq!(shown["invoices"].as_array().unwrap().len(), 50);

    let text = text_of(&app, "customers show cus_1").await;
    let (_, rest) = text.split_once("There may be more: hookledger ").unwrap();
    let next_page = text_of(&app, rest.lines().next().unwrap()).await;
    assert_eq!(next_page.matches(" in_").count(), 1, "{next_page}");
}

#[tokio::test]
async fn the_search_finds_each_id_and_a_subscriptions_reference() {
    let app = with_a_subscriber("").await;
    app.deliver([invoice_payment("in_unseen", "pi_other")])
        .await;

    let console = Console::log_in(&app).await;
    for (text, title) in [
        ("sub_1", "Subscription sub_1"),
        ("+sub_2+", "Subscription sub_2"),
        ("user-1", "Subscription sub_1"),
        ("in_2", "Invoice in_2"),
        ("cus_1", "Customer cus_1"),
        ("pi_1", "Payment pi_1"),
        // It has no state yet, but it has a payment.
        ("in_unseen", "Payments"),
    ] {
        let page = console.page(&format!("/search?q={text}")).await;
        assert_says(&page, &[&format!("<h1>{title}</h1>")]);
    }
}

#[tokio::test]
async fn every_link_between_the_pages_leads_to_a_page() {
    let app = with_a_subscriber("").await;
    let console = Console::log_in(&app).await;
    for (start, titles) in [
        (
            "pi_1",
            ["Customer cus_1", "Invoice in_1", "Subscription sub_1"],
        ),
        (
            "in_1",
            ["Customer cus_1", "Payment pi_1", "Subscription sub_1"],
        ),
        ("sub_1", ["Customer cus_1", "Payment pi_1", "Invoice in_2"]),
        (
            "cus_1",
            ["Subscription sub_1", "Payment pi_1", "Invoice in_2"],
        ),
    ] {
        let page = console.page(&format!("/search?q={start}")).await;
        let (_, content) = page.split_once("<main").unwrap();

        let mut linked_pages = String::new();
        for link in content.split("<a href=\"").skip(1) {
            let path = link.split('"').next().unwrap().replace("&amp;", "&");
            let linked = console.page(&path).await;
            assert!(linked.contains("Log out"), "{path}: {linked}");
            linked_pages += &linked;
        }
        for title in titles {
            assert!(
                linked_pages.contains(&format!("<h1>{title}</h1>")),
                "{start} to {title}"
            );
        }
    }
}

#[tokio::test]
async fn a_row_about_a_subscription_says_so_and_a_doubt_says_what_to_do() {
    let receiver = Receiver::accepting().await;
    let wanted = "events = ['subscription.*', 'invoice.paid']";
    let app = with_a_subscriber(&receiver.destination("app", wanted)).await;
    app.deliver([
        subscription_event(40, "sub_1", "active"),
        subscription_event(50, "sub_1", "levitating"),
    ])
    .await;
    receiver.wait_for(4).await;

    let console = Console::log_in(&app).await;
    for list in ["events", "dead-letters", "deliveries", "mismatches"] {
        assert_says(
            &text_of(&app, &format!("{list} list")).await,
            &["subscription sub_1"],
        );
        let page = console.page(&format!("/{list}")).await;
        assert_says(&page, &["/search?q=sub_1&amp;kind=subscription"]);
    }
    assert_says(&text_of(&app, "deliveries list").await, &["invoice in_1"]);

    let advice = ["nothing tells which came last", "Look it up"];
    assert_says(&text_of(&app, "mismatches show 1").await, &advice);
    assert_says(&console.page("/mismatches/1").await, &advice);
    assert_says(&console.page("/search?q=sub_1").await, &advice);
}
