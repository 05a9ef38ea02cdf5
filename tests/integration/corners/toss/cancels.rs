//! The cancels of foreign methods, whose events name no payment.

use super::*;
use crate::support::corners::orders_of;

fn cancel_changed(key: &str, status: &str) -> Value {
    json!({ "eventType": "CANCEL_STATUS_CHANGED", "createdAt": LATER, "data": cancel(key, status, 4000) })
}

#[tokio::test]
async fn a_cancel_finds_its_payment_by_its_key_in_either_order() {
    // The cancel that comes first is still backing off, or is a dead letter already.
    for retries in [NO_RETRY_SOON, "[worker]\nretry = ['1ms']"] {
        let shop = Shop::start(retries).await;
        for (number, order) in orders_of(2).into_iter().enumerate() {
            let key = &format!("pk{number}");
            let events = [
                changed(&with_cancel(key, "IN_PROGRESS"), APPROVED),
                cancel_changed(key, "DONE"),
            ];
            shop.shows(&with_cancel(key, "DONE"));

            shop.post_signed(&events[order[0]]).await;
            shop.app.settle().await;
            shop.app
                .db
                .wait_for_count("lookups WHERE due_at < now() + interval '30 minutes'", 0)
                .await;
            shop.deliver(&events[order[1]]).await;

            assert_eq!(
                shop.app.payment(key).await,
                json!(["partially_refunded", 10_000, 4000, 0])
            );
        }
        assert_eq!(
            shop.app.db.count("inbox WHERE status <> 'succeeded'").await,
            0
        );
        assert_eq!(shop.app.db.count("mismatches").await, 0);
        shop.app.cli(&["audit"]).await.success();
    }
}

#[tokio::test]
async fn a_cancel_that_no_event_has_shown_is_searched_for_only_if_it_is_signed_and_done() {
    let shop = Shop::start("").await;
    shop.deliver(&changed(&paid("pk1", 10_000), APPROVED)).await;
    shop.shows(&with_cancel("pk1", "DONE"));
    let rows = json!([
        { "transactionKey": "other", "paymentKey": "pk0" },
        { "transactionKey": "cancel-pk1", "paymentKey": "pk1" },
    ]);
    shop.api.answer("/v1/transactions", rows);

    assert_eq!(
        shop.post_unsigned(&cancel_changed("pk1", "DONE")).await,
        200
    );
    shop.deliver(&cancel_changed("pk2", "ABORTED")).await;
    assert!(shop.api.calls_to("/v1/transactions").is_empty());

    shop.deliver(&cancel_changed("pk1", "DONE")).await;
    assert_eq!(
        shop.app.transfers().await,
        json!([["capture", 10_000], ["refund", 4000]])
    );
}

#[tokio::test]
async fn a_cancel_that_the_api_still_shows_in_progress_is_asked_for_again() {
    let shop = Shop::start(QUICK_RETRIES).await;
    shop.deliver(&changed(&with_cancel("pk1", "IN_PROGRESS"), APPROVED))
        .await;
    let answers = ["IN_PROGRESS", "DONE"].map(|status| (200, with_cancel("pk1", status)));
    shop.api.answer_in_turn(&by_key("pk1"), answers);

    shop.deliver(&cancel_changed("pk1", "DONE")).await;

    assert_eq!(
        shop.app.transfers().await,
        json!([["capture", 10_000], ["refund", 4000]])
    );
}
