//! What goes out under our signature is what the provider signed or confirmed, and goes out once.

use hookledger::testkit::provider::{Dialect, SignedRequest, StoryName, Webhook};
use serde_json::{Value, json};

use crate::support::adyen::{self, AUTOMATIC};
use crate::support::dialects::signed;
use crate::support::provider::Provider;
use crate::support::receiver::Receiver;
use crate::support::sender::CASHFREE;
use crate::support::{App, Database};

/// Adds blanks and tabs to JSON until it has this CRC-32. The CRC is linear, so each swap of a blank for a
/// tab flips fixed bits of it, and elimination finds the swaps that flip the right ones.
fn with_crc(json: &str, crc: u32) -> String {
    let padded = |tabs: u64| {
        let padding = (0..64).map(|place| if tabs >> place & 1 == 1 { '\t' } else { ' ' });
        json.chars().chain(padding).collect::<String>()
    };
    let flipped_by =
        |tabs| crc32fast::hash(padded(tabs).as_bytes()) ^ crc32fast::hash(padded(0).as_bytes());
    let mut basis: Vec<(u32, u64)> = Vec::new();
    let reduce = |basis: &[(u32, u64)], start: (u32, u64)| {
        basis.iter().fold(start, |(bits, tabs), (b, t)| {
            if bits ^ b < bits {
                (bits ^ b, tabs ^ t)
            } else {
                (bits, tabs)
            }
        })
    };
    for tabs in (0..64).map(|place| 1 << place) {
        basis.push(reduce(&basis, (flipped_by(tabs), tabs)));
    }
    let forged = padded(reduce(&basis, (crc ^ crc32fast::hash(padded(0).as_bytes()), 0)).1);
    assert_eq!(crc32fast::hash(forged.as_bytes()), crc);
    forged
}

