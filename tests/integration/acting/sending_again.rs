//! Replays: which messages a person can send again, and how the app can tell.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::post_action;
use crate::support::console::{Console, Preview, assert_says, location};
use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{paid, refunded};
use crate::support::{ADMIN_TOKEN, App};

async fn backfill(app: &App, options: &[&str]) -> Value {
    let command = ["deliveries", "backfill", "--destination=app", "--yes"];
    app.json(&[&command, options].concat()).await
}

async fn wait_until_all_are_sent(app: &App, deliveries: i64) {
    app.db.wait_for_count("deliveries", deliveries).await;
    let pending = "deliveries WHERE status = 'pending'";
    app.db.wait_for_count(pending, 0).await;
}

/// Holds the request with this number until the semaphore gets a permit.
async fn receiver_that_holds(number: usize) -> (Receiver, Arc<Semaphore>) {
    let release = Arc::new(Semaphore::new(0));
    let held = release.clone();
    let receiver = Receiver::start(move |request: Received| {
        let held = held.clone();
        async move {
            if request.number == number {
                _ = held.acquire().await;
            }
        }
    })
    .await;
    (receiver, release)
}

#[tokio::test]
async fn one_days_refunds_are_sent_again_under_new_ids() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    for payment in ["pi_monday", "pi_tuesday", "pi_wednesday"] {
        let refund = refunded(payment, &format!("re_{payment}"), 10);
        app.deliver([paid(payment, 100), refund]).await;
    }
    wait_until_all_are_sent(&app, 6).await;
    app.db
        .execute(
            "UPDATE hookledger.messages SET created_at = CASE payment_id
                 WHEN 'pi_monday' THEN '2026-01-26T23:59:59+09'::timestamptz
                 WHEN 'pi_tuesday' THEN '2026-01-27T00:00:00+09'
                 ELSE '2026-01-28T00:00:00+09' END",
        )
        .await;
    let originals = receiver.all();
    assert!(originals.iter().all(|sent| sent.replay_of().is_none()));
    let is_tuesdays = |sent: &&Received| sent.json()["data"]["payment_id"] == "pi_tuesday";
    let original = originals.iter().rfind(is_tuesdays).unwrap();

    let refunds = |more: &[&'static str]| {
        let tuesday = ["--since=2026-01-27", "--until=2026-01-28"];
        let options = ["--time-zone=Asia/Seoul", "--type=payment.refunded"];
        [&tuesday[..], &options, more].concat()
    };
    let only_missing = backfill(&app, &refunds(&[])).await;
    assert_eq!(only_missing["deliveries_queued"], 0);
    assert_eq!(only_missing["already_had"], 1);
    let preview = backfill(&app, &refunds(&["--new-ids", "--dry-run"])).await;
    assert_eq!(preview["deliveries_queued"], 1);
    let marked = "deliveries WHERE replayed_at IS NOT NULL";
    assert_eq!(app.db.count(marked).await, 0);

    for option in ["--again", "--new-ids", "--new-ids"] {
        let done = backfill(&app, &refunds(&[option])).await;
        assert_eq!(done["deliveries_queued"], 1);
        wait_until_all_are_sent(&app, 6).await;
    }
    let all = receiver.all();
    let [with_same_id, first, second] = &all[6..] else {
        panic!("{all:?}");
    };
    for replay in &all[6..] {
        assert_eq!(replay.replay_of(), Some(original.id()));
        assert_eq!(replay.body, original.body);
        assert!(replay.is_signed_with(crate::support::APP_SECRET));
    }
    assert_eq!(with_same_id.id(), original.id());
    assert!(first.id().starts_with(&format!("{}_r", original.id())));
    assert_ne!(first.id(), second.id());

    let filter = ["--type=payment.ref*", "--payment=pi_tuesday"];
    let listed = app
        .json(&[&["deliveries", "list"], &filter[..]].concat())
        .await;
    assert_eq!(listed[0]["webhook_id"], second.id());
    assert_eq!(listed.as_array().unwrap().len(), 1);
    let number = listed[0]["id"].to_string();
    let shown = app.cli(&["deliveries", "show", &number]).await;
    assert!(shown.stdout.contains(&second.id()), "{shown:?}");
    assert_eq!(
        app.recorded("details -> 'new_ids'", "action = 'backfill'")
            .await,
        json!([false, false, true, true])
    );
}

