//! Pushing messages to the app.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{paid, refunded};
use crate::support::{APP_SECRET, App, Database};

/// A receiver whose status the test can change.
async fn switchable(status: u16) -> (Receiver, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let shared = status.clone();
    (
        Receiver::start(move |_| {
            std::future::ready(StatusCode::from_u16(shared.load(SeqCst)).unwrap())
        })
        .await,
        status,
    )
}

pub fn signature(secret: &str, request: &Received) -> String {
    let mac =
        Hmac::<sha2::Sha256>::new_from_slice(&STANDARD.decode(&secret["whsec_".len()..]).unwrap())
            .unwrap();
    let signed = format!(
        "{}.{}.",
        request.id(),
        request.headers["webhook-timestamp"].to_str().unwrap()
    );
    format!(
        "v1,{}",
        STANDARD.encode(
            mac.chain_update(signed)
                .chain_update(&request.body)
                .finalize()
                .into_bytes()
        )
    )
}

#[tokio::test]
async fn each_destination_gets_its_types_signed_with_each_valid_key() {
    let (payments, events) = (Receiver::accepting().await, Receiver::accepting().await);
    let keys = "secrets = [{ env = 'APP_SECRET' }, { file = 'next' }, { file = 'next', until = 2020-01-01T00:00:00Z }]";
    let mut app = App::stopped(
        Database::new().await,
        &(payments.destination("app", keys)
            + &events.destination("raw", "events = ['stripe.charge.*']")),
    );
    let next = format!("whsec_{}", STANDARD.encode([7; 32]));
    app.write("next", &next);
    app.serve(&[]).await;
    let odd = paid("pi_1", 100)
        .to_string()
        .replacen('{', "{ \"odd\" : \"\\u0000\\ud83d\",\n", 1);
    app.post("shop", &odd).await;
    app.deliver([refunded("pi_1", "re_1", 40)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded' AND attempts = 1", 3)
        .await;

    assert_eq!(payments.types(), ["payment.captured", "payment.refunded"]);
    let first = &payments.all()[0];
    assert_eq!(
        first.headers["webhook-signature"],
        format!(
            "{} {}",
            signature(APP_SECRET, first),
            signature(&next, first)
        )
    );
    let stored = app
        .db
        .rows("SELECT message_id, payload FROM hookledger.outbox WHERE type = 'payment.captured'")
        .await;
    assert_eq!(stored, json!([[first.id(), first.json()]]));
    let forwarded = format!(
        r#"{{"type":"stripe.charge.succeeded","timestamp":"2026-01-01T00:00:00Z","data":{odd}}}"#
    );
    assert_eq!(
        events
            .all()
            .iter()
            .map(|request| &request.body)
            .collect::<Vec<_>>(),
        [&forwarded]
    );
}

#[tokio::test]
async fn only_2xx_is_success_and_each_attempt_is_kept() {
    let receiver = Receiver::start(|request: Received| async move {
        let (status, body) = match request.number {
            0 => (302, String::new()),
            1 => (500, "\0boom".repeat(100_000)),
            2 => std::future::pending().await,
            _ => (202, "thanks".into()),
        };
        (
            StatusCode::from_u16(status).unwrap(),
            [("location", "/login")],
            body,
        )
    })
    .await;
    let app =
        App::with(&receiver.destination("app", "retry = ['1ms', '1ms', '1ms']\ntimeout = '2s'"))
            .await;
    app.deliver([paid("pi_1", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded' AND attempts = 4", 1)
        .await;

    let attempts = app
        .db
        .rows("SELECT http_status, error, length(answer) FROM hookledger.delivery_attempts ORDER BY attempt")
        .await;
    let expected = json!([
        [302, "answered 302 Found", null],
        [500, "answered 500 Internal Server Error", 1024],
        [null, "no answer in time", null],
        [202, null, 6]
    ]);
    assert_eq!(attempts, expected);
    let shown = app
        .cli(&["deliveries", "show", "1", "--json"])
        .await
        .success()
        .json();
    assert_eq!(
        receiver.all().iter().map(Received::id).collect::<Vec<_>>(),
        [shown["message_id"].as_str().unwrap(); 4]
    );
}

#[tokio::test]
async fn a_message_holds_up_only_its_own_payment_until_its_retries_are_used_up() {
    let receiver = Receiver::start(|request: Received| async move {
        let message = request.json();
        let refused = message["type"] == "payment.captured"
            && message["data"]["payment_id"] == "pi_1"
            && request.number < 3;
        (
            if refused {
                StatusCode::SERVICE_UNAVAILABLE
            } else {
                StatusCode::OK
            },
            [("retry-after", "3600")],
        )
    })
    .await;
    let app = App::with(&receiver.destination("app", "retry = ['1ms']")).await;
    app.deliver([
        paid("pi_1", 100),
        refunded("pi_1", "re_1", 40),
        paid("pi_2", 100),
    ])
    .await;
    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 2)
        .await;
    let states = "SELECT status, attempts, due_at > now() + interval '59 minutes' FROM hookledger.deliveries ORDER BY id";
    assert_eq!(
        app.db.rows(states).await,
        json!([
            ["pending", 1, true],
            ["pending", 0, null],
            ["succeeded", 1, null]
        ])
    );

    app.db
        .execute("UPDATE hookledger.deliveries SET due_at = now() WHERE id = 1")
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    let failed = app
        .cli(&[
            "deliveries",
            "list",
            "--failed",
            "--since",
            "1h",
            "--destination",
            "app",
            "--json",
        ])
        .await
        .success()
        .json();
    assert_eq!(
        failed
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["id"])
            .collect::<Vec<_>>(),
        [1]
    );

    assert_eq!(app.cli(&["deliveries", "retry", "--failed"]).await.code, 2);
    assert_eq!(
        app.cli(&["deliveries", "retry", "--failed", "--dry-run", "--json"])
            .await
            .json()["deliveries_queued"],
        1
    );
    assert_eq!(app.db.count("deliveries WHERE status = 'failed'").await, 1);
    app.cli(&["deliveries", "retry", "--failed", "--yes"])
        .await
        .success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 3)
        .await;
}

#[tokio::test]
async fn a_hanging_destination_has_its_bound_of_requests_and_delays_no_other() {
    let (hanging, healthy) = (
        Receiver::start(|_| std::future::pending::<()>()).await,
        Receiver::accepting().await,
    );
    let app = App::with(
        &(hanging.destination("slow", "concurrency = 3\ntimeout = '50s'")
            + &healthy.destination("fast", "")),
    )
    .await;
    app.flood((0..50).map(|n| paid(&format!("pi_{n}"), 100).to_string()))
        .await;
    healthy.wait_for(50).await;
    app.db
        .wait_for_count("deliveries WHERE destination = 'slow'", 50)
        .await;
    assert_eq!(hanging.wait_for(3).await.len(), 3);
}

#[tokio::test]
async fn a_dead_destination_is_only_probed_and_gets_everything_when_it_is_back() {
    let (receiver, status) = switchable(500).await;
    let app = App::with(&receiver.destination("app", "concurrency = 1\nretry = ['1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms', '1ms']")).await;
    app.flood((0..100).map(|n| paid(&format!("pi_{n}"), 100).to_string()))
        .await;
    receiver.wait_for(12).await;
    status.store(200, SeqCst);
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 100)
        .await;
    let gap = "SELECT sent_at - lag(sent_at) OVER (ORDER BY sent_at) > interval '0.9 s' FROM hookledger.delivery_attempts ORDER BY sent_at OFFSET 11 LIMIT 1";
    assert_eq!(app.db.rows(gap).await, json!([true]));
}

#[tokio::test]
async fn a_paused_or_gone_destination_keeps_its_messages_until_it_is_resumed() {
    let (receiver, status) = switchable(410).await;
    let app =
        App::with(&receiver.destination("app", "retry = ['1ms']\nevents = ['*']\nconcurrency = 1"))
            .await;
    app.deliver([paid("pi_1", 100)]).await;
    app.db
        .wait_for_count("destinations WHERE paused LIKE '%410%'", 1)
        .await;
    status.store(200, SeqCst);
    app.cli(&["deliveries", "resume", "app"]).await.success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;

    app.cli(&["deliveries", "pause", "--destination", "app"])
        .await
        .success();
    app.deliver([paid("pi_2", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'pending' AND lease IS NULL", 2)
        .await;
    assert_eq!(receiver.all().len(), 3);
    app.cli(&["deliveries", "resume", "app"]).await.success();
    receiver.wait_for(5).await;
    assert_eq!(app.cli(&["deliveries", "pause", "nowhere"]).await.code, 1);
}

#[tokio::test]
async fn a_stalled_sender_cannot_overwrite_a_newer_result() {
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    let receiver = Receiver::start(move |request: Received| {
        let gate = waiting.clone();
        async move {
            if request.number > 0 {
                return StatusCode::OK;
            }
            _ = gate.acquire().await;
            StatusCode::INTERNAL_SERVER_ERROR
        }
    })
    .await;
    let app = App::with(&receiver.destination("app", "timeout = '50s'")).await;
    app.deliver([paid("pi_1", 100)]).await;
    receiver.wait_for(1).await;
    assert_eq!(
        app.db
            .count("deliveries WHERE due_at <= now() + interval '60 s'")
            .await,
        1
    );
    app.db
        .execute("UPDATE hookledger.deliveries SET due_at = now()")
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;

    gate.add_permits(1);
    app.db
        .wait_for_count("destinations WHERE failures = 1", 1)
        .await;
    assert_eq!(
        app.db
            .rows("SELECT status, attempts, last_error FROM hookledger.deliveries")
            .await,
        json!([["succeeded", 1, null]])
    );
}

#[tokio::test]
async fn a_destination_added_later_gets_what_comes_next_and_can_ask_for_the_rest() {
    let mut app = App::start().await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 40)])
        .await;
    let receiver = Receiver::accepting().await;
    app.configure(&receiver.destination("app", ""));
    app.serve(&[]).await;
    app.deliver([paid("pi_2", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    assert_eq!(app.db.count("deliveries").await, 1);

    for queued in [2, 0] {
        let backfill = app
            .cli(&[
                "deliveries",
                "backfill",
                "--destination",
                "app",
                "--since",
                "1d",
                "--yes",
                "--json",
            ])
            .await;
        assert_eq!(backfill.success().json()["deliveries_queued"], queued);
    }
    receiver.wait_for(3).await;
    assert_eq!(
        receiver.types(),
        ["payment.captured", "payment.captured", "payment.refunded"]
    );
}

#[tokio::test]
async fn a_destination_that_cannot_work_is_refused_at_the_start() {
    let (receiver, db) = (Receiver::accepting().await, Database::new().await);
    let app = App::stopped(db, "");
    for (keys, cause) in [
        ("events = ['payments.*']", "no message can match"),
        ("timeout = '2m'", "over 50s"),
        ("secrets = [{ env = 'TEST_SECRET' }]", "base64"),
    ] {
        app.configure(&receiver.destination("app", keys));
        let refused = app.cli(&["serve"]).await;
        assert!(
            refused.code == 2
                && refused.stderr.contains(cause)
                && refused.stderr.contains("destinations.app"),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn a_retried_message_goes_before_a_newer_one_that_is_waiting() {
    let (receiver, status) = switchable(422).await;
    let app = App::with(&receiver.destination("app", "retry = ['1h']")).await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 40)])
        .await;
    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 1)
        .await;
    app.db
        .execute("UPDATE hookledger.deliveries SET due_at = now() WHERE id = 1")
        .await;
    app.db
        .wait_for_count("deliveries WHERE id = 2 AND attempts = 1", 1)
        .await;
    status.store(200, SeqCst);
    app.cli(&["deliveries", "retry", "1"]).await.success();
    receiver.wait_for(5).await;
    assert_eq!(
        receiver.types()[3..],
        ["payment.captured", "payment.refunded"]
    );
}
