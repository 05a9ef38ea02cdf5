//! What a close refuses, what it waits for, and where later money goes.

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use super::{export, insert_sale, refund_at, refusal, rows, run, sale_at, without_service};
use crate::support::{App, eventually};

const JANUARY: &str = "2025-01-20T12:00:00Z";

async fn periods(app: &App) -> Value {
    let select = "SELECT payment_id, kind, period FROM hookledger.journal ORDER BY id";
    app.db.rows(select).await
}

#[tokio::test]
async fn months_close_in_order_once_they_have_ended() {
    let app = App::start().await;
    app.deliver([sale_at(JANUARY, "pi_1", 1000)]).await;
    let next_year = chrono::Utc::now() + chrono::TimeDelta::days(365);

    let too_early = refusal(&app, &format!("months close {}", next_year.format("%Y-%m"))).await;
    assert!(too_early.contains("has not ended"), "{too_early}");
    let out_of_order = refusal(&app, "months close 2025-02").await;
    assert!(out_of_order.contains("2025-01 is still open"));
    assert_eq!(run(&app, "months close 2025-1").await.code, 2);
    run(&app, "months close 2025-01 --dry-run").await.success();
    assert_eq!(app.db.count("closed_months").await, 0);

    let closed = app
        .json(&["months", "close", "2025-03", "--with-earlier"])
        .await;
    let months = json!(["2025-01", "2025-02", "2025-03"]);
    assert_eq!(closed["months_closed"], months);
    let again = run(&app, "months close 2025-02").await.success();
    assert_eq!(again.stdout, "Done: nothing to change.\n");

    let listed = app.json(&["months", "list"]).await;
    let statuses = listed.as_array().unwrap().iter().map(|it| &it["status"]);
    assert!(statuses.eq(["open", "closed", "closed", "closed"].iter()));
    let reopening = app.db.try_execute("DELETE FROM hookledger.closed_months");
    assert!(reopening.await.is_err());
}

#[tokio::test]
async fn what_is_unexplained_is_named_and_must_be_accepted_with_a_reason() {
    let app = App::start().await;
    app.deliver([
        sale_at(JANUARY, "pi_january", 1000),
        refund_at("2025-01-21T00:00:00Z", "pi_january", 1500),
        sale_at("2025-02-01T00:00:00Z", "pi_february", 1000),
        refund_at("2025-02-02T00:00:00Z", "pi_february", 1500),
    ])
    .await;
    app.refuse_transfers().await;
    app.deliver([sale_at(JANUARY, "pi_dead", 700)]).await;

    let listed = refusal(&app, "months close 2025-01").await;
    assert!(listed.contains("pi_january") && listed.contains("- 1 dead letter\n"));
    assert!(!listed.contains("pi_february"), "{listed}");
    let no_reason = refusal(&app, "months close 2025-01 --accept").await;
    assert!(no_reason.contains("give a reason"), "{no_reason}");

    let accepted = "months close 2025-01 --accept --reason agreed";
    run(&app, accepted).await.success();
    let shown = app.json(&["months", "show", "2025-01"]).await;
    assert_eq!(shown["reason"], "agreed");
    assert_eq!(shown["unexplained"][0]["kind"], "mismatch");
    assert_eq!(shown["unexplained"][1]["text"], "1 dead letter");
}

