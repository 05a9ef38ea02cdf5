//! Each message is written once, whichever replicas run.

use serde_json::json;

use super::{alerting, dead_letter, settings};
use crate::support::attention::CHECK_OFTEN;
use crate::support::receiver::Receiver;
use crate::support::{App, Database, now};

#[tokio::test]
async fn replicas_kills_and_reloads_send_nothing_twice_and_a_new_destination_hears_of_what_is_open()
{
    let (mut app, ops) = alerting("").await;
    let others = [
        app.replica(&[]).await,
        app.replica(&["--role=intake"]).await,
    ];
    dead_letter(&app).await;
    let opened = ops.wait_for_alert("dead_letters", 1).await;

    others.iter().for_each(|replica| replica.kill());
    app.server().kill();
    app.serve(&[]).await;
    app.reload().await;
    app.let_pass("30 minutes").await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0"]);

    let newcomer = Receiver::accepting().await;
    app.configure(&settings(&ops, &newcomer.for_alerts("newcomer", "")));
    app.reload().await;
    let reminder = newcomer.wait_for_alert("dead_letters", 1).await;
    assert_eq!(
        reminder["data"]["attention_id"],
        opened["data"]["attention_id"]
    );
    app.let_pass("30 minutes").await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0", "opened 1"]);
}

#[tokio::test]
async fn a_worker_without_the_keys_does_not_resolve_what_only_intake_can_see() {
    let next_week = chrono::DateTime::from_timestamp(now() + 7 * 86_400, 0).unwrap();
    let ending = format!(
        "{CHECK_OFTEN}endpoints.shop.secrets = [{{ env = 'TEST_SECRET', until = {} }}]",
        next_week.to_rfc3339()
    );
    let mut app = App::stopped(Database::new().await, &ending);
    let _worker = app.replica(&["--role=worker"]).await;
    app.serve(&["--role=intake"]).await;
    app.db.wait_for_count("outbox", 1).await;

    app.server().kill();
    app.let_pass("1 hour").await;
    assert_eq!(app.told_of("key_ending").await, ["opened 0"]);

    app.configure(CHECK_OFTEN);
    app.serve(&["--role=intake"]).await;
    let clearing = "attention WHERE clear_since IS NOT NULL";
    app.db.wait_for_count(clearing, 1).await;
    app.let_pass("6 minutes").await;
    app.db.wait_for_count("outbox", 2).await;
    assert_eq!(app.told_of("key_ending").await, ["opened 0", "resolved 0"]);
}

#[tokio::test]
async fn replicas_may_differ_during_a_rolling_change_and_all_differences_are_one_message() {
    let (app, ops) = alerting("").await;
    let differing = format!("{CHECK_OFTEN}endpoints.shop.reference_from = 'metadata.other'");

    let passing = app.replica_with(&differing, "all").await;
    app.db.wait_for_count("attention", 1).await;
    app.let_pass("5 minutes").await;
    passing.kill();
    app.db.wait_for_count("attention", 0).await;
    assert_eq!(app.db.count("outbox").await, 0);

    let _lasting = app.replica_with(&differing, "all").await;
    app.db.wait_for_count("attention", 1).await;
    app.let_pass("11 minutes").await;
    let message = ops.wait_for_alert("replicas_disagree", 1).await;
    let problem = message["data"]["problem"].as_str().unwrap();
    assert!(problem.ends_with("(and 1 more like it)"), "{problem}");
    assert_eq!(app.db.count("outbox").await, 1);
}

#[tokio::test]
async fn an_unfinished_restore_piles_up_no_messages_and_is_told_of_afterwards() {
    let (app, ops) = alerting("").await;
    let begin =
        "INSERT INTO hookledger.restores (by_command, since, last_transfer_id, first_new_number)
                 VALUES (true, now(), 0, 1)";
    app.db.execute(begin).await;
    dead_letter(&app).await;
    app.let_pass("2 days").await;
    let written = "SELECT payload #>> '{data,cause}' FROM hookledger.outbox";
    assert_eq!(app.db.rows(written).await, json!(["restore"]));
    assert!(ops.all().is_empty());

    app.cli(&["restore", "--unverified=shop"]).await;
    ops.wait_for_alert("restore", 1).await;
    ops.wait_for_alert("dead_letters", 1).await;
}

#[tokio::test]
async fn a_replica_that_stands_back_leaves_the_problems_to_the_later_release() {
    let (app, ops) = alerting("").await;
    dead_letter(&app).await;
    ops.wait_for_alert("dead_letters", 1).await;

    let later_release = "
        SELECT pg_advisory_xact_lock(hashtext('hookledger'), 0);
        INSERT INTO hookledger.migrations (version, description, success, checksum, execution_time)
        VALUES (9999, 'later', true, '', 0);
        UPDATE hookledger.attention SET cause = 'of_a_later_release'";
    app.db.execute(later_release).await;
    let migrated_at = now() as f64;
    let last_check = "loop_last_success_timestamp_seconds{loop=\"check attention\"}";
    app.wait_for_metric(last_check, |at| at > migrated_at + 1.0)
        .await;

    assert_eq!(app.db.count("outbox").await, 1);
    assert!(app.attention().await.contains("1 dead letter"));
}

#[tokio::test]
async fn a_reload_applies_the_period_and_a_long_one_is_refused() {
    let app = App::with("attention.check_every = '2m'").await;
    dead_letter(&app).await;

    app.configure(CHECK_OFTEN);
    assert_eq!(app.reload().await["changed"], "attention.check_every");
    app.wait_for_check().await;
    assert_eq!(app.told_of("dead_letters").await, ["opened 0"]);

    let refusal = app.refusal("attention.check_every = '1h'").await;
    assert!(
        refusal.contains("attention.check_every") && refusal.contains("is too long"),
        "{refusal}"
    );
}
