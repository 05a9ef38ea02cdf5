//! One bad event is retried or set aside, and holds up no other.

use serde_json::json;

use crate::support::stripe::{charge, event, paid, with};
use crate::support::{App, Database, eventually};

/// An app with 20 payments queued and no worker, where booking `pi_7` runs `fault`.
async fn backlog_with_fault(fault: &str, config: &str) -> App {
    let mut app = App::stopped(Database::new().await, config);
    app.serve(&["--role", "intake"]).await;
    for n in 0..20 {
        assert_eq!(
            app.post("shop", paid(&format!("pi_{n}"), 100).to_string())
                .await,
            200
        );
    }
    app.db
        .execute(&format!(
            "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {fault}; RETURN NEW; END $$;
             CREATE TRIGGER fault BEFORE INSERT ON hookledger.ledger_transfers
                 FOR EACH ROW WHEN (NEW.payment_id = 'pi_7') EXECUTE FUNCTION fault()"
        ))
        .await;
    app
}

async fn assert_only_the_bad_event_failed(app: &App, reason: &str, attempts: i64) {
    app.db.wait_for_count("dead_letters", 1).await;
    app.db
        .wait_for_count("inbox WHERE status = 'succeeded' AND attempts = 1", 19)
        .await;
    let letter = app
        .db
        .rows("SELECT inbox_id, reason, attempts FROM hookledger.dead_letters")
        .await;
    assert_eq!(letter, json!([[8, reason, attempts]]));
    // The ledger is written last, so everything else had been written and was rolled back with it.
    for (table, rows) in [("ledger_transfers", 19), ("payments", 19), ("outbox", 38)] {
        assert_eq!(app.db.count(table).await, rows, "{table}");
    }
}

#[tokio::test]
async fn a_lasting_failure_uses_up_its_retries_alone() {
    let mut app = backlog_with_fault("RAISE 'out of order'", "worker.retry = ['1ms', '1ms']").await;
    app.serve(&[]).await;
    assert_only_the_bad_event_failed(&app, "retries_exhausted", 3).await;
    assert_eq!(
        app.db
            .count("dead_letters WHERE last_error LIKE '%out of order%' AND payment_id = 'pi_7'")
            .await,
        1
    );
}

#[tokio::test]
async fn data_that_postgres_refuses_is_not_retried() {
    let mut app = backlog_with_fault("RAISE check_violation", "").await;
    app.serve(&[]).await;
    assert_only_the_bad_event_failed(&app, "rejected", 1).await;
}

#[tokio::test]
async fn a_passing_failure_is_retried_and_booked_once() {
    let mut app = backlog_with_fault("RAISE serialization_failure", "worker.retry = ['1h']").await;
    app.serve(&[]).await;
    app.db
        .wait_for_count("inbox WHERE status = 'retrying'", 1)
        .await;
    app.db.execute("DROP FUNCTION fault CASCADE; UPDATE hookledger.outcomes SET due_at = now() WHERE status = 'retrying'").await;
    app.db
        .wait_for_count("inbox WHERE status = 'succeeded'", 20)
        .await;
    assert_eq!(
        app.db
            .rows("SELECT attempts, last_error FROM hookledger.inbox WHERE id = 8")
            .await,
        json!([[2, null]])
    );
    assert_eq!(app.db.count("ledger_transfers").await, 20);
}

#[tokio::test]
async fn an_event_that_kills_every_worker_is_found_and_set_aside() {
    let mut app = backlog_with_fault("PERFORM pg_sleep(60)", "").await;
    let sleepers =
        "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    // Once in its batch, then three times alone.
    for _death in 0..4 {
        app.serve(&[]).await;
        let asleep = || async { app.db.rows(&format!("SELECT pid {sleepers}")).await[0].as_i64() };
        let pid = eventually("a worker to reach the event", asleep).await;
        app.server().kill();
        app.db
            .execute(&format!("SELECT pg_terminate_backend({pid}, 30000)"))
            .await;
    }
    app.serve(&[]).await;
    assert_only_the_bad_event_failed(&app, "crashed", 3).await;
}

#[tokio::test]
async fn bad_money_is_dead_lettered_at_once_with_its_cause_and_still_forwarded() {
    let app = App::start().await;
    let broken = |changes| event("charge.succeeded", with(charge("pi_1", 100), changes));
    app.deliver([
        broken(json!({"amount": null})),
        broken(json!({"amount_captured": -100})),
        broken(json!({"amount": 1.5})),
        broken(json!({"currency": "zzz"})),
        broken(json!({"status": "levitating"})),
        paid("pi_1", 100),
        broken(json!({"currency": "eur"})),
    ])
    .await;
    let letters = "SELECT reason, last_error FROM hookledger.dead_letters WHERE attempts = 1 AND payment_id = 'pi_1' ORDER BY inbox_id";
    assert_eq!(
        app.db.rows(letters).await,
        json!([
            ["format", "data.object.amount is missing"],
            ["format", "data.object.amount_captured is negative"],
            ["format", "data.object.amount is not a whole number"],
            ["format", "data.object.currency is not an ISO 4217 currency"],
            [
                "unknown_status",
                "data.object.status is the unknown value \"levitating\""
            ],
            [
                "currency_mismatch",
                "the event's money is in EUR, but the payment's is in USD"
            ],
        ])
    );
    assert_eq!(app.transfers().await, json!([["capture", 100]]));
    assert_eq!(
        app.db
            .count("outbox WHERE type = 'stripe.charge.succeeded'")
            .await,
        7
    );
}

#[tokio::test]
async fn a_locked_payment_holds_up_no_other() {
    let app = App::start().await;
    app.deliver([paid("pi_busy", 100)]).await;
    let mut lock = app.db.pool.begin().await.unwrap();
    sqlx::query("SELECT FROM hookledger.payments FOR UPDATE")
        .execute(&mut *lock)
        .await
        .unwrap();

    // More than a batch of its events stand ahead of the other payment's.
    for _ in 0..9 {
        futures_util::future::join_all(
            (0..50).map(|_| app.post("shop", paid("pi_busy", 200).to_string())),
        )
        .await;
    }
    app.post("shop", paid("pi_other", 100).to_string()).await;
    app.db
        .wait_for_count("payments WHERE payment_id = 'pi_other'", 1)
        .await;
    assert_eq!(app.db.count("queue").await, 450);

    lock.commit().await.unwrap();
    app.settle().await;
    assert_eq!(app.payment("pi_busy").await, json!(["captured", 200, 0, 0]));
    assert_eq!(app.db.count("inbox WHERE attempts <> 1").await, 0);
}
