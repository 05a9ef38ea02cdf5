//! What an operator does: replay, hold, resolve, prune and erase.

use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, paid, refund, refunded, with};
use crate::support::{App, eventually};

async fn statuses(app: &App) -> Value {
    app.db
        .rows("SELECT status FROM hookledger.inbox ORDER BY id")
        .await
}

#[tokio::test]
async fn a_replay_previews_its_money_books_it_once_and_is_recorded() {
    let app = App::start().await;
    app.refuse_transfers().await;
    app.deliver([
        paid("pi_1", 1000),
        paid("pi_2", 250),
        event("charge.succeeded", json!({})),
    ])
    .await;
    let causes = app.json(&["dead-letters", "causes"]).await;
    assert_eq!(
        [
            &causes[0]["reason"],
            &causes[0]["count"],
            &causes[1]["reason"]
        ],
        [&json!("rejected"), &json!(2), &json!("format")]
    );

    // Before the mend it goes to the workers, and fails there again.
    assert_eq!(
        app.json(&["dead-letters", "replay", "1"]).await["left_to_workers"],
        1
    );
    app.db
        .wait_for_count("dead_letters WHERE attempts = 2", 1)
        .await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    let preview = app
        .json(&[
            "dead-letters",
            "replay",
            "--reason",
            "rejected",
            "--dry-run",
        ])
        .await;
    assert_eq!(
        (&preview["totals"], app.db.count("dead_letters").await),
        (&json!({"capture": {"USD": 1250}}), 3)
    );

    let mut replay = app.command(&[
        "dead-letters",
        "replay",
        "--reason",
        "rejected",
        "--yes",
        "--why",
        "trigger dropped",
    ]);
    replay.env("HOOKLEDGER_OPERATOR", "on-call");
    crate::support::Finished::run(replay).await.success();
    assert_eq!(
        app.json(&["dead-letters", "replay", "1"]).await["events"],
        0
    );
    assert_eq!(
        app.transfers().await,
        json!([["capture", 1000], ["capture", 250]])
    );
    assert_eq!(app.cli(&["dead-letters", "replay", "3"]).await.code, 1);

    let record = app.db.rows("SELECT claimed_name, via, action, details->'filter', reason, result FROM hookledger.actions WHERE id = 2").await;
    let result = "2 events, 2 new transfers (capture $12.50), 4 new messages";
    assert_eq!(
        record,
        json!([["on-call", "cli", "replay_matching", {"reason": "rejected"}, "trigger dropped", result]])
    );
    assert_eq!(app.db.count("queue").await, 0);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_held_event_waits_for_its_release() {
    let mut app = App::start().await;
    app.serve(&["--role", "intake"]).await;
    app.post("shop", paid("pi_1", 100).to_string()).await;
    app.cli(&["events", "hold", "1"]).await.success();
    app.serve(&[]).await;
    app.deliver([paid("pi_2", 200)]).await;
    assert_eq!(statuses(&app).await, json!(["held", "succeeded"]));
    assert_eq!(
        (
            app.cli(&["events", "hold", "2"]).await.code,
            app.cli(&["events", "release", "2"]).await.code
        ),
        (1, 1)
    );
    app.cli(&["events", "release", "1"]).await.success();
    assert_eq!(
        app.transfers().await,
        json!([["capture", 200], ["capture", 100]])
    );
}

#[tokio::test]
async fn a_dead_letter_that_makes_later_events_wait_cannot_be_held() {
    let app = App::with("endpoints.shop.on_failure = 'hold'").await;
    let broken = with(refund("pi_1", "re_0", 1), json!({"amount": null}));
    app.deliver([event("refund.created", broken), paid("pi_1", 1000)])
        .await;

    let refused = app.cli(&["events", "hold", "1"]).await;

    assert!(
        refused.stderr.contains("would let them through"),
        "{refused:?}"
    );
    assert_eq!(statuses(&app).await, json!(["failed", "held"]));
}

#[tokio::test]
async fn on_failure_decides_whether_later_events_wait_for_a_dead_letter() {
    let broken = event(
        "refund.created",
        with(refund("pi_1", "re_0", 1), json!({"amount": null})),
    );
    let story = [
        paid("pi_1", 1000),
        broken,
        refunded("pi_1", "re_1", 100),
        refunded("pi_1", "re_2", 200),
        paid("pi_2", 5),
    ];
    let continuing = App::start().await;
    continuing.deliver(&story).await;
    assert_eq!(continuing.payment("pi_1").await[2], 300);

    let app =
        App::with("endpoints.shop.on_failure = 'hold'\nworker.wait_for_payment = '1ms'").await;
    app.deliver(&story).await;
    assert_eq!(
        statuses(&app).await,
        json!(["succeeded", "failed", "held", "held", "succeeded"])
    );
    app.cli(&["events", "release", "4"]).await.success();
    assert_eq!(app.payment("pi_1").await[2], 200);
    app.cli(&["dead-letters", "discard", "2", "--reason", "not ours"])
        .await
        .success();
    assert_eq!(app.payment("pi_1").await[2], 300);

    app.deliver([refunded("pi_3", "re_3", 1)]).await;
    app.db.wait_for_count("dead_letters", 1).await;
    app.deliver([paid("pi_3", 10)]).await;
    assert_eq!(
        app.payment("pi_3").await,
        json!(["partially_refunded", 10, 1, 0])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn taking_a_conflicts_other_body_books_the_difference_and_keeps_both() {
    let app = App::start().await;
    let first = paid("pi_1", 1000);
    let version = |amount| {
        with(
            first.clone(),
            json!({"data": {"object": charge("pi_1", amount)}}),
        )
        .to_string()
    };
    app.deliver([&first]).await;
    assert_eq!(
        [
            app.post("shop", version(700)).await,
            app.post("shop", version(1)).await
        ],
        [409, 409]
    );
    let shown = app.json(&["conflicts", "show", "1"]).await;
    assert_eq!(
        shown["differences"][0],
        json!({"field": "data.object.amount", "first": "1000", "other": "700"})
    );

    app.cli(&["conflicts", "resolve", "2", "--keep", "first"])
        .await
        .success();
    assert_eq!(
        app.json(&["conflicts", "resolve", "1", "--keep", "other", "--dry-run"])
            .await["totals"],
        json!({"capture_reversal": {"USD": 300}})
    );
    app.cli(&["conflicts", "resolve", "1", "--keep", "other"])
        .await
        .success();
    assert_eq!(
        app.transfers().await,
        json!([["capture", 1000], ["capture_reversal", 300]])
    );
    assert_eq!(
        app.json(&["conflicts", "show", "1"]).await["differences"],
        shown["differences"]
    );
    for amount in [1000, 700, 1] {
        assert_eq!(app.post("shop", version(amount)).await, 200);
    }
    assert_eq!(
        app.cli(&["conflicts", "resolve", "1", "--keep", "first"])
            .await
            .code,
        1
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn payments_show_explains_each_event() {
    let app = App::start().await;
    app.deliver([
        refunded("pi_1", "re_1", 250),
        paid("pi_1", 1250),
        paid("pi_1", 1250),
    ])
    .await;
    let shown = app
        .cli(&["payments", "show", "ch_pi_1"])
        .await
        .success()
        .stdout;
    for words in [
        "refund of $2.50",
        "came early",
        "captured $12.50",
        "changed no amount",
        "key_",
    ] {
        assert!(shown.contains(words), "{words} in {shown}");
    }
}

#[tokio::test]
async fn pruning_keeps_keys_evidence_and_open_work() {
    let receiver =
        Receiver::start(|_| async { axum::http::StatusCode::UNPROCESSABLE_ENTITY }).await;
    let app = App::with(&format!(
        "retention.bodies = '1s'\n{}",
        receiver.destination("app", "events = ['stripe.invoice.*']\nretry = []")
    ))
    .await;
    let top_up = event("topup.succeeded", json!({"object": "topup"}));
    app.deliver([
        &top_up,
        &paid("pi_1", 100),
        &event("charge.succeeded", json!({})),
        &event("invoice.upcoming", json!({"object": "invoice"})),
    ])
    .await;
    let kept = || {
        app.db
            .rows("SELECT body IS NOT NULL FROM hookledger.inbox ORDER BY id")
    };
    eventually("the schedule", || async {
        (kept().await[0] == false && app.db.count("outbox").await == 1).then_some(())
    })
    .await;

    app.cli(&["prune"]).await.success();
    assert_eq!(kept().await, json!([false, true, true, true]));
    assert_eq!(
        app.post(
            "shop",
            format!("{:#}", with(top_up.clone(), json!({"pending_webhooks": 0})))
        )
        .await,
        200
    );
    assert_eq!(
        app.post("shop", with(top_up, json!({"created": 1})).to_string())
            .await,
        409
    );
    assert_eq!(app.db.count("inbox").await, 4);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn erasing_leaves_no_copy_and_keeps_the_money() {
    let echo =
        Receiver::start(|request: crate::support::receiver::Received| async { request.body }).await;
    let app = App::with(&echo.destination("app", "events = ['*']")).await;
    let personal = event(
        "charge.succeeded",
        with(
            charge("pi_1", 1000),
            json!({"receipt_email": "private@example.com"}),
        ),
    );
    let broken = event(
        "refund.created",
        with(refund("pi_1", "re_0", 1), json!({"amount": null})),
    );
    app.deliver([&personal, &broken, &paid("pi_2", 5)]).await;
    app.post(
        "shop",
        with(personal.clone(), json!({"created": 1})).to_string(),
    )
    .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 5)
        .await;
    let copies = async || {
        let mut dump = String::new();
        for table in app
            .db
            .rows("SELECT tablename FROM pg_tables WHERE schemaname = 'hookledger'")
            .await
            .as_array()
            .unwrap()
        {
            dump += &app
                .db
                .rows(&format!("SELECT t::text FROM hookledger.{table} t"))
                .await
                .to_string();
        }
        dump.matches("private@").count() + dump.matches(&hex::encode("private@")).count()
    };
    assert_eq!(copies().await, 3);

    assert!(
        app.cli(&["erase", "--payment", "pi_1"])
            .await
            .stderr
            .contains("its money would be lost")
    );
    app.cli(&["events", "discard", "2"]).await.success();
    app.cli(&["erase", "--payment", "pi_1"]).await.success();
    assert_eq!(
        (
            copies().await,
            app.db.count("inbox WHERE body IS NOT NULL").await
        ),
        (0, 1)
    );
    app.deliver([personal]).await;
    assert_eq!(
        (copies().await, app.payment("pi_1").await),
        (0, json!(["captured", 1000, 0, 0]))
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn events_are_released_when_a_worker_settles_the_dead_letter_before_them() {
    let app = App::with("endpoints.shop.on_failure = 'hold'").await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 1000), refunded("pi_1", "re_1", 100)])
        .await;
    assert_eq!(statuses(&app).await, json!(["failed", "held"]));
    app.db.execute("DROP FUNCTION refuse CASCADE; UPDATE hookledger.outcomes SET reason = 'crashed' WHERE inbox_id = 1").await;
    assert_eq!(
        app.json(&["dead-letters", "replay", "1"]).await["left_to_workers"],
        1
    );
    app.db
        .wait_for_count("payments WHERE refunded = 100", 1)
        .await;
}
