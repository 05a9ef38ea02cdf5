//! What becomes of an event does not depend on which replica or command picks it up.

use hookledger::testkit::provider::{Dialect, StoryName};
use nix::sys::signal::Signal;
use serde_json::json;

use super::EU;
use crate::support::corners::Scripted;
use crate::support::orders::paid_for;
use crate::support::provider::{API_KEY, Provider};
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, refunded, thin, with};
use crate::support::{App, Database, Finished};

async fn intake_with(changes: &str) -> App {
    let mut app = App::stopped(Database::new().await, changes);
    app.write("api.key", API_KEY);
    app.serve(&["--role=intake"]).await;
    app
}

#[tokio::test]
async fn a_worker_leaves_the_events_of_an_endpoint_that_it_lacks_and_status_says_so() {
    let app = intake_with(EU).await;
    let _older = app.replica_with("", "worker").await;

    assert_eq!(
        app.post("eu", paid_for("o1", "pi_eu", 100).to_string())
            .await,
        200
    );
    assert_eq!(
        app.post("shop", paid("pi_shop", 100).to_string()).await,
        200
    );
    app.db
        .wait_for_count("payments WHERE payment_id = 'pi_shop'", 1)
        .await;

    assert_eq!(
        app.db
            .rows("SELECT status, attempts FROM hookledger.inbox WHERE endpoint = 'eu'")
            .await,
        json!([["processing", 0]])
    );
    let attention = app.attention().await;
    assert!(
        attention.contains("1 event waiting for a worker that has the endpoint eu"),
        "{attention}"
    );
    assert!(
        attention.contains("has the endpoint eu, which is missing on"),
        "{attention}"
    );
    app.wait_for_metric("unserved_work", |count| count == 1.0)
        .await;
    app.wait_for_metric("replica_disagreements", |count| count == 1.0)
        .await;

    let _newer = app.replica_with(EU, "worker").await;
    app.settle().await;
    assert_eq!(
        app.db
            .rows("SELECT reference FROM hookledger.payments WHERE account = 'eu'")
            .await,
        json!(["o1"])
    );
    assert_eq!(app.db.count("outbox WHERE account = 'eu'").await, 0);
}

#[tokio::test]
async fn in_a_rolling_change_no_old_payment_is_announced_and_none_loses_its_order() {
    let app = App::with(EU).await;
    let lacks_it = app.replica_with("", "all").await;
    let lacks_its_settings = "endpoints.eu = { provider = 'stripe', mode = 'test', account = 'eu', secrets = [{ env = 'TEST_SECRET' }] }";
    let has_it_bare = app.replica_with(lacks_its_settings, "worker").await;

    let posts =
        (0..300).map(|n| app.post("eu", paid_for("o", &format!("pi_{n}"), 100).to_string()));
    assert_eq!(futures_util::future::join_all(posts).await, [200; 300]);
    app.settle().await;

    assert_eq!(
        (
            app.db.count("payments WHERE reference = 'o'").await,
            app.db.count("outbox").await
        ),
        (300, 0)
    );
    app.wait_for_attention("in reference_from, announce_from")
        .await;
    assert!(
        app.cli(&["doctor"])
            .await
            .stdout
            .contains("FAILED  replicas")
    );
    drop((lacks_it, has_it_bare));
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn an_event_keeps_its_announce_from_and_its_hold_on_a_worker_that_has_neither() {
    let app =
        intake_with("[endpoints.shop]\nannounce_from = 2099-01-01T00:00:00Z\non_failure = 'hold'")
            .await;
    let mut in_another_currency = refunded("pi_1", "re_1", 10);
    in_another_currency["data"]["object"]["currency"] = "eur".into();
    for event in [
        paid("pi_1", 100),
        in_another_currency,
        refunded("pi_1", "re_2", 10),
    ] {
        assert_eq!(app.post("shop", event.to_string()).await, 200);
    }

    let _worker = app.replica_with("", "worker").await;
    app.settle().await;

    let statuses = app
        .db
        .rows("SELECT status FROM hookledger.inbox ORDER BY id")
        .await;
    assert_eq!(
        (statuses, app.db.count("outbox").await),
        (json!(["succeeded", "failed", "held"]), 0)
    );
}

#[tokio::test]
async fn a_command_without_the_configuration_books_no_unconfirmed_money() {
    let api = Scripted::start().await;
    api.answer("/v1/oauth2/token", json!({"access_token": "token"}));
    let app = App::of(
        Dialect::PayPal,
        &format!("{}[worker]\nretry = []", api.api("off")),
    )
    .await;
    let unknown_to_the_api = json!({
        "id": "WH-1", "event_type": "PAYMENT.CAPTURE.COMPLETED", "resource_type": "capture", "create_time": "2026-03-01T10:00:00Z",
        "resource": {"id": "CAP1", "status": "COMPLETED", "amount": {"currency_code": "USD", "value": "40.00"}},
    });
    assert_eq!(
        app.post_as(Dialect::PayPal, "t1", unknown_to_the_api).await,
        200
    );
    app.db.wait_for_count("dead_letters", 1).await;

    let replayed = app
        .cli_without_config(&["dead-letters", "replay", "1"])
        .await
        .success();
    assert!(
        replayed.stdout.contains("1 event queued for the workers"),
        "{replayed:?}"
    );
    app.db
        .wait_for_count("dead_letters WHERE reason = 'not_found'", 1)
        .await;

    app.cli(&["events", "hold", "1"]).await.success();
    app.cli_without_config(&["events", "release", "1"])
        .await
        .success();
    app.db
        .wait_for_count("dead_letters WHERE reason = 'not_found'", 1)
        .await;
    assert_eq!(app.transfers().await, json!([]));
}

#[tokio::test]
async fn a_discard_without_the_configuration_stays_as_silent_as_its_event_or_is_refused() {
    let app = App::with("endpoints.shop.announce_from = 2099-01-01T00:00:00Z").await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100)]).await;
    // The first release kept no settings with an event.
    app.db
        .execute("UPDATE hookledger.events SET settings = NULL WHERE id = 2")
        .await;

    app.cli_without_config(&["events", "discard", "1"])
        .await
        .success();
    let refused = app.cli_without_config(&["events", "discard", "2"]).await;
    assert!(
        refused.code == 1 && refused.stderr.contains("has no endpoint shop"),
        "{refused:?}"
    );
    app.cli(&["events", "discard", "2"]).await.success();

    assert_eq!(
        (app.db.count("payments").await, app.db.count("outbox").await),
        (0, 0)
    );
}

