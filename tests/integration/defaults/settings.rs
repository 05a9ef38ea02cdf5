//! An event keeps the settings under which it came.

use serde_json::json;

use crate::support::App;
use crate::support::adyen::{AUTOMATIC, MANUAL, item};
use crate::support::stripe::{charge, event, with};

async fn captured(app: &App) -> serde_json::Value {
    app.db
        .rows("SELECT captured FROM hookledger.payments ORDER BY payment_id")
        .await
}

#[tokio::test]
async fn a_change_of_capture_rewrites_no_past_in_either_direction() {
    for (first, second, expected) in [
        (MANUAL, AUTOMATIC, [0, 2500]),
        (AUTOMATIC, MANUAL, [2500, 0]),
    ] {
        let mut app = App::of(first, "").await;
        app.deliver_items([item("AUTHORISATION", "P1", "P1", 2500)])
            .await;
        app.serve_as(second, "").await;
        app.deliver_items([item("AUTHORISATION", "P2", "P2", 2500)])
            .await;
        let told = app.milestones().await;

        app.cli(&["audit"]).await.success();
        app.cli(&["rebuild", "--yes"]).await.success();
        assert_eq!(
            (captured(&app).await, app.milestones().await),
            (json!(expected), told)
        );
    }
}

#[tokio::test]
async fn an_event_that_is_still_queued_keeps_its_settings_too() {
    let mut app = App::of(MANUAL, "").await;
    app.serve(&["--role", "intake"]).await;
    let authorised = crate::support::adyen::batch(false, item("AUTHORISATION", "P1", "P1", 2500));
    assert_eq!(app.post_as(MANUAL, "", authorised).await, 200);
    app.serve_as(AUTOMATIC, "").await;
    app.settle().await;
    assert_eq!(app.payment("P1").await, json!(["authorized", 0, 0, 0]));
}

#[tokio::test]
async fn a_wrong_setting_is_corrected_for_the_span_that_is_named() {
    let mut app = App::of(MANUAL, "").await;
    app.deliver_items(
        ["P1", "P2", "P3"].map(|payment| item("AUTHORISATION", payment, payment, 2500)),
    )
    .await;
    app.db
        .execute(
            "UPDATE hookledger.events SET received_at = '2026-03-01Z'::timestamptz + id * interval '1 day'",
        )
        .await;
    app.cli(&["rebuild", "--yes"]).await.success();
    app.serve_as(AUTOMATIC, "").await;

    let correct = [
        "rebuild",
        "--apply-settings=other",
        "--since=2026-03-03",
        "--until=2026-03-04",
    ];
    let preview = app.json(&[&correct[..], &["--dry-run"]].concat()).await;
    assert_eq!(preview["totals"], json!({"capture": {"EUR": 2500}}));
    app.cli(&["audit"]).await.success();
    assert_eq!(captured(&app).await, json!([0, 0, 0]));

    app.cli(&[&correct[..], &["--yes"]].concat())
        .await
        .success();
    app.cli(&["audit"]).await.success();
    assert_eq!(captured(&app).await, json!([0, 2500, 0]));
    for wrong in [
        &["--apply-settings=other"][..],
        &["--since=1d"],
        &["--apply-settings=none", "--since=1d"],
    ] {
        assert_ne!(
            app.cli(&[&["rebuild", "--yes"], wrong].concat()).await.code,
            0
        );
    }
}

#[tokio::test]
async fn reference_from_is_kept_and_corrected_in_the_same_way() {
    let app = App::start().await;
    let tagged = with(
        charge("pi_1", 1000),
        json!({"metadata": {"order_id": "A-1", "cart": "B-1"}}),
    );
    app.deliver([event("charge.succeeded", tagged)]).await;
    let reference = "SELECT reference FROM hookledger.payments";

    app.configure("endpoints.shop.reference_from = 'metadata.cart'");
    app.cli(&["audit"]).await.success();
    app.cli(&["rebuild", "--yes"]).await.success();
    assert_eq!(app.db.rows(reference).await, json!(["A-1"]));

    app.cli(&["rebuild", "--apply-settings=shop", "--since=1d", "--yes"])
        .await
        .success();
    assert_eq!(app.db.rows(reference).await, json!(["B-1"]));
    assert_eq!(
        app.milestones().await,
        json!(["payment.captured", "payment.updated"])
    );
}
