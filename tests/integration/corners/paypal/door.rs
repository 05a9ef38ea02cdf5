//! What a delivery is answered, and what the operator learns of a refused one.

use hookledger::testkit::provider::{Dialect, Webhook};
use serde_json::{Value, json};

use super::{Shop, event};
use crate::support::dialects::{certificate, signed};
use crate::support::stripe::{paid, with};
use crate::support::{App, eventually};

#[tokio::test]
async fn a_refusal_names_the_certificate_and_nothing_else_of_its_url() {
    let mut shop = Shop::open().await;
    shop.app.write("secret", certificate("365"));
    shop.app.serve(&[]).await;
    let Shop { app, api } = &shop;
    let post = async |url: String| {
        let mut request = signed(
            Dialect::PayPal,
            &Webhook {
                id: "t1".into(),
                body: "{}".into(),
            },
        );
        request
            .headers
            .retain(|(name, _)| *name != "paypal-cert-url");
        request.headers.push(("paypal-cert-url", url));
        assert_eq!(app.request(request).send().await.unwrap().status(), 401);
    };

    let mock = api.api("off").split('\'').nth(3).unwrap().to_owned();
    let too_long = format!("CERT-{}", "ab".repeat(100));
    for id in [
        "CERT-ring-us",
        "CERT-aa11?ring-us",
        &too_long,
        "CERT-aa11-bb22",
    ] {
        post(format!("{mock}/certs/{id}")).await;
    }
    app.server().wait_for_log("CERT-aa11-bb22").await;
    eventually("the certificate among the refusals", || async {
        app.cli(&["refusals", "list"])
            .await
            .stdout
            .contains("CERT-aa11-bb22")
            .then_some(())
    })
    .await;

    assert_eq!(app.server().log().matches("CERT-").count(), 1);
    assert_eq!(
        app.db
            .rows("SELECT DISTINCT cause FROM hookledger.refusals")
            .await,
        json!(["no_match"])
    );
    assert_eq!(api.calls_to("/certs/CERT-aa11-bb22"), []);
}

fn with_field(event: &Value, name: &str, value: Value) -> Value {
    let mut event = event.clone();
    event["resource"][name] = value;
    event
}

#[tokio::test]
async fn an_event_that_comes_again_without_its_empty_field_alerts_nobody() {
    let shop = Shop::open().await;
    let post = async |transmission: String, event: &Value| {
        shop.app
            .post_as(Dialect::PayPal, &transmission, event)
            .await
    };
    for (payment, order) in [("P", [0, 1]), ("Q", [1, 0])] {
        let mut plain = shop.sale(payment);
        let renderings = [
            with_field(&plain, "invoice_number", json!("")),
            plain.clone(),
        ];
        for position in order {
            assert_eq!(
                post(format!("{payment}{position}"), &renderings[position]).await,
                200
            );
        }
        // A field that changes between deliveries may differ too.
        plain["status"] = "PENDING".into();
        assert_eq!(
            post(
                format!("{payment}2"),
                &with_field(&plain, "payee", json!({"email": null}))
            )
            .await,
            200
        );
        shop.app.settle_lookups().await;
        shop.assert_ends(payment, [4000, 0, 0], &[]).await;
    }
    assert_eq!(
        shop.app
            .db
            .count("conflicts WHERE resolved_at IS NULL")
            .await,
        0
    );
    assert_eq!(shop.forwarded().await, 2);

    for (transmission, value) in [
        ("text", json!("order-2")),
        ("zero", json!(0)),
        ("flag", json!(false)),
    ] {
        let other = with_field(&shop.sale("P"), "invoice_number", value);
        assert_eq!(post(transmission.into(), &other).await, 409);
    }
}

#[tokio::test]
async fn another_providers_event_may_also_gain_an_empty_field() {
    let app = App::start().await;
    let first = paid("pi_1", 100);
    let described = |text: &str| {
        let mut again = with(first.clone(), json!({"pending_webhooks": 7}));
        again["data"]["object"]["description"] = text.into();
        again.to_string()
    };
    app.deliver([&first]).await;
    assert_eq!(app.post("shop", described("")).await, 200);
    assert_eq!(app.db.count("conflicts WHERE resolved_at IS NULL").await, 0);
    assert_eq!(app.post("shop", described("Socks")).await, 409);
}

#[tokio::test]
async fn paypals_copy_confirms_an_event_without_its_empty_field() {
    let shop = Shop::open().await;
    let copy = event("WH-1", "CHECKOUT.ORDER.APPROVED", json!({"id": "O1"}));
    shop.api
        .answer("/v1/notifications/webhooks-events/WH-1", copy.clone());
    shop.deliver(&[with_field(&copy, "invoice_number", json!(""))])
        .await;
    assert_eq!(shop.forwarded().await, 1);
}
