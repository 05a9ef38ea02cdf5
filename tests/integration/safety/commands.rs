//! A command that meets live traffic, or is killed and run again, ends as it would have alone.

use std::process::Stdio;
use std::sync::Arc;

use hookledger::testkit::provider::{Dialect, StoryName};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::support::corners::Scripted;
use crate::support::provider::Provider;
use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{charge, event, paid, refund, refunded, with};
use crate::support::{App, Database, Finished, adyen, eventually, now, razorpay};

const RECONCILE: [&str; 3] = ["reconcile", "--endpoint=shop", "--since=7d"];
const ADDRESS: &str = "221B Baker Street";

#[tokio::test]
async fn a_resumed_reconciliation_compares_again_what_was_discarded_since() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    for _ in 0..3 {
        app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    }
    let key = app.db.rows("SELECT key_id FROM hookledger.inbox").await[0]
        .as_str()
        .unwrap()
        .to_owned();
    // It is stopped as it leaves the list of events, when it has compared every payment.
    let gate = app
        .db
        .shut_gate("BEFORE UPDATE ON hookledger.reconciliations")
        .await;
    app.db
        .execute(
            "CREATE OR REPLACE TRIGGER gate BEFORE UPDATE ON hookledger.reconciliations FOR EACH ROW
             WHEN (new.progress ->> 'stage' = 'payments that only we know') EXECUTE FUNCTION gate()",
        )
        .await;
    let mut first_run = tokio::process::Command::from(app.command(&RECONCILE))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    gate.reached().await;
    first_run.kill().await.unwrap();
    gate.open().await;
    assert_eq!(app.db.count("reconciled_payments").await, 3);

    app.cli(&[
        "events",
        "discard",
        "--key",
        &key,
        "--since=1d",
        "--no-lookup",
        "--yes",
    ])
    .await
    .success();
    assert_eq!(app.db.count("payments").await, 0);
    app.cli(&[&RECONCILE[..], &["--trust-key"]].concat())
        .await
        .success();

    provider.assert_booked(&app).await;
}

#[tokio::test]
async fn reconcile_gives_back_a_payment_whose_look_up_was_discarded_however_often() {
    let api = Scripted::start().await;
    razorpay::hold(
        &api,
        &[razorpay::payment("pay_1", "card", "captured", now() - 60)],
    );
    let app = App::of(Dialect::Razorpay, &api.api("off")).await;
    let reconcile = ["reconcile", "--endpoint=other", "--since=1h"];

    for round in 1..=3 {
        app.cli(&reconcile).await.success();
        app.cli(&reconcile).await.success();
        assert_eq!(
            (
                app.payment("pay_1").await[1].clone(),
                app.db.count("inbox").await
            ),
            (json!(50000), round)
        );

        let look_up = app.db.rows("SELECT max(id) FROM hookledger.inbox").await[0].to_string();
        app.cli(&["events", "discard", &look_up]).await.success();
    }
}

#[tokio::test]
async fn a_payment_that_webhooks_change_while_it_is_compared_is_asked_about_again() {
    let api = Scripted::start().await;
    let app = App::of(Dialect::Razorpay, &api.api("off")).await;
    let at = now() - 60;
    let payment = |refunded: i64| {
        with(
            razorpay::payment("pay_1", "card", "captured", at),
            json!({"amount_refunded": refunded}),
        )
    };
    let refunds = ["rfnd_1", "rfnd_2"].map(|id| {
        with(
            razorpay::refund("pay_1", "processed", at),
            json!({"id": id}),
        )
    });
    razorpay::deliver(
        &app,
        &razorpay::event("payment.captured", at, &[&payment(0)]),
    )
    .await;
    razorpay::hold(&api, &[payment(10000), refunds[0].clone()]);

    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.mismatches")
        .await;
    let meanwhile = async {
        gate.reached().await;
        razorpay::hold(
            &api,
            &[payment(20000), refunds[0].clone(), refunds[1].clone()],
        );
        for (refund, total) in refunds.iter().zip([10000, 20000]) {
            razorpay::deliver(
                &app,
                &razorpay::event("refund.processed", at, &[refund, &payment(total)]),
            )
            .await;
        }
        gate.open().await;
    };
    let (reconciled, ()) = tokio::join!(
        app.cli(&["reconcile", "--endpoint=other", "--since=1h"]),
        meanwhile
    );

    reconciled.success();
    assert_eq!(
        (app.payment("pay_1").await[2].clone(), app.attention().await),
        (json!(20000), String::new())
    );
}

