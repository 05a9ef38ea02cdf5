//! Honest notices must not block Adyen's queue, and what lets them in must let no money in.

use serde_json::{Value, json};

use super::{PASSWORD, Shop, event, sign};
use crate::support::adyen::AUTOMATIC;

fn report_available(file: &str) -> Value {
    json!({
        "eventCode": "REPORT_AVAILABLE", "pspReference": file, "merchantAccountCode": "Shop",
        "merchantReference": "", "amount": { "currency": "EUR", "value": 0 }, "success": "true",
        "reason": "https://ca-test.adyen.com/reports/download/MerchantAccount/Shop/report.csv",
    })
}

fn sale(payment: &str) -> Value {
    event("AUTHORISATION", "", 2500).of(payment)
}

async fn stored_keys(shop: &Shop) -> Value {
    shop.app.settle().await;
    shop.app
        .db
        .rows("SELECT event_id FROM hookledger.events ORDER BY id")
        .await
}

#[tokio::test]
async fn a_report_whose_name_has_colons_is_stored_and_forwarded() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let file = "orders_2027-02-03T08:30:00.csv";
    shop.deliver([report_available(file)]).await;

    assert_eq!(
        stored_keys(&shop).await,
        json!([format!("REPORT_AVAILABLE:{file}:true")])
    );
    let forwarded = "SELECT type, payload -> 'data' ->> 'pspReference' FROM hookledger.outbox";
    assert_eq!(
        shop.app.db.rows(forwarded).await,
        json!([["adyen.REPORT_AVAILABLE", file]])
    );
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn no_text_can_move_from_one_signed_field_to_another() {
    let shop = Shop::without_basic_auth(AUTOMATIC).await;
    let with = |item: &Value, fields: Value| {
        let mut item = item.clone();
        item.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        item
    };

    // Each forgery has the signed text of the honest item.
    let honest_sale = sign(with(
        &sale("P1"),
        json!({ "merchantReference": ":Other:order" }),
    ));
    let shifted = json!({
        "pspReference": "P1::Shop", "merchantAccountCode": "Other", "merchantReference": "order",
    });
    let honest_report = sign(report_available(
        "P2::Shop:order:2500:EUR:AUTHORISATION:true",
    ));
    let cut_short = json!({
        "pspReference": "P2", "merchantReference": "order", "amount": { "currency": "EUR", "value": 2500 },
        "eventCode": "AUTHORISATION", "success": "true::Shop::0:EUR:REPORT_AVAILABLE:true",
    });
    for (honest, fields) in [(honest_sale, shifted), (honest_report, cut_short)] {
        let forged = with(&honest, fields);
        assert_eq!(sign(forged.clone()), forged);
        assert_eq!(shop.post(&[forged], None).await.0, 401);
        assert_eq!(shop.post(&[honest], None).await.0, 200);
    }
}

#[tokio::test]
async fn an_unsigned_report_with_the_password_is_accepted_and_has_no_effect() {
    let shop = Shop::with_basic_auth(AUTOMATIC).await;
    let report = || report_available("settlement_detail_report_batch_12.csv");
    let accepted = (200, "[accepted]".to_owned());

    assert_eq!(shop.post(&[report()], Some(PASSWORD)).await, accepted);
    assert_eq!(stored_keys(&shop).await, json!([]));

    assert_eq!(
        shop.post(&[report(), sign(sale("P1"))], Some(PASSWORD))
            .await,
        accepted
    );
    assert_eq!(
        shop.post(&[sign(sale("P2")), report()], Some(PASSWORD))
            .await,
        accepted
    );
    assert_eq!(
        stored_keys(&shop).await,
        json!(["AUTHORISATION:P1:true", "AUTHORISATION:P2:true"])
    );
    shop.expect(
        &["P1".into(), "P2".into()],
        json!(["captured", 2500, 0, 0]),
        &[],
    )
    .await;
    shop.expect_all_is_well().await;
}

#[tokio::test]
async fn any_other_item_without_its_signature_gets_its_batch_refused() {
    let shop = Shop::with_basic_auth(AUTOMATIC).await;
    let report = || report_available("report.csv");
    let mut altered_report = sign(report());
    altered_report["pspReference"] = "another.csv".into();
    let mut altered_sale = sign(sale("P1"));
    altered_sale["amount"]["value"] = 1.into();

    for items in [
        [report(), sale("P1")],
        [report(), altered_sale],
        [sign(sale("P1")), altered_report],
    ] {
        assert_eq!(shop.post(&items, Some(PASSWORD)).await.0, 401, "{items:?}");
    }
    for password in [None, Some("wrong")] {
        assert_eq!(shop.post(&[report()], password).await.0, 401);
    }
    assert_eq!(stored_keys(&shop).await, json!([]));

    let unguarded = Shop::without_basic_auth(AUTOMATIC).await;
    assert_eq!(unguarded.post(&[report()], Some(PASSWORD)).await.0, 401);
}