#[tokio::test]
async fn a_delivery_keeps_its_new_id_in_each_later_retry_and_replay() {
    let receiver = Receiver::start(async |request: Received| match request.number {
        1 | 2 => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::OK,
    })
    .await;
    let app = App::with(&receiver.destination("app", "retry = ['10ms']")).await;
    app.deliver([paid("pi_1", 100)]).await;
    wait_until_all_are_sent(&app, 1).await;

    let retries: [&[&str]; 3] = [&["1", "--new-ids"], &["--failed", "--yes"], &["1"]];
    for options in retries {
        app.json(&[&["deliveries", "retry"], options].concat())
            .await;
        wait_until_all_are_sent(&app, 1).await;
    }

    let ids: Vec<String> = receiver.all().iter().map(Received::id).collect();
    let (own, new) = (ids[0].as_str(), ids[1].as_str());
    assert_ne!(own, new);
    assert_eq!(ids, [own, new, new, new, new]);
    assert_eq!(receiver.all()[4].replay_of().as_deref(), Some(own));
}

#[tokio::test]
async fn a_replay_keeps_the_lanes_order_and_outlasts_a_request_that_is_on_its_way() {
    let mut app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    let (receiver, release) = receiver_that_holds(1).await;
    app.configure(&receiver.destination("app", "timeout = '50s'"));
    app.serve(&[]).await;
    app.deliver([refunded("pi_1", "re_1", 10), refunded("pi_1", "re_2", 20)])
        .await;
    receiver.wait_for(2).await;

    // The app never had the first message, has had the second, and is getting the third.
    let done = backfill(&app, &["--payment= pi_1 ", "--new-ids"]).await;
    assert_eq!(done["deliveries_queued"], 3);
    let due = "deliveries WHERE due_at <= now()";
    assert_eq!(app.db.count(due).await, 0);
    release.add_permits(1);
    let end_the_lease = "UPDATE hookledger.deliveries SET due_at = now() WHERE due_at IS NOT NULL";
    app.db.execute(end_the_lease).await;
    wait_until_all_are_sent(&app, 3).await;

    let replays = &receiver.all()[2..];
    let refunded_so_far: Vec<Value> = replays
        .iter()
        .map(|replay| replay.json()["data"]["refunded"].clone())
        .collect();
    assert_eq!(refunded_so_far, [0, 10, 30]);
    for replay in replays {
        assert_ne!(replay.id(), replay.replay_of().unwrap());
    }
}

#[tokio::test]
async fn what_is_discarded_erased_or_no_longer_wanted_is_not_sent_again() {
    let receiver = Receiver::accepting().await;
    let events = "events = ['payment.captured', 'stripe.*']";
    let mut app = App::with(&receiver.destination("app", events)).await;
    app.deliver(["pi_forged", "pi_erased", "pi_kept"].map(|id| paid(id, 100)))
        .await;
    wait_until_all_are_sent(&app, 6).await;
    app.json(&["events", "discard", "1"]).await;
    app.json(&["erase", "--payment=pi_erased"]).await;

    let forwarded = ["--since=1h", "--type=stripe.*", "--again"];
    assert_eq!(backfill(&app, &forwarded).await["deliveries_queued"], 1);
    wait_until_all_are_sent(&app, 6).await;
    let retry = ["deliveries", "retry", "--status=succeeded", "--yes"];
    let retried = app.json(&[&retry[..], &["--type=stripe.*"]].concat()).await;
    assert_eq!(retried["deliveries_queued"], 1);
    wait_until_all_are_sent(&app, 6).await;
    let forged = ["--payment=pi_forged", "--new-ids"];
    assert_eq!(backfill(&app, &forged).await["deliveries_queued"], 0);

    let replays = &receiver.all()[6..];
    assert_eq!(replays.len(), 2);
    for replay in replays {
        assert!(String::from_utf8_lossy(&replay.body).contains("pi_kept"));
    }

    app.configure(&receiver.destination("app", "events = ['order.*']"));
    app.serve(&[]).await;
    app.db.wait_for_count("replicas", 2).await;
    let forget_the_old_filter =
        "DELETE FROM hookledger.replicas WHERE settings::text LIKE '%stripe.*%'";
    app.db.execute(forget_the_old_filter).await;
    assert_eq!(backfill(&app, &forwarded).await["deliveries_queued"], 0);
}

