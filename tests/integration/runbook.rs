//! Each runbook entry against a real fault: the alert's series moves, and the entry's steps put it right.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::provider::{API_KEY, Provider};
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, refunded, with};
use crate::support::{App, Database, SECRET, eventually, now};

/// These have no series until there is money. The tests in `finance` read them.
const BY_CURRENCY: [&str; 2] = [
    "hookledger_journal_balance",
    "hookledger_settlement_amount_at_stake",
];

async fn post_signed(app: &App, secret: &str, at: i64) -> u16 {
    let body = paid("pi_1", 100).to_string();
    let request = app
        .http
        .post(app.url("shop"))
        .header(SIGNATURE_HEADER, sign(secret, at, body.as_bytes()));
    request.body(body).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn every_series_of_the_alerts_and_the_dashboard_exists_from_the_start_and_each_alert_has_its_entry()
 {
    let receiver = Receiver::accepting().await;
    let metrics = App::with(&receiver.destination("app", ""))
        .await
        .metrics()
        .await;
    let (alerts, runbook) = (
        include_str!("../../deploy/alerts.yml"),
        include_str!("../../docs/runbook.md"),
    );
    let used = [alerts, include_str!("../../deploy/grafana.json")].concat();
    for name in used
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("hookledger_") && !BY_CURRENCY.contains(word))
    {
        assert!(
            metrics
                .lines()
                .any(|line| line.split(['{', ' ']).next() == Some(name)),
            "{name}"
        );
    }
    for rule in alerts.split("- alert: ").skip(1) {
        let name = rule.lines().next().unwrap();
        assert!(
            rule.contains("owner: ")
                && rule.contains("respond_within: ")
                && rule.contains(&format!("#{}", name.to_lowercase())),
            "{name}"
        );
        assert!(runbook.contains(&format!("\n## {name}\n")), "{name}");
    }
}

#[tokio::test]
async fn service_down_database_unavailable_and_an_unsafe_setting() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.serve(&[]).await;
    app.server().kill();
    assert_eq!(app.cli(&["health"]).await.code, 1);
    app.serve(&[]).await;
    app.cli(&["doctor"]).await.success();

    app.db.postgres.stop().unwrap();
    app.wait_for_metric("database_up", |up| up == 0.0).await;
    assert_eq!(post_signed(&app, SECRET, now()).await, 503);
    assert!(
        app.cli(&["doctor"])
            .await
            .stdout
            .contains("Postgres is unavailable")
    );
    app.db.postgres.start().unwrap();
    app.wait_for_metric("database_up", |up| up == 1.0).await;
    app.db
        .wait_for_count("refusals WHERE cause = 'unavailable'", 1)
        .await;

    app.db
        .execute(&format!(
            "ALTER DATABASE {} SET synchronous_commit = off",
            app.db.name
        ))
        .await;
    let doctor = app.cli(&["doctor"]).await;
    assert!(
        doctor.code == 1 && doctor.stdout.contains("FAILED  synchronous_commit"),
        "{doctor:?}"
    );
}

#[tokio::test]
async fn answering_unavailable_behind_a_long_transaction() {
    let app = App::start().await;
    let mut blocker = app.db.pool.begin().await.unwrap();
    sqlx::query("LOCK hookledger.bodies IN SHARE MODE")
        .execute(&mut *blocker)
        .await
        .unwrap();
    assert_eq!(post_signed(&app, SECRET, now()).await, 503);
    app.wait_for_metric(
        r#"rejections_total{endpoint="shop",cause="unavailable"}"#,
        |count| count == 1.0,
    )
    .await;
    app.wait_for_metric("oldest_transaction_age_seconds", |age| age >= 2.0)
        .await;
    app.db.execute("SELECT pg_terminate_backend(pid, 10000) FROM (SELECT pid FROM pg_stat_activity WHERE datname = current_database() ORDER BY xact_start LIMIT 1) oldest").await;
    assert_eq!(post_signed(&app, SECRET, now()).await, 200);
}

