//! However bad it gets, the messages stay few.

use axum::http::StatusCode;
use serde_json::json;

use super::{alerting, dead_letter, discard, settings};
use crate::support::receiver::Receiver;
use crate::support::{App, eventually};

#[tokio::test]
async fn a_flood_of_ten_thousand_dead_letters_is_one_message_and_a_later_reminder() {
    let (app, ops) = alerting("admin.console_url = 'https://console.example'").await;
    app.flood((0..10_000).map(|number| format!("not JSON {number}")))
        .await;
    assert_eq!(app.db.count("dead_letters").await, 10_000);

    app.let_pass("50 minutes").await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0"]);

    app.let_pass("4 hours").await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0", "opened 1"]);
    let first = ops.wait_for_alert("dead_letters", 1).await;
    let reminder = ops.wait_for_alert("dead_letters", 2).await;
    assert_eq!(reminder["type"], "attention.opened");
    assert_eq!(
        reminder["data"],
        json!({
            "attention_id": first["data"]["attention_id"],
            "cause": "dead_letters",
            "subject": null,
            "problem": "10000 dead letters",
            "urgency": "today",
            "count": 10_000,
            "at_stake": [],
            "test_at_stake": [],
            "advice": "Fix the cause, and replay them. These events could not be applied, so their \
                       money may be missing from the ledger.",
            "command": "hookledger dead-letters causes",
            "url": "https://console.example/dead-letters",
            "opened_at": reminder["data"]["opened_at"],
            "reminder": 1,
        })
    );
    assert_ne!(ops.all()[0].id(), ops.all()[1].id());
}

#[tokio::test]
async fn a_problem_resolves_once_it_has_stayed_away_and_a_relapse_must_stay_away_longer() {
    let (app, ops) = alerting("").await;
    discard(&app, &seen(&app).await).await;
    app.let_pass("3 minutes").await;

    // It is back before it has resolved, so the wait begins anew.
    discard(&app, &seen(&app).await).await;
    app.let_pass("3 minutes").await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0"]);

    app.let_pass("3 minutes").await;
    let opened = ops.wait_for_alert("dead_letters", 1).await;
    let resolved = ops.wait_for_alert("dead_letters", 2).await;
    assert_eq!(resolved["type"], "attention.resolved");
    assert_eq!(resolved["data"], opened["data"]);

    discard(&app, &seen(&app).await).await;
    let again = ops.wait_for_alert("dead_letters", 3).await;
    assert_ne!(
        again["data"]["attention_id"],
        opened["data"]["attention_id"]
    );
    app.let_pass("10 minutes").await;
    assert_eq!(app.told_of("dead_letters").await.len(), 3);
    app.let_pass("6 minutes").await;
    assert_eq!(app.told_of("dead_letters").await[3], "resolved 0");
}

/// A dead letter that a check has seen.
async fn seen(app: &App) -> String {
    let event = dead_letter(app).await;
    app.wait_for_check().await;
    event
}

#[tokio::test]
async fn a_stranger_who_keeps_coming_back_is_one_message_that_quotes_nothing_of_theirs() {
    let (app, ops) = alerting("").await;
    for _visit in 0..3 {
        for endpoint in ["shop", "call-555-0100"] {
            let answer = app.http.post(app.url(endpoint)).send().await.unwrap();
            assert!(answer.status().is_client_error());
        }
        app.db.wait_for_count("refusals", 2).await;
        app.let_pass("1 hour").await;

        app.db.execute("DELETE FROM hookledger.refusals").await;
        app.let_pass("20 hours").await;
    }

    for cause in ["refused_requests", "unknown_endpoint"] {
        assert_eq!(app.told_of(cause).await, ["opened 0"]);
        let message = ops.wait_for_alert(cause, 1).await;
        assert!(!message.to_string().contains("call-555"), "{message}");
    }
    app.let_pass("5 hours").await;
    assert_eq!(app.told_of("unknown_endpoint").await[1], "resolved 0");
}

#[tokio::test]
async fn a_failing_alert_destination_is_reported_to_the_others_and_causes_no_loop() {
    let ops = Receiver::accepting().await;
    let broken = Receiver::start(async |_| StatusCode::BAD_REQUEST).await;
    let app = App::with(&settings(
        &ops,
        &broken.for_alerts("broken", "retry = ['1h']"),
    ))
    .await;
    dead_letter(&app).await;

    // Each turn does to the broken destination what an hour would.
    for _turn in 0..3 {
        app.wait_for_check().await;
        wait_until_all_was_tried(&app).await;
        app.db
            .execute("UPDATE hookledger.deliveries SET created_at = now() - interval '11 minutes'")
            .await;
        app.wait_for_check().await;

        wait_until_all_was_tried(&app).await;
        give_up_all(&app).await;
        app.let_pass("15 minutes").await;
    }

    for cause in ["pending_deliveries", "failed_deliveries"] {
        assert_eq!(app.told_of(cause).await, ["opened 0"], "{cause}");
        let message = ops.wait_for_alert(cause, 1).await;
        assert_eq!(message["data"]["subject"], "broken");
    }
    assert_eq!(app.db.count("outbox").await, 3);
}

async fn wait_until_all_was_tried(app: &App) {
    let written = app.db.count("outbox").await;
    let tried = "deliveries WHERE attempts > 0";
    app.db.wait_for_count(tried, 2 * written).await;
}

/// Has each delivery make its last attempt, also those that this brings about.
async fn give_up_all(app: &App) {
    let make_due = "UPDATE hookledger.destinations SET due_from = 'epoch' WHERE name = 'broken';
                    UPDATE hookledger.deliveries SET due_at = now()
                    WHERE due_at > now() AND lease IS NULL";
    eventually("the last attempts", || async {
        app.db.execute(make_due).await;
        app.wait_for_check().await;
        let written = app.db.count("outbox").await;
        let given_up = app.db.count("deliveries WHERE status = 'failed'").await;
        (given_up == written).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_resolution_waits_behind_an_opening_that_is_being_retried() {
    let ops = Receiver::start(async |request| match request.number {
        0 => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::OK,
    })
    .await;
    let app = App::with(&(settings(&ops, "") + "retry = ['1h']")).await;
    discard(&app, &seen(&app).await).await;
    app.let_pass("6 minutes").await;

    let waiting = "deliveries WHERE status = 'pending' AND due_at IS NULL";
    app.db.wait_for_count(waiting, 1).await;
    ops.wait_for(1).await;
    app.db.wait_for_count("delivery_attempts", 1).await;
    let send_now = ["deliveries", "send-now", "--destination=ops"];
    app.cli(&send_now).await.success();

    ops.wait_for(3).await;
    assert_eq!(
        ops.types(),
        ["attention.opened", "attention.opened", "attention.resolved"]
    );
}