#[tokio::test]
async fn a_retry_leaves_alone_a_delivery_that_has_succeeded_since_it_was_listed() {
    let (receiver, release) = receiver_that_holds(0).await;
    let app = App::with(&receiver.destination("app", "timeout = '50s'")).await;
    app.deliver([paid("pi_1", 100)]).await;
    receiver.wait_for(1).await;

    // The sender holds the destination's lock, and has yet to commit the success.
    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.delivery_attempts")
        .await;
    release.add_permits(1);
    gate.reached().await;
    let retry = app.json(&["deliveries", "retry", "--status=pending", "--yes"]);
    let commit_the_success = async {
        let is_the_retry = "wait_event_type = 'Lock' AND xact_start > \
                            (SELECT max(done_at) FROM hookledger.actions)";
        app.db.wait_for_sessions(1, is_the_retry).await;
        gate.open().await;
    };
    let (retried, ()) = tokio::join!(retry, commit_the_success);

    assert_eq!(retried["deliveries_queued"], 0);
    let select = "SELECT status, attempts, replayed_at FROM hookledger.deliveries";
    assert_eq!(app.db.rows(select).await, json!([["succeeded", 1, null]]));
}

#[tokio::test]
async fn a_lane_goes_on_when_its_message_is_pruned_during_a_retry() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.deliver([paid("pi_1", 100)]).await;
    wait_until_all_are_sent(&app, 1).await;
    app.json(&["deliveries", "pause", "app"]).await;
    app.deliver([refunded("pi_1", "re_1", 10)]).await;
    app.db.wait_for_count("deliveries", 2).await;
    app.configure("retention.bodies = '1ms'");

    let gate = app
        .db
        .shut_gate("AFTER UPDATE ON hookledger.deliveries")
        .await;
    let retry = app.json(&["deliveries", "retry", "1"]);
    let prune = async {
        gate.reached().await;
        let commit_the_retry = async {
            let is_the_pruning = "wait_event_type = 'Lock' AND query LIKE 'WITH batch AS%'";
            app.db.wait_for_sessions(1, is_the_pruning).await;
            gate.open().await;
        };
        tokio::join!(app.json(&["prune"]), commit_the_retry);
    };
    tokio::join!(retry, prune);

    app.json(&["deliveries", "resume", "app"]).await;
    receiver.wait_for(2).await;
    assert_eq!(receiver.types(), ["payment.captured", "payment.refunded"]);
}

#[tokio::test]
async fn a_replay_of_many_old_messages_takes_each_once_and_is_not_overdue() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.json(&["deliveries", "pause", "app"]).await;
    app.db
        .execute(
            "INSERT INTO hookledger.messages
                 (inbox_id, happened_at, message_id, type, provider, account, mode, payment_id, data)
             SELECT n, now(), gen_random_uuid(), 'payment.captured', 'stripe', 'default', 'test',
                    'pi_' || n % 7, '{}'
             FROM generate_series(1, 2100) n",
        )
        .await;
    assert_eq!(
        backfill(&app, &["--since=1h"]).await["deliveries_queued"],
        2100
    );
    app.db
        .execute(
            "UPDATE hookledger.deliveries
             SET status = 'succeeded', due_at = NULL, replayed_at = NULL, created_at = '2026-01-01'",
        )
        .await;

    let replayed = backfill(&app, &["--since=1h", "--new-ids"]).await;

    assert_eq!(replayed["deliveries_queued"], 2100);
    let due = "SELECT outbox_id FROM hookledger.deliveries WHERE due_at IS NOT NULL ORDER BY 1";
    assert_eq!(app.db.rows(due).await, json!([1, 2, 3, 4, 5, 6, 7]));
    let destinations = app.json(&["deliveries", "destinations"]).await;
    let waits_since = destinations[0]["oldest_pending_at"].as_str().unwrap();
    assert!(!waits_since.starts_with("2026-01-01"), "{waits_since}");
}

