//! Events that book nothing: they pass in silence only if they move no money.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use hookledger::testkit::provider::SignedRequest;
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Shop, event};
use crate::support::adyen::AUTOMATIC;

async fn post_signed_whole(shop: &Shop, body: Value) {
    let body = body.to_string();
    let key = hex::decode("c0ffee00".repeat(8)).unwrap();
    let mac = Hmac::<Sha256>::new_from_slice(&key)
        .unwrap()
        .chain_update(&body);
    let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
    let request = SignedRequest {
        headers: vec![("hmacsignature", signature)],
        body: body.into(),
    };
    assert_eq!(
        shop.app.request(request).send().await.unwrap().status(),
        200
    );
    shop.app.settle().await;
}

async fn open_mismatches(shop: &Shop) -> Value {
    let select = "SELECT payment_id, kind, theirs -> 'amount' FROM hookledger.mismatches";
    shop.app
        .db
        .rows(&format!(
            "{select} WHERE resolved_at IS NULL ORDER BY payment_id"
        ))
        .await
}

#[tokio::test]
async fn the_test_events_of_the_customer_area_succeed_with_no_payment() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let codes = [
        "AUTHORISATION_ADJUSTMENT",
        "CANCELLATION",
        "CANCEL_OR_REFUND",
        "CAPTURE",
        "CAPTURE_FAILED",
        "REFUND",
        "REFUND_FAILED",
        "REFUND_WITH_DATA",
        "CHARGEBACK",
        "CHARGEBACK_REVERSED",
        "SECOND_CHARGEBACK",
        "VOID_PENDING_REFUND",
    ];
    shop.deliver(codes.map(|code| event(code, "", 0).of(&format!("test_{code}_1"))))
        .await;

    let outcomes = "SELECT outcome, count(*) FROM hookledger.outcomes GROUP BY 1";
    assert_eq!(
        shop.app.db.rows(outcomes).await,
        json!([["no_payment", codes.len()]])
    );
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn an_ordinary_days_other_events_open_no_mismatch() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let events = [
        event("AUTHORISATION", "", 2500),
        event("RECURRING_CONTRACT", "T", 0),
        event("NOTIFICATION_OF_CHARGEBACK", "D", 2500),
        event("ISSUER_RESPONSE_TIMEFRAME_EXPIRED", "D", 2500),
        event("ORDER_CLOSED", "O", 2500),
        event("PAYOUT_THIRDPARTY", "Y", 2500),
        event("REFUND", "R", 2500).with("success", "false"),
    ];
    shop.deliver(events.map(|event| event.of("P1"))).await;

    let data = json!({ "id": "T1", "amount": { "currency": "EUR", "value": 2500 } });
    for body in [
        json!({ "type": "balancePlatform.transfer.updated", "environment": "test", "data": data }),
        json!({ "type": "merchant.updated", "environment": "test", "data": { "merchantId": "Shop" } }),
        json!({ "type": "brandNew.created", "environment": "test", "data": { "id": "N1" } }),
        json!({ "eventType": "ACCOUNT_HOLDER_PAYOUT", "live": false, "content": { "accountCode": "8815" } }),
    ] {
        post_signed_whole(&shop, body).await;
    }

    shop.expect(&["P1".into()], json!(["captured", 2500, 0, 0]), &[])
        .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn an_event_that_may_move_a_payments_money_opens_its_mismatch() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    for (name, odd) in [
        ("TAKEN", event("SETTLED_REVERSED", "X", 2500)),
        ("RULED", event("SCHEME_ARBITRATION_LOST", "X", 2500)),
        ("NEW", event("BRAND_NEW_CODE", "X", 2500)),
        (
            "FALSE",
            event("CAPTURE_FAILED", "X", 2500).with("success", "false"),
        ),
    ] {
        let payments = shop
            .in_every_order(name, &[event("AUTHORISATION", "", 2500), odd])
            .await;
        shop.expect(
            &payments,
            json!(["captured", 2500, 0, 0]),
            &["unbooked_money"],
        )
        .await;
    }
    assert_eq!(shop.app.db.count("dead_letters").await, 0);
}

#[tokio::test]
async fn money_of_no_payment_opens_a_mismatch_under_its_own_reference() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    shop.deliver([
        event("REFUND_WITH_DATA", "", 700).of("R1"),
        event("REFUND_FAILED", "", 300).of("R2"),
    ])
    .await;
    let data = json!({ "id": "T1", "amount": { "currency": "EUR", "value": 2500 } });
    post_signed_whole(
        &shop,
        json!({ "type": "brandNew.moved", "environment": "test", "data": data }),
    )
    .await;

    let kind = "unbooked_money";
    assert_eq!(
        open_mismatches(&shop).await,
        json!([["R1", kind, 700], ["R2", kind, 300], ["T1", kind, null]])
    );
    assert_eq!(
        shop.app.db.count("payments").await + shop.app.db.count("dead_letters").await,
        0
    );
    assert_eq!(
        shop.app.db.count("outbox WHERE type LIKE 'adyen.%'").await,
        3
    );
}
