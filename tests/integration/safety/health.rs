//! No loop stops or starves another, and health, readiness and `status` tell the truth.

use std::process::Stdio;
use std::time::{Duration, Instant};

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::provider::{API_KEY, Provider};
use crate::support::stripe::{paid, refunded};
use crate::support::{App, Database, SECRET, eventually, now};

async fn raise(db: &Database, code: &str, table: &str, condition: &str) {
    db.execute(&format!(
        "CREATE OR REPLACE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN RAISE 'planted' USING ERRCODE = '{code}'; END $$;
         CREATE OR REPLACE TRIGGER fault BEFORE INSERT ON hookledger.{table} FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION fault()"
    ))
    .await;
}

/// One worker meets `pi_0` to `pi_8` in one batch.
async fn with_a_backlog(code: &str, table: &str, condition: &str) -> App {
    let mut app = App::stopped(
        Database::new().await,
        "[worker]\nconcurrency = 1\nretry = ['1d']",
    );
    app.serve(&["--role=intake"]).await;
    for n in 0..9 {
        assert_eq!(
            app.post("shop", paid(&format!("pi_{n}"), 100).to_string())
                .await,
            200
        );
    }
    raise(&app.db, code, table, condition).await;
    app.serve(&[]).await;
    app
}

#[tokio::test]
async fn one_events_error_is_no_outage_whatever_its_class() {
    for code in ["42703", "0A000", "53200", "55000", "08006"] {
        let app = with_a_backlog(code, "ledger_transfers", "new.payment_id = 'pi_3'").await;
        app.settle().await;

        let failed = app.db.rows("SELECT payment_id, status, attempts, last_error FROM hookledger.inbox WHERE status <> 'succeeded'").await;
        assert_eq!(
            failed,
            json!([[
                "pi_3",
                "retrying",
                1,
                format!("Postgres failed: planted ({code})")
            ]])
        );
        assert_eq!(app.db.count("ledger_transfers").await, 8);
    }
}

#[tokio::test]
async fn an_event_whose_failure_cannot_even_be_written_holds_up_no_other() {
    let app = with_a_backlog("42703", "outcomes", "new.inbox_id = 1").await;
    app.db.wait_for_count("ledger_transfers", 8).await;
    assert_eq!(app.db.count("queue").await, 1);
}

#[tokio::test]
async fn the_same_error_for_every_event_uses_no_attempt_and_shows_as_a_stalled_loop() {
    let app = with_a_backlog("53100", "ledger_transfers", "true").await;

    app.wait_for_attention("book 1 made no progress for").await;
    assert!(app.attention().await.contains("planted (53100)"));
    app.wait_for_metric(r#"loop_stalled{loop="book 1"}"#, |stalled| stalled == 1.0)
        .await;
    assert_eq!(
        (app.db.count("outcomes").await, app.probe("/healthz").await),
        (0, 200)
    );

    app.db.execute("DROP FUNCTION fault CASCADE").await;
    app.db
        .wait_for_count("inbox WHERE status = 'succeeded' AND attempts = 1", 9)
        .await;
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn a_webhook_that_postgres_refuses_with_such_an_error_fails_no_neighbour() {
    let app = App::start().await;
    raise(
        &app.db,
        "42703",
        "events",
        "new.event_type = 'refund.created'",
    )
    .await;
    let events = (0..40).map(|n| {
        if n % 10 == 5 {
            refunded("pi_0", "re_1", 1)
        } else {
            paid(&format!("pi_{n}"), 100)
        }
    });

    let requests = events.map(|event| app.post_until_answered_in_time("shop", event.to_string()));
    let answers = futures_util::future::join_all(requests).await;

    assert_eq!(
        answers,
        Vec::from_iter((0..40).map(|n| if n % 10 == 5 { 503 } else { 200 }))
    );
    assert_eq!(app.probe("/readyz").await, 200);
}

#[tokio::test]
async fn a_chore_that_is_stuck_starves_no_other() {
    let mut app = App::stopped(Database::new().await, "");
    app.serve(&["--role=intake"]).await;
    let _worker = app.replica(&["--role=worker"]).await;
    // Each of these statements runs until its time-out.
    app.db
        .execute(
            "CREATE FUNCTION stuck() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); END $$;
             CREATE TRIGGER stuck BEFORE UPDATE ON hookledger.outcomes FOR EACH STATEMENT
             WHEN (current_query() LIKE '%first_holder%') EXECUTE FUNCTION stuck()",
        )
        .await;
    app.db.wait_for_sessions(1, "wait_event = 'PgSleep'").await;
    let stuck = "SELECT query_start FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let stuck_since = app.db.rows(stuck).await;

    app.deliver([paid("pi_1", 100)]).await;

    assert_eq!(app.db.rows(stuck).await, stuck_since);
}

#[tokio::test]
async fn the_schedule_outlives_coverage_that_ends_at_the_end_of_time() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.api.reconcile_every = '200ms'")
        .await;
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;
    app.db.wait_for_count("coverage", 1).await;

    app.db
        .execute("UPDATE hookledger.coverage SET complete_until = '262142-12-31 23:59:59Z'")
        .await;
    app.wait_for_attention("is off its schedule").await;
    let noticed_at = now() as f64;
    app.wait_for_metric(
        r#"loop_last_success_timestamp_seconds{loop="reconcile shop"}"#,
        |at| at > noticed_at,
    )
    .await;
    app.db
        .execute("UPDATE hookledger.coverage SET complete_until = complete_from")
        .await;

    app.db
        .wait_for_count("coverage WHERE complete_until > complete_from", 1)
        .await;
    app.wait_for_no_attention().await;
}

#[tokio::test]
async fn coverage_that_grows_old_shows_in_status_and_the_metrics() {
    let mut provider = Provider::start().await;
    let app = provider
        .app("endpoints.shop.api.reconcile_every = '6h'")
        .await;
    provider.happens(StoryName::Paid);
    app.cli(&["reconcile", "--endpoint=shop", "--since=7d"])
        .await
        .success();
    assert_eq!(app.attention().await, "");

    app.db
        .execute("UPDATE hookledger.coverage SET complete_until = now() - interval '13 hours'")
        .await;

    app.wait_for_attention("Reconciliation of stripe:default:test is off its schedule")
        .await;
    app.wait_for_metric("reconciliations_overdue", |count| count == 1.0)
        .await;
    app.wait_for_metric(r#"coverage_age_seconds{endpoint="shop"}"#, |age| {
        age >= 13.0 * 3600.0
    })
    .await;
}

