//! Correcting a report that was read as 1,000 times too much, by the steps in the manual.

use serde_json::json;

use super::{reconcile, report, sale};
use crate::support::App;
use crate::support::adyen::MANUAL;
use crate::support::first_release::{installed_first, upgrade};

/// 500 yen, and a payment that cannot be misread.
fn file() -> String {
    let authorised = "Shop,P1,2026-03-14 13:00:00,CET,Authorised,JPY,500.000,,".to_owned();
    report(&[
        authorised,
        sale("P1", "JPY", "500.000"),
        sale("P2", "EUR", "25.00"),
    ])
}

/// `misread` is text that only the events of the wrong reading hold.
async fn correct(app: &App, misread: &str) {
    assert_eq!(app.payment("P1").await[1], 500_000);
    assert_eq!(
        reconcile(app, &file(), &["--decimal-mark=point"])
            .await
            .code,
        1
    );

    let conflicts = app
        .json(&["mismatches", "list", "--kind=conflicting_sources"])
        .await;
    for conflict in conflicts.as_array().unwrap() {
        let payment = conflict["payment_id"].as_str().unwrap();
        let events = app
            .json(&["events", "list", "--payment", payment, "--text", misread])
            .await;
        for event in events.as_array().unwrap() {
            app.cli(&["events", "discard", &event["id"].to_string()])
                .await
                .success();
        }
    }

    reconcile(app, &file(), &["--decimal-mark=point"])
        .await
        .success();
    let payments = app
        .db
        .rows("SELECT amount, captured FROM hookledger.payments ORDER BY payment_id")
        .await;
    assert_eq!(payments, json!([[500, 500], [null, 2500]]));
    let transfers = app.db.rows(
        "SELECT kind, amount FROM hookledger.ledger_transfers WHERE payment_id = 'P1' ORDER BY id",
    );
    assert_eq!(
        transfers.await,
        json!([["capture", 500_000], ["capture_reversal", 499_500]])
    );
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_file_that_was_given_the_wrong_option_is_corrected() {
    let app = App::of(MANUAL, "").await;
    let misread = file().replace("25.00", "25");
    reconcile(&app, &misread, &["--decimal-mark=comma"])
        .await
        .success();
    correct(&app, r#""decimal_mark":"comma""#).await;
}

#[tokio::test]
#[ignore = "needs HOOKLEDGER_FIRST_RELEASE"]
async fn a_file_that_the_first_release_misread_is_corrected() {
    let mut app = installed_first("").await;
    app.serve_as(MANUAL, "").await;
    reconcile(&app, &file(), &[]).await.success();

    upgrade(&mut app).await;
    // What it stored still means the same.
    app.cli(&["audit"]).await.success();
    correct(&app, r#""report":["#).await;
}