#[tokio::test]
async fn signatures_refused_keys_ending_and_a_failed_reload() {
    let keys = |more: &str| {
        format!(
            "endpoints.shop.secrets = [{more}{{ file = 'old', id = 'old', until = 2099-01-01T00:00:00Z }}, {{ file = 'ended', until = 2020-01-01T00:00:00Z }}]
             endpoints.other = {{ provider = 'stripe', secrets = [{{ env = 'TEST_SECRET' }}] }}"
        )
    };
    let mut app = App::stopped(Database::new().await, &keys(""));
    [("old", "whsec_old"), ("ended", "whsec_ended"), ("new", "")]
        .into_iter()
        .for_each(|(name, secret)| app.write(name, secret));
    app.serve(&[]).await;
    app.wait_for_metric(r#"keys_end_timestamp_seconds{endpoint="shop"}"#, |end| {
        end == 4_070_908_800.0
    })
    .await;
    for (secret, at) in [
        ("whsec_new", 0),
        ("whsec_new", 0),
        (SECRET, 0),
        ("whsec_ended", 0),
        ("whsec_old", 900),
        ("whsec_old", -900),
    ] {
        assert_eq!(post_signed(&app, secret, now() + at).await, 401);
    }
    app.http.post(app.url("shop")).send().await.unwrap();
    app.db
        .wait_for_count("refusals WHERE cause = 'no_header'", 1)
        .await;
    let expected = json!([
        ["ahead", 1],
        ["expired_key", 1],
        ["no_header", 1],
        ["no_match", 2],
        ["other_endpoints_key", 1],
        ["stale", 1]
    ]);
    assert_eq!(
        app.db
            .rows("SELECT cause, sum(count) FROM hookledger.refusals GROUP BY 1 ORDER BY 1")
            .await,
        expected
    );
    app.wait_for_metric(
        r#"signature_refusals_total{endpoint="shop",cause="no_match"}"#,
        |count| count == 2.0,
    )
    .await;
    app.wait_for_metric(r#"clock_skew_seconds{endpoint="shop"}"#, |skew| {
        skew >= 900.0
    })
    .await;

    app.configure(&keys("{ file = 'new', id = 'new' }, "));
    app.server().signal(Signal::SIGHUP);
    app.wait_for_metric("reload_failed", |failed| failed == 1.0)
        .await;
    assert!(app.cli(&["doctor"]).await.stdout.contains("is empty"));
    assert_eq!(post_signed(&app, "whsec_old", now()).await, 200);
    app.write("new", "whsec_new\n");
    app.server().signal(Signal::SIGHUP);
    app.wait_for_metric("reload_failed", |failed| failed == 0.0)
        .await;
    assert_eq!(post_signed(&app, "whsec_new", now()).await, 200);
    app.wait_for_metric(r#"keys_end_timestamp_seconds{endpoint="shop"}"#, |end| {
        end == 0.0
    })
    .await;
    app.db.wait_for_count("key_uses", 2).await;
    let status = app.cli(&["status", "--json"]).await.json();
    let used = status["keys"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|key| !key["last_used_at"].is_null());
    assert_eq!(
        used.map(|key| &key["key_id"]).collect::<Vec<_>>(),
        ["new", "old"]
    );
}

#[tokio::test]
async fn body_too_large_and_queue_behind() {
    let mut app = App::with("server.max_body = '100B'").await;
    assert_eq!(post_signed(&app, SECRET, now()).await, 413);
    app.wait_for_metric(
        r#"rejections_total{endpoint="shop",cause="too_large"}"#,
        |count| count == 1.0,
    )
    .await;
    app.configure("");
    app.serve(&["--role", "intake"]).await;
    assert_eq!(post_signed(&app, SECRET, now()).await, 200);

    app.db
        .execute("UPDATE hookledger.events SET received_at = now() - interval '5 minutes'")
        .await;
    app.wait_for_metric("queue_oldest_age_seconds", |age| age > 120.0)
        .await;
    assert!(
        app.cli(&["status"])
            .await
            .stdout
            .contains("Is a worker running?")
    );
    let _worker = app.replica(&["--role", "worker"]).await;
    app.wait_for_metric("queue_depth", |depth| depth == 0.0)
        .await;
}