#[tokio::test]
async fn a_rebuild_without_the_configuration_mends_what_needs_none_and_reports_the_rest() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100)]).await;
    app.db
        .execute("UPDATE hookledger.events SET settings = NULL WHERE id = 2")
        .await;
    app.db
        .execute("UPDATE hookledger.payment_records SET captured = 1")
        .await;

    let rebuilt = app.cli_without_config(&["rebuild", "--yes"]).await;

    assert!(
        rebuilt.code == 1
            && rebuilt
                .stdout
                .contains("pi_2: the configuration has no endpoint shop"),
        "{rebuilt:?}"
    );
    assert_eq!(
        app.db
            .rows("SELECT captured FROM hookledger.payments ORDER BY payment_id")
            .await,
        json!([100, 1])
    );
}

#[tokio::test]
async fn reconcile_books_only_what_it_has_found() {
    let mut provider = Provider::start().await;
    let app = intake_with(&provider.settings(EU)).await;
    let lost = provider.happens(StoryName::Paid).payment_id;
    for endpoint in ["shop", "eu"] {
        assert_eq!(
            app.post(endpoint, paid("pi_queued", 100).to_string()).await,
            200
        );
    }

    app.cli(&["reconcile", "--endpoint=shop", "--since=7d"])
        .await
        .success();

    assert_eq!(
        app.db
            .rows("SELECT payment_id FROM hookledger.payments")
            .await,
        json!([lost])
    );
    assert_eq!(
        app.db
            .rows("SELECT source FROM hookledger.inbox WHERE status = 'processing'")
            .await,
        json!(["webhook", "webhook"])
    );
}

#[tokio::test]
async fn look_ups_are_left_for_the_replica_that_has_the_key() {
    let mut provider = Provider::start().await;
    let impatient = "worker.wait_for_payment = '1ms'\n";
    let older = App::with(impatient).await;
    older.write("api.key", API_KEY);
    let _newer_intake = older
        .replica_with(&provider.settings(impatient), "intake")
        .await;
    let events = provider.happens(StoryName::Refunded).events;
    let refund = events
        .into_iter()
        .find(|event| event.event_type == "refund.created")
        .unwrap();
    let only_named = provider.happens(StoryName::Paid).payment_id;

    for body in [
        refund.body,
        thin("payment_intent", &only_named).to_string().into(),
    ] {
        assert_eq!(older.post("shop", body).await, 200);
    }
    older
        .wait_for_attention(
            "2 look-ups waiting for a worker that has the `api` of stripe:default:test",
        )
        .await;
    assert_eq!(older.db.count("dead_letters").await, 0);

    let _newer_worker = older
        .replica_with(&provider.settings(impatient), "worker")
        .await;
    older
        .db
        .wait_for_count("inbox WHERE source = 'webhook' AND status = 'succeeded'", 2)
        .await;
    provider.assert_booked(&older).await;
}

#[tokio::test]
async fn a_look_up_whose_key_is_gone_for_good_ends_as_a_dead_letter() {
    let mut app = intake_with(&Provider::start().await.settings("")).await;
    assert_eq!(
        app.post("shop", thin("payment_intent", "pi_1").to_string())
            .await,
        200
    );
    app.configure("");
    app.serve(&[]).await;
    app.db.wait_for_count("lookups", 1).await;

    app.db
        .execute("UPDATE hookledger.lookups SET due_at = now() - interval '61 minutes'")
        .await;

    app.db
        .wait_for_count("dead_letters WHERE reason = 'permission'", 1)
        .await;
}

