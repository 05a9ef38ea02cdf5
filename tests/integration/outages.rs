//! Crashes, a missing database and shutdown.

use std::collections::BTreeSet;
use std::sync::Mutex;

use futures_util::future::join_all;
use hookledger::testkit::sandbox::Proxy;
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::stripe::paid;
use crate::support::{App, Database, eventually};

/// Posts new payments from 16 clients until each has been refused, and runs `fault` once 300 more are
/// acknowledged.
async fn load_until_refused(
    app: &App,
    round: u32,
    acknowledged: &Mutex<BTreeSet<String>>,
    fault: impl FnOnce(),
) {
    let enough = acknowledged.lock().unwrap().len() + 300;
    let client = |client: u32| async move {
        for n in 0..5000 {
            let id = format!("pi_{round}_{client}_{n}");
            match app.signed("shop", paid(&id, 100).to_string()).send().await {
                Ok(answer) if answer.status() == 200 => acknowledged.lock().unwrap().insert(id),
                _ => return,
            };
        }
        panic!("the fault never came");
    };
    let fault = async {
        eventually("load", || async {
            (acknowledged.lock().unwrap().len() >= enough).then_some(())
        })
        .await;
        fault();
    };
    tokio::join!(join_all((0..16).map(client)), fault);
}

async fn assert_each_booked_once(app: &App, acknowledged: Mutex<BTreeSet<String>>) {
    app.settle().await;
    let booked = app
        .db
        .rows("SELECT payment_id FROM hookledger.ledger_transfers")
        .await;
    let booked: Vec<String> = serde_json::from_value(booked).unwrap();
    let distinct: BTreeSet<String> = booked.iter().cloned().collect();
    assert_eq!(booked.len(), distinct.len());
    assert!(acknowledged.into_inner().unwrap().is_subset(&distinct));
    for table in [
        "inbox",
        "inbox WHERE status = 'succeeded' AND attempts = 1",
        "outbox WHERE type = 'payment.captured'",
    ] {
        assert_eq!(app.db.count(table).await, booked.len() as i64, "{table}");
    }
}

#[tokio::test]
async fn after_kill_9_under_load_every_acknowledged_event_is_booked_once() {
    let mut app = App::start().await;
    let acknowledged = Mutex::default();
    for round in 0..3 {
        load_until_refused(&app, round, &acknowledged, || app.server().kill()).await;
        app.serve(&[]).await;
    }
    assert_each_booked_once(&app, acknowledged).await;
}

#[tokio::test]
async fn a_crash_of_postgres_under_load_loses_nothing_and_needs_no_restart() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.serve(&[]).await;
    let acknowledged = Mutex::default();
    load_until_refused(&app, 0, &acknowledged, || app.db.postgres.crash().unwrap()).await;
    app.db.postgres.start().unwrap();
    post_until_accepted(&app).await;
    assert_each_booked_once(&app, acknowledged).await;
}

async fn post_until_accepted(app: &App) {
    let event = paid("pi_after", 100).to_string();
    eventually("recovery", || async {
        (app.post("shop", &event).await == 200).then_some(())
    })
    .await;
}

async fn behind_a_proxy(fault: impl Fn(&Proxy)) {
    let mut app = App::stopped(Database::new().await, "");
    let proxy = app.serve_behind_proxy().await;
    app.deliver([paid("pi_before", 100)]).await;
    let probe = async |path: &str| {
        app.http
            .get(format!("http://{}{path}", app.server().public))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };

    fault(&proxy);
    let during = paid("pi_during", 100);
    let answer = app.signed("shop", during.to_string()).send().await.unwrap();
    assert_eq!(
        (
            answer.status().as_u16(),
            answer.headers()["retry-after"].to_str().unwrap()
        ),
        (503, "5")
    );
    assert_eq!(
        (probe("/healthz").await, probe("/readyz").await),
        (200, 503)
    );

    proxy.restore();
    post_until_accepted(&app).await;
    eventually("the resend", || async {
        (app.post("shop", during.to_string()).await == 200).then_some(())
    })
    .await;
    eventually("readiness", || async {
        (probe("/readyz").await == 200).then_some(())
    })
    .await;
    app.settle().await;
    assert_eq!(
        app.db
            .rows("SELECT status, attempts FROM hookledger.inbox")
            .await,
        json!(vec![json!(["succeeded", 1]); 3])
    );
    assert_eq!(app.db.count("ledger_transfers").await, 3);
}

