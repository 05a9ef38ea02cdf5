//! Captures and refunds that Adyen makes again after they have failed.

use serde_json::json;

use super::{Event, Shop, event};
use crate::support::adyen::{AUTOMATIC, MANUAL};

fn again(first: &Event) -> Event {
    first.clone().with("reason", "Transaction Recaptured")
}

fn recapture() -> [Event; 3] {
    let capture = event("CAPTURE", "C", 2500);
    [
        capture.clone(),
        event("CAPTURE_FAILED", "C", 2500),
        again(&capture),
    ]
}

fn retried_refund() -> [Event; 4] {
    let refund = event("REFUND", "R", 500);
    [
        event("AUTHORISATION", "", 2500),
        refund.clone(),
        event("REFUND_FAILED", "R", 500),
        again(&refund),
    ]
}

#[tokio::test]
async fn a_recapture_is_booked_again_on_its_own_day_and_a_resend_changes_nothing() {
    let shop = Shop::with_basic_auth(MANUAL).await;
    let [capture, failure, retry] = recapture();
    let story = [
        capture,
        failure,
        retry.with("eventDate", "2026-03-20T13:30:00+01:00"),
    ];
    let payments = shop.in_every_order("P", &story).await;
    shop.in_every_order("P", &story).await;

    shop.expect(&payments, json!(["captured", 2500, 0, 0]), &[])
        .await;
    let keys = "SELECT event_id FROM hookledger.events WHERE event_id LIKE '%:P0C:%' ORDER BY id";
    let expected = json!([
        "CAPTURE:P0C:true",
        "CAPTURE_FAILED:P0C:true",
        "CAPTURE:P0C:true:retried"
    ]);
    assert_eq!(shop.app.db.rows(keys).await, expected);
    assert_eq!(
        shop.app.dated_transfers("P0").await[2],
        json!(["capture", 2500, "2026-03-20"])
    );
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn a_plain_resend_does_not_bring_a_failed_capture_back() {
    let shop = Shop::with_basic_auth(MANUAL).await;
    let [capture, failure, _] = recapture();
    let resent = capture
        .clone()
        .with("eventDate", "2026-03-20T13:30:00+01:00");
    let payments = shop.in_every_order("P", &[capture, failure, resent]).await;
    shop.expect(&payments, json!(["failed", 0, 0, 0]), &[])
        .await;
}

#[tokio::test]
async fn an_automatic_capture_that_failed_is_booked_again() {
    let shop = Shop::with_basic_auth(AUTOMATIC).await;
    let [capture, failure, _] = recapture();
    let retry = capture.with("reason", "Transaction Auto-recaptured");
    let payments = shop
        .in_every_order("P", &[event("AUTHORISATION", "", 2500), failure, retry])
        .await;
    shop.expect(&payments, json!(["captured", 2500, 0, 0]), &[])
        .await;
}

#[tokio::test]
async fn an_unvouched_recapture_is_a_mismatch_until_a_report_shows_it() {
    let shop = Shop::without_basic_auth(MANUAL).await;
    let payments = shop.in_every_order("P", &recapture()).await;
    shop.expect(&payments, json!(["failed", 0, 0, 0]), &["unbooked_money"])
        .await;

    let settle = ["SentForSettle", "C", "25.00"];
    shop.reconcile(
        &payments,
        &[settle, ["CaptureFailed", "C", "-25.00"], settle],
    )
    .await;
    shop.expect(&payments, json!(["captured", 2500, 0, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn a_recapture_under_a_new_reference_needs_nobody_to_vouch_for_it() {
    let shop = Shop::without_basic_auth(MANUAL).await;
    let [capture, failure, _] = recapture();
    let payments = shop
        .in_every_order(
            "P",
            &[capture, failure, again(&event("CAPTURE", "D", 2500))],
        )
        .await;
    shop.expect(&payments, json!(["captured", 2500, 0, 0]), &[])
        .await;
}

#[tokio::test]
async fn a_refund_that_is_made_again_is_booked_again() {
    let shop = Shop::with_basic_auth(AUTOMATIC).await;
    let payments = shop.in_every_order("P", &retried_refund()).await;
    shop.expect(&payments, json!(["partially_refunded", 2500, 500, 0]), &[])
        .await;
}

#[tokio::test]
async fn an_unvouched_retry_of_a_refund_is_a_mismatch() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let payments = shop.in_every_order("P", &retried_refund()).await;
    shop.expect(
        &payments,
        json!(["captured", 2500, 0, 0]),
        &["unbooked_money"],
    )
    .await;
}

#[tokio::test]
async fn a_second_attempt_under_a_new_reference_can_fail_too() {
    let shop = Shop::with_basic_auth(MANUAL).await;
    let on_day =
        |day: u8, event: Event| event.with("eventDate", format!("2026-03-{day}T13:30:00+01:00"));
    let story = [
        on_day(15, event("CAPTURE_FAILED", "C", 2500)),
        on_day(16, again(&event("CAPTURE", "D", 2500))),
        on_day(17, event("CAPTURE_FAILED", "D", 2500)),
    ];
    let payments = shop.in_every_order("P", &story).await;
    shop.expect(&payments, json!(["failed", 0, 0, 0]), &[])
        .await;

    let story = [
        event("CAPTURE", "C", 2500),
        on_day(16, again(&event("REFUND", "S", 500))),
        on_day(17, event("REFUND_FAILED", "S", 500)),
    ];
    let payments = shop.in_every_order("Q", &story).await;
    shop.expect(&payments, json!(["captured", 2500, 0, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}
