//! `erase --customer`, at each provider that has IDs of customers.

use std::collections::BTreeMap;

use hookledger::testkit::provider::{Dialect, Webhook};
use serde_json::{Value, json};

use super::{ERASED, KEPT, Person, erase, readable_dump};
use crate::support::adyen::{AUTOMATIC, item};
use crate::support::corners::Scripted;
use crate::support::dialects::signed;
use crate::support::lives::{Lives, one_of_each_provider};
use crate::support::provider::Provider;
use crate::support::stripe::with;
use crate::support::{ADMIN_TOKEN, App};

/// The numbers of the events that have a body.
async fn with_bodies(app: &App) -> Vec<i64> {
    let select = "SELECT id FROM hookledger.inbox WHERE body IS NOT NULL ORDER BY id";
    serde_json::from_value(app.db.rows(select).await).unwrap()
}

#[tokio::test]
async fn a_subscriber_loses_every_body_at_each_provider_and_nobody_else_loses_one() {
    let dialects = one_of_each_provider(&Dialect::WITH_BILLING);
    let provider = Provider::start().await;
    let lives = Lives::happen(&provider, &dialects, 3);
    let mut app = App::for_lives(&dialects, Some(&provider), "").await;
    app.serve(&[]).await;
    app.take_webhooks(&lives.webhooks(0.0)).await;

    // What the test provider knows to be each customer's, for one customer of each provider.
    let mut customers = BTreeMap::new();
    for (played, dialect) in lives.all.iter().zip(dialects.iter().cycle()) {
        if let Some(customer) = played.subscription().columns["customer_id"].as_str() {
            let ids: Vec<&str> = played.rows.iter().map(|row| row.id.as_str()).collect();
            customers.insert(dialect.name(), (customer, ids.join(",")));
        }
    }
    assert_eq!(customers.len(), 5);

    for (name, (customer, ids)) in customers {
        let of_others = format!(
            "SELECT id FROM hookledger.inbox
             WHERE body IS NOT NULL AND NOT EXISTS (
                 SELECT FROM unnest('{{{customer},{ids}}}'::text[]) theirs
                 WHERE position(convert_to(theirs, 'UTF8') IN body) > 0)
             ORDER BY id"
        );
        let of_others = app.db.rows(&of_others).await;
        assert_ne!(json!(with_bodies(&app).await), of_others, "{name}");

        erase(&app, customer, &[]).await.success();
        assert_eq!(json!(with_bodies(&app).await), of_others, "{name}");
    }
    app.assert_sound().await;
}

/// Each provider's event about nothing but a customer, and the customer's ID in it.
fn events_without_facts(person: &Person) -> [(Dialect, String, Value); 5] {
    let of = |object| person.described_in(object);
    let id = person.id.replace("cus_", "ctm_");
    let at = "2026-01-01T00:00:00Z";
    let paddle = |kind: &str, data| json!({"event_id": format!("{kind}_{id}"), "event_type": kind, "occurred_at": at, "data": data});
    let square = json!({
        "merchant_id": "SELLER", "type": "customer.updated", "event_id": id, "created_at": at,
        "data": {"type": "customer", "id": id, "object": {"customer": of(json!({"id": id}))}},
    });
    let razorpay = json!({
        "entity": "event", "account_id": "acc_1", "event": "token.confirmed", "created_at": 1_767_225_600,
        "payload": {"token": {"entity": of(json!({"id": "token_1", "customer_id": id}))}},
    });
    let paypal = json!({
        "id": format!("WH-{id}"), "event_type": "CHECKOUT.ORDER.APPROVED", "create_time": at,
        "resource": {"id": "ORDER", "payer": of(json!({"payer_id": id}))},
    });
    let address = of(json!({"id": "add_1", "customer_id": id}));
    [
        (
            Dialect::Paddle,
            paddle("customer.updated", of(json!({"id": id}))),
        ),
        (Dialect::Paddle, paddle("address.created", address)),
        (Dialect::Square, square),
        (Dialect::Razorpay, razorpay),
        (Dialect::PayPal, paypal),
    ]
    .map(|(dialect, body)| (dialect, id.clone(), body))
}

#[tokio::test]
async fn a_customer_who_never_paid_is_erased_at_one_provider_at_a_time() {
    let dialects = [
        Dialect::Paddle,
        Dialect::Square,
        Dialect::Razorpay,
        Dialect::PayPal,
    ];
    let mut app = App::for_lives(&dialects, None, "").await;
    app.serve(&[]).await;
    for (dialect, id, body) in [&ERASED, &KEPT].into_iter().flat_map(events_without_facts) {
        let body = body.to_string().into();
        let webhook = Webhook { id, body };
        let request = signed(dialect, &webhook);
        let answer = app
            .request_to(dialect.name(), request)
            .send()
            .await
            .unwrap();
        assert_eq!(answer.status(), 200);
    }
    app.settle().await;
    let kept_traces = KEPT.traces(&app).await;

    for (dialect, bodies) in dialects.into_iter().zip([2, 1, 1, 1]) {
        let scope = ["--provider", dialect.name()];
        let result = erase(&app, "ctm_1", &scope).await.success().json();
        assert_eq!(result["bodies_removed"], bodies, "{scope:?}");
        let points_to_sales = result["erasure"].to_string().contains("erase --payment");
        assert_eq!(points_to_sales, dialect.name() == "paypal", "{scope:?}");
    }
    ERASED.assert_is_gone(&app).await;
    assert_eq!(KEPT.traces(&app).await, kept_traces);
}

