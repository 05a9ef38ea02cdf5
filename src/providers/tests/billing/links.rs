//! The links that a payment's own events and answers give it.

use serde_json::{Value, json};

use super::samples::{SENT_AT, Sample, lookup_of, stored, translate_event, translate_lookup};
use crate::domain::billing::links::Link;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::settings::Capture;
use crate::providers::{self, Meaning, StoredEvent, Translated};

/// The facts of an event that must prove a capture, whatever its links are.
fn sale(translated: Translated) -> EventFacts {
    let Ok(Meaning::Facts(facts) | Meaning::Unconfirmed(facts, _)) = translated else {
        panic!("{translated:?}");
    };
    assert!(facts.shows_money(Movement::Capture));
    facts
}

fn links(translated: Translated) -> Value {
    let sale = sale(translated);
    json!(sale.links().collect::<Vec<&Link>>())
}

fn stripe_charge(customer: Value, invoice: Value) -> Value {
    json!({
        "id": "ch_1", "object": "charge", "status": "succeeded", "captured": true,
        "amount": 100, "currency": "usd", "customer": customer, "invoice": invoice,
    })
}

#[test]
fn a_stripe_link_may_be_expanded_and_an_unusable_one_stops_no_money() {
    let links_of = |customer, invoice| {
        let data = json!({"object": stripe_charge(customer, invoice)});
        let event = json!({"id": "evt_1", "type": "charge.succeeded", "data": data});
        links(translate_event("stripe", &event))
    };

    let both = json!([{"customer": "cus_1"}, {"invoice": "in_1"}]);
    assert_eq!(links_of(json!("cus_1"), json!({"id": "in_1"})), both);
    for unusable in [json!(""), json!(7), json!({}), json!("a\0b")] {
        assert_eq!(links_of(unusable.clone(), unusable), json!([]));
    }
}

#[test]
fn a_stripe_lookup_links_a_payment_to_each_invoice_that_it_pays() {
    let lookup = lookup_of(json!({
        "charges": [stripe_charge(Value::Null, Value::Null)],
        "invoice_payments": [{"invoice": "in_1"}, {"invoice": "in_2"}],
    }));
    let expected = json!([{"invoice": "in_1"}, {"invoice": "in_2"}]);
    assert_eq!(links(translate_lookup("stripe", &lookup)), expected);
}

#[test]
fn a_paypal_sale_has_its_subscription_looked_up_and_a_token_is_no_link() {
    let translations = |agreement: &str| {
        let sale = json!({
            "id": "SALE1", "state": "completed", "billing_agreement_id": agreement,
            "amount": {"total": "1.00", "currency": "USD"},
        });
        let event = json!({"event_type": "PAYMENT.SALE.COMPLETED", "resource": sale});
        let lookup = lookup_of(json!({"capture": [sale]}));
        [
            translate_event("paypal", &event),
            translate_lookup("paypal", &lookup),
        ]
    };

    for translated in translations("I-1") {
        assert!(sale(translated.clone()).billing[0].needs_lookup);
        assert_eq!(links(translated), json!([{"subscription": "I-1"}]));
    }
    for translated in translations("B-1") {
        assert_eq!(sale(translated.clone()).billing, []);
        assert_eq!(links(translated), json!([]));
    }
}

#[test]
fn a_square_payment_and_its_invoice_name_the_same_order() {
    let lookup = lookup_of(json!({"payment": [{
        "id": "pay_1", "status": "COMPLETED", "source_type": "CARD", "customer_id": "cus_1",
        "order_id": "order_1", "total_money": {"amount": 100, "currency": "USD"},
    }]}));

    let expected = json!([{"customer": "cus_1"}, {"provider_order": "order_1"}]);
    assert_eq!(links(translate_lookup("square", &lookup)), expected);
    assert_eq!(Sample::invoice("square").facts().paid_through, ["order_1"]);
}

#[test]
fn a_razorpay_charge_joins_its_payment_invoice_and_subscription() {
    let subscription = Sample::subscription("razorpay");
    let mut event = subscription.sent_as("subscription.charged").event();
    event["payload"]["payment"] = json!({"entity": {
        "id": "pay_1", "status": "captured", "amount": 100, "currency": "INR",
        "customer_id": "cus_1", "invoice_id": "in_1", "created_at": SENT_AT,
    }});
    let translated = translate_event("razorpay", &event);

    let expected = json!([{"customer": "cus_1"}, {"invoice": "in_1"}, {"subscription": "sub_1"}]);
    assert_eq!(links(translated.clone()), expected);
    let billing = sale(translated).billing;
    assert!(billing[0].snapshot.is_some());
    assert_eq!(billing[1].id, "in_1");
    assert_eq!(billing[1].named_subscription().unwrap(), "sub_1");
}

#[test]
fn a_portone_customer_is_a_link_unless_its_id_is_an_address() {
    let links_of = |customer_id: &str| {
        let lookup = lookup_of(json!({"payments": [{
            "id": "pay_1", "status": "PAID", "currency": "KRW", "billingKey": "key_1",
            "amount": {"total": 100, "paid": 100, "discount": 0, "cancelled": 0},
            "customer": {"id": customer_id, "name": "Example"},
        }]}));
        links(translate_lookup("portone", &lookup))
    };
    assert_eq!(links_of("u_1"), json!([{"customer": "u_1"}]));
    assert_eq!(links_of("customer@example.com"), json!([]));
}

#[test]
fn an_adyen_shopper_counts_only_under_basic_auth() {
    let item = json!({
        "eventCode": "AUTHORISATION", "success": "true", "pspReference": "PSP1",
        "merchantAccountCode": "Shop", "amount": {"value": 100, "currency": "EUR"},
        "additionalData": {"shopperReference": "u_1"},
    });
    let body = item.to_string();
    let links_with = |basic_auth| {
        let event = StoredEvent {
            basic_auth,
            capture: Some(Capture::Automatic),
            ..stored(body.as_bytes())
        };
        links(providers::translate_event(
            providers::named("adyen").unwrap(),
            &event,
        ))
    };
    assert_eq!(links_with(true), json!([{"customer": "u_1"}]));
    assert_eq!(links_with(false), json!([]));
}
