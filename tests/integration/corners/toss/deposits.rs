//! Virtual accounts.

use super::*;

#[tokio::test]
async fn a_deposit_after_a_look_up_is_only_captured_and_its_reversal_makes_it_pending() {
    let shop = Shop::start("announce_from = 2026-01-01T00:00:00Z").await;
    for (key, event) in [
        ("whole", changed(&paid("whole", 30_000), APPROVED)),
        ("flat", deposit_callback("flat", "DONE", APPROVED)),
    ] {
        shop.shows(&awaiting_deposit(key, 30_000));
        shop.hint(key).await;
        shop.shows(&paid(key, 30_000));
        shop.deliver(&event).await;
        assert_eq!(shop.app.messages_of(key).await, json!(["payment.captured"]));

        shop.shows(&awaiting_deposit(key, 30_000));
        shop.hint(key).await;
        assert_eq!(shop.app.payment(key).await, json!(["pending", 0, 0, 0]));
        assert_eq!(
            shop.app.messages_of(key).await,
            json!(["payment.captured", "payment.capture_reversed"])
        );
        assert_eq!(shop.app.open_mismatches(key).await, json!([]));
    }
}

#[tokio::test]
async fn the_end_of_an_unpaid_account_goes_by_its_own_date() {
    let shop = Shop::start("announce_from = 2026-11-28T00:00:00Z").await;
    let expired = |key, status, due_at| {
        let mut payment = unpaid(key, status, 30_000);
        payment["virtualAccount"] = json!({ "dueDate": due_at, "expired": true });
        payment
    };
    let mut canceled = unpaid("canceled", "CANCELED", 30_000);
    canceled["cancels"] = json!([cancel("canceled", "DONE", 30_000)]);

    for (payment, status, messages) in [
        (
            expired("status", "EXPIRED", LATER),
            "failed",
            json!(["payment.failed"]),
        ),
        (
            expired("flag", "WAITING_FOR_DEPOSIT", LATER),
            "failed",
            json!(["payment.failed"]),
        ),
        (
            expired("history", "EXPIRED", "2026-11-27T23:00:00+09:00"),
            "failed",
            json!([]),
        ),
        (canceled, "canceled", json!(["payment.canceled"])),
    ] {
        let key = payment["paymentKey"].as_str().unwrap();
        shop.shows(&payment);
        shop.hint(key).await;
        assert_eq!(shop.app.payment(key).await[0], status, "{key}");
        assert_eq!(shop.app.messages_of(key).await, messages, "{key}");
    }
}

#[tokio::test]
async fn a_deposit_that_the_api_does_not_know_is_found_by_its_order() {
    let shop = Shop::start("").await;
    shop.deliver(&deposit_callback("pk1", "DONE", APPROVED))
        .await;

    let letters = shop
        .app
        .json(&["dead-letters", "list", "--payment", "order-pk1"])
        .await;
    assert_eq!(
        [&letters[0]["reason"], &letters[0]["subject"]],
        ["not_found", "order-pk1"]
    );
    let events = shop
        .app
        .json(&["events", "list", "--search", "order-pk1"])
        .await;
    assert_eq!(events[0]["id"], letters[0]["inbox_id"]);

    shop.shows(&paid("pk1", 30_000));
    shop.app
        .cli(&["dead-letters", "replay", "--reason", "not_found", "--yes"])
        .await
        .success();
    shop.app.settle_lookups().await;
    assert_eq!(
        shop.app
            .db
            .rows("SELECT DISTINCT payment_id FROM hookledger.inbox")
            .await,
        json!(["pk1"])
    );
}

#[tokio::test]
async fn a_portone_notice_that_the_api_does_not_know_is_found_by_its_payment() {
    let api = Scripted::start().await;
    let app = App::of(
        Dialect::PortOne,
        &format!("{}{QUICK_RETRIES}", api.api("off")),
    )
    .await;
    let data = json!({ "storeId": "store-a", "paymentId": "o1", "transactionId": "t1" });
    let notice =
        json!({ "type": "Transaction.Paid", "timestamp": "2026-11-28T06:00:00Z", "data": data });
    assert_eq!(app.post_as(Dialect::PortOne, "w1", notice).await, 200);
    app.settle_lookups().await;

    assert_eq!(
        app.db
            .rows("SELECT reason, payment_id FROM hookledger.dead_letters")
            .await,
        json!([["not_found", "o1"]])
    );
    assert_eq!(
        app.json(&["events", "list", "--search", "o1"]).await[0]["event_id"],
        "w1"
    );
    app.cli(&["audit"]).await.success();
}