#[tokio::test]
async fn the_api_and_the_console_replay_after_a_preview_and_say_what_is_wrong() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 10)])
        .await;
    wait_until_all_are_sent(&app, 2).await;

    for (mut action, cause) in [
        (json!({}), "say which messages"),
        (json!({"payment": " "}), "`payment` is empty"),
        (
            json!({"since": "1d", "type": "payment.refund"}),
            "payment.refund\"",
        ),
        (
            json!({"since": "2026-01-27", "until": "2026-01-27"}),
            "give the next",
        ),
        (json!({"since": "1d", "new_id": true}), "new_id"),
    ] {
        action["action"] = "backfill".into();
        action["destination"] = "app".into();
        let (status, answer) = post_action(&app, &action).await;
        assert_eq!(status, 400, "{answer}");
        assert!(
            answer["error"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    let mistyped = ["deliveries", "retry", "--failed", "--type=refunds", "--yes"];
    assert_eq!(app.cli(&mistyped).await.code, 2);

    let action =
        json!({"action": "backfill", "destination": "app", "payment": "pi_1", "again": true});
    let (_, preview) = app
        .call(ADMIN_TOKEN, "POST", "actions?dry_run=true", &action)
        .await;
    app.deliver([refunded("pi_1", "re_2", 20)]).await;
    wait_until_all_are_sent(&app, 3).await;
    let confirm = format!("previews/{}/confirm", preview["preview"].as_str().unwrap());
    let (_, done) = app.call(ADMIN_TOKEN, "POST", &confirm, &Value::Null).await;
    assert_eq!(done["deliveries_queued"], 2);
    wait_until_all_are_sent(&app, 3).await;

    let console = Console::log_in(&app).await;
    let csrf = console.csrf().await;
    let form = |since| {
        [
            ("csrf", csrf.as_str()),
            ("destination", "app"),
            ("since", since),
            ("until", ""),
            ("type", "payment.captured"),
            ("payment", ""),
            ("new_ids", "true"),
        ]
    };
    let mistaken = console.post("/deliveries", &form("<Tuesday>")).await;
    assert_eq!(mistaken.status(), 400);
    let page = mistaken.text().await.unwrap();
    assert_says(&page, "is not a time");
    assert!(page.contains(r#"value="&lt;Tuesday&gt;""#), "{page}");

    let path = location(&console.post("/deliveries", &form("1h")).await).unwrap();
    let page = console.page(&path).await;
    assert_says(&page, "again, under new IDs: 1 delivery queued");
    console.confirm(&Preview { path, page }, "a bug").await;
    let replay = receiver.wait_for(6).await.remove(5);
    assert_says(&console.page("/deliveries").await, "new ID");
    assert_says(&console.page("/deliveries/1").await, &replay.id());

    let viewer = Console::with_token(&app, &app.token("viewer").await).await;
    assert!(!viewer.page("/deliveries").await.contains("new_ids"));
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn refunds_are_replayed_in_a_browser() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "")).await;
    app.deliver([paid("pi_1", 100), refunded("pi_1", "re_1", 10)])
        .await;
    wait_until_all_are_sent(&app, 2).await;

    let base = format!("http://{}", app.server().admin);
    crate::browser::run_script("replay.js", &[&base, ADMIN_TOKEN]).await;

    let requests = receiver.wait_for(3).await;
    assert_eq!(requests[2].replay_of(), Some(requests[1].id()));
    assert_ne!(requests[2].id(), requests[1].id());
}