#[tokio::test]
async fn so_is_one_that_a_report_is_compared_with() {
    let app = App::of(adyen::MANUAL, "").await;
    app.deliver_items([adyen::item("CAPTURE", "P1", "C1", 5000)])
        .await;

    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.mismatches")
        .await;
    let meanwhile = async {
        gate.reached().await;
        app.deliver_items(["R1", "R2"].map(|refund| adyen::item("REFUND", "P1", refund, 1000)))
            .await;
        gate.open().await;
    };
    let (reconciled, ()) = tokio::join!(
        app.reconcile_rows(&[["SentForRefund", "P1", "R1", "-10.00"]]),
        meanwhile
    );

    reconciled.success();
    assert_eq!(
        (
            app.payment("P1").await[2].clone(),
            app.open_mismatches("P1").await
        ),
        (json!(2000), json!([]))
    );
}

#[tokio::test]
async fn two_rebuilds_at_once_correct_a_balance_once() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    app.db.execute("UPDATE hookledger.balance_slots SET slot = 0, balance = balance + 100 WHERE ledger_account = 'sales'").await;
    let mut holder = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql("SELECT FROM hookledger.balance_slots FOR UPDATE")
        .execute(&mut *holder)
        .await
        .unwrap();

    let release = async {
        app.db
            .wait_for_sessions(2, "wait_event_type = 'Lock'")
            .await;
        holder.rollback().await.unwrap();
    };
    let (first, second, ()) = tokio::join!(
        app.json(&["rebuild", "--yes"]),
        app.json(&["rebuild", "--yes"]),
        release
    );

    assert_eq!(
        first["balances_mended"].as_u64().unwrap() + second["balances_mended"].as_u64().unwrap(),
        1
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_backfill_ends_at_the_last_message_that_there_was_when_it_began() {
    let receiver = Receiver::accepting().await;
    let destination = receiver.destination("app", "");
    let app = App::start().await;
    app.deliver([paid("pi_before", 100)]).await;
    drop(app.replica_with(&destination, "intake").await);

    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.deliveries")
        .await;
    let meanwhile = async {
        gate.reached().await;
        app.deliver([paid("pi_meanwhile", 100)]).await;
        gate.open().await;
    };
    let backfill = app.command_with(
        &destination,
        &[
            "deliveries",
            "backfill",
            "--destination=app",
            "--since=1d",
            "--yes",
        ],
    );
    let (done, ()) = tokio::join!(Finished::run(backfill), meanwhile);

    assert!(done.success().stdout.contains("1 delivery queued"));
    assert_eq!(app.db.count("deliveries").await, 1);
}

fn paid_with_address(payment: &str, event_type: &str) -> Value {
    event(
        event_type,
        with(
            charge(payment, 100),
            json!({"shipping": {"address": ADDRESS}}),
        ),
    )
}

async fn copies_of_the_address(app: &App) -> i64 {
    let in_bodies = app
        .db
        .count(&format!("bodies WHERE position('{ADDRESS}' IN body) > 0"))
        .await;
    in_bodies
        + app
            .db
            .count(&format!(
                "delivery_attempts WHERE answer LIKE '%{ADDRESS}%'"
            ))
            .await
}

#[tokio::test]
async fn erase_refuses_while_an_event_of_the_payment_is_queued() {
    let mut app = App::start().await;
    app.deliver([paid_with_address("pi_1", "charge.succeeded")])
        .await;
    app.serve(&["--role=intake"]).await;
    for event in [
        paid_with_address("pi_1", "charge.updated"),
        paid("pi_10", 100),
    ] {
        assert_eq!(app.post("shop", event.to_string()).await, 200);
    }

    let refused = app.cli(&["erase", "--payment=pi_1"]).await;
    assert!(
        refused.code == 1 && refused.stderr.contains("event 2 is processing"),
        "{refused:?}"
    );

    // Another payment's event is in nobody's way, and one that is discarded unread goes too.
    app.cli(&["events", "discard", "2"]).await.success();
    app.cli(&["erase", "--payment=pi_1"]).await.success();
    assert_eq!(
        (
            copies_of_the_address(&app).await,
            app.db.count("inbox WHERE body IS NOT NULL").await
        ),
        (0, 1)
    );
}

#[tokio::test]
async fn erase_reaches_an_answer_that_is_on_its_way() {
    let may_answer = Arc::new(Semaphore::new(0));
    let answers = may_answer.clone();
    let receiver = Receiver::start(move |request: Received| {
        let answers = answers.clone();
        async move { answers.acquire().await.map(|_| request.body).unwrap() }
    })
    .await;
    let app = App::with(&receiver.destination("app", "events = ['stripe.*']")).await;
    app.deliver([paid_with_address("pi_1", "charge.succeeded")])
        .await;
    receiver.wait_for(1).await;

    app.cli(&["erase", "--payment=pi_1"]).await.success();
    may_answer.add_permits(1);

    app.db
        .wait_for_count("delivery_attempts WHERE http_status = 200", 1)
        .await;
    assert_eq!(copies_of_the_address(&app).await, 0);
}

#[tokio::test]
async fn erase_finds_a_payment_whose_only_event_was_discarded() {
    let app = App::start().await;
    app.deliver([
        paid_with_address("pi_1", "charge.succeeded"),
        paid_with_address("pi_2", "charge.succeeded"),
    ])
    .await;
    for event in ["1", "2"] {
        app.cli(&["events", "discard", event]).await.success();
    }

    app.cli(&["erase", "--payment=pi_1"]).await.success();
    assert_eq!(copies_of_the_address(&app).await, 1);
    assert!(
        app.cli(&["erase", "--payment=pi_3"])
            .await
            .stderr
            .contains("there is no payment pi_3")
    );
}

#[tokio::test]
async fn prune_previews_what_it_will_remove_and_asks_at_a_terminal() {
    let app = App::start().await;
    app.deliver([
        event(
            "customer.created",
            json!({"id": "cus_1", "object": "customer"}),
        ),
        paid("pi_1", 100),
    ])
    .await;
    app.db.wait_for_count("unpublished", 0).await;
    app.server().kill();
    app.configure("retention.bodies = '1ms'");
    let counts = |report: Value| json!([report["bodies_removed"], report["messages_removed"]]);

    assert_eq!(
        counts(app.json(&["prune", "--dry-run"]).await),
        json!([1, 3])
    );
    let declined = app.at_terminal(&["prune"], "n\n").await;
    assert!(
        declined.contains("1 body removed") && declined.contains("Go ahead?"),
        "{declined}"
    );
    assert_eq!(counts(app.json(&["prune"]).await), json!([1, 3]));
}

#[tokio::test]
async fn an_export_outlasts_a_reader_that_pauses_for_longer_than_the_server_lets_a_transaction_idle()
 {
    let app = App::start().await;
    app.flood((0..700).map(|n| paid(&format!("pi_{n}"), 100).to_string()))
        .await;
    app.db
        .execute(&format!(
            "ALTER DATABASE {} SET idle_in_transaction_session_timeout = '200ms'",
            app.db.name
        ))
        .await;

    let mut export =
        tokio::process::Command::from(app.command(&["ledger", "export", "--month=2026-01"]));
    let export = export
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let has_idled = "state = 'idle in transaction' AND query LIKE '%local_time%' AND state_change < now() - interval '1s'";
    app.db.wait_for_sessions(1, has_idled).await;

    let output = export.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8(output.stdout).unwrap().lines().count(),
        701
    );
}

