//! Discounts, disputes, references, and what is in no list.

use serde_json::{Value, json};

use super::{cancellation, cancelled, change, deliver, notice, paid, path_of, reconcile, start};
use crate::support::corners::orders_of;

fn with_discount(id: &str, method: &str, discount: i64) -> Value {
    let mut payment = paid(id);
    payment["method"]["type"] = method.into();
    payment["amount"]["discount"] = discount.into();
    payment["amount"]["paid"] = (10000 - discount).into();
    payment
}

fn by_wallet(id: &str, discount: i64) -> Value {
    with_discount(id, "PaymentMethodEasyPay", discount)
}

fn returning_points(amount: i64, points: i64) -> Value {
    let mut cancellation = cancellation("c1", amount);
    cancellation["easyPayDiscountAmount"] = points.into();
    cancellation
}

#[tokio::test]
async fn a_wallets_discount_shows_in_a_mismatch_and_a_cards_does_not() {
    let (app, api) = start("").await;
    change(&app, &api, "Paid", &by_wallet("wallet", 3000)).await;
    assert_eq!(app.payment("wallet").await, json!(["captured", 7000, 0, 0]));
    let theirs = app.unbooked("wallet").await;
    assert_eq!(theirs["captured"], 10000);
    assert!(
        theirs["cause"].as_str().unwrap().contains("3000"),
        "{theirs}"
    );

    change(
        &app,
        &api,
        "Paid",
        &with_discount("card", "PaymentMethodCard", 3000),
    )
    .await;
    assert_eq!(app.payment("card").await, json!(["captured", 7000, 0, 0]));
    assert_eq!(app.open_mismatches("card").await, json!([]));
}

