//! The signature vectors, the providers' public payloads and Stripe's SDK. `.ci/run` runs these.

mod billing;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookledger::testkit::provider::Dialect;
use hookledger::testkit::provider::api::Fault;
use hookledger::testkit::provider::stripe::SIGNATURE_HEADER;
use serde_json::{Value, json};

use crate::support::provider::Provider;
use crate::support::stripe::{charge, event, paid, with};
use crate::support::{App, Database, Finished, SECRET};

fn folder() -> PathBuf {
    std::env::var_os("HOOKLEDGER_SHARED")
        .expect("set HOOKLEDGER_SHARED to the folder of samples and vectors")
        .into()
}

fn shared(path: &str) -> String {
    std::fs::read_to_string(folder().join(path)).expect(path)
}

fn file_names(path: &str) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(folder().join(path)).expect(path);
    itertools::sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
}

fn lines(path: &str) -> Vec<Value> {
    shared(path)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_vector_gets_its_verdict() {
    let vectors = file_names("vectors").flat_map(|name| lines(&format!("vectors/{name}")));
    let set_aside = ["toss-deposit-secret", "twilio", "mercado-pago"];
    let vectors: Vec<_> = vectors
        .filter(|vector| !set_aside.contains(&text(&vector["scheme"])))
        .collect();
    assert!(vectors.len() > 250);
    let (app, mut disagreements) = (App::stopped(Database::new().await, ""), Vec::new());
    for vector in &vectors {
        let mut files = Vec::new();
        for (n, secret) in vector["secrets"].as_array().unwrap().iter().enumerate() {
            app.write(&format!("key{n}"), text(secret));
            files.push(format!("{{ file = 'key{n}' }}"));
        }
        let provider = text(&vector["scheme"]).trim_end_matches("-header");
        let settings = [
            Some(format!(
                "provider = '{provider}'\nsecrets = [{}]",
                files.join(",")
            )),
            vector["params"]
                .get("tolerance_secs")
                .map(|secs| format!("tolerance = '{secs}s'")),
            vector["params"]
                .get("webhook_id")
                .map(|id| format!("webhook_id = {id}")),
            vector["url"]
                .as_str()
                .map(|url| format!("public_url = '{url}'")),
            (provider == "adyen").then(|| "capture = 'manual'".to_owned()),
            (provider == "portone").then(|| "api.key.env = 'ADMIN_TOKEN'".to_owned()),
        ];
        app.configure(&format!(
            "[endpoints.shop]\n{}",
            itertools::join(settings.iter().flatten(), "\n")
        ));
        app.write(
            "body",
            BASE64_STANDARD.decode(text(&vector["body_b64"])).unwrap(),
        );
        let mut verify = app.command(&[
            "verify",
            "--json",
            "--endpoint",
            "shop",
            "--body-file",
            "body",
        ]);
        verify.args(["--at", &vector["now"].to_string()]);
        for (name, value) in vector["headers"].as_object().unwrap() {
            verify.args(["--header", &format!("{name}: {}", text(value))]);
        }
        // A key that cannot be one is refused with the configuration, so nothing is accepted.
        let verdict = Finished::run(verify).await;
        let is_unfit_key = verdict.code == 2 && verdict.stderr.contains("secrets");
        if !matches!(
            (text(&vector["expect"]), verdict.code, is_unfit_key),
            ("accept", 0, _) | ("reject", 1, _) | ("reject", _, true)
        ) {
            disagreements.push((&vector["scheme"], &vector["name"], verdict));
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
    println!("{} vectors agree", vectors.len());
}

/// The samples do not form histories, so each is read alone. `samples.txt` is model-labelled.
#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_other_sample_is_read() {
    let (provider, mut read) = (Provider::start().await, Vec::new());
    provider.api.fail([], Fault::Stall);
    let adyen = Dialect::Adyen {
        automatic_capture: false,
    };
    for dialect in [
        adyen,
        Dialect::Paddle,
        Dialect::PayPal,
        Dialect::PortOne,
        Dialect::Square,
        Dialect::Toss,
    ] {
        let folder = format!("samples/{}", dialect.name());
        for name in file_names(&folder).filter(|name| name.ends_with(".json")) {
            let sample: Value = serde_json::from_str(&shared(&format!("{folder}/{name}"))).unwrap();
            let body = match name.split('-').next() {
                Some("api") => json!({"eventType": "PAYMENT_STATUS_CHANGED", "data": sample}),
                Some("entity") => {
                    json!({"event_id": "evt_1", "event_type": "transaction.paid", "data": sample})
                }
                _ => sample,
            };
            // Without an API key, PayPal's events are booked as they stand.
            let app = if dialect == Dialect::PayPal {
                App::of(dialect, "").await
            } else {
                provider.app_for(dialect, "").await
            };
            assert_eq!(app.post_as(dialect, "1", body).await, 200, "{name}");
            app.settle().await;
            let outcome = app
                .db
                .rows("SELECT coalesce(outcome, last_error) FROM hookledger.inbox")
                .await;
            let transfers = app
                .db
                .rows("SELECT kind || ' ' || amount || ' ' || currency FROM hookledger.ledger_transfers")
                .await;
            let words = outcome
                .as_array()
                .unwrap()
                .iter()
                .chain(transfers.as_array().unwrap())
                .map(text);
            read.push(format!(
                "{}/{name}: {}",
                dialect.name(),
                itertools::join(words, ", ")
            ));
        }
    }
    assert_eq!(
        read,
        include_str!("samples.txt").lines().collect::<Vec<_>>(),
        "{}",
        read.join("\n")
    );
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_stripe_sample_books_what_it_proves() {
    let labels = lines("samples/stripe/expected.jsonl");
    assert_eq!(labels.len(), 30);
    let app =
        App::with("endpoints.live = { provider = 'stripe', secrets = [{ env = 'TEST_SECRET' }] }")
            .await;
    let endpoint = |label: &Value| {
        if label["livemode"] == true {
            "live"
        } else {
            "shop"
        }
    };
    let mut payments = BTreeMap::new();
    for label in &labels {
        let body = shared(&format!("samples/stripe/{}", text(&label["file"])));
        assert_eq!(app.post(endpoint(label), &body).await, 200, "{label}");
        // Samples that share a payment agree, except that a refund's failure outranks the rest.
        if let Some(id) = label["payment_id"].as_str()
            && (label["event_type"] == "refund.failed" || !payments.contains_key(id))
        {
            payments.insert(id, (label, serde_json::from_str::<Value>(&body).unwrap()));
        }
    }
    app.settle().await;
    assert_eq!(
        app.db.count("inbox WHERE outcome <> 'wrong_mode'").await,
        30
    );
    assert_eq!(app.db.count("payments").await, payments.len() as i64);

    for (id, (label, sample)) in payments {
        assert_eq!(app.payment(id).await[1], label["captured"], "{label}");
        if app
            .db
            .count(&format!(
                "inbox WHERE status = 'waiting' AND payment_id = '{id}'"
            ))
            .await
            > 0
        {
            let object = &sample["data"]["object"];
            let capture = with(
                charge(id, 1_000_000),
                json!({
                    "id": object["charge"], "payment_intent": object["payment_intent"], "currency": object["currency"],
                }),
            );
            let envelope = json!({"livemode": label["livemode"], "account": sample["account"]});
            let capture = with(event("charge.succeeded", capture), envelope);
            assert_eq!(app.post(endpoint(label), capture.to_string()).await, 200);
            app.settle().await;
        }
        let payment = app.payment(id).await;
        assert_eq!(
            [&payment[2], &payment[3]],
            [&label["refunded"], &label["disputed"]],
            "{label}"
        );
    }
    let open =
        "SELECT event_id, status, last_error FROM hookledger.inbox WHERE status <> 'succeeded'";
    assert_eq!(app.db.rows(open).await, json!([]));
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn requests_signed_by_stripes_sdk_are_accepted() {
    let app = App::start().await;
    for (payment, secret, status) in [("pi_1", SECRET, 200), ("pi_2", "whsec_other", 401)] {
        let body = format!(
            "{:#}\n",
            with(paid(payment, 100), json!({"note": "é 한글 😀"}))
        );
        app.write("body", &body);
        let mut node = Command::new("node");
        node.args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk/sign.js"),
            secret,
            "body",
        ])
        .current_dir(&app.folder);
        let signature = Finished::run(node).await.success().stdout;
        let request = app
            .http
            .post(app.url("shop"))
            .header(SIGNATURE_HEADER, signature.trim())
            .body(body);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    app.settle().await;
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
}