#[tokio::test]
async fn a_transfer_cannot_be_changed_through_a_parent_table() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 100)]).await;
    app.server().kill();
    app.db
        .execute(
            "CREATE TABLE parent (LIKE hookledger.ledger_transfers) PARTITION BY RANGE (id);
             ALTER TABLE parent ATTACH PARTITION hookledger.ledger_transfers DEFAULT",
        )
        .await;

    for table in ["parent", "hookledger.ledger_transfers"] {
        for change in [
            format!("UPDATE {table} SET amount = 1"),
            format!("DELETE FROM {table}"),
            format!("TRUNCATE {table}"),
        ] {
            let refusal = app.db.try_execute(&change).await.unwrap_err().to_string();
            assert!(refusal.contains("append-only"), "{change}: {refusal}");
        }
    }
}

#[tokio::test]
async fn a_reader_runs_the_commands_that_list_what_it_is_granted_and_sees_no_new_table() {
    let app = App::stopped(Database::in_own_cluster().await, "");
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    app.db
        .execute("CREATE ROLE engineer LOGIN PASSWORD 'engineer' IN ROLE hookledger_reader")
        .await;
    app.db
        .execute("SET LOCAL ROLE hookledger_owner; CREATE TABLE hookledger.later AS SELECT")
        .await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("engineer")
        .and(url.set_password(Some("engineer")))
        .unwrap();

    for args in [
        "payments list --status refunded",
        "events list --status failed --payment pi_1",
        "events list --status processing --search o1 --text x",
        "dead-letters list",
        "dead-letters causes",
        "conflicts list",
        "mismatches list",
        "deliveries list --payment pi_1",
        "ledger list",
        "ledger balances",
        "ledger export --month 2026-01",
    ] {
        let mut command = app.command(&args.split(' ').collect::<Vec<_>>());
        command.env("DATABASE_URL", url.as_str());
        Finished::run(command).await.success();
    }
    for table in ["later", "actions", "outcomes"] {
        let select = format!("SET LOCAL ROLE engineer; SELECT * FROM hookledger.{table}");
        assert!(
            app.db
                .try_execute(&select)
                .await
                .unwrap_err()
                .to_string()
                .contains("permission denied"),
            "{table}"
        );
    }
}

