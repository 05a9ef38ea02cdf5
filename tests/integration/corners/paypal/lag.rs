//! An API that has yet to catch up with an honest event.

use serde_json::{Value, json};

use super::{Shop, capture, dispute, event, refund, with_movements};

impl Shop {
    /// The API does not know the object at first, then has it as `stale`, and then as `fresh`.
    fn lags(&self, path: &str, stale: Value, fresh: &Value) {
        self.api
            .answer_in_turn(path, [(404, json!({})), (200, stale), (200, fresh.clone())]);
    }
}

#[tokio::test]
async fn a_capture_that_the_api_still_has_as_pending_is_asked_for_again() {
    let shop = Shop::open().await;
    let completed = capture("P", "COMPLETED");
    shop.lags(
        "/v2/payments/captures/P",
        capture("P", "PENDING"),
        &completed,
    );
    shop.deliver(&[event("WH-1", "PAYMENT.CAPTURE.COMPLETED", completed)])
        .await;
    shop.assert_ends("P", [4000, 0, 0], &[]).await;
    assert_eq!(shop.forwarded().await, 1);
}

#[tokio::test]
async fn a_voided_authorization_and_a_failed_refund_are_asked_for_again() {
    let shop = Shop::open().await;
    let voided = capture("A", "VOIDED");
    shop.lags(
        "/v2/payments/authorizations/A",
        capture("A", "CREATED"),
        &voided,
    );
    let failed = refund("R", "P", "FAILED", "7.50");
    shop.lags(
        "/v2/payments/refunds/R",
        refund("R", "P", "PENDING", "7.50"),
        &failed,
    );

    let voided = event("WH-1", "PAYMENT.AUTHORIZATION.VOIDED", voided);
    shop.deliver(&[
        voided,
        shop.sale("P"),
        event("WH-2", "PAYMENT.REFUND.FAILED", failed),
    ])
    .await;
    assert_eq!(shop.app.payment("A").await[0], "canceled");
    shop.assert_ends("P", [4000, 0, 0], &[]).await;
    assert_eq!(shop.forwarded().await, 3);
}

#[tokio::test]
async fn a_dispute_that_the_api_still_has_under_review_is_asked_for_again() {
    let shop = Shop::open().await;
    let told = dispute("P", "RESOLVED_SELLER_FAVOUR");
    let mut open = told.clone();
    open["status"] = "UNDER_REVIEW".into();
    open["dispute_outcome"] = Value::Null;
    shop.lags(
        "/v1/customer/disputes/P-D",
        open,
        &with_movements(told.clone(), &[("CREDIT", "40.00")]),
    );

    shop.deliver(&[
        shop.sale("P"),
        shop.reversal("P"),
        event("WH-1", "CUSTOMER.DISPUTE.RESOLVED", told),
    ])
    .await;
    shop.assert_ends("P", [4000, 0, 0], &[]).await;
}

#[tokio::test]
async fn an_event_that_the_api_never_catches_up_with_is_neither_booked_nor_forwarded() {
    let shop = Shop::open().await;
    shop.api
        .answer("/v2/payments/captures/P", capture("P", "PENDING"));
    shop.deliver(&[event(
        "WH-1",
        "PAYMENT.CAPTURE.COMPLETED",
        capture("P", "COMPLETED"),
    )])
    .await;

    assert_eq!(
        shop.app
            .db
            .rows("SELECT reason FROM hookledger.dead_letters")
            .await,
        json!(["unconfirmed"])
    );
    assert!(shop.api.calls_to("/v2/payments/captures/P").len() >= 4);
    assert_eq!(shop.app.transfers().await, json!([]));
    assert_eq!(shop.forwarded().await, 0);
}
