//! This release, once a later one has migrated the database.

use hookledger::testkit::provider::StoryName;
use serde_json::json;

use crate::support::provider::{Provider, SERVED_FOR_YEARS};
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, thin};
use crate::support::{App, eventually};

/// As `migrate` does it.
const LATER_MIGRATION: &str = "
    SELECT pg_advisory_xact_lock(hashtext('hookledger'), 0);
    INSERT INTO hookledger.migrations (version, description, success, checksum, execution_time)
    VALUES (9999, 'later', true, '', 0)";

#[tokio::test]
async fn it_only_takes_webhooks_says_so_and_loses_nothing() {
    let (mut provider, receiver) = (Provider::start().await, Receiver::accepting().await);
    let settings = format!(
        "{SERVED_FOR_YEARS}endpoints.shop.api.reconcile_every = '200ms'\n{}",
        receiver.destination("app", "")
    );
    let mut app = provider.app(&settings).await;
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;
    app.db.execute(LATER_MIGRATION).await;
    let outcomes = app.db.count("outcomes").await;

    let later = [
        provider.happens(StoryName::Paid).payment_id,
        provider.happens(StoryName::Paid).payment_id,
    ];
    assert_eq!(
        app.post("shop", thin("payment_intent", &later[0]).to_string())
            .await,
        200
    );
    app.server().wait_for_log("only takes webhooks").await;
    // Going back to it works too.
    app.serve(&[]).await;
    assert_eq!(
        app.post("shop", thin("payment_intent", &later[1]).to_string())
            .await,
        200
    );
    app.server().wait_for_log("background work is paused").await;

    let status = app.cli(&["status"]).await;
    assert!(
        status.code == 1 && status.stdout.contains("only takes webhooks"),
        "{status:?}"
    );
    assert!(app.cli(&["doctor"]).await.stdout.contains("FAILED  schema"));
    let metrics = app
        .admin("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(metrics.contains("\nhookledger_stands_back 1\n"));
    for command in [
        &["reconcile", "--endpoint=shop", "--since=7d"][..],
        &["events", "discard", "1"],
        &["prune"],
    ] {
        let refused = app.cli(command).await;
        assert!(
            refused.code == 1 && refused.stderr.contains("only takes webhooks"),
            "{refused:?}"
        );
    }
    assert_eq!(
        (app.db.count("outcomes").await, app.db.count("queue").await),
        (outcomes, 2)
    );

    app.db
        .execute("DELETE FROM hookledger.migrations WHERE version = 9999")
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 3)
        .await;
    assert_eq!(app.db.count("dead_letters").await, 0);
}

#[tokio::test]
async fn a_migration_waits_for_the_batch_in_hand() {
    let app = App::start().await;
    let mut gate = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql("LOCK hookledger.ledger_transfers IN SHARE MODE")
        .execute(&mut *gate)
        .await
        .unwrap();
    assert_eq!(app.post("shop", paid("pi_1", 100).to_string()).await, 200);
    let waiting = |lock| {
        format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = '{lock}'"
        )
    };
    eventually("the batch", || async {
        app.db.rows(&waiting("relation")).await[0].as_i64()
    })
    .await;

    let let_through = async {
        eventually("the migration to wait", || async {
            app.db.rows(&waiting("advisory")).await[0].as_i64()
        })
        .await;
        gate.rollback().await.unwrap();
    };
    tokio::join!(app.db.execute(LATER_MIGRATION), let_through);
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
}
