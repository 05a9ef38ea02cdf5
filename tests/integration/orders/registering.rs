//! `PUT` and `GET /api/v1/orders/{reference}`, and `orders expect`.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::orders::{order_url, paid_for};
use crate::support::stripe::with;
use crate::support::{ADMIN_TOKEN, App, Database};

pub const SECOND_SHOP: &str = "endpoints.eu = { provider = 'stripe', account = 'eu', mode = 'test', secrets = [{ env = 'TEST_SECRET' }], reference_from = 'metadata.order_id' }";
pub const LIVE_SHOP: &str = "endpoints.live = { provider = 'stripe', mode = 'live', secrets = [{ env = 'TEST_SECRET' }], reference_from = 'metadata.order_id' }";

async fn get(app: &App, reference: &str, query: &str) -> (u16, Value) {
    let url = format!("{}{query}", order_url(&app.server().admin, reference));
    let answer = app.http.get(url).bearer_auth(ADMIN_TOKEN).send().await;
    let answer = answer.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

#[tokio::test]
async fn the_answer_is_the_committed_order_and_the_same_call_again_changes_nothing() {
    let app = App::start().await;
    let order = app.expect_order("order-1", 1250).await;
    assert_eq!(
        order,
        json!({
            "mode": "test", "reference": "order-1", "status": "open", "currency": "USD",
            "amount": 1250, "captured": 0, "refunded": 0, "disputed": 0, "revision": order["revision"],
        })
    );
    assert_eq!(app.order("order-1").await, json!(["open", 0, 0, 0]));
    assert_eq!(get(&app, "order-1", "").await, (200, order.clone()));

    let in_other_words =
        r#"{ "amount": 1250, "mode": "test", "currency": "usd", "accounts": null }"#;
    assert_eq!(app.put_order("order-1", in_other_words).await, (200, order));
    assert_eq!(
        app.db
            .rows("SELECT source, status, outcome, payment_id FROM hookledger.inbox")
            .await,
        json!([["registration", "succeeded", "registered", "order-1"]])
    );
    assert_eq!(app.db.count("outbox").await, 0);
    assert_eq!(get(&app, "order-2", "").await.0, 404);
    app.wait_for_metric(r#"order_registrations_total{result="accepted"}"#, |count| {
        count == 2.0
    })
    .await;
}

#[tokio::test]
async fn the_request_is_kept_as_it_came() {
    let app = App::start().await;
    let request = "{ \"currency\" : \"usd\",\n  \"amount\": 1250 }";
    assert_eq!(app.put_order("order-1", request).await.0, 200);

    let bodies = "SELECT convert_from(body, 'UTF8') FROM hookledger.inbox";
    let body = app.db.rows(bodies).await[0].clone();
    assert!(body.as_str().unwrap().contains(request), "{body}");
}

#[tokio::test]
async fn other_terms_replace_the_old_ones_until_money_is_captured() {
    let app = App::start().await;
    for amount in [1000, 2000, 1000] {
        assert_eq!(app.expect_order("order-1", amount).await["amount"], amount);
    }
    assert_eq!(
        app.order_messages("order-1").await,
        json!(["order.updated", "order.updated"])
    );

    app.deliver([paid_for("order-1", "pi_1", 400)]).await;
    let events_before = app.db.count("inbox").await;
    for other_terms in [
        json!({"currency": "USD", "amount": 400}),
        json!({"currency": "EUR", "amount": 1000}),
        json!({"currency": "USD", "amount": 1000, "accounts": ["default"]}),
    ] {
        let (status, answer) = app.put_order("order-1", other_terms).await;
        assert_eq!(status, 409, "{answer}");
        let error = answer["error"].as_str().unwrap();
        assert!(
            error.contains("expects $10.00, and $4.00 is captured"),
            "{error}"
        );
    }
    assert_eq!(
        app.expect_order("order-1", 1000).await["status"],
        "underpaid"
    );
    assert_eq!(app.db.count("inbox").await, events_before);
}