#[tokio::test]
async fn a_live_paypal_endpoint_needs_an_api_key() {
    let app = App::stopped(Database::new().await, "");
    let refusal = app
        .refusal("endpoints.shop = { provider = 'paypal', mode = 'live', webhook_id = 'W1' }")
        .await;
    assert!(
        refusal.contains("Add api = { key = { env = \"PAYPAL_API_KEY\" } }"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_paypal_body_with_the_crc_of_an_honest_one_is_neither_booked_nor_forwarded() {
    let provider = Provider::start().await;
    let app = provider.app_for(Dialect::PayPal, "mode = 'live'").await;
    let forgeries = [
        ("/resource/amount/value", json!("900.00")),
        ("/resource/amount/value", json!("0.01")),
        ("/resource/amount/currency_code", json!("EUR")),
        ("/resource/invoice_id", json!("another-order")),
        ("/resource/status", json!("DECLINED")),
        ("/resource/status", json!("UNHEARD_OF")),
    ];
    let mut honest_total = 0;
    for (number, (field, lie)) in (0..).zip(&forgeries) {
        let story = Dialect::PayPal.story(StoryName::Paid, 1, number).unwrap();
        provider.api.record(&story, Dialect::PayPal);
        let honest: Webhook = Dialect::PayPal.render(&story).webhooks.pop().unwrap();
        let mut forged: Value = serde_json::from_slice(&honest.body).unwrap();
        *forged.pointer_mut(field).unwrap() = lie.clone();
        let body = with_crc(&forged.to_string(), crc32fast::hash(&honest.body)).into();
        let request = app.request(SignedRequest {
            body,
            ..signed(Dialect::PayPal, &honest)
        });
        assert_eq!(request.send().await.unwrap().status(), 200);
        // One that cannot be read prompts no look-up.
        honest_total += if lie == "UNHEARD_OF" { 0 } else { story.amount };
    }
    app.settle_lookups().await;

    let reasons = "SELECT reason, count(*) FROM hookledger.dead_letters GROUP BY 1 ORDER BY 1";
    assert_eq!(
        app.db.rows(reasons).await,
        json!([["unconfirmed", 5], ["unknown_status", 1]])
    );
    assert_eq!(
        app.db
            .rows("SELECT sum(amount) FROM hookledger.ledger_transfers")
            .await,
        json!([honest_total])
    );
    assert_eq!(app.db.count("outbox WHERE type LIKE 'paypal.%'").await, 0);
}

#[tokio::test]
async fn a_paypal_event_about_money_that_books_nothing_is_confirmed_too() {
    let provider = Provider::start().await;
    let app = provider
        .app_for(Dialect::PayPal, "mode = 'live'\n[worker]\nretry = ['10ms']")
        .await;
    let story = Dialect::PayPal.story(StoryName::DisputeLost, 1, 0).unwrap();
    provider.api.record(&story, Dialect::PayPal);
    let webhooks = Dialect::PayPal.render(&story).webhooks;
    let mut events = webhooks
        .iter()
        .map(|webhook| serde_json::from_slice::<Value>(&webhook.body).unwrap());
    let mut altered = events
        .find(|event| event["event_type"] == "CUSTOMER.DISPUTE.RESOLVED")
        .unwrap();
    altered["resource"]["dispute_amount"] = json!({"currency_code": "USD", "value": "900.00"});
    let invented = |id, kind| json!({"id": id, "event_type": kind, "resource": {"id": "X1"}});

    let order = invented("WH-ORDER", "CHECKOUT.ORDER.COMPLETED");
    for (id, event) in [
        ("t1", altered),
        ("t2", order),
        ("t3", invented("WH-PLAN", "CATALOG.PRODUCT.CREATED")),
    ] {
        assert_eq!(app.post_as(Dialect::PayPal, id, event).await, 200);
    }
    app.settle_lookups().await;
    let reasons = "SELECT reason FROM hookledger.dead_letters ORDER BY inbox_id";
    assert_eq!(
        app.db.rows(reasons).await,
        json!(["unconfirmed", "not_found"])
    );
    assert_eq!(
        app.db.rows("SELECT type FROM hookledger.outbox").await,
        json!(["paypal.CATALOG.PRODUCT.CREATED"])
    );
}

#[tokio::test]
async fn each_honest_paypal_event_is_forwarded_once_it_is_confirmed() {
    let provider = Provider::start().await;
    let app = provider.app_for(Dialect::PayPal, "").await;
    app.play(&["--story=random", "--count=40", "--shuffle"])
        .await;
    let webhooks = app.db.count("inbox WHERE source = 'webhook'").await;
    assert_eq!(
        app.db.count("outbox WHERE type LIKE 'paypal.%'").await,
        webhooks
    );
    assert_eq!(app.db.count("dead_letters").await, 0);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn without_basic_auth_only_adyens_signed_fields_are_forwarded() {
    let receiver = Receiver::accepting().await;
    let destination = receiver.destination("app", "events = ['adyen.*']");
    let item = |payment| adyen::item("AUTHORISATION", payment, payment, 2500);
    let mut app = App::of(AUTOMATIC, &destination).await;
    app.deliver_items([item("P1")]).await;
    let signed_fields = json!({
        "pspReference": "P1", "merchantAccountCode": "Shop", "merchantReference": "order-P1",
        "amount": {"value": 2500, "currency": "EUR"}, "eventCode": "AUTHORISATION", "success": "true",
    });
    assert_eq!(receiver.wait_for(1).await[0].json()["data"], signed_fields);
    assert_eq!(
        app.feed("types=adyen.*").await["messages"][0]["data"],
        signed_fields
    );
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    app.cli(&["events", "discard", "1"]).await.success();
    assert_eq!(app.feed("types=adyen.*").await["messages"], json!([]));

    app.serve_as(
        AUTOMATIC,
        &format!("basic_auth.file = 'basic'\n{destination}"),
    )
    .await;
    let batch = Webhook {
        id: String::new(),
        body: adyen::batch(false, item("P2")).to_string().into(),
    };
    app.request(signed(AUTOMATIC, &batch))
        .basic_auth("adyen", Some("pass word"))
        .send()
        .await
        .unwrap();
    assert_eq!(
        receiver.wait_for(2).await[1].json()["data"]["additionalData"]["metadata.plan"],
        "basic"
    );
}

#[tokio::test]
async fn a_known_signature_is_a_duplicate_under_any_unsigned_id() {
    let app = App::with(CASHFREE).await;
    let (body, at) = (
        r#"{"type":"PAYMENT_SUCCESS_WEBHOOK"}"#,
        crate::support::now() * 1000,
    );
    // The first delivery and its retry, each also replayed, and then another event with the same body.
    for (id, millis) in [
        ("one", at),
        ("replay", at),
        ("one", at + 1),
        ("replay", at + 1),
        ("two", at + 2),
    ] {
        assert_eq!(app.post_as_cashfree(id, millis, body).await, 200);
    }
    let ids: Vec<String> = (0..40).map(|number| format!("at-once-{number}")).collect();
    let at_once =
        futures_util::future::join_all(ids.iter().map(|id| app.post_as_cashfree(id, at + 3, body)))
            .await;
    assert_eq!(at_once, [200; 40]);

    app.settle().await;
    let stored = "SELECT left(event_id, 7) FROM hookledger.inbox ORDER BY id";
    assert_eq!(app.db.rows(stored).await, json!(["one", "two", "at-once"]));
    assert_eq!(app.db.count("outbox").await, 3);
}

#[tokio::test]
async fn payments_that_no_destination_would_take_stop_the_start_unless_that_is_meant() {
    let (receiver, app) = (
        Receiver::accepting().await,
        App::stopped(Database::new().await, ""),
    );
    let config = |provider, destinations: &[(&str, &str)]| {
        let destinations = destinations
            .iter()
            .map(|(name, more)| receiver.destination(name, more));
        format!(
            "endpoints.shop.provider = '{provider}'\n{}",
            destinations.collect::<String>()
        )
    };
    let (bot, staging) = (
        ("bot", "events = ['github.*']"),
        ("staging", "events = ['*']\nmodes = ['test']"),
    );
    for unheard in [
        &[("app", "")][..],
        &[("app", ""), bot],
        &[("app", ""), staging],
    ] {
        let refusal = app
            .refusal(&format!(
                "endpoints.shop.mode = 'live'\n{}",
                config("paystack", unheard)
            ))
            .await;
        assert!(
            refusal.contains(r#"Add events = ["payment.*", "paystack.*"]"#),
            "{refusal}"
        );
    }
    for meant in [
        config("paystack", &[]),
        config("paystack", &[("app", "events = ['payment.*']")]),
        config(
            "paystack",
            &[
                ("app", ""),
                ("billing", "events = ['paystack.charge.success']"),
            ],
        ),
        config("github", &[("app", "")]),
    ] {
        app.configure(&meant);
        app.replica(&[]).await;
    }
}
