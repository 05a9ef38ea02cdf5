//! Filters forgive what typing and pasting do to a value.

use serde_json::{Value, json};

use super::{api, assert_says, column, content, query};
use crate::support::App;
use crate::support::billing::{checkout, subscription_event};
use crate::support::orders::paid_for;
use crate::support::stripe::{charge, event, intent, paid, refunded, with};

/// This key of the rows that a filter finds. The command and the API must agree.
async fn found(app: &App, list: &str, (filter, value): (&str, &str), key: &str) -> Value {
    let flag = format!("--{}", filter.replace("event_", ""));
    let listed = app.json(&[list, "list", &flag, value]).await;
    let (_, page) = api(app, &format!("{list}?{}", query(filter, value))).await;
    assert_eq!(page["items"], listed);
    column(&listed, key)
}

#[tokio::test]
async fn a_reference_is_found_with_a_blank_or_in_another_case() {
    let app = App::start().await;
    app.expect_order("Café-Ab1", 100).await;
    app.deliver([
        paid_for("Café-Ab1", "pi_1", 100),
        paid_for("Café-Ab12", "pi_longer", 100),
        checkout("sub_1", "User-7"),
        subscription_event(0, "sub_1", "active"),
    ])
    .await;

    for typed in ["Café-Ab1 ", "café-ab1", "\tCAFÉ-aB1\u{a0}"] {
        let filter = ("reference", typed);
        assert_eq!(
            found(&app, "orders", filter, "reference").await,
            json!(["Café-Ab1"])
        );
        assert_eq!(
            found(&app, "payments", filter, "payment_id").await,
            json!(["pi_1"])
        );
        let events = found(&app, "events", ("search", typed), "payment_id").await;
        assert_eq!(events, json!(["pi_1", "Café-Ab1"]));

        let page = content(&app, &format!("/search?{}", query("q", typed))).await;
        assert_says(&page, &["<h1>Order Café-Ab1</h1>"]);
        assert_eq!(app.json(&["orders", "show", typed]).await["status"], "paid");
    }
    let subscriptions = found(&app, "subscriptions", ("reference", "user-7 "), "reference").await;
    assert_eq!(subscriptions, json!(["User-7"]));
    for beginning in ["café-ab", " "] {
        let payments = found(&app, "payments", ("reference", beginning), "id").await;
        assert_eq!(payments, json!([]));
    }
}

#[tokio::test]
async fn references_that_differ_only_in_case_stay_apart() {
    let app = App::start().await;
    app.expect_order("aB", 100).await;
    app.expect_order("Ab", 100).await;
    let refused = app.cli(&["orders", "show", "ab"]).await;
    assert_says(&refused.stderr, &["differ in case"]);

    app.deliver([paid_for("aB", "pi_1", 100), paid_for("Ab", "pi_2", 100)])
        .await;

    for (typed, payments) in [
        ("aB", json!(["pi_1"])),
        ("Ab ", json!(["pi_2"])),
        ("ab", json!(["pi_2", "pi_1"])),
    ] {
        assert_eq!(
            found(&app, "payments", ("reference", typed), "payment_id").await,
            payments
        );
    }
}

#[tokio::test]
async fn a_pasted_id_may_have_blanks() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100)]).await;

    for list in ["events", "transfers"] {
        let (_, page) = api(&app, &format!("{list}?payment=+pi_1+")).await;
        assert_eq!(column(&page["items"], "payment_id"), json!(["pi_1"]));
    }
    let events = found(&app, "events", ("payment", "pi_1 "), "payment_id").await;
    assert_eq!(events, json!(["pi_1"]));
    assert_eq!(
        app.json(&["payments", "show", "pi_2 "]).await["payment_id"],
        "pi_2"
    );
}

#[tokio::test]
async fn text_is_found_however_the_body_escapes_it() {
    let app = App::start().await;
    let written = [
        "Zoé/😀",
        r"Zo\u00e9/\ud83d\ude00",
        r"Zo\u00E9/\uD83D\uDE00",
        r"Zo\u00e9\/\ud83d\ude00",
        r#"A \u0026 \"B\""#,
    ];
    for (index, text) in written.into_iter().enumerate() {
        let described = with(
            charge(&format!("pi_{index}"), 100),
            json!({"description": "TEXT"}),
        );
        let body = event("charge.succeeded", described).to_string();
        assert_eq!(app.post("shop", body.replace("TEXT", text)).await, 200);
    }
    app.settle().await;

    assert_eq!(
        found(&app, "events", ("text", "Zoé/😀 "), "id").await,
        json!([4, 3, 2, 1])
    );
    assert_eq!(
        found(&app, "events", ("text", "A & \"B\""), "id").await,
        json!([5])
    );
}

#[tokio::test]
async fn a_star_in_a_type_stands_for_any_text_and_nothing_else_does() {
    let app = App::start().await;
    app.deliver([
        paid("pi_1", 100),
        refunded("pi_1", "re_1", 50),
        event(
            "payment_intent.succeeded",
            intent("pi_1", "succeeded", 100, 100),
        ),
        paid("pi_unreadable", -1),
    ])
    .await;

    for (typed, events) in [
        ("charge.*", json!([4, 1])),
        ("*.SUCCEEDED ", json!([4, 3, 1])),
        ("charge.%", json!([])),
        ("charge_succeeded", json!([])),
    ] {
        assert_eq!(
            found(&app, "events", ("event_type", typed), "id").await,
            events,
            "{typed}"
        );
    }
    let letters = found(&app, "dead-letters", ("event_type", "charge.*"), "inbox_id").await;
    assert_eq!(letters, json!([4]));
}

#[tokio::test]
async fn an_empty_list_names_its_filters_even_those_without_a_field() {
    let app = App::start().await;

    assert_says(
        &content(&app, "/payments?invoice=in_9&mode=live").await,
        &[
            "Filters on: invoice <code>in_9</code>",
            "mode <code>live</code>",
            "Clear them",
        ],
    );
    let listed = app
        .cli(&["payments", "list", "--invoice=in_9", "--mode=live"])
        .await;
    assert_says(
        &listed.stderr,
        &["Filters: ", "invoice \"in_9\"", "mode \"live\""],
    );
}