#[tokio::test]
async fn reconciliation_shows_a_wallets_discount_and_leaves_it_open() {
    let (app, api) = start("").await;
    let payment = by_wallet("lost", 3000);
    api.answer(&path_of(&payment), payment.clone());
    api.answer("/payments", json!({"items": [payment]}));
    for _ in 0..2 {
        assert_ne!(reconcile(&app, "other").await, 0);
        assert_eq!(app.open_mismatches("lost").await, json!(["unbooked_money"]));
        assert_eq!(app.transfers().await, json!([["capture", 7000]]));
    }
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_sale_that_is_paid_wholly_in_points_is_captured() {
    let (app, api) = start("").await;
    change(&app, &api, "Paid", &by_wallet("points", 10000)).await;
    assert_eq!(
        app.payment("points").await,
        json!(["captured", 10000, 0, 0])
    );
    assert_eq!(app.messages_of("points").await, json!(["payment.captured"]));
    assert_eq!(app.open_mismatches("points").await, json!([]));

    let mut promoted = by_wallet("promoted", 10000);
    promoted["promotionId"] = "promotion-1".into();
    change(&app, &api, "Paid", &promoted).await;
    assert_eq!(app.dated_transfers("promoted").await, json!([]));
    assert_eq!(app.unbooked("promoted").await["captured"], 10000);
}

#[tokio::test]
async fn a_cancellation_that_returns_the_points_settles_the_discount() {
    let (app, api) = start("").await;
    // PortOne does not say whether a cancellation's amount includes its points.
    for amount in [10000, 7000] {
        let id = format!("returned-{amount}");
        let sale = by_wallet(&id, 3000);
        change(&app, &api, "Paid", &sale).await;
        change(
            &app,
            &api,
            "Cancelled",
            &cancelled(sale, "CANCELLED", &[returning_points(amount, 3000)]),
        )
        .await;
        assert_eq!(app.payment(&id).await, json!(["refunded", 10000, 10000, 0]));
        assert_eq!(app.open_mismatches(&id).await, json!([]));
    }
}

#[tokio::test]
async fn a_partial_cancellation_proves_only_the_points_that_it_returns() {
    let (app, api) = start("").await;
    for (number, order) in orders_of(2).into_iter().enumerate() {
        let id = format!("part-{number}");
        let sale = by_wallet(&id, 3000);
        let refunded = cancelled(
            sale.clone(),
            "PARTIAL_CANCELLED",
            &[returning_points(4000, 1000)],
        );
        api.answer(&path_of(&sale), refunded.clone());
        let notices = [notice("Paid", &sale), notice("PartialCancelled", &refunded)];
        for position in order {
            deliver(&app, &notices[position]).await;
        }
        assert_eq!(
            app.payment(&id).await,
            json!(["partially_refunded", 8000, 4000, 0])
        );
        assert_eq!(app.unbooked(&id).await["captured"], 10000);
    }
}

#[tokio::test]
async fn a_cancelled_payment_whose_cancellations_fall_short_opens_a_mismatch() {
    let (app, api) = start("").await;
    change(
        &app,
        &api,
        "Cancelled",
        &cancelled(paid("short"), "CANCELLED", &[cancellation("c1", 6000)]),
    )
    .await;
    assert_eq!(
        app.payment("short").await,
        json!(["partially_refunded", 10000, 6000, 0])
    );
    assert_eq!(app.unbooked("short").await["refunded"], 10000);
}

fn disputed(id: &str, status: &str) -> Value {
    let mut payment = paid(id);
    payment["disputes"] = json!([{"status": status, "pgDisputeId": "PP-D-1", "reason": "not received", "createdAt": "2026-03-04T00:00:00Z"}]);
    payment
}

#[tokio::test]
async fn a_dispute_opens_a_mismatch_until_its_chargeback_is_booked() {
    let (app, api) = start("").await;
    change(&app, &api, "DisputeCreated", &disputed("o1", "UNRESOLVED")).await;
    assert_eq!(app.payment("o1").await, json!(["captured", 10000, 0, 0]));
    assert!(
        app.unbooked("o1").await["cause"]
            .as_str()
            .unwrap()
            .contains("PP-D-1 was opened")
    );

    change(&app, &api, "DisputeResolved", &disputed("o1", "RESOLVED")).await;
    assert!(
        app.unbooked("o1").await["cause"]
            .as_str()
            .unwrap()
            .contains("PP-D-1 is resolved")
    );

    let mut chargeback = cancellation("c1", 10000);
    chargeback["trigger"] = "CHARGEBACK".into();
    change(
        &app,
        &api,
        "Cancelled",
        &cancelled(paid("o1"), "CANCELLED", &[chargeback]),
    )
    .await;
    assert_eq!(
        app.payment("o1").await,
        json!(["captured", 10000, 0, 10000])
    );
    assert_eq!(app.open_mismatches("o1").await, json!([]));
}

#[tokio::test]
async fn a_reference_is_read_from_custom_data_that_is_json_in_text() {
    let (app, api) = start("reference_from = 'customData.order_no'").await;
    let once = json!({"order_no": "A-17"}).to_string();
    let twice = json!(once).to_string();
    for (id, custom_data, reference) in [
        ("o1", &*once, "A-17"),
        ("o2", &twice, "A-17"),
        ("o3", "gift wrap", "o3"),
    ] {
        let mut payment = paid(id);
        payment["customData"] = custom_data.into();
        change(&app, &api, "Paid", &payment).await;
        let select = format!("SELECT reference FROM hookledger.payments WHERE payment_id = '{id}'");
        assert_eq!(app.db.rows(&select).await, json!([reference]));
    }
}

#[tokio::test]
async fn an_unknown_type_has_its_payment_looked_up_and_an_unknown_status_opens_a_mismatch() {
    let (app, api) = start("").await;
    api.answer("/payments/o1", paid("o1"));
    deliver(
        &app,
        &json!({"type": "Escrow.Released", "data": {"storeId": "store-a", "paymentId": "o1"}}),
    )
    .await;
    assert_eq!(app.payment("o1").await, json!(["captured", 10000, 0, 0]));

    deliver(
        &app,
        &json!({"type": "BillingKey.Issued", "data": {"storeId": "store-a", "billingKey": "b1"}}),
    )
    .await;
    assert_eq!(
        app.db.count("mismatches").await + app.db.count("dead_letters").await,
        0
    );

    let mut frozen = paid("o2");
    frozen["status"] = "FROZEN".into();
    change(&app, &api, "Paid", &frozen).await;
    assert_eq!(app.open_mismatches("o2").await, json!(["unknown_status"]));
}