#[tokio::test]
#[ignore = "waits for the deadlines of silent connections, which take most of a minute"]
async fn reconciling_and_pruning_go_on_after_their_connections_have_gone_silent() {
    let mut provider = Provider::start().await;
    let settings =
        provider.settings("endpoints.shop.api.reconcile_every = '200ms'\nretention.bodies = '1s'");
    let mut app = App::stopped(Database::new().await, &settings);
    app.write("api.key", API_KEY);
    let proxy = app.serve_behind_proxy().await;
    app.flood(provider.webhooks_of_new(StoryName::Paid)).await;

    // Both are in the middle of a statement.
    let gate = app
        .db
        .shut_gate("BEFORE INSERT ON hookledger.actions")
        .await;
    for when in [
        "INSERT ON hookledger.reconciled_payments",
        "DELETE ON hookledger.traffic",
    ] {
        app.db
            .execute(&format!(
                "CREATE TRIGGER gate BEFORE {when} FOR EACH STATEMENT EXECUTE FUNCTION gate()"
            ))
            .await;
    }
    gate.reached_by(2).await;
    proxy.silence();
    gate.open().await;
    let silenced_at = app.db.rows("SELECT now()").await[0]
        .as_str()
        .unwrap()
        .to_owned();

    eventually("a 200", || async {
        (app.post("shop", refunded("pi_1", "re_1", 1).to_string())
            .await
            == 200)
            .then_some(())
    })
    .await;
    app.db
        .wait_for_count(
            &format!("coverage WHERE complete_until > '{silenced_at}'"),
            1,
        )
        .await;
    app.db.wait_for_count("outbox", 0).await;
}

#[tokio::test]
async fn a_read_only_database_fails_readiness_and_doctor_until_writes_work_again() {
    let app = App::start().await;
    let mut admin = app.db.pool.acquire().await.unwrap();
    let mut alter = async |change: &str| {
        let end_sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                            WHERE datname = current_database() AND application_name LIKE 'hookledger%'";
        for sql in [
            &format!("ALTER DATABASE {} {change}", app.db.name),
            end_sessions,
        ] {
            sqlx::raw_sql(sqlx::AssertSqlSafe(sql))
                .execute(&mut *admin)
                .await
                .unwrap();
        }
    };

    alter("SET default_transaction_read_only = on").await;
    app.server().wait_for_log("read-only").await;
    app.wait_for_probe("/readyz", 503).await;
    // The first check would fail on its ended connection alone, and its answer is shared for a moment.
    let first_checked_at = Instant::now();
    while first_checked_at.elapsed() < Duration::from_secs(1) {
        assert_eq!(
            (app.probe("/readyz").await, app.probe("/healthz").await),
            (503, 200)
        );
    }
    let doctor = app.cli(&["doctor"]).await;
    assert!(
        doctor.code == 1
            && doctor.stdout.contains("FAILED  writes")
            && doctor.stdout.contains("read-only"),
        "{doctor:?}"
    );

    alter("RESET ALL").await;
    app.wait_for_probe("/readyz", 200).await;
    app.cli(&["doctor"]).await.success();
}