#[tokio::test]
async fn dead_letters_conflicts_and_mismatches() {
    let app = App::start().await;
    let capture = paid("pi_1", 100);
    app.deliver([&capture, &capture, &refunded("pi_1", "re_forged", 300)])
        .await;
    app.post("shop", with(capture, json!({"created": 1})).to_string())
        .await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_2", 100)]).await;
    for series in [
        "dead_letters",
        "open_conflicts",
        "mismatches",
        r#"duplicates_total{endpoint="shop"}"#,
        r#"dead_lettered_total{reason="rejected"}"#,
    ] {
        app.wait_for_metric(series, |count| count == 1.0).await;
    }
    let status = app.cli(&["status", "--json"]).await;
    assert_eq!(
        (
            status.code,
            status.json()["attention"].as_array().unwrap().len()
        ),
        (1, 3)
    );

    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    app.cli(&["dead-letters", "replay", "--reason", "rejected", "--yes"])
        .await
        .success();
    app.cli(&["conflicts", "resolve", "1", "--keep", "first"])
        .await
        .success();
    let forged = app
        .json(&["events", "list", "--type", "refund.created"])
        .await[0]["id"]
        .to_string();
    app.cli(&["events", "discard", &forged]).await.success();
    assert!(
        app.cli(&["status"])
            .await
            .success()
            .stdout
            .starts_with("Nothing needs attention.")
    );
}

#[tokio::test]
async fn reconciliation_stopped_while_the_endpoint_is_silent() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.api.reconcile_every = '300ms'")
        .await;
    app.write("api.key", "sk_test_revoked");
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.wait_for_metric(r#"last_event_timestamp_seconds{endpoint="shop"}"#, |at| {
        at > 0.0
    })
    .await;
    app.wait_for_metric("reconciliations_stopped", |count| count == 1.0)
        .await;
    assert!(
        app.cli(&["status"]).await.stdout.contains("401") && app.cli(&["doctor"]).await.code == 1
    );

    app.write("api.key", API_KEY);
    app.wait_for_metric("reconciliations_stopped", |count| count == 0.0)
        .await;
    app.cli(&["doctor"]).await.success();
    provider.happens(StoryName::Refunded);
    app.cli(&["reconcile", "--endpoint", "shop", "--since", "7d"])
        .await
        .success();
    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn deliveries_late_and_failed() {
    let status = Arc::new(AtomicU16::new(500));
    let shared = status.clone();
    let receiver = Receiver::start(move |_| {
        std::future::ready(axum::http::StatusCode::from_u16(shared.load(SeqCst)).unwrap())
    })
    .await;
    let app = App::with(
        &(receiver.destination("late", "retry = ['1h']")
            + &receiver.destination("lost", "retry = []")),
    )
    .await;
    app.deliver([paid("pi_1", 100)]).await;
    app.wait_for_metric(r#"delivery_lag_seconds{destination="late"}"#, |lag| {
        lag >= 1.0
    })
    .await;
    app.wait_for_metric(r#"deliveries_failed{destination="lost"}"#, |count| {
        count == 1.0
    })
    .await;

    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 2)
        .await;
    status.store(200, SeqCst);
    app.cli(&[
        "deliveries",
        "retry",
        "--status",
        "pending",
        "--destination",
        "late",
        "--yes",
    ])
    .await
    .success();
    app.cli(&[
        "deliveries",
        "retry",
        "--failed",
        "--destination",
        "lost",
        "--yes",
    ])
    .await
    .success();
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
}

#[tokio::test]
async fn one_trace_follows_an_event_from_request_to_delivery_across_replicas() {
    let (collector, receiver) = (Receiver::accepting().await, Receiver::accepting().await);
    let config = format!(
        "telemetry.otlp_endpoint = '{}'\n{}",
        collector.url,
        receiver.destination("app", "")
    );
    let mut app = App::stopped(Database::new().await, &config);
    app.serve(&["--role", "intake"]).await;
    let _worker = app.replica(&["--role", "worker"]).await;
    app.deliver([paid("pi_1", 100)]).await;
    let spans = || async {
        let batches = collector
            .all()
            .into_iter()
            .map(|request| request.json()["resourceSpans"][0]["scopeSpans"][0]["spans"].clone());
        Some(
            batches
                .flat_map(|spans| spans.as_array().unwrap().clone())
                .collect::<Vec<_>>(),
        )
        .filter(|spans| spans.len() == 3)
    };
    let mut spans = eventually("three spans", spans).await;
    spans.sort_by_key(|span| span["name"].to_string());
    assert_eq!(
        spans.iter().map(|span| &span["name"]).collect::<Vec<_>>(),
        ["book", "deliver", "receive"]
    );
    for child in &spans[..2] {
        assert_eq!(
            (&child["traceId"], &child["parentSpanId"]),
            (&spans[2]["traceId"], &spans[2]["spanId"])
        );
    }
}
