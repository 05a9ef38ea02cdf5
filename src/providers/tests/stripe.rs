//! Cases that have misled other receivers, each in every order of its events.

use serde_json::{Value, json};

use super::{End, meanings, proofs};
use crate::domain::payment::doubt::DoubtKind;
use crate::testkit::provider::Dialect;

const STRIPE: Dialect = Dialect::ALL[0];
const OLD: &str = "2024-04-10";
const NEW: &str = "2025-03-31.basil";

fn event(version: &str, kind: &str, mut object: Value, changes: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    json!({"id": "evt_1", "type": kind, "api_version": version, "created": 100, "data": {"object": object}})
}

fn charge(version: &str, kind: &str, changes: Value) -> Value {
    let charge = json!({
        "id": "ch_1", "object": "charge", "payment_intent": "pi_1", "status": "succeeded", "paid": true, "captured": true,
        "currency": "usd", "amount": 1000, "amount_captured": 1000, "amount_refunded": 0,
    });
    event(version, &format!("charge.{kind}"), charge, changes)
}

fn paid() -> Value {
    charge(NEW, "succeeded", json!({}))
}

fn total(amount: i64) -> Value {
    charge(NEW, "refunded", json!({"amount_refunded": amount}))
}

fn intent(kind: &str, status: &str, received: i64) -> Value {
    let intent = json!({"id": "pi_1", "object": "payment_intent", "currency": "usd", "amount": 1000, "latest_charge": "ch_1"});
    event(
        NEW,
        &format!("payment_intent.{kind}"),
        intent,
        json!({"status": status, "amount_received": received}),
    )
}

fn refund(id: &str, amount: i64, status: &str) -> Value {
    let refund =
        json!({"object": "refund", "payment_intent": "pi_1", "charge": "ch_1", "currency": "usd"});
    event(
        NEW,
        "refund.updated",
        refund,
        json!({"id": id, "amount": amount, "status": status}),
    )
}

fn dispute_in(currency: &str, id: &str, status: &str, entries: &[i64]) -> Value {
    let entry = |(n, amount)| json!({"id": format!("txn_{n}"), "amount": amount, "currency": currency, "created": n});
    let entries: Vec<_> = entries.iter().enumerate().map(entry).collect();
    let dispute = json!({"object": "dispute", "charge": "ch_1", "currency": "usd", "amount": 1000});
    event(
        NEW,
        "charge.dispute.updated",
        dispute,
        json!({"id": id, "status": status, "balance_transactions": entries}),
    )
}

fn dispute(id: &str, status: &str, entries: &[i64]) -> Value {
    dispute_in("usd", id, status, entries)
}

#[track_caller]
fn in_every_order(events: &[Value]) -> End {
    super::in_every_order(STRIPE, events)
}

#[track_caller]
fn settles(events: &[Value], status: &str, amounts: [i64; 3]) {
    super::settles(STRIPE, events, status, amounts);
}

#[test]
fn content_decides_between_snapshots_of_one_second() {
    let held = charge(
        NEW,
        "succeeded",
        json!({"captured": false, "amount_captured": 0}),
    );
    settles(
        &[
            held,
            charge(NEW, "captured", json!({})),
            total(300),
            total(500),
        ],
        "partially_refunded",
        [1000, 500, 0],
    );
}

#[test]
fn a_decline_never_undoes_another_attempts_success() {
    let declined = charge(
        NEW,
        "failed",
        json!({"id": "ch_0", "status": "failed", "paid": false}),
    );
    let failed = intent("payment_failed", "requires_payment_method", 0);
    settles(
        &[declined.clone(), failed, paid(), declined],
        "captured",
        [1000, 0, 0],
    );
}

#[test]
fn a_complete_but_unpaid_checkout_is_pending() {
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1", "status": "complete", "amount_total": 1000});
    let checkout = event(
        NEW,
        "checkout.session.completed",
        session,
        json!({"payment_status": "unpaid"}),
    );
    let debit = charge(NEW, "pending", json!({"status": "pending", "paid": false}));
    settles(
        &[checkout, debit, intent("processing", "processing", 0)],
        "pending",
        [0, 0, 0],
    );
}

