//! Stripe's signature vectors, public payloads and SDK. `.ci/run` runs these.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookledger::test_provider::stripe::SIGNATURE_HEADER;
use serde_json::{Value, json};

use crate::support::stripe::{charge, event, paid, with};
use crate::support::{App, Database, Finished, SECRET};

fn shared(path: &str) -> String {
    let folder = std::env::var_os("HOOKLEDGER_SHARED")
        .expect("set HOOKLEDGER_SHARED to the folder of samples and vectors");
    std::fs::read_to_string(PathBuf::from(folder).join(path)).expect(path)
}

fn lines(path: &str) -> Vec<Value> {
    shared(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_stripe_vector_gets_its_verdict() {
    let vectors = lines("vectors/stripe.jsonl");
    assert!(!vectors.is_empty());
    let app = App::stopped(Database::new().await, "");
    for vector in vectors {
        let mut files = Vec::new();
        for (n, secret) in vector["secrets"].as_array().unwrap().iter().enumerate() {
            app.write(&format!("key{n}"), text(secret));
            files.push(format!("{{ file = 'key{n}' }}"));
        }
        let tolerance = vector["params"].get("tolerance_secs").map(|secs| format!("tolerance = '{secs}s'"));
        app.configure(&format!(
            "[endpoints.shop]\nsecrets = [{}]\n{}",
            files.join(","),
            tolerance.unwrap_or_default()
        ));
        app.write("body", BASE64_STANDARD.decode(text(&vector["body_b64"])).unwrap());
        let mut verify = app.command(&["verify", "--json", "--endpoint", "shop", "--body-file", "body"]);
        verify.args(["--at", &vector["now"].to_string()]);
        for (name, value) in vector["headers"].as_object().unwrap() {
            verify.args(["--header", &format!("{name}: {}", text(value))]);
        }
        let (verdict, accept) = (Finished::run(verify).await, vector["expect"] == "accept");
        assert_eq!(
            (verdict.code, &verdict.json()["verified"]),
            (i32::from(!accept), &json!(accept)),
            "{}",
            vector["name"]
        );
    }
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_stripe_sample_books_what_it_proves() {
    let labels = lines("samples/stripe/expected.jsonl");
    assert_eq!(labels.len(), 30);
    let app =
        App::with("endpoints.live = { provider = 'stripe', secrets = [{ env = 'TEST_SECRET' }] }").await;
    let endpoint = |label: &Value| if label["livemode"] == true { "live" } else { "shop" };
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
    assert_eq!(app.db.count("inbox WHERE outcome <> 'wrong_mode'").await, 30);
    assert_eq!(app.db.count("payments").await, payments.len() as i64);

    for (id, (label, sample)) in payments {
        assert_eq!(app.payment(id).await[1], label["captured"], "{label}");
        if app.db.count(&format!("inbox WHERE status = 'waiting' AND payment_id = '{id}'")).await > 0 {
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
        assert_eq!([&payment[2], &payment[3]], [&label["refunded"], &label["disputed"]], "{label}");
    }
    let open = "SELECT event_id, status, last_error FROM hookledger.inbox WHERE status <> 'succeeded'";
    assert_eq!(app.db.rows(open).await, json!([]));
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn requests_signed_by_stripes_sdk_are_accepted() {
    let app = App::start().await;
    for (payment, secret, status) in [("pi_1", SECRET, 200), ("pi_2", "whsec_other", 401)] {
        let body = format!("{:#}\n", with(paid(payment, 100), json!({"note": "é 한글 😀"})));
        app.write("body", &body);
        let mut node = Command::new("node");
        node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk/sign.js"), secret, "body"])
            .current_dir(&app.folder);
        let signature = Finished::run(node).await.success().stdout;
        let request = app.http.post(app.url("shop")).header(SIGNATURE_HEADER, signature.trim()).body(body);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    app.settle().await;
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
}
