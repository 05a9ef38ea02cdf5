//! Closing and downloading with no shell: by the console and by the API.

use serde_json::json;

use super::{export, insert_sale, refund_at, sale_at};
use crate::support::console::{Console, assert_says};
use crate::support::{ADMIN_TOKEN, App};

const JANUARY: &str = "2025-01-20T12:00:00Z";
const PAGE: &str = "/months/2025-01";

#[tokio::test]
async fn an_admin_accepts_only_what_the_preview_showed_and_then_sees_late_money() {
    let app = App::start().await;
    let oversold = async |payment, refunded_at| {
        let refund = refund_at(refunded_at, payment, 1500);
        app.deliver([sale_at(JANUARY, payment, 1000), refund]).await;
    };
    oversold("pi_1", "2025-01-21T00:00:00Z").await;

    let operator = Console::with_token(&app, &app.token("operator").await).await;
    let without_button = operator.page(PAGE).await;
    assert_says(&without_button, "Only an admin can close a month");
    assert!(!without_button.contains(r#"action="/act""#));

    let admin = Console::log_in(&app).await;
    let button = "Accept these, and close this month";
    let preview = admin.press(PAGE, button).await;
    assert_says(&preview.page, "1 unexplained item accepted");
    oversold("pi_2", "2025-01-22T00:00:00Z").await;
    assert_says(&admin.confirm(&preview, "agreed").await, "a new preview");
    assert_eq!(app.db.count("closed_months").await, 0);

    let preview = admin.press(PAGE, button).await;
    assert_says(&admin.confirm(&preview, "agreed").await, "1 month closed");
    app.deliver([sale_at(JANUARY, "pi_late", 777)]).await;
    assert_says(&admin.page(PAGE).await, "2025-02 capture $7.77");
    assert_says(&admin.page("/months").await, "2025-01 closed UTC");
}

#[tokio::test]
async fn a_viewer_downloads_what_the_command_writes_and_that_is_recorded() {
    let app = App::start().await;
    let refund = refund_at(JANUARY, "pi_1", 250);
    app.deliver([sale_at(JANUARY, "pi_1", 1000), refund]).await;
    let token = app.token("viewer").await;
    let viewer = Console::with_token(&app, &token).await;

    let as_the_form_sends_it = "format=xero&by=day&currency=&decimal_comma=";
    let path = format!("{PAGE}/export?{as_the_form_sends_it}");
    let download = viewer.get(&path).await;
    let name = r#"attachment; filename="journal-2025-01-test-xero-by-day.csv""#;
    assert_eq!(download.headers()["content-disposition"], name);
    let by_command = export(&app, "2025-01", "--format xero").await;
    assert_eq!(download.text().await.unwrap(), by_command);
    let by_api = app.admin(&format!("/api/v1{path}")).send().await.unwrap();
    assert_eq!(by_api.text().await.unwrap(), by_command);
    let recorded = app.recorded("via", "action = 'export_journal'").await;
    assert_eq!(recorded, json!(["console", "cli", "api"]));

    let day = json!({
        "date": "2025-01-20", "currency": "USD", "sales": 1000, "refunds": 250, "disputes": 0,
        "fees": 0, "net": 750,
    });
    let days = app.read(&token, "months/2025-01/days").await;
    assert_eq!(days, (200, json!([day])));
    let days = viewer.page(&format!("{PAGE}/days/export")).await;
    assert!(days.ends_with("\r\n2025-01-20,UTC,test,USD,10.00,2.50,0.00,0.00,7.50\r\n"));

    for wrong in [
        "2025-13",
        "2025-01/export?format=sage",
        "2025-01/export?x=1",
    ] {
        let (status, _) = app.read(ADMIN_TOKEN, &format!("months/{wrong}")).await;
        assert_eq!(status, 400, "{wrong}");
    }
}

#[tokio::test]
async fn several_files_are_downloaded_as_a_zip() {
    let app = App::start().await;
    let sale = |number| insert_sale(&format!("pi_{number}"), JANUARY, 100, "USD", "test");
    let inserts: Vec<_> = (0..200).map(sale).collect();
    app.db.execute(&inserts.join(";")).await;

    let request = app.admin("/api/v1/months/2025-01/export?format=xero&by=transfer");
    let download = request.send().await.unwrap();
    assert_eq!(download.headers()["content-type"], "application/zip");
    let archive = rawzip::ZipArchive::from_slice(download.bytes().await.unwrap()).unwrap();

    let mut line_counts = Vec::new();
    for entry in archive.entries() {
        let file = archive.get_entry(entry.unwrap().wayfinder()).unwrap();
        line_counts.push(str::from_utf8(file.data()).unwrap().lines().count());
    }
    assert_eq!(line_counts, [299, 103]);
}
