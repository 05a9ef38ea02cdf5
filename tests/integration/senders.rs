//! Senders that are verified, stored once and forwarded, and book nothing.

use std::collections::BTreeSet;

use hmac::{Hmac, KeyInit, Mac};
use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::{App, SECRET, now};

fn mac(text: &str) -> String {
    hex::encode(
        Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes())
            .unwrap()
            .chain_update(text)
            .finalize()
            .into_bytes(),
    )
}

async fn post(app: &App, headers: &[(&str, String)], body: &str) -> (u16, String) {
    let request = app.http.post(app.url("shop")).body(body.to_owned());
    let answer = headers
        .iter()
        .fold(request, |request, (name, value)| {
            request.header(*name, value)
        })
        .send()
        .await
        .unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

#[tokio::test]
async fn a_sender_described_in_the_configuration_is_verified_stored_once_and_forwarded() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&format!(
        "endpoints.shop.provider = 'hmac'
        [endpoints.shop.hmac]
        header = 'X-Sig'
        prefix = 'v1='
        signed = '{{ts}}|{{body}}'
        timestamp.from = 'X-Time'
        id = ['/meta/id']
        type = ['/kind']
        {}",
        receiver.destination("app", "events = ['*']")
    ))
    .await;
    let body = r#"{"meta":{"id":7},"kind":"order.paid","amount":100}"#;
    for (signed_at, claimed, status) in [
        (now() - 900, 0, 401),
        (now() - 900, 900, 401),
        (now(), 0, 200),
        (now() - 5, 0, 200),
    ] {
        let headers = [
            (
                "x-sig",
                format!("v1={}", mac(&format!("{signed_at}|{body}"))),
            ),
            ("x-time", (signed_at + claimed).to_string()),
        ];
        assert_eq!(post(&app, &headers, body).await.0, status);
    }
    let message = receiver.wait_for(1).await[0].json();
    assert_eq!(
        (&message["type"], &message["data"]["amount"]),
        (&json!("hmac.order.paid"), &json!(100))
    );
    assert_eq!(
        app.db
            .rows("SELECT event_id, outcome FROM hookledger.inbox")
            .await,
        json!([["7", "no_payment"]])
    );
    assert_eq!(app.db.count("payments").await, 0);
}

#[tokio::test]
async fn each_event_of_overlapping_batches_is_forwarded_once_and_alone() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&format!(
        "endpoints.shop.provider = 'gocardless'\n{}",
        receiver.destination("app", "events = ['*']")
    ))
    .await;
    let event = |id| json!({"id": id, "resource_type": "payments", "action": "confirmed"});
    for ids in [["EV1", "EV2"], ["EV2", "EV3"]] {
        let body = json!({"events": ids.map(event)}).to_string();
        assert_eq!(
            post(&app, &[("webhook-signature", mac(&body))], &body)
                .await
                .0,
            200
        );
    }
    let mut forwarded: Vec<Value> = receiver
        .wait_for(3)
        .await
        .iter()
        .map(|message| message.json()["data"].clone())
        .collect();
    forwarded.sort_by_key(Value::to_string);
    assert_eq!(forwarded, ["EV1", "EV2", "EV3"].map(event));
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'gocardless.payments.confirmed'")
            .await,
        3
    );
}

#[tokio::test]
async fn a_handshake_is_answered_only_if_it_is_signed_and_is_not_stored() {
    let zoom = json!({"event": "endpoint.url_validation", "payload": {"plainToken": "abc"}});
    for (provider, [signature, time], question, answer) in [
        (
            "slack",
            ["x-slack-signature", "x-slack-request-timestamp"],
            json!({"type": "url_verification", "challenge": "abc"}),
            json!({"challenge": "abc"}),
        ),
        (
            "zoom",
            ["x-zm-signature", "x-zm-request-timestamp"],
            zoom,
            json!({"plainToken": "abc", "encryptedToken": mac("abc")}),
        ),
    ] {
        let (app, body, at) = (
            App::with(&format!("endpoints.shop.provider = '{provider}'")).await,
            question.to_string(),
            now(),
        );
        let headers = |signed: &str| {
            [
                (signature, format!("v0={}", mac(signed))),
                (time, at.to_string()),
            ]
        };
        assert_eq!(post(&app, &headers("other"), &body).await.0, 401);
        assert_eq!(
            post(&app, &headers(&format!("v0:{at}:{body}")), &body).await,
            (200, answer.to_string())
        );
        assert_eq!(app.db.count("inbox").await, 0);
    }
    let app = App::with("endpoints.shop.provider = 'woocommerce'").await;
    assert_eq!(
        [
            post(&app, &[], "webhook_id=12").await.0,
            post(&app, &[], "{}").await.0
        ],
        [200, 401]
    );
    assert_eq!(app.db.count("inbox").await, 0);
}

#[tokio::test]
async fn the_list_of_providers_says_what_each_can_do() {
    let listed = App::stopped(crate::support::Database::new().await, "")
        .json(&["providers"])
        .await;
    let listed = listed.as_array().unwrap();
    let of = |name: &str| {
        listed
            .iter()
            .find(|provider| provider["name"] == name)
            .unwrap()
    };
    let booked: BTreeSet<&str> = listed
        .iter()
        .filter(|provider| provider["books"] == true)
        .map(|provider| provider["name"].as_str().unwrap())
        .collect();
    assert_eq!(booked, BTreeSet::from(Dialect::ALL.map(Dialect::name)));
    assert_eq!(
        listed.len() - booked.len(),
        20,
        "senders that are only forwarded"
    );
    assert_eq!(
        [
            &of("adyen")["reconciles_by"],
            &of("paddle")["reconciles_by"]
        ],
        ["report", "api"]
    );
    assert_eq!(
        [
            &of("github")["signs_id"],
            &of("github")["signs_time"],
            &of("polar")["signs_id"]
        ],
        [false, false, true]
    );
}
