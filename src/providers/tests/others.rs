//! Cases at the other providers that no story tells, each in every order of its events.

use serde_json::{Value, json};

use super::replay::{assert_settles, in_every_order};
use super::translating::meanings;
use crate::domain::payment::doubt::DoubtKind;
use crate::providers::Meaning;
use crate::testkit::provider::Dialect;

const ADYEN_AUTOMATIC: Dialect = Dialect::Adyen {
    automatic_capture: true,
};
const ADYEN_MANUAL: Dialect = Dialect::Adyen {
    automatic_capture: false,
};

fn meaning(dialect: Dialect, event: &Value) -> Meaning {
    let mut of_each_event = meanings(dialect, event.to_string().as_bytes());
    of_each_event.remove(0).unwrap()
}

fn toss_event(status: &str, currency: &str, total: Value) -> Value {
    json!({
        "eventType": "PAYMENT_STATUS_CHANGED",
        "data": {
            "paymentKey": "p",
            "orderId": "o",
            "status": status,
            "currency": currency,
            "totalAmount": total,
        },
    })
}

#[test]
fn toss_amounts_are_exact_decimals() {
    let in_dollars = toss_event("DONE", "USD", json!(19.99));
    assert_settles(Dialect::Toss, &[in_dollars], "captured", [1999, 0, 0]);

    let in_millionths = toss_event("DONE", "MUSD", json!(19_990_000));
    assert_settles(Dialect::Toss, &[in_millionths], "captured", [1999, 0, 0]);
}

#[test]
fn a_toss_deposit_that_may_be_reversed_is_a_doubt() {
    let events = [
        toss_event("DONE", "KRW", json!(15_000)),
        toss_event("WAITING_FOR_DEPOSIT", "KRW", json!(15_000)),
    ];
    let ending = in_every_order(Dialect::Toss, &events);
    assert_eq!(ending.doubts, [DoubtKind::UnorderedEvents]);
}

/// A request with one item about the payment `P`.
fn adyen_request(code: &str, psp_reference: &str, value: i64, success: &str) -> Value {
    let original_reference = if psp_reference == "P" { "" } else { "P" };
    let item = json!({
        "eventCode": code,
        "pspReference": psp_reference,
        "originalReference": original_reference,
        "merchantAccountCode": "Shop",
        "amount": {"currency": "EUR", "value": value},
        "success": success,
        "additionalData": {"modification.action": "refund"},
    });
    json!({"notificationItems": [{"NotificationRequestItem": item}]})
}

#[test]
fn adyen_books_from_signed_fields_and_a_told_capture_replaces_a_presumed_one() {
    let authorised = adyen_request("AUTHORISATION", "P", 1000, "true");

    let captured = [
        authorised.clone(),
        adyen_request("CAPTURE", "C", 700, "true"),
    ];
    assert_settles(ADYEN_AUTOMATIC, &captured, "captured", [700, 0, 0]);

    let not_refunded = [
        authorised.clone(),
        adyen_request("REFUND", "R", 700, "false"),
    ];
    assert_settles(ADYEN_AUTOMATIC, &not_refunded, "captured", [1000, 0, 0]);

    let undone = [
        authorised,
        adyen_request("CANCEL_OR_REFUND", "R", 1000, "true"),
    ];
    assert_settles(ADYEN_AUTOMATIC, &undone, "refunded", [1000, 1000, 0]);
    assert_settles(ADYEN_MANUAL, &undone, "canceled", [0, 0, 0]);
}

fn paypal_event(event_type: &str, resource: Value) -> Value {
    json!({"id": "WH-1", "event_type": event_type, "resource": resource})
}

fn paypal_dollars(value: &str) -> Value {
    json!({"currency_code": "USD", "value": value})
}

fn paypal_reversal(capture_id: Value) -> Value {
    let refund = json!({
        "id": "R",
        "capture_id": capture_id,
        "status": "COMPLETED",
        "amount": paypal_dollars("-10.00"),
    });
    paypal_event("PAYMENT.CAPTURE.REVERSED", refund)
}

