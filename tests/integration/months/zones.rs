//! Where months and days begin, and the section `[accounting]`.

use serde_json::{Value, json};

use super::{export, insert_sale, refusal, rows, run, without_service};
use crate::support::bank::{january, payout};
use crate::support::{App, Database};

async fn sell_at(app: &App, times: &[&str]) {
    for time in times {
        let insert = insert_sale(time, time, 100, "USD", "test");
        app.db.execute(&insert).await;
    }
}

async fn periods(app: &App) -> Value {
    let select = "SELECT period FROM hookledger.journal ORDER BY id";
    app.db.rows(select).await
}

#[tokio::test]
async fn months_and_days_follow_the_zone_through_daylight_saving() {
    let app = without_service("accounting.time_zone = 'Europe/Berlin'").await;
    let times = [
        "2025-02-28T22:59:59Z",
        "2025-02-28T23:00:00Z",
        // March 30 has 23 hours.
        "2025-03-30T21:59:59Z",
        "2025-03-30T22:00:00Z",
        "2025-03-31T21:59:59Z",
        "2025-03-31T22:00:00Z",
    ];
    sell_at(&app, &times).await;

    let march = "2025-03";
    let expected = json!(["2025-02", march, march, march, march, "2025-04"]);
    assert_eq!(periods(&app).await, expected);
    let closing = "months close 2025-04 --with-earlier";
    run(&app, closing).await.success();
    assert_eq!(periods(&app).await, expected);

    let days = run(&app, "journal days --month 2025-03 --csv").await;
    let days = rows(&days.success().stdout);
    let sales: Vec<_> = days.iter().map(|it| [&it["date"], &it["sales"]]).collect();
    let expected = [
        ["2025-03-01", "1.00"],
        ["2025-03-30", "1.00"],
        ["2025-03-31", "2.00"],
    ];
    assert_eq!(sales, expected);
}

#[tokio::test]
async fn a_month_with_two_midnights_begins_at_the_first() {
    let app = without_service("accounting.time_zone = 'America/Havana'").await;
    sell_at(&app, &["2020-11-01T03:59:59Z", "2020-11-01T04:00:00Z"]).await;
    assert_eq!(periods(&app).await, json!(["2020-10", "2020-11"]));
}

#[tokio::test]
async fn a_deposit_is_on_the_banks_day_from_honolulu_to_the_chatham_islands() {
    for zone in ["Pacific/Honolulu", "Pacific/Auckland", "Pacific/Chatham"] {
        let app = App::with(&format!("accounting.time_zone = '{zone}'")).await;
        app.start_settlement("2025-12-01").await;
        app.pay_out([payout("po_a", 1000, 1), payout("po_b", 2000, 30)])
            .await;
        app.import(&january(&[(1, 1000, "po_a"), (31, 2000, "po_b")]))
            .await;

        let exported = rows(&export(&app, "2026-01", "--by day").await);
        let of_bank = exported.iter().filter(|it| it["ledger_account"] == "bank");
        let days: Vec<_> = of_bank.map(|row| &row["date"]).collect();
        assert_eq!(days, ["2026-01-01", "2026-01-31"], "{zone}");
    }
}

#[tokio::test]
async fn after_a_change_of_zone_no_transfer_is_in_two_months_or_in_none() {
    for (first, second, expected) in [
        ("Asia/Seoul", "America/Los_Angeles", "2025-02"),
        ("America/Los_Angeles", "Asia/Seoul", "2025-01"),
    ] {
        let app = without_service(&format!("accounting.time_zone = '{first}'")).await;
        sell_at(&app, &["2025-01-10T00:00:00Z", "2025-02-01T00:00:00Z"]).await;
        run(&app, "months close 2025-01").await.success();

        app.configure(&format!("accounting.time_zone = '{second}'"));
        run(&app, "migrate").await.success();
        assert_eq!(periods(&app).await, json!(["2025-01", expected]));
        run(&app, "months close 2025-02").await.success();
        assert_eq!(periods(&app).await, json!(["2025-01", expected]));
    }
}

#[tokio::test]
async fn a_command_without_the_section_uses_the_replicas_and_one_with_another_closes_nothing() {
    let app = App::with("accounting.time_zone = 'Asia/Seoul'").await;

    app.configure("accounting.time_zone = 'Europe/Berlin'");
    let refused = refusal(&app, "months close 2025-01").await;
    assert!(refused.contains("another [accounting]"), "{refused}");

    app.configure("");
    run(&app, "months close 2025-01").await.success();
    let shown = app.json(&["months", "show", "2025-01"]).await;
    assert_eq!(shown["ends_at"], "2025-01-31T15:00:00Z");
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_and_is_named() {
    let app = App::stopped(Database::new().await, "");
    for (setting, problem) in [
        ("time_zone = 'Europe/Berln'", "is not a time zone"),
        ("time_zone = '+09:00'", "must be one line"),
        ("time_zone = 'EST'", "can also mean a fixed offset"),
        ("currency = 'EURO'", "is no currency"),
        ("date_order = 'dym'", "expected one of"),
        ("accounts.fee = '404'", "is no account of ours"),
        ("accounts.fees = '=1+1'", "must be one line"),
        ("accounts.fees = 404", "expected a string"),
    ] {
        let error = app.refusal(&format!("accounting.{setting}")).await;
        let key = setting.split(' ').next().unwrap();
        assert!(error.contains(&format!("accounting.{key}: ")), "{error}");
        assert!(error.contains(problem), "{error}");
    }
}
