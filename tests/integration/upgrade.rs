//! In a rolling upgrade, this release runs on the schema of the next.

use hookledger::test_provider::StoryName;
use serde_json::json;

use crate::support::provider::Provider;
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, refunded, thin};
use crate::support::{App, eventually};

/// Adds a column to every table and view.
const NEXT_MIGRATION: &str = "
    DO $$ DECLARE old record; BEGIN
        FOR old IN SELECT tablename FROM pg_tables WHERE schemaname = 'hookledger' AND tablename <> 'migrations' LOOP
            EXECUTE format('ALTER TABLE hookledger.%I ADD later text', old.tablename);
        END LOOP;
        FOR old IN SELECT viewname, definition FROM pg_views WHERE schemaname = 'hookledger' LOOP
            EXECUTE format('CREATE OR REPLACE VIEW hookledger.%I AS SELECT *, 1 AS added FROM (%s) v',
                           old.viewname, rtrim(old.definition, ';'));
        END LOOP;
    END $$;
    INSERT INTO hookledger.migrations (version, description, success, checksum, execution_time)
    VALUES (9999, 'later', true, '', 0)";

const READS: &str =
    "events events/1 payments payments/2 transfers balances dead-letters dead-letters/causes conflicts
    mismatches deliveries deliveries/1 refusals actions status messages";

/// Has each kind of work prepare its statements.
async fn work(app: &App, provider: &mut Provider, payment: &str) {
    app.deliver([paid(payment, 100)]).await;
    app.deliver((0..18).map(|n| refunded(payment, &format!("re_{n}"), 1))).await;
    assert_eq!(app.payment(payment).await, json!(["partially_refunded", 100, 18, 0]));
    let asked = provider.happens(StoryName::Paid).payment_id;
    app.deliver([thin("payment_intent", &asked)]).await;
    app.settle_lookups().await;
    assert_eq!(app.payment(&asked).await[0], "captured");
    let messages = app.db.count("outbox WHERE type LIKE 'payment.%'").await;
    app.db.wait_for_count("deliveries WHERE status = 'succeeded'", messages).await;
    // Often enough to meet each connection of the pool.
    for path in READS.split_whitespace().flat_map(|path| [path; 4]) {
        assert_eq!(app.admin(&format!("/api/v1/{path}")).send().await.unwrap().status(), 200, "{path}");
    }
}

#[tokio::test]
async fn a_running_replica_and_a_new_one_work_on_a_newer_schema() {
    let (mut provider, receiver) = (Provider::start().await, Receiver::accepting().await);
    let mut app = provider.app(&receiver.destination("app", "")).await;
    work(&app, &mut provider, "pi_before").await;
    // It can lose a deadlock with the replica, as a real migration of many tables can.
    eventually("the migration", || async { app.db.try_execute(NEXT_MIGRATION).await.ok() }).await;
    work(&app, &mut provider, "pi_after").await;
    assert!(!app.server().log().contains("cached plan"));
    for flags in [&[][..], &["--no-migrate"]] {
        app.serve(flags).await;
    }
    work(&app, &mut provider, "pi_restarted").await;
    app.cli(&["audit"]).await.success();
}
