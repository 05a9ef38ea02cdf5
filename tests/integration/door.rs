//! Odd but authentic requests, which must all get in.

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::stripe::{charge, event, paid, with};
use crate::support::wire::{Wire, chunked};
use crate::support::{App, SECRET, now};

#[tokio::test]
async fn odd_json_in_an_unused_field_is_stored_unaltered_booked_forwarded_and_shown() {
    let app = App::start().await;
    let oddities = [
        r#""a\u0000b""#.to_owned(),
        r#""\ud83d""#.to_owned(),
        r#"{"\ud83d\u0000": 1}"#.to_owned(),
        "[".repeat(1000) + &"]".repeat(1000),
        "\r\n\t {\n  \"é 한글 😀\" : \"a\\/b\\u00e9\",\n  \"n\": 1.50\n}".to_owned(),
        format!("\"{}\"", "x".repeat(500_000)),
    ];
    for (n, oddity) in oddities.iter().enumerate() {
        let (payment, id) = (format!("pi_{n}"), format!("evt_odd_{n}"));
        let capture = event(
            "charge.succeeded",
            with(charge(&payment, 100), json!({"description": "ODD"})),
        );
        let body = with(capture, json!({"id": id}))
            .to_string()
            .replace("\"ODD\"", oddity)
            + "\r\n";
        assert_eq!(app.post("shop", &body).await, 200, "{id}");
        app.settle().await;

        assert_eq!(
            app.payment(&payment).await,
            json!(["captured", 100, 0, 0]),
            "{id}"
        );
        let stored =
            format!("SELECT encode(body, 'hex') FROM hookledger.inbox WHERE event_id = '{id}'");
        assert!(
            app.db.rows(&stored).await[0] == hex::encode(&body),
            "{id} was altered"
        );
        assert_eq!(
            app.db
                .count(&format!("outbox WHERE payload #>> '{{data,id}}' = '{id}'"))
                .await,
            1,
            "{id}"
        );
        assert!(
            app.cli(&["events", "show", &id])
                .await
                .success()
                .stdout
                .contains("description")
        );
        assert!(
            app.cli(&["events", "show", &id, "--json"])
                .await
                .success()
                .json()
                .is_object()
        );
        assert!(
            app.cli(&["events", "show", &id, "--raw"])
                .await
                .success()
                .stdout
                == body,
            "{id}"
        );
    }
}

#[tokio::test]
async fn event_ids_are_opaque_and_case_sensitive() {
    let app = App::start().await;
    let ids = [
        "e".repeat(255),
        "한".repeat(255),
        "a:b:c".into(),
        "evt_a".into(),
        "evt_A".into(),
    ];
    app.deliver(
        ids.iter()
            .map(|id| with(paid("pi_1", 100), json!({"id": id}))),
    )
    .await;
    let stored = "SELECT event_id FROM hookledger.inbox WHERE status = 'succeeded' ORDER BY id";
    assert_eq!(app.db.rows(stored).await, json!(ids));
}

#[tokio::test]
async fn a_body_without_a_usable_id_is_stored_unaltered_by_hash_and_dead_lettered() {
    let app = App::start().await;
    let ids = [
        json!(""),
        json!("e".repeat(10_000)),
        json!("evt_\0"),
        json!(null),
        json!(7),
    ];
    let mut bodies = ids
        .map(|id| {
            with(paid("pi_1", 100), json!({"id": id}))
                .to_string()
                .into_bytes()
        })
        .to_vec();
    bodies.extend([vec![], b"[]".to_vec(), (0..=255).collect()]);
    for body in &bodies {
        assert_eq!(
            [app.post("shop", body).await, app.post("shop", body).await],
            [200, 200]
        );
    }
    app.settle().await;
    let stored = "SELECT i.event_id, encode(body, 'hex'), reason
                  FROM hookledger.inbox i LEFT JOIN hookledger.dead_letters ON inbox_id = id ORDER BY id";
    let row = |body| {
        json!([
            format!("sha256:{}", hex::encode(Sha256::digest(body))),
            hex::encode(body),
            "unreadable"
        ])
    };
    assert_eq!(
        app.db.rows(stored).await,
        json!(bodies.iter().map(row).collect::<Vec<_>>())
    );
    assert_eq!(app.transfers().await, json!([]));
}