/// It lists no movement of money.
fn paypal_won_dispute() -> Value {
    json!({
        "dispute_id": "D",
        "disputed_transactions": [{"seller_transaction_id": "C"}],
        "dispute_outcome": {"outcome_code": "RESOLVED_SELLER_FAVOUR"},
    })
}

#[test]
fn a_paypal_event_that_hides_its_money_or_its_payment_is_looked_up() {
    let won = paypal_event("CUSTOMER.DISPUTE.RESOLVED", paypal_won_dispute());
    assert!(matches!(
        meaning(Dialect::PayPal, &won),
        Meaning::Unconfirmed(..)
    ));

    let reversal = paypal_reversal(Value::Null);
    assert!(matches!(
        meaning(Dialect::PayPal, &reversal),
        Meaning::NeedsLookup(_)
    ));
}

#[test]
fn a_paypal_dispute_gives_back_once() {
    let capture = json!({"id": "C", "status": "COMPLETED", "amount": paypal_dollars("10.00")});
    let paid = paypal_event("PAYMENT.CAPTURE.COMPLETED", capture);

    // In the second round the dispute has both lists, and the older repeats the newer.
    let mut dispute = paypal_won_dispute();
    for (list, party_field) in [
        ("fund_movements", "party"),
        ("money_movements", "affected_party"),
    ] {
        let movement = |direction, value| {
            json!({
                party_field: "SELLER",
                "reason": "DISPUTE_SETTLEMENT",
                "type": direction,
                "amount": paypal_dollars(value),
            })
        };
        dispute[list] = json!([movement("DEBIT", "10.00"), movement("CREDIT", "4.00")]);

        let events = [
            paid.clone(),
            paypal_reversal("C".into()),
            paypal_event("CUSTOMER.DISPUTE.RESOLVED", dispute.clone()),
        ];
        assert_settles(Dialect::PayPal, &events, "captured", [1000, 0, 600]);
    }
}

#[test]
fn a_square_cash_sale_books_nothing() {
    let payment = json!({
        "id": "p",
        "status": "COMPLETED",
        "source_type": "CASH",
        "total_money": {"amount": 500, "currency": "USD"},
    });
    let event = json!({
        "event_id": "e",
        "merchant_id": "m",
        "type": "payment.updated",
        "data": {"object": {"payment": payment}},
    });
    assert_eq!(meaning(Dialect::Square, &event), Meaning::NoPayment);
}

/// A sale of 1000.
fn paddle_sale() -> Value {
    let transaction = json!({
        "id": "t",
        "status": "completed",
        "currency_code": "USD",
        "details": {"totals": {"grand_total": "1000"}},
    });
    json!({"event_id": "e", "event_type": "transaction.completed", "data": transaction})
}

/// An adjustment of 400.
fn paddle_adjustment(id: &str, action: &str, status: &str) -> Value {
    let adjustment = json!({
        "id": id,
        "transaction_id": "t",
        "action": action,
        "status": status,
        "currency_code": "USD",
        "totals": {"total": "400"},
    });
    json!({"event_id": "e", "event_type": "adjustment.updated", "data": adjustment})
}

#[test]
fn paddle_books_no_credit_and_no_refund_that_awaits_approval() {
    let events = [
        paddle_sale(),
        paddle_adjustment("a", "refund", "pending_approval"),
        paddle_adjustment("b", "credit", "approved"),
    ];
    assert_settles(Dialect::Paddle, &events, "captured", [1000, 0, 0]);
}

#[test]
fn a_paddle_reversal_that_is_told_twice_counts_once() {
    for action in ["chargeback", "chargeback_warning"] {
        let mut events = vec![
            paddle_sale(),
            paddle_adjustment("a", action, "approved"),
            paddle_adjustment("c", action, "approved"),
        ];
        assert_settles(Dialect::Paddle, &events, "captured", [1000, 0, 800]);

        events.extend([
            paddle_adjustment("a", action, "reversed"),
            paddle_adjustment("b", &format!("{action}_reverse"), "approved"),
        ]);
        assert_settles(Dialect::Paddle, &events, "captured", [1000, 0, 400]);
    }
}
