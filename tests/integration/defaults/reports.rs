//! A report may know a dispute under another reference than its webhook does.

use serde_json::{Value, json};

use crate::support::App;
use crate::support::adyen::{AUTOMATIC, item};

async fn sale() -> App {
    let app = App::of(AUTOMATIC, "").await;
    app.deliver_items([item("AUTHORISATION", "P1", "P1", 2500)])
        .await;
    app
}

async fn disputed_and_open(app: &App) -> (Value, Value) {
    app.cli(&["audit"]).await.success();
    let open =
        "SELECT kind, theirs -> 'disputed' FROM hookledger.mismatches WHERE resolved_at IS NULL";
    (app.payment("P1").await[3].clone(), app.db.rows(open).await)
}

#[tokio::test]
async fn a_row_that_may_be_a_booked_dispute_opens_a_mismatch_and_books_nothing() {
    let app = sale().await;
    app.deliver_items([item("CHARGEBACK", "P1", "D1", 2500)])
        .await;
    for _twice in 0..2 {
        assert_eq!(
            app.reconcile_rows(&[["Chargeback", "P1", "R1", "-25.00"]])
                .await
                .code,
            1
        );
    }
    assert_eq!(
        disputed_and_open(&app).await,
        (json!(2500), json!([["unmatched_dispute", 5000]]))
    );
    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["dispute", 2500]])
    );
}

#[tokio::test]
async fn it_ends_the_same_if_the_report_comes_first() {
    let app = sale().await;
    app.reconcile_rows(&[["Chargeback", "P1", "R1", "-25.00"]])
        .await
        .success();
    assert_eq!(disputed_and_open(&app).await, (json!(2500), json!([])));
    app.deliver_items([item("CHARGEBACK", "P1", "D1", 2500)])
        .await;
    assert_eq!(
        disputed_and_open(&app).await,
        (json!(2500), json!([["unmatched_dispute", 5000]]))
    );
    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["dispute", 2500]])
    );
}

#[tokio::test]
async fn a_reversal_under_another_reference_gives_nothing_back_twice() {
    let app = sale().await;
    let disputes = [
        ("CHARGEBACK", "D1"),
        ("CHARGEBACK_REVERSED", "D1"),
        ("CHARGEBACK", "D2"),
    ];
    app.deliver_items(disputes.map(|(code, own)| item(code, "P1", own, 1000)))
        .await;
    assert_eq!(
        app.reconcile_rows(&[["ChargebackReversed", "P1", "R1", "10.00"]])
            .await
            .code,
        1
    );
    assert_eq!(
        disputed_and_open(&app).await,
        (json!(1000), json!([["unmatched_dispute", 0]]))
    );
}

#[tokio::test]
async fn a_second_dispute_is_booked_where_the_report_also_has_the_first() {
    let app = sale().await;
    app.deliver_items([item("CHARGEBACK", "P1", "D1", 1000)])
        .await;
    let rows = [
        ["Chargeback", "P1", "D1", "-10.00"],
        ["Chargeback", "P1", "D2", "-15.00"],
    ];
    app.reconcile_rows(&rows).await.success();
    assert_eq!(disputed_and_open(&app).await, (json!(2500), json!([])));
}

#[tokio::test]
async fn a_smaller_chargeback_after_a_reported_one_gives_no_money_back() {
    let app = sale().await;
    app.reconcile_rows(&[["Chargeback", "P1", "R1", "-15.00"]])
        .await
        .success();
    app.deliver_items([item("CHARGEBACK", "P1", "D2", 1000)])
        .await;
    assert_eq!(
        disputed_and_open(&app).await,
        (json!(1500), json!([["unmatched_dispute", 2500]]))
    );
    assert_eq!(
        app.transfers().await,
        json!([["capture", 2500], ["dispute", 1500]])
    );
}
