//! The object that each sender's events are about.

use serde_json::{Value, json};

use crate::domain::account::Mode;
use crate::providers::endpoint::Endpoint;
use crate::providers::{self, Envelope, Headers};

fn endpoint(provider: &str, mode: Mode) -> Endpoint {
    Endpoint::new("shop", providers::named(provider).unwrap(), mode)
}

fn envelope(provider: &str, body: &Value) -> Envelope {
    let headers = Headers::from([("webhook-id".to_owned(), "1".to_owned())]);
    let body = body.to_string();
    let mut envelopes = endpoint(provider, Mode::Test).envelopes(&headers, body.as_bytes());
    envelopes.remove(0)
}

/// The event must be readable, whether or not it names an object.
#[track_caller]
fn assert_object(provider: &str, body: Value, expected: Option<&str>) {
    let envelope = envelope(provider, &body);
    assert!(envelope.event_type.is_some(), "{provider}: {body}");
    assert_eq!(envelope.object_id.as_deref(), expected, "{provider}");
}

fn stripe_event(data: Value) -> Value {
    json!({"id": "evt_1", "type": "invoice.updated", "data": data})
}

#[test]
fn a_stripe_event_holds_its_object_or_names_it() {
    let snapshot = stripe_event(json!({"object": {"id": "in_1"}}));
    assert_object("stripe", snapshot, Some("in_1"));

    let thin = json!({"id": "evt_1", "type": "v1.x", "related_object": {"id": "in_1"}});
    assert_object("stripe", thin, Some("in_1"));
}

#[test]
fn an_event_with_no_usable_object_is_still_read() {
    for data in [
        json!({"object": {"amount_due": 100}}),
        json!({"object": {"id": null}}),
        json!({"object": "in_1", "id": "in_1"}),
        json!({"id": "in_1"}),
        json!([]),
        json!(null),
    ] {
        assert_object("stripe", stripe_event(data), None);
    }
}

#[test]
fn paddle_square_and_portone_name_it_in_their_data() {
    let paddle = json!({"event_id": "1", "event_type": "x", "data": {"id": "sub_1"}});
    assert_object("paddle", paddle, Some("sub_1"));

    let square = json!({"event_id": "1", "type": "x", "data": {"id": "S1", "object": {}}});
    assert_object("square", square, Some("S1"));

    let portone = json!({"type": "Transaction.Paid", "data": {"paymentId": "p1"}});
    assert_object("portone", portone, Some("p1"));
}

#[test]
fn a_paypal_resource_has_its_id_in_one_of_several_places() {
    for resource in [
        json!({"id": "R1"}),
        json!({"dispute_id": "R1"}),
        json!({"payout_item_id": "R1"}),
        json!({"invoice": {"id": "R1"}}),
        json!({"batch_header": {"payout_batch_id": "R1"}}),
    ] {
        let event = json!({"id": "WH-1", "event_type": "X", "resource": resource});
        assert_object("paypal", event, Some("R1"));
    }
}

#[test]
fn a_razorpay_event_is_about_the_entity_that_its_type_names() {
    let payload = json!({
        "payment": {"entity": {"id": "pay_1"}},
        "subscription": {"entity": {"id": "sub_1"}},
        "dispute": {"entity": {"id": "disp_1"}},
        "payment.downtime": {"entity": {"id": "down_1"}},
    });
    for (event_type, expected) in [
        ("payment.captured", Some("pay_1")),
        ("subscription.charged", Some("sub_1")),
        ("payment.dispute.won", Some("disp_1")),
        ("payment.downtime.started", Some("down_1")),
        ("order.paid", None),
    ] {
        let event = json!({"event": event_type, "payload": payload});
        assert_object("razorpay", event, expected);
    }
}

#[test]
fn all_adyen_items_of_a_payment_are_about_that_payment() {
    for (code, reference, original) in [("AUTHORISATION", "P", ""), ("REFUND", "R", "P")] {
        let item = json!({
            "eventCode": code,
            "pspReference": reference,
            "originalReference": original,
            "merchantAccountCode": "Shop",
            "success": "true",
        });
        let batch = json!({"notificationItems": [{"NotificationRequestItem": item}]});
        assert_object("adyen", batch, Some("P"));
    }
}

#[test]
fn a_toss_notice_is_about_its_payment_its_order_or_its_payout() {
    let data = json!({"paymentKey": "p1", "orderId": "o1"});
    let payment = json!({"eventType": "PAYMENT_STATUS_CHANGED", "data": data});
    assert_object("toss", payment, Some("p1"));

    let deposit = json!({"orderId": "o1", "status": "DONE"});
    assert_object("toss", deposit, Some("o1"));

    let payout = json!({"eventType": "payout.changed", "entityBody": {"id": "FPA_1"}});
    assert_object("toss", payout, Some("FPA_1"));
}

#[test]
fn other_senders_have_it_at_the_first_of_their_pointers_that_is_there() {
    let numbered = json!({"type": "contact.updated", "data": {"id": 7}});
    assert_object("standard-webhooks", numbered.clone(), Some("7"));
    assert_object("lemon-squeezy", numbered.clone(), Some("7"));
    assert_object("paystack", numbered.clone(), Some("7"));
    assert_object("slack", numbered, None);

    let subscription = json!({"data": {"id": 7, "subscription_code": "SUB_1"}});
    assert_object("paystack", subscription, Some("SUB_1"));
}

#[test]
fn an_objects_hash_is_its_accounts_own_and_does_not_drift() {
    let event = envelope("stripe", &stripe_event(json!({"object": {"id": "in_1"}})));
    let test = endpoint("stripe", Mode::Test).account;
    let live = endpoint("stripe", Mode::Live).account;
    let connected = test.with_sub_account(Some("acct_1"));

    assert_eq!(event.object_hash(&test), Some(-1_587_847_928_617_426_674));
    assert_ne!(event.object_hash(&live), event.object_hash(&test));
    assert_ne!(event.object_hash(&connected), event.object_hash(&test));
}