#[tokio::test]
async fn so_does_a_full_one_and_the_trials_leave_nothing_behind() {
    let app = App::start().await;
    raise(&app.db, "53100", "bodies", "true").await;
    assert_eq!(app.post("shop", paid("pi_1", 100).to_string()).await, 503);

    assert_eq!(app.probe("/readyz").await, 503);
    assert!(app.cli(&["doctor"]).await.stdout.contains("FAILED  writes"));

    app.db.execute("DROP FUNCTION fault CASCADE").await;
    app.wait_for_probe("/readyz", 200).await;
    app.cli(&["doctor"]).await.success();
    assert_eq!(
        (app.db.count("inbox").await, app.db.count("bodies").await),
        (0, 0)
    );
}

#[tokio::test]
async fn when_nobody_reads_the_log_its_lines_are_dropped_and_counted() {
    let app = App::stopped(Database::new().await, "");
    let mut serve = tokio::process::Command::from(app.command(&["serve"]));
    let mut service = serve
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut log = BufReader::new(service.stderr.take().unwrap()).lines();
    let listening = loop {
        let line: Value = serde_json::from_str(&log.next_line().await.unwrap().unwrap()).unwrap();
        if line["message"] == "listening" {
            break line;
        }
    };
    let url =
        |port: &str, path: &str| format!("http://{}{path}", listening[port].as_str().unwrap());

    // Each is a dead letter, with a line in the log.
    let post = async |n: usize| {
        let body = format!("not JSON {n}");
        let request = app
            .http
            .post(url("listen", "/webhooks/shop"))
            .header(SIGNATURE_HEADER, sign(SECRET, now(), body.as_bytes()));
        assert_eq!(request.body(body).send().await.unwrap().status(), 200);
    };
    futures_util::StreamExt::for_each_concurrent(futures_util::stream::iter(0..3000), 32, post)
        .await;
    app.db.wait_for_count("dead_letters", 3000).await;

    assert_eq!(
        app.http
            .get(url("listen", "/healthz"))
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
    let metrics = app
        .http
        .get(url("admin", "/metrics"))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let dropped = metrics
        .lines()
        .find_map(|line| line.strip_prefix("hookledger_log_lines_dropped_total "));
    assert!(dropped.unwrap().parse::<u64>().unwrap() > 0);
    kill(Pid::from_raw(service.id().unwrap() as i32), Signal::SIGTERM).unwrap();
    assert!(service.wait().await.unwrap().success());
}

#[tokio::test]
async fn the_gauge_covers_a_transaction_that_has_written_in_another_database() {
    let mut app = App::stopped(Database::in_own_cluster().await, "");
    app.serve(&[]).await;
    let other = sqlx::PgPool::connect(&app.db.postgres.url("postgres"))
        .await
        .unwrap();
    let mut left_open = other.begin().await.unwrap();
    sqlx::raw_sql("CREATE TABLE written ()")
        .execute(&mut *left_open)
        .await
        .unwrap();

    app.wait_for_metric("oldest_transaction_age_seconds", |age| age >= 2.0)
        .await;

    assert!(
        app.json(&["status"]).await["oldest_transaction"]
            .as_str()
            .unwrap()
            .ends_with("in the database postgres")
    );
}

#[tokio::test]
async fn status_and_doctor_name_an_old_transaction_even_of_a_role_that_they_cannot_watch() {
    let app = App::stopped(Database::in_own_cluster().await, "");
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    app.db.execute("ALTER ROLE hookledger_service PASSWORD 'service'; REVOKE pg_read_all_stats FROM hookledger_service").await;
    let mut url: url::Url = app.db.url().parse().unwrap();
    url.set_username("hookledger_service")
        .and(url.set_password(Some("service")))
        .unwrap();
    let run = async |name| {
        let mut command = app.command(&[name]);
        command.env("DATABASE_URL", url.as_str());
        crate::support::Finished::run(command).await
    };
    run("status").await.success();

    let mut left_open = app
        .db
        .pool
        .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ")
        .await
        .unwrap();
    let pid: i32 = sqlx::query_scalar("SELECT pg_backend_pid()")
        .fetch_one(&mut *left_open)
        .await
        .unwrap();
    // It has been open since before this minute of traffic.
    app.db
        .execute(
            "INSERT INTO hookledger.traffic VALUES (now() - interval '20 minutes', 1, 0, 0, 0)",
        )
        .await;

    for name in ["status", "doctor"] {
        let told = run(name).await;
        assert!(
            told.code == 1
                && told
                    .stdout
                    .contains(&format!("the transaction of process {pid} ")),
            "{told:?}"
        );
    }
    left_open.rollback().await.unwrap();
    run("status").await.success();
}