pub fn adyen_sale(person: &Person, shopper: &str, payment: &str) -> Value {
    let sale = person.described_in(item("AUTHORISATION", payment, payment, 1000));
    // The last four digits of every card happen to be one shopper's reference.
    let data = json!({"shopperReference": shopper, "cardSummary": "1234"});
    with(sale, json!({"additionalData": data}))
}

#[tokio::test]
async fn an_adyen_shopper_is_cut_out_of_a_batch_and_loses_their_report_rows() {
    let app = App::of(AUTOMATIC, "announce_from = 2020-01-01T00:00:00Z").await;
    let (sale, refund) = ("8815000000000001", "8815000000000002");
    let items = [
        adyen_sale(&KEPT, "12345", "8815000000000003"),
        adyen_sale(&ERASED, "1234", sale),
        ERASED.described_in(item("REFUND", sale, refund, 300)),
        adyen_sale(&KEPT, "12345", "8815000000000004"),
    ];
    let items = items.map(|item| json!({"NotificationRequestItem": item}));
    let batch = json!({"live": "false", "notificationItems": items});
    assert_eq!(app.post_as(AUTOMATIC, "", &batch).await, 200);
    app.settle().await;
    app.reconcile_rows(&[["SentForRefund", sale, "8815000000000005", "2.00"]])
        .await;
    app.settle().await;
    assert_eq!(app.db.count("inbox WHERE source = 'lookup'").await, 1);
    let signed_copies = "messages WHERE type LIKE 'adyen.%' AND data IS NOT NULL";
    assert_eq!(app.db.count(signed_copies).await, 4);
    let kept_traces = KEPT.traces(&app).await;

    let result = erase(&app, "1234", &[]).await.success().json();

    assert_eq!(result["bodies_removed"], 3);
    ERASED.assert_is_gone(&app).await;
    assert_eq!(KEPT.traces(&app).await, kept_traces);
    assert_eq!(app.db.count(signed_copies).await, 2);
    let readable = "inbox WHERE hookledger.body_json(body) IS NOT NULL
        AND hookledger.body_json(payload) ->> 'pspReference' = payment_id";
    assert_eq!(app.db.count(readable).await, 2);
    app.assert_sound().await;

    assert_eq!(app.post_as(AUTOMATIC, "", &batch).await, 200);
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn a_portone_customer_whose_id_is_an_address_is_not_even_on_record() {
    let api = Scripted::start().await;
    let app = App::of(Dialect::PortOne, &api.api("off")).await;
    for (person, id) in [(&ERASED, "1"), (&KEPT, "2")] {
        let at = "2026-03-02T01:00:00Z";
        let payment = json!({
            "status": "PAID", "id": id, "transactionId": "attempt", "storeId": "store", "currency": "KRW",
            "channel": {"id": "1", "type": "TEST"}, "amount": {"total": 100, "paid": 100, "cancelled": 0},
            "requestedAt": at, "statusChangedAt": at, "paidAt": at, "disputes": [],
            "customer": person.described_in(json!({"id": person.email})),
        });
        api.answer(&format!("/payments/{id}"), payment);
        let data = json!({"paymentId": id, "storeId": "store", "transactionId": "attempt"});
        let notice = json!({"type": "Transaction.Paid", "timestamp": at, "data": data});
        assert_eq!(app.post_as(Dialect::PortOne, id, notice).await, 200);
        app.settle_lookups().await;
    }

    let action = json!({"action": "erase_customer", "customer_id": ERASED.email});
    let (_, shown) = app
        .call(ADMIN_TOKEN, "POST", "actions?dry_run=true", &action)
        .await;
    let confirm = format!("previews/{}/confirm", shown["preview"].as_str().unwrap());
    let (_, result) = app.call(ADMIN_TOKEN, "POST", &confirm, &Value::Null).await;

    assert_eq!(result["bodies_removed"], 2, "{result}");
    assert_eq!(erase(&app, ERASED.email, &[]).await.code, 1);
    ERASED.assert_is_gone(&app).await;
    assert!(readable_dump(&app).await.contains(KEPT.street));
    assert_eq!(with_bodies(&app).await.len(), 2);
}