#[tokio::test]
async fn a_canary_with_a_narrower_filter_costs_no_message_while_it_runs_or_after() {
    let receiver = Receiver::accepting().await;
    let app = intake_with(&receiver.destination("app", "")).await;
    let canary = app
        .replica_with(
            &receiver.destination("app", "events = ['payment.refunded']"),
            "worker",
        )
        .await;

    app.deliver([paid("pi_during", 100)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    app.wait_for_attention("the destination app differs").await;

    let _worker = app.replica(&["--role=worker"]).await;
    drop(canary);
    app.deliver([paid("pi_after", 100)]).await;
    receiver.wait_for(2).await;
    assert_eq!(receiver.types(), ["payment.captured", "payment.captured"]);
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn nor_while_the_replica_with_the_wider_filter_restarts() {
    let receiver = Receiver::accepting().await;
    let app = intake_with("").await;
    let narrow = receiver.destination("app", "events = ['payment.refunded']");
    let _canary = app.replica_with(&narrow, "worker").await;
    let usual = app
        .replica_with(&receiver.destination("app", ""), "worker")
        .await;
    usual.signal(Signal::SIGTERM);
    assert_eq!(usual.exit_code().await, Some(0));

    app.deliver([paid("pi_1", 100)]).await;

    receiver.wait_for(1).await;
}

#[tokio::test]
async fn no_test_message_is_sent_while_the_only_live_replica_is_down_however_long() {
    let receiver = Receiver::accepting().await;
    let mut app = App::stopped(Database::new().await, "endpoints.shop.mode = 'live'");
    app.serve(&[]).await;
    app.deliver([with(paid("pi_live", 100), json!({"livemode": true}))])
        .await;
    app.configure(&receiver.destination("app", ""));
    app.serve(&[]).await;

    app.deliver([paid("pi_test", 100)]).await;
    app.db.wait_for_count("unpublished", 0).await;
    app.db
        .wait_for_count(
            "destinations WHERE position = (SELECT max(position) FROM hookledger.feed)",
            1,
        )
        .await;

    assert_eq!(app.db.count("deliveries").await, 0);
}

#[tokio::test]
async fn a_replica_with_only_test_endpoints_sends_no_test_message_while_another_is_live() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    let live = "endpoints.live = { provider = 'stripe', secrets = [{ env = 'APP_SECRET' }] }";
    let _live = app.replica_with(live, "intake").await;

    app.deliver([paid("pi_test", 100)]).await;
    app.db
        .wait_for_count("destinations WHERE position > 0", 1)
        .await;

    assert_eq!(
        (
            app.db.count("deliveries").await,
            app.feed("").await["messages"].clone()
        ),
        (0, json!([]))
    );
}

#[tokio::test]
async fn a_destination_that_no_worker_has_shows_its_lag() {
    let receiver = Receiver::accepting().await;
    let app = intake_with(&receiver.destination("app", "")).await;
    let _worker = app.replica_with("", "worker").await;

    app.deliver([paid("pi_1", 100)]).await;

    app.wait_for_metric(r#"delivery_lag_seconds{destination="app"}"#, |lag| {
        lag >= 1.0
    })
    .await;
    app.wait_for_attention("Destination app has messages waiting, and no replica sends to it")
        .await;
    assert!(
        app.cli(&["deliveries", "destinations"])
            .await
            .stdout
            .contains("no sender")
    );
    let _sender = app.replica(&["--role=worker"]).await;
    receiver.wait_for(1).await;
}

#[tokio::test]
async fn a_destination_that_has_left_the_configuration_can_be_forgotten() {
    let receiver = Receiver::start(|_| async { axum::http::StatusCode::BAD_GATEWAY }).await;
    let retention = "retention.bodies = '1ms'\n";
    let mut app = App::with(&receiver.destination("old", "retry = ['1d']")).await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 10)])
        .await;
    app.db
        .wait_for_count("deliveries WHERE attempts = 1", 1)
        .await;
    app.db.wait_for_count("deliveries", 2).await;
    let too_early = app.cli(&["deliveries", "forget", "old", "--yes"]).await;
    assert!(
        too_early.code == 1 && too_early.stderr.contains("still runs with"),
        "{too_early:?}"
    );

    app.configure("");
    app.serve(&[]).await;
    app.wait_for_attention("hookledger deliveries forget old")
        .await;
    let preview = app
        .json(&["deliveries", "forget", "old", "--dry-run"])
        .await;
    assert_eq!(
        (
            &preview["deliveries_canceled"],
            app.db.count("destinations").await
        ),
        (&json!(2), 1)
    );
    assert_eq!(
        app.json(&["deliveries", "forget", "old", "--yes"]).await["deliveries_canceled"],
        2
    );

    assert_eq!(app.attention().await, "");
    Finished::run(app.command_with(retention, &["prune"]))
        .await
        .success();
    assert_eq!(app.db.count("outbox").await, 0);
}
