//! Cases at the other providers that no story tells, each in every order of its events.

use serde_json::{Value, json};

use super::{in_every_order, meanings, settles};
use crate::domain::payment::doubt::DoubtKind;
use crate::providers::Meaning;
use crate::testkit::provider::Dialect;

fn meaning(dialect: Dialect, event: &Value) -> Meaning {
    meanings(dialect, event.to_string().as_bytes())
        .remove(0)
        .unwrap()
}

fn toss(status: &str, currency: &str, total: Value) -> Value {
    let payment = json!({"paymentKey": "p", "orderId": "o", "status": status, "currency": currency, "totalAmount": total});
    json!({"eventType": "PAYMENT_STATUS_CHANGED", "data": payment})
}

#[test]
fn toss_amounts_are_exact_decimals_and_a_deposit_that_may_be_reversed_is_a_doubt() {
    settles(
        Dialect::Toss,
        &[toss("DONE", "USD", json!(19.99))],
        "captured",
        [1999, 0, 0],
    );
    settles(
        Dialect::Toss,
        &[toss("DONE", "MUSD", json!(19_990_000))],
        "captured",
        [1999, 0, 0],
    );
    let both = [
        toss("DONE", "KRW", json!(15_000)),
        toss("WAITING_FOR_DEPOSIT", "KRW", json!(15_000)),
    ];
    assert_eq!(
        in_every_order(Dialect::Toss, &both).doubts,
        [DoubtKind::UnorderedEvents]
    );
}

#[test]
fn adyen_books_from_signed_fields_and_a_told_capture_replaces_a_presumed_one() {
    let item = |code, own, value: i64, success| {
        let item = json!({
            "eventCode": code, "pspReference": own, "originalReference": if own == "P" { "" } else { "P" },
            "merchantAccountCode": "Shop", "amount": {"currency": "EUR", "value": value}, "success": success,
            "additionalData": {"modification.action": "refund"},
        });
        json!({"notificationItems": [{"NotificationRequestItem": item}]})
    };
    let (automatic, authorised) = (
        Dialect::Adyen {
            automatic_capture: true,
        },
        item("AUTHORISATION", "P", 1000, "true"),
    );
    settles(
        automatic,
        &[authorised.clone(), item("CAPTURE", "C", 700, "true")],
        "captured",
        [700, 0, 0],
    );
    settles(
        automatic,
        &[authorised.clone(), item("REFUND", "R", 700, "false")],
        "captured",
        [1000, 0, 0],
    );
    let undone = [authorised, item("CANCEL_OR_REFUND", "R", 1000, "true")];
    settles(automatic, &undone, "refunded", [1000, 1000, 0]);
    settles(
        Dialect::Adyen {
            automatic_capture: false,
        },
        &undone,
        "canceled",
        [0, 0, 0],
    );
}

#[test]
fn a_paypal_dispute_gives_back_once_and_one_that_hides_its_money_is_looked_up() {
    let usd = |value| json!({"currency_code": "USD", "value": value});
    let event = |kind, resource| json!({"id": "WH-1", "event_type": kind, "resource": resource});
    let paid = event(
        "PAYMENT.CAPTURE.COMPLETED",
        json!({"id": "C", "status": "COMPLETED", "amount": usd("10.00")}),
    );
    let reversal = |capture: Value| {
        event(
            "PAYMENT.CAPTURE.REVERSED",
            json!({"id": "R", "capture_id": capture, "status": "COMPLETED", "amount": usd("-10.00")}),
        )
    };
    let won = json!({
        "dispute_id": "D", "disputed_transactions": [{"seller_transaction_id": "C"}],
        "dispute_outcome": {"outcome_code": "RESOLVED_SELLER_FAVOUR"},
    });
    assert!(matches!(
        meaning(
            Dialect::PayPal,
            &event("CUSTOMER.DISPUTE.RESOLVED", won.clone())
        ),
        Meaning::Unconfirmed(..)
    ));
    assert!(matches!(
        meaning(Dialect::PayPal, &reversal(Value::Null)),
        Meaning::NeedsLookup(_)
    ));

    let mut told = won;
    for (list, party) in [
        ("fund_movements", "party"),
        ("money_movements", "affected_party"),
    ] {
        let movement = |kind, value| json!({party: "SELLER", "reason": "DISPUTE_SETTLEMENT", "type": kind, "amount": usd(value)});
        told[list] = json!([movement("DEBIT", "10.00"), movement("CREDIT", "4.00")]);
        let events = [
            paid.clone(),
            reversal("C".into()),
            event("CUSTOMER.DISPUTE.RESOLVED", told.clone()),
        ];
        settles(Dialect::PayPal, &events, "captured", [1000, 0, 600]);
    }
}

#[test]
fn a_square_cash_sale_books_nothing() {
    let payment = json!({
        "id": "p", "status": "COMPLETED", "source_type": "CASH", "total_money": {"amount": 500, "currency": "USD"},
    });
    let event = json!({"event_id": "e", "merchant_id": "m", "type": "payment.updated", "data": {"object": {"payment": payment}}});
    assert_eq!(meaning(Dialect::Square, &event), Meaning::NoPayment);
}

#[test]
fn paddle_books_what_is_approved_and_a_reversal_that_is_told_twice_once() {
    let transaction = json!({"id": "t", "status": "completed", "currency_code": "USD", "details": {"totals": {"grand_total": "1000"}}});
    let paid = json!({"event_id": "e", "event_type": "transaction.completed", "data": transaction});
    let adjusted = |id, action: &str, status| {
        let data = json!({
            "id": id, "transaction_id": "t", "action": action, "status": status, "currency_code": "USD", "totals": {"total": "400"},
        });
        json!({"event_id": "e", "event_type": "adjustment.updated", "data": data})
    };
    let unapproved = [
        paid.clone(),
        adjusted("a", "refund", "pending_approval"),
        adjusted("b", "credit", "approved"),
    ];
    settles(Dialect::Paddle, &unapproved, "captured", [1000, 0, 0]);
    for action in ["chargeback", "chargeback_warning"] {
        let mut events = vec![
            paid.clone(),
            adjusted("a", action, "approved"),
            adjusted("c", action, "approved"),
        ];
        settles(Dialect::Paddle, &events, "captured", [1000, 0, 800]);
        events.extend([
            adjusted("a", action, "reversed"),
            adjusted("b", &format!("{action}_reverse"), "approved"),
        ]);
        settles(Dialect::Paddle, &events, "captured", [1000, 0, 400]);
    }
}