#[tokio::test]
async fn any_content_type_a_trailing_slash_a_query_and_chunks_are_accepted() {
    let app = App::start().await;
    let body = |payment: &str| paid(payment, 100).to_string();
    for kind in [
        "application/json; charset=utf-8",
        "text/plain",
        "application/x-www-form-urlencoded",
    ] {
        let answer = app
            .signed("shop", body(kind))
            .header("content-type", kind)
            .send()
            .await
            .unwrap();
        assert_eq!(answer.status(), 200, "{kind}");
    }
    for path in ["shop", "shop/", "shop?a=b", "shop/?a=%ff"] {
        assert_eq!(app.post(path, body(path)).await, 200, "{path}");
    }
    assert_eq!(
        Wire::open(&app, &chunked(&body("pi_chunked")))
            .await
            .status()
            .await,
        200
    );
    app.db.wait_for_count("ledger_transfers", 8).await;
}

#[tokio::test]
async fn a_test_event_on_the_live_endpoint_is_booked_only_once_it_reaches_the_test_one() {
    let app =
        App::with("endpoints.live = { provider = 'stripe', secrets = [{ env = 'TEST_SECRET' }] }")
            .await;
    let capture = paid("pi_1", 100);
    assert_eq!(app.post("live", capture.to_string()).await, 200);
    app.db
        .wait_for_count("inbox WHERE outcome = 'wrong_mode'", 1)
        .await;
    assert_eq!(
        [app.db.count("outbox").await, app.db.count("payments").await],
        [0, 0]
    );

    app.deliver([capture]).await;
    assert_eq!(
        app.db
            .rows("SELECT mode, amount FROM hookledger.ledger_transfers")
            .await,
        json!([["test", 100]])
    );
}

#[tokio::test]
async fn an_unknown_type_is_forwarded_and_an_unknown_status_is_reported() {
    let app = App::start().await;
    app.deliver([
        event(
            "hologram.created",
            json!({"object": "hologram", "amount": 100}),
        ),
        event(
            "charge.updated",
            with(charge("pi_1", 100), json!({"status": "levitating"})),
        ),
    ])
    .await;
    assert_eq!(
        app.db
            .rows("SELECT status FROM hookledger.inbox ORDER BY id")
            .await,
        json!(["succeeded", "failed"])
    );
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'stripe.hologram.created'")
            .await,
        1
    );
    assert_eq!(
        app.db
            .rows("SELECT reason FROM hookledger.dead_letters")
            .await,
        json!(["unknown_status"])
    );
    assert_eq!(app.transfers().await, json!([]));
}

#[tokio::test]
async fn only_the_signature_is_stored_and_logs_are_json_with_no_secret_or_body() {
    let app = App::start().await;
    let private = json!({"description": "private"});
    let capture = with(paid("pi_1", 100), private);
    let body = capture.to_string();
    let signature = sign(SECRET, now(), body.as_bytes());
    let request = app
        .http
        .post(app.url("shop"))
        .header(SIGNATURE_HEADER, format!("{signature},v0=private"));
    let request = request
        .bearer_auth("private")
        .header("cookie", "private")
        .body(body.clone());
    assert_eq!(request.send().await.unwrap().status(), 200);
    assert_eq!(
        app.db.rows("SELECT headers FROM hookledger.inbox").await,
        json!([{"stripe-signature": signature}])
    );

    assert_eq!(
        app.post("shop", with(capture, json!({"created": 1})).to_string())
            .await,
        409
    );
    app.deliver([json!("private")]).await;
    app.http
        .post(app.url("shop"))
        .header(SIGNATURE_HEADER, "t=1,v1=private")
        .body(body)
        .send()
        .await
        .unwrap();
    app.server().wait_for_log("no_match").await;
    for line in app.server().log().lines() {
        assert!(
            serde_json::from_str::<serde_json::Value>(line).is_ok(),
            "{line}"
        );
        assert!(
            !line.contains("private") && !line.contains(SECRET),
            "{line}"
        );
    }
}

#[tokio::test]
async fn probes_answer_on_both_ports_and_webhooks_on_the_public_one_only() {
    let app = App::start().await;
    for address in [&app.server().public, &app.server().admin] {
        for probe in ["healthz", "readyz"] {
            assert_eq!(
                app.http
                    .get(format!("http://{address}/{probe}"))
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
    }
    let on_admin = app
        .http
        .post(format!("http://{}/webhooks/shop", app.server().admin));
    assert_eq!(on_admin.send().await.unwrap().status(), 404);
}
