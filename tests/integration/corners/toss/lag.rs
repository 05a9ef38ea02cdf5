//! An API that is behind its own webhooks.

use super::*;
use crate::support::corners::orders_of;

#[tokio::test]
async fn an_answer_that_is_behind_a_deposit_is_asked_for_again() {
    let shop = Shop::start(QUICK_RETRIES).await;
    let stale = (200, awaiting_deposit("pk1", 15_000));
    shop.api.answer_in_turn(
        &by_order("pk1"),
        [stale.clone(), stale, (200, paid("pk1", 15_000))],
    );

    shop.deliver(&deposit_callback("pk1", "DONE", APPROVED))
        .await;

    assert_eq!(
        shop.app.messages_of("pk1").await,
        json!(["payment.captured"])
    );
    assert_eq!(shop.app.db.count("mismatches").await, 0);
}

#[tokio::test]
async fn an_answer_that_stays_behind_opens_a_mismatch_until_a_look_up_bears_the_notice_out() {
    let shop = Shop::start(QUICK_RETRIES).await;
    shop.shows(&awaiting_deposit("pk1", 15_000));
    shop.deliver(&deposit_callback("pk1", "DONE", APPROVED))
        .await;
    assert_eq!(shop.api.calls_to(&by_order("pk1")).len(), 3);
    assert_eq!(shop.app.open_mismatches("pk1").await, json!(["api_behind"]));

    shop.hint("pk1").await;
    assert_eq!(shop.app.open_mismatches("pk1").await, json!(["api_behind"]));

    shop.shows(&paid("pk1", 15_000));
    shop.hint("pk1").await;
    assert_eq!(
        shop.app.payment("pk1").await,
        json!(["captured", 15_000, 0, 0])
    );
    assert_eq!(shop.app.open_mismatches("pk1").await, json!([]));
}

#[tokio::test]
async fn a_stale_answer_settles_no_doubt_about_a_reversed_deposit() {
    let shop = Shop::start(QUICK_RETRIES).await;
    for (number, order) in orders_of(2).into_iter().enumerate() {
        let key = &format!("pk{number}");
        let events = [
            changed(&paid(key, 15_000), APPROVED),
            changed(&awaiting_deposit(key, 15_000), LATER),
        ];
        shop.shows(&paid(key, 15_000));
        for position in order {
            shop.deliver(&events[position]).await;
        }
        assert_eq!(
            shop.app.open_mismatches(key).await,
            json!(["api_behind", "unordered_events"])
        );

        shop.shows(&awaiting_deposit(key, 15_000));
        shop.hint(key).await;
        assert_eq!(shop.app.payment(key).await, json!(["pending", 0, 0, 0]));
        assert_eq!(shop.app.open_mismatches(key).await, json!([]));
    }
}

#[tokio::test]
async fn a_stale_answer_to_a_hint_undoes_no_signed_sale() {
    let shop = Shop::start(QUICK_RETRIES).await;
    shop.deliver(&changed(&paid("pk1", 15_000), APPROVED)).await;
    shop.shows(&unpaid("pk1", "IN_PROGRESS", 15_000));

    shop.hint("pk1").await;

    assert_eq!(shop.app.transfers().await, json!([["capture", 15_000]]));
    assert_eq!(shop.app.open_mismatches("pk1").await, json!(["api_behind"]));
}

#[tokio::test]
async fn a_reconciliation_takes_no_stale_answer_either_until_the_notice_is_old_and_its_mismatch_closed()
 {
    let shop = Shop::start("").await;
    for key in ["lagging", "reversed"] {
        shop.deliver(&changed(&paid(key, 15_000), APPROVED)).await;
        shop.shows(&awaiting_deposit(key, 15_000));
    }
    assert_eq!(shop.reconcile().await, 1);
    assert_eq!(
        shop.app.transfers().await,
        json!([["capture", 15_000], ["capture", 15_000]])
    );
    assert_eq!(
        shop.app.open_mismatches("lagging").await,
        json!(["api_behind"])
    );

    shop.shows(&paid("lagging", 15_000));
    shop.app
        .db
        .execute("UPDATE hookledger.events SET received_at = received_at - interval '2 hours'")
        .await;
    let open = shop
        .app
        .json(&["mismatches", "list", "--payment", "reversed"])
        .await;
    shop.app
        .cli(&["mismatches", "close", &open[0]["id"].to_string()])
        .await
        .success();

    assert_eq!(shop.reconcile().await, 0);
    assert_eq!(
        shop.app.payment("lagging").await,
        json!(["captured", 15_000, 0, 0])
    );
    assert_eq!(
        shop.app.payment("reversed").await,
        json!(["pending", 0, 0, 0])
    );
}

#[tokio::test]
async fn a_late_older_notice_raises_no_alarm() {
    let shop = Shop::start(QUICK_RETRIES).await;
    let reversed = |key| awaiting_deposit(key, 15_000);
    let stories = [
        (
            paid("paid", 15_000),
            [("DONE", APPROVED), ("WAITING_FOR_DEPOSIT", REQUESTED)],
            15_000,
        ),
        (
            reversed("reversed"),
            [("WAITING_FOR_DEPOSIT", LATER), ("DONE", APPROVED)],
            0,
        ),
    ];
    for (payment, notices, captured) in stories {
        let key = payment["paymentKey"].as_str().unwrap();
        shop.shows(&payment);
        for (status, at) in notices {
            shop.deliver(&deposit_callback(key, status, at)).await;
        }
        assert_eq!(shop.app.payment(key).await[1], captured);
        assert_eq!(shop.api.calls_to(&by_order(key)).len(), 2);
    }
    assert_eq!(shop.app.db.count("mismatches").await, 0);
}

#[tokio::test]
async fn a_sale_is_booked_while_the_api_is_late_with_its_refund() {
    let shop = Shop::start(NO_RETRY_SOON).await;
    shop.shows(&paid("pk1", 10_000));

    shop.post_signed(&deposit_callback("pk1", "PARTIAL_CANCELED", LATER))
        .await;

    shop.until_backing_off().await;
    shop.app.settle().await;
    assert_eq!(
        shop.app.payment("pk1").await,
        json!(["captured", 10_000, 0, 0])
    );
}

#[tokio::test]
async fn a_signed_notice_hurries_a_look_up_that_is_backing_off_and_a_hint_does_not() {
    let shop = Shop::start(NO_RETRY_SOON).await;
    shop.api.answer_in_turn(
        &by_order("pk1"),
        [(500, json!({})), (200, paid("pk1", 15_000))],
    );
    shop.post_signed(&deposit_callback("pk1", "WAITING_FOR_DEPOSIT", REQUESTED))
        .await;
    shop.until_backing_off().await;
    let deposit = deposit_callback("pk1", "DONE", APPROVED);

    assert_eq!(shop.post_unsigned(&deposit).await, 200);
    assert_eq!(
        shop.app
            .db
            .count("lookups WHERE due_at > now() + interval '30 minutes'")
            .await,
        1
    );

    shop.deliver(&deposit).await;
    assert_eq!(
        shop.app.payment("pk1").await,
        json!(["captured", 15_000, 0, 0])
    );
}