#[tokio::test]
async fn a_wrong_request_gets_400_with_its_cause_and_stores_nothing() {
    let app = App::start().await;
    let too_many_accounts =
        json!({"currency": "USD", "amount": 1, "accounts": vec!["default"; 2000]});
    for (body, cause) in [
        (
            r#"{"currency": "USD", "amount": -1}"#,
            "`amount` -1 is negative",
        ),
        (r#"{"currency": "USD", "amount": -0.5}"#, "is negative"),
        (
            r#"{"currency": "USD", "amount": 12.5}"#,
            "`amount` 12.5 is not a whole number",
        ),
        (r#"{"currency": "USD", "amount": 12.0}"#, "1250 is $12.50"),
        (
            r#"{"currency": "USD", "amount": "1250"}"#,
            "is not a number",
        ),
        (r#"{"currency": "USD", "amount": null}"#, "is not a number"),
        (r#"{"currency": "USD", "amount": 0}"#, "`amount` is 0"),
        (
            r#"{"currency": "USD", "amount": 1000000000000000}"#,
            "more than 15 digits",
        ),
        (
            r#"{"currency": "USD", "amount": 99999999999999999999}"#,
            "more than 15 digits",
        ),
        (r#"{"currency": "USD"}"#, "missing field `amount`"),
        (
            r#"{"currency": "ABC", "amount": 1}"#,
            r#"`currency` "ABC" is not an ISO 4217 currency"#,
        ),
        (r#"{"currency": 840, "amount": 1}"#, "`currency` 840 is not"),
        (
            r#"{"currency": "XXX", "amount": 1}"#,
            "is not an ISO 4217 currency",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "accounts": ["default/"]}"#,
            "which no endpoint",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "mode": "live", "accounts": ["default"]}"#,
            "no endpoint of this mode is known",
        ),
        (r#"{"amount": 1}"#, "missing field `currency`"),
        (
            r#"{"currency": "USD", "amount": 1, "amount": 2}"#,
            "duplicate field `amount`",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "total": 1}"#,
            "unknown field `total`",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "mode": "prod"}"#,
            "expected one of: live, test",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "accounts": "default"}"#,
            "must be a list",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "accounts": []}"#,
            "`accounts` is empty",
        ),
        (
            r#"{"currency": "USD", "amount": 1, "accounts": ["defualt"]}"#,
            r#"They book "stripe:default""#,
        ),
        (
            r#"{"currency": "USD", "amount": 1, "accounts": ["default/\u0000"]}"#,
            "NUL",
        ),
        (r#"["USD", 1, null, null]"#, "the body must be like"),
        ("", "the body is not JSON"),
        (&too_many_accounts.to_string(), "over 16384 bytes"),
    ] {
        let (status, answer) = app.put_order("order-1", body).await;
        assert_eq!(status, 400, "{body}: {answer}");
        assert!(
            answer["error"].as_str().unwrap().contains(cause),
            "{body}: {answer}"
        );
    }

    let terms = json!({"currency": "USD", "amount": 1});
    for (reference, cause) in [
        ("", "the reference is empty"),
        ("  ", "the reference is empty"),
        (&"가".repeat(256), "the reference is too long"),
        ("a\0b", "NUL"),
    ] {
        let (status, answer) = app.put_order(reference, &terms).await;
        assert_eq!(status, 400, "{reference}: {answer}");
        assert!(
            answer["error"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }

    let url = order_url(&app.server().admin, "order-1");
    let put = |url: String| app.http.put(url).json(&terms);
    let with_query = put(format!("{url}?mode=live")).bearer_auth(ADMIN_TOKEN);
    assert_eq!(with_query.send().await.unwrap().status(), 400);
    let with_slash = put(format!("{url}/part-2")).bearer_auth(ADMIN_TOKEN);
    assert_eq!(with_slash.send().await.unwrap().status(), 400);
    assert_eq!(put(url.into()).send().await.unwrap().status(), 401);

    assert_eq!(app.db.count("inbox").await, 0);
    assert_eq!(app.db.count("order_records").await, 0);
}

#[tokio::test]
async fn a_reference_is_any_text_and_is_matched_exactly() {
    let app = App::start().await;
    let longest = "😀".repeat(255);
    let references = [
        "주문-1042",
        "2026/12 #7?a=b&c%20",
        "<b>\"'; --",
        "0001",
        "1",
        "Order-1",
        "order-1",
        " order-1",
        &longest,
    ];
    for (number, reference) in references.into_iter().enumerate() {
        let amount = 100 + number as i64;
        app.expect_order(reference, amount).await;
        app.deliver([paid_for(reference, &format!("pi_{number}"), amount)])
            .await;
    }

    for reference in references {
        let (_, order) = get(&app, reference, "").await;
        assert_eq!([&order["reference"], &order["status"]], [reference, "paid"]);
        let shown = app.json(&["orders", "show", reference]).await;
        assert_eq!(shown["payments"].as_array().unwrap().len(), 1, "{shown}");
    }
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn an_order_is_live_once_any_endpoint_is_and_each_mode_has_its_own() {
    let app = App::with(LIVE_SHOP).await;
    assert_eq!(app.expect_order("order-1", 100).await["mode"], "live");

    // A test card pays no live order.
    app.deliver([paid_for("order-1", "pi_test", 100)]).await;
    assert_eq!(get(&app, "order-1", "").await.1["status"], "open");

    let test_terms = json!({"currency": "USD", "amount": 100, "mode": "test"});
    assert_eq!(
        app.put_order("order-1", &test_terms).await.1["status"],
        "paid"
    );
    assert_eq!(get(&app, "order-1", "").await.1["status"], "open");
    assert_eq!(get(&app, "order-1", "?mode=test").await.1["status"], "paid");
    assert_eq!(app.feed("types=order.*").await["messages"], json!([]));

    app.put_order("order-2", &test_terms).await;
    let (status, answer) = get(&app, "order-2", "").await;
    assert_eq!(status, 404);
    assert!(
        answer["error"].as_str().unwrap().contains("?mode=test"),
        "{answer}"
    );
    let ambiguous = app.cli(&["orders", "show", "order-1"]).await;
    assert!(ambiguous.stderr.contains("--mode"), "{ambiguous:?}");
}

#[tokio::test]
async fn the_accounts_must_be_named_where_any_replica_has_a_second_one() {
    let app = App::start().await;
    let before = app
        .json(&[
            "orders",
            "expect",
            "order-old",
            "--amount=100",
            "--currency=USD",
        ])
        .await;
    let _other_shop = app.replica_with(SECOND_SHOP, "intake").await;

    let (status, answer) = app
        .put_order("order-1", json!({"currency": "USD", "amount": 100}))
        .await;
    assert_eq!(status, 400);
    let error = answer["error"].as_str().unwrap();
    assert!(
        error.contains(r#""stripe:default", "stripe:eu""#),
        "{error}"
    );

    let named = json!({"currency": "USD", "amount": 100, "accounts": ["eu"]});
    assert_eq!(app.put_order("order-1", named).await.0, 200);
    assert_eq!(app.expect_order("order-old", 100).await, before);
}

#[tokio::test]
async fn requests_that_race_leave_one_order_with_the_terms_of_its_newest_registration() {
    let app = App::start().await;
    let same = (0..20).map(|_| app.expect_order("order-same", 100));
    let revisions: Vec<Value> = join_all(same)
        .await
        .iter()
        .map(|order| order["revision"].clone())
        .collect();
    assert!(revisions.iter().all(|revision| *revision == revisions[0]));
    assert_eq!(app.db.count("inbox").await, 1);

    let answers = join_all((1..=10).map(|amount| app.expect_order("order-rivals", amount))).await;
    for (amount, order) in (1..).zip(&answers) {
        assert_eq!(order["amount"], amount);
    }
    let newest = answers
        .iter()
        .max_by_key(|order| order["revision"].as_i64());
    assert_eq!(Some(&get(&app, "order-rivals", "").await.1), newest);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn the_command_registers_with_no_service_and_no_configuration() {
    let mut app = App::stopped(Database::new().await, LIVE_SHOP);
    app.serve(&[]).await;
    app.server().kill();
    app.db.execute("DELETE FROM hookledger.replicas").await;

    let expect = ["orders", "expect", "order-1", "--currency=KRW"];
    let registered = app
        .cli_without_config(&[&expect[..], &["--amount=40000"]].concat())
        .await;
    assert_eq!(
        registered.success().stdout,
        "The live order order-1 expects ₩40,000, and is open.\n"
    );

    for (amount, cause) in [
        ("-5", "is negative"),
        ("12.50", "not a whole number"),
        ("1,000", "not a number"),
    ] {
        let refused = app
            .cli(&[&expect[..], &["--amount", amount]].concat())
            .await;
        assert_eq!(refused.code, 2, "{refused:?}");
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    let listed = app.json(&["orders", "list", "--status=open"]).await;
    assert_eq!(listed.as_array().unwrap().len(), 1);
    assert_eq!(listed[0]["amount"], 40000);
}

#[tokio::test]
async fn a_registration_is_stored_alike_whether_or_not_its_reference_was_unused() {
    let app = App::start().await;
    // Money that does not count, and leaves the order as if it had none.
    let of_seller = with(paid_for("used", "pi_1", 100), json!({"account": "acct_1"}));
    app.deliver([of_seller]).await;

    let mut stored = Vec::new();
    for reference in ["unused", "used"] {
        app.expect_order(reference, 100).await;
        let rows = format!(
            "SELECT to_jsonb(e) - '{{id,body_id,event_id,received_at,content_hash}}'::text[] AS event,
                    to_jsonb(o) - '{{inbox_id,payment_id,processed_at}}'::text[] #- '{{evidence,order}}' AS marker,
                    to_jsonb(r) - '{{id,reference,registered_by,revision,updated_at}}'::text[] AS order,
                    b.headers, b.sha256 = sha256(b.body) AS is_intact, r.revision > 0 AS has_revision
             FROM hookledger.order_records r
             JOIN hookledger.events e ON e.id = r.registered_by
             JOIN hookledger.outcomes o ON o.inbox_id = e.id
             JOIN hookledger.bodies b ON b.id = e.body_id
             WHERE r.reference = '{reference}'"
        );
        stored.push(app.db.rows(&rows).await[0].clone());
    }
    assert!(stored[0].is_array());
    assert_eq!(stored[0], stored[1]);
}

#[tokio::test]
async fn a_release_that_stands_back_registers_nothing() {
    let app = App::start().await;
    app.db
        .execute("INSERT INTO hookledger.migrations SELECT 9999, description, installed_on, success, checksum, execution_time FROM hookledger.migrations LIMIT 1")
        .await;
    let terms = json!({"currency": "USD", "amount": 100});
    assert_eq!(app.put_order("order-1", terms).await.0, 503);
    assert_eq!(app.db.count("order_records").await, 0);
}
