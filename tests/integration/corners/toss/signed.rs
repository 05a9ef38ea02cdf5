//! Signed events: their age, their types, and two that disagree.

use hookledger::testkit::provider::{Signer, Webhook};

use super::*;
use crate::support::corners::orders_of;
use crate::support::now;

/// Delivers a sale of 30,000 and a `rival` of it in both orders. Returns the payments' keys.
async fn deliver_rivals(shop: &Shop, name: &str, field: &str, rival_value: Value) -> Vec<String> {
    let mut keys = Vec::new();
    for (number, order) in orders_of(2).into_iter().enumerate() {
        let key = format!("{name}{number}");
        let honest = paid(&key, 30_000);
        let mut rival = honest.clone();
        rival[field] = rival_value.clone();
        shop.shows(&honest);
        for position in order {
            shop.deliver(&changed([&honest, &rival][position], APPROVED))
                .await;
        }
        keys.push(key);
    }
    keys
}

#[tokio::test]
async fn two_sales_that_disagree_are_settled_by_a_look_up() {
    let shop = Shop::start("").await;
    for (name, field, value) in [
        ("amount", "totalAmount", json!(300_000)),
        ("order", "orderId", json!("zzz")),
    ] {
        for key in deliver_rivals(&shop, name, field, value).await {
            let booked = format!(
                "SELECT captured, reference FROM hookledger.payments WHERE payment_id = '{key}'"
            );
            assert_eq!(
                shop.app.db.rows(&booked).await,
                json!([[30_000, format!("order-{key}")]])
            );
            assert_eq!(shop.app.open_mismatches(&key).await, json!([]));
            let sales = format!("outbox WHERE type = 'payment.captured' AND payment_id = '{key}'");
            assert_eq!(shop.app.db.count(&sales).await, 1);
        }
    }
}

#[tokio::test]
async fn without_an_api_key_two_sales_that_disagree_stay_a_mismatch_and_the_smaller_stands() {
    let shop = Shop {
        app: App::of(Dialect::Toss, "").await,
        api: Scripted::start().await,
    };
    for (name, field, value) in [
        ("amount", "totalAmount", json!(300_000)),
        ("order", "orderId", json!("zzz")),
    ] {
        for key in deliver_rivals(&shop, name, field, value).await {
            assert_eq!(shop.app.payment(&key).await[1], 30_000);
            assert_eq!(
                shop.app.open_mismatches(&key).await,
                json!(["conflicting_sources"])
            );
        }
    }
}

#[tokio::test]
async fn a_signature_is_good_for_as_long_as_toss_retries_and_not_for_ever() {
    let app = App::of(Dialect::Toss, "").await;
    let signer = Signer {
        secret: "c0ffee00".repeat(8),
        public_url: String::new(),
        webhook_id: String::new(),
    };
    let webhook = Webhook {
        id: String::new(),
        body: changed(&paid("pk1", 3000), APPROVED).to_string().into(),
    };
    for (hours, status) in [(5 * 365 * 24, 401), (92, 200)] {
        let request = Dialect::Toss
            .sign(&signer, now() - hours * 3600, &webhook)
            .unwrap();
        assert_eq!(app.request(request).send().await.unwrap().status(), status);
    }

    let providers = app.json(&["providers"]).await;
    let timed = providers
        .as_array()
        .unwrap()
        .iter()
        .filter(|provider| provider["signs_time"] == true);
    let endless: Vec<_> = timed
        .filter(|provider| provider["tolerance_seconds"].is_null())
        .collect();
    assert!(endless.is_empty(), "{endless:?}");
}

#[tokio::test]
async fn each_event_type_is_booked_ignored_or_a_mismatch() {
    let shop = Shop::start("").await;
    let event = |event_type: &str, data: Value| json!({ "eventType": event_type, "createdAt": LATER, "data": data });
    shop.shows(&paid("named", 7000));

    shop.deliver(&event(
        "ORDER_PAYMENT_STATUS_CHANGED",
        json!({ "orderKey": "k", "payment": paid("link", 5000) }),
    ))
    .await;
    shop.deliver(&event("NEW_TYPE", json!({ "paymentKey": "named" })))
        .await;
    shop.deliver(&event(
        "BILLING_DELETED",
        json!({ "billingKey": "b", "reason": "asked" }),
    ))
    .await;
    assert_eq!(
        shop.app.transfers().await,
        json!([["capture", 5000], ["capture", 7000]])
    );
    assert_eq!(shop.app.db.count("mismatches").await, 0);

    shop.deliver(&event("NEW_TYPE", json!({ "amount": 1000 })))
        .await;
    shop.deliver(&changed(&unpaid("odd", "NEW_STATUS", 1000), LATER))
        .await;
    let kinds = shop
        .app
        .db
        .rows("SELECT kind FROM hookledger.mismatches ORDER BY id")
        .await;
    assert_eq!(kinds, json!(["unbooked_money", "unknown_status"]));
}