#[test]
fn a_partial_capture_is_no_refund_in_any_shape() {
    let succeeded = intent("succeeded", "succeeded", 700);
    let new = charge(NEW, "captured", json!({"amount_captured": 700}));
    settles(
        &[
            intent("amount_capturable_updated", "requires_capture", 0),
            new.clone(),
            succeeded.clone(),
        ],
        "captured",
        [700, 0, 0],
    );

    let old = |refunded| {
        charge(
            OLD,
            "refunded",
            json!({"amount_captured": 700, "amount_refunded": refunded}),
        )
    };
    let release = refund("re_release", 300, "succeeded");
    settles(
        &[old(300), release.clone(), succeeded.clone()],
        "captured",
        [700, 0, 0],
    );
    let oldest = charge(
        "2019-05-16",
        "captured",
        json!({"amount_captured": null, "amount_refunded": 300}),
    );
    settles(
        &[oldest, release.clone(), succeeded.clone()],
        "captured",
        [700, 0, 0],
    );

    // A real refund of just the released amount still counts.
    settles(
        &[
            old(300),
            release,
            old(600),
            refund("re_1", 300, "succeeded"),
        ],
        "partially_refunded",
        [700, 300, 0],
    );
    let refunded = charge(
        NEW,
        "refunded",
        json!({"amount_captured": 700, "amount_refunded": 300}),
    );
    settles(
        &[new, refunded.clone(), succeeded],
        "partially_refunded",
        [700, 300, 0],
    );
    assert_eq!(
        in_every_order(&[refunded]).doubts,
        [DoubtKind::UnprovenRelease]
    );
}

#[test]
fn a_released_hold_that_comes_as_a_refund_is_a_cancel() {
    let held = charge(
        OLD,
        "succeeded",
        json!({"captured": false, "amount_captured": 0}),
    );
    let released = json!({"captured": false, "amount_captured": null, "amount_refunded": 1000, "refunded": true});
    settles(
        &[
            held,
            charge(OLD, "refunded", released),
            refund("re_1", 1000, "succeeded"),
        ],
        "canceled",
        [0, 0, 0],
    );
}

#[test]
fn a_capture_that_fails_is_reversed_and_a_new_one_booked() {
    let mut events = vec![
        paid(),
        intent("succeeded", "succeeded", 1000),
        charge(NEW, "failed", json!({"status": "failed"})),
    ];
    settles(&events, "failed", [0, 0, 0]);
    events.push(charge(NEW, "succeeded", json!({"id": "ch_2"})));
    settles(&events, "captured", [1000, 0, 0]);
}

#[test]
fn each_refund_counts_once_however_it_is_told() {
    let (a, b) = (
        refund("re_a", 300, "pending"),
        refund("re_b", 200, "succeeded"),
    );
    let list = json!({"data": [a["data"]["object"]], "has_more": false});
    let embedding = charge(
        OLD,
        "refunded",
        json!({"amount_refunded": 300, "refunds": list}),
    );
    settles(
        std::slice::from_ref(&embedding),
        "partially_refunded",
        [1000, 300, 0],
    );
    settles(&[total(300)], "partially_refunded", [1000, 300, 0]);
    settles(
        &[a.clone(), b, a, total(500), embedding],
        "partially_refunded",
        [1000, 500, 0],
    );
}

#[test]
fn a_refund_that_fails_and_is_made_again_counts_once_or_raises_a_doubt() {
    let failed = refund("re_1", 700, "failed");
    let items = [
        refund("re_1", 700, "succeeded"),
        failed.clone(),
        refund("re_2", 700, "succeeded"),
    ];
    settles(
        &[&items[..], &[total(700), paid()]].concat(),
        "partially_refunded",
        [1000, 700, 0],
    );
    assert_eq!(
        in_every_order(&[paid(), total(700), failed, total(700)]).doubts,
        [DoubtKind::UnlistedRefunds]
    );
}