#[tokio::test]
async fn a_discard_releases_more_held_events_than_fit_one_batch() {
    let app = App::with("endpoints.shop.on_failure = 'hold'").await;
    let mut unreadable = refunded("pi_1", "re_0", 1);
    unreadable["data"]["object"]["currency"] = "eur".into();
    app.deliver([paid("pi_1", 1000), unreadable]).await;
    app.flood((1..=450).map(|n| refunded("pi_1", &format!("re_{n}"), 1).to_string()))
        .await;
    eventually("the holds", || async {
        (app.db.count("inbox WHERE status = 'held'").await == 450).then_some(())
    })
    .await;

    assert_eq!(
        app.json(&["dead-letters", "discard", "2"]).await["events"],
        451
    );

    assert_eq!(app.payment("pi_1").await[2], 450);
}

#[tokio::test]
async fn an_action_waits_for_a_busy_payment_that_its_event_names_only_by_an_alias() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000)]).await;
    app.refuse_transfers().await;
    let of_the_charge = with(refund("pi_1", "re_1", 300), json!({"payment_intent": null}));
    app.deliver([event("refund.created", of_the_charge)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;

    // The lock that a worker holds while it books this payment.
    let lock = "SELECT pg_advisory_xact_lock(
        ('x' || left(encode(sha256('stripe:default:test:pi_1'), 'hex'), 16))::bit(64)::bigint)";
    let mut worker = app.db.pool.begin().await.unwrap();
    sqlx::raw_sql(lock).execute(&mut *worker).await.unwrap();
    let finish_booking = async {
        app.db.wait_for_sessions(1, "wait_event = 'advisory'").await;
        worker.rollback().await.unwrap();
    };
    let replay = app.json(&["dead-letters", "replay", "--all", "--yes"]);
    let (replayed, ()) = tokio::join!(replay, finish_booking);

    assert_eq!(replayed["left_to_workers"], 0);
    assert_eq!(replayed["totals"], json!({"refund": {"USD": 300}}));
}