#[tokio::test]
async fn a_late_refund_keeps_its_date_and_is_named_in_both_months() {
    let app = App::start().await;
    app.deliver([sale_at(JANUARY, "pi_1", 1000)]).await;
    run(&app, "months close 2025-01").await.success();
    app.deliver([refund_at("2025-01-30T08:00:00Z", "pi_1", 250)])
        .await;
    run(&app, "months close 2025-02").await.success();
    app.deliver([sale_at("2024-06-01T00:00:00Z", "pi_old", 300)])
        .await;

    let expected = json!([
        ["pi_1", "capture", "2025-01"],
        ["pi_1", "refund", "2025-02"],
        ["pi_old", "capture", "2025-03"],
    ]);
    assert_eq!(periods(&app).await, expected);
    for month in ["2025-01", "2025-02"] {
        let shown = run(&app, &format!("months show {month}")).await.stdout;
        let line = shown.lines().find(|line| line.contains("pi_1")).unwrap();
        let words: Vec<_> = line.split_whitespace().take(6).collect();
        let named = "2025-01-30 08:00:00Z 2025-02 refund 2.50 USD";
        assert_eq!(words.join(" "), named);
    }

    let late = &rows(&export(&app, "2025-02", "--format csv").await)[0];
    let cells = ["date", "late", "effective_at_utc", "amount"].map(|name| &late[name]);
    assert_eq!(cells, ["2025-02-01", "yes", "2025-01-30 08:00:00", "2.50"]);
}

#[tokio::test]
async fn a_close_waits_for_a_writer_with_a_lower_id_and_booking_goes_on_meanwhile() {
    let app = App::start().await;
    let mut writer = app.db.pool.begin().await.unwrap();
    let in_flight = insert_sale("pi_in_flight", JANUARY, 500, "EUR", "test");
    let inserting = sqlx::raw_sql(AssertSqlSafe(in_flight));
    inserting.execute(&mut *writer).await.unwrap();
    app.deliver([sale_at(JANUARY, "pi_committed", 1000)]).await;

    let meanwhile = async {
        let waiting = "SELECT 1 FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually("the close to wait", || async {
            (app.db.rows(waiting).await != json!([])).then_some(())
        })
        .await;
        app.deliver([sale_at(JANUARY, "pi_meanwhile", 700)]).await;
        assert_eq!(app.db.count("closed_months").await, 0);
        writer.commit().await.unwrap();
    };
    let (closed, ()) = tokio::join!(run(&app, "months close 2025-01"), meanwhile);
    closed.success();

    assert_eq!(app.db.count("journal WHERE period = '2025-01'").await, 3);
}

#[tokio::test]
async fn a_restore_moves_the_ids_on_and_leaves_each_transfer_in_its_period() {
    let mut app = App::start().await;
    app.deliver([sale_at(JANUARY, "pi_1", 1000)]).await;
    run(&app, "months close 2025-01").await.success();
    let before = export(&app, "2025-01", "--format csv").await;

    app.server().kill();
    app.db = app.db.dump_and_load().await;
    run(&app, "restore --unverified shop").await;
    assert_eq!(app.db.count("restores").await, 1);
    app.serve(&[]).await;
    app.deliver([sale_at(JANUARY, "pi_lost", 500)]).await;

    assert_eq!(app.db.count("journal WHERE id > 1e12").await, 1);
    let expected = json!([
        ["pi_1", "capture", "2025-01"],
        ["pi_lost", "capture", "2025-02"]
    ]);
    assert_eq!(periods(&app).await, expected);
    assert_eq!(export(&app, "2025-01", "--format csv").await, before);
}

#[tokio::test]
async fn test_and_live_money_never_share_an_export() {
    let app = without_service("").await;
    let sell = async |payment, time, mode| {
        let insert = insert_sale(payment, time, 100, "USD", mode);
        app.db.execute(&insert).await;
    };
    let payments = async |month, options| {
        let exported = rows(&export(&app, month, options).await);
        Vec::from_iter(exported.iter().map(|row| row["payment_id"].clone()))
    };

    sell("pi_test", JANUARY, "test").await;
    run(&app, "months close 2025-01").await.success();
    sell("pi_live", "2025-02-03", "live").await;
    sell("pi_other", "2025-02-03", "test").await;

    assert_eq!(payments("2025-01", "--format csv").await, ["pi_test"; 2]);
    assert_eq!(payments("2025-02", "--format csv").await, ["pi_live"; 2]);
    assert_eq!(payments("2025-02", "--mode test").await, ["pi_other"; 2]);
}