#[test]
fn no_more_is_refunded_than_was_captured() {
    let end = in_every_order(&[
        paid(),
        refund("re_1", 700, "succeeded"),
        refund("re_2", 700, "succeeded"),
    ]);
    assert_eq!(
        (end.state.amounts.refunded, end.doubts),
        (1000, vec![DoubtKind::RefundsExceedCapture])
    );
}

#[test]
fn a_disputes_money_follows_its_balance_movements() {
    let opened = dispute("du_1", "needs_response", &[-1000]);
    settles(
        &[
            paid(),
            opened.clone(),
            dispute("du_1", "won", &[-1000, 1000]),
        ],
        "captured",
        [1000, 0, 0],
    );
    settles(
        &[
            paid(),
            opened.clone(),
            dispute("du_1", "lost", &[-1000, 1000]),
        ],
        "captured",
        [1000, 0, 0],
    );
    settles(
        &[paid(), opened, dispute("du_1", "lost", &[-1000, 50])],
        "captured",
        [1000, 0, 950],
    );
    settles(
        &[paid(), dispute("du_1", "warning_needs_response", &[])],
        "captured",
        [1000, 0, 0],
    );

    let converted = dispute_in("eur", "du_1", "needs_response", &[-920]);
    settles(&[paid(), converted.clone()], "captured", [1000, 0, 1000]);
    settles(
        &[
            paid(),
            converted,
            dispute_in("eur", "du_1", "won", &[-920, 920]),
        ],
        "captured",
        [1000, 0, 0],
    );
}

#[test]
fn disputes_have_no_cap() {
    settles(
        &[
            total(1000),
            dispute("du_1", "lost", &[-1000]),
            dispute("du_2", "lost", &[-1000]),
        ],
        "refunded",
        [1000, 1000, 2000],
    );
}

#[test]
fn amounts_are_exact_iso_minor_units() {
    let of = |currency, amount: i64| {
        charge(
            NEW,
            "succeeded",
            json!({"currency": currency, "amount": amount, "amount_captured": amount}),
        )
    };
    let cases = [
        ("jpy", 80, 80),
        ("kwd", 18_600, 18_600),
        ("isk", 500, 5),
        ("mga", 5, 500),
        ("idr", 99_999_999_999, 99_999_999_999),
    ];
    for (currency, sent, booked) in cases {
        settles(&[of(currency, sent)], "captured", [booked, 0, 0]);
    }
    let refused = meanings(STRIPE, of("isk", 550).to_string().as_bytes())
        .remove(0)
        .unwrap_err();
    assert_eq!(
        refused.failure.to_string(),
        "data.object.amount has more decimals than ISK allows"
    );
}

#[test]
fn the_configured_reference_beats_checkouts_own_and_an_unusable_one_is_null() {
    let reference = |events: &[Value]| in_every_order(events).state.reference;
    let tagged = |order: Value| charge(NEW, "succeeded", json!({"metadata": {"order_id": order}}));
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "cart-9"});
    let checkout = event(NEW, "checkout.session.completed", session, json!({}));
    assert_eq!(reference(&[paid(), checkout.clone()]).unwrap(), "cart-9");
    assert_eq!(reference(&[tagged(json!(42)), checkout]).unwrap(), "42");
    for unusable in [
        json!(null),
        json!(""),
        json!("a\0b"),
        json!({}),
        json!("x".repeat(256)),
    ] {
        assert_eq!(reference(&[tagged(unusable)]), None);
    }
}

#[test]
fn a_capture_is_dated_by_an_event_that_reports_it_and_otherwise_by_its_charge() {
    let dated = |kind, previous: Value| {
        let mut event = charge(NEW, kind, json!({"created": 5}));
        event["data"]["previous_attributes"] = previous;
        proofs(STRIPE, event.to_string().as_bytes())[0]
            .facts
            .iter()
            .find_map(|fact| fact.at())
            .unwrap()
            .timestamp()
    };
    assert_eq!(dated("captured", json!(null)), 100);
    assert_eq!(dated("updated", json!({"balance_transaction": null})), 100);
    assert_eq!(dated("updated", json!({"metadata": {}})), 5);
}