#[tokio::test]
async fn a_cut_connection_gives_503_and_heals() {
    behind_a_proxy(Proxy::cut).await;
}

#[tokio::test]
async fn a_silent_database_gives_503_and_heals() {
    behind_a_proxy(Proxy::stall).await;
}

#[tokio::test]
async fn no_200_goes_out_before_the_commit() {
    let app = App::start().await;
    app.db
        .execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'at commit'; END $$;
             CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON hookledger.events INITIALLY DEFERRED
                 FOR EACH ROW EXECUTE FUNCTION refuse()",
        )
        .await;
    assert_eq!(app.post("shop", paid("pi_1", 100).to_string()).await, 503);
    assert_eq!(app.db.count("inbox").await, 0);
}

/// A request whose handler has begun, and which still owes its body.
async fn request_in_progress(app: &App, body: &str) -> TcpStream {
    let signature = hookledger::testkit::provider::stripe::sign(
        crate::support::SECRET,
        crate::support::now(),
        body.as_bytes(),
    );
    let mut stream = TcpStream::connect(&app.server().public).await.unwrap();
    let head = format!(
        "POST /webhooks/shop HTTP/1.1\r\nhost: test\r\nexpect: 100-continue\r\nstripe-signature: {signature}\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .await
        .unwrap();
    stream
}

#[tokio::test]
async fn sigterm_finishes_the_request_in_progress() {
    let app = App::start().await;
    let body = paid("pi_1", 100).to_string();
    let mut stream = request_in_progress(&app, &body).await;
    app.server().signal(Signal::SIGTERM);
    app.server().wait_for_log("draining").await;

    stream.write_all(body.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert_eq!(app.server().exit_code().await, Some(0));
    assert_eq!(app.server().wait_for_log("stopped").await["level"], "INFO");
    assert_eq!(app.db.count("inbox").await, 1);
}

#[tokio::test]
async fn a_request_that_never_ends_cannot_hold_up_shutdown() {
    let app = App::with("server.read_timeout = '1h'\nserver.shutdown_timeout = '100ms'").await;
    let _stream = request_in_progress(&app, "never sent").await;
    app.server().signal(Signal::SIGTERM);
    assert_eq!(app.server().exit_code().await, Some(0));
    app.server().wait_for_log("shutdown_timeout").await;
}

#[tokio::test]
async fn neither_a_duplicate_nor_a_new_event_is_acknowledged_before_the_synchronous_standby_has_it()
{
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.serve(&["--role=intake"]).await;
    let first = paid("pi_1", 100).to_string();
    assert_eq!(app.post("shop", &first).await, 200);
    app.db
        .execute("ALTER SYSTEM SET synchronous_standby_names = 'absent'")
        .await;
    // Sessions that are open already follow this, unless each commit turns it on again.
    app.db
        .execute("ALTER SYSTEM SET synchronous_commit = off")
        .await;
    app.db.execute("SELECT pg_reload_conf()").await;
    eventually("a 503", || async {
        (app.post("shop", &first).await == 503).then_some(())
    })
    .await;
    for body in [first.clone(), first, paid("pi_2", 100).to_string()] {
        assert_eq!(app.post("shop", body).await, 503);
    }
}

#[tokio::test]
async fn connections_to_a_read_only_server_are_given_up() {
    let mut app = App::stopped(Database::new().await, "");
    let alter = |change| format!("ALTER DATABASE {} {change}", app.db.name);
    let (demote, promote) = (
        alter("SET default_transaction_read_only = on"),
        alter("RESET ALL"),
    );
    app.serve(&["--role=intake"]).await;
    let mut writable = app.db.pool.acquire().await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(demote))
        .execute(&mut *writable)
        .await
        .unwrap();
    let end_sessions = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                        WHERE datname = current_database() AND application_name LIKE 'hookledger%'";
    sqlx::raw_sql(end_sessions)
        .execute(&mut *writable)
        .await
        .unwrap();
    // Its connections are open again, and read-only.
    app.server().wait_for_log("read-only").await;
    let body = paid("pi_1", 100).to_string();
    assert_eq!(app.post("shop", &body).await, 503);
    sqlx::raw_sql(sqlx::AssertSqlSafe(promote))
        .execute(&mut *writable)
        .await
        .unwrap();
    eventually("a 200", || async {
        (app.post("shop", &body).await == 200).then_some(())
    })
    .await;
}
