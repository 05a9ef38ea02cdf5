//! Cases that have misled other receivers, each in every order of its events.

mod events;

use serde_json::{Value, json};

use super::replay::{self, Ending};
use super::translating::{facts_in, meanings};
use crate::domain::payment::doubt::DoubtKind;
use crate::testkit::provider::Dialect;
use crate::testkit::provider::stripe::ApiVersion;
use events::{
    NEW, OLD, charge, checkout, dispute, dispute_settled_in, held, intent, paid, refund,
    refunded_total,
};

const STRIPE: Dialect = Dialect::Stripe(ApiVersion::Basil);

#[track_caller]
fn in_every_order(events: &[Value]) -> Ending {
    replay::in_every_order(STRIPE, events)
}

/// `amounts` are `[captured, refunded, disputed]`.
#[track_caller]
fn assert_settles(events: &[Value], status: &str, amounts: [i64; 3]) {
    replay::assert_settles(STRIPE, events, status, amounts);
}

#[test]
fn content_decides_between_snapshots_of_one_second() {
    let captured = charge(NEW, "captured", json!({}));
    let events = [
        held(NEW),
        captured,
        refunded_total(300),
        refunded_total(500),
    ];
    assert_settles(&events, "partially_refunded", [1000, 500, 0]);
}

#[test]
fn a_decline_never_undoes_another_attempts_success() {
    let other_attempt = json!({"id": "ch_0", "status": "failed", "paid": false});
    let declined = charge(NEW, "failed", other_attempt);
    let failed = intent("payment_failed", "requires_payment_method", 0);

    let events = [declined.clone(), failed, paid(), declined];
    assert_settles(&events, "captured", [1000, 0, 0]);
}

#[test]
fn a_complete_but_unpaid_checkout_is_pending() {
    let unpaid = json!({"status": "complete", "amount_total": 1000, "payment_status": "unpaid"});
    let debit = charge(NEW, "pending", json!({"status": "pending", "paid": false}));

    let events = [
        checkout(unpaid),
        debit,
        intent("processing", "processing", 0),
    ];
    assert_settles(&events, "pending", [0, 0, 0]);
}

/// The intent, once 700 of its 1000 are captured.
fn received_700() -> Value {
    intent("succeeded", "succeeded", 700)
}

/// The charge, once 700 of its 1000 are captured.
fn captured_700(version: &str, news: &str, refunded: i64) -> Value {
    let amounts = json!({"amount_captured": 700, "amount_refunded": refunded});
    charge(version, news, amounts)
}

/// How an old version tells that the other 300 were not captured.
fn released_300() -> Value {
    refund("re_release", 300, "succeeded")
}

#[test]
fn a_partial_capture_is_no_refund_in_any_shape() {
    let capturable = intent("amount_capturable_updated", "requires_capture", 0);
    let new_shape = [capturable, captured_700(NEW, "captured", 0), received_700()];
    assert_settles(&new_shape, "captured", [700, 0, 0]);

    let old_shape = [
        captured_700(OLD, "refunded", 300),
        released_300(),
        received_700(),
    ];
    assert_settles(&old_shape, "captured", [700, 0, 0]);

    let without_captured_amount = json!({"amount_captured": null, "amount_refunded": 300});
    let oldest_charge = charge("2019-05-16", "captured", without_captured_amount);
    let oldest_shape = [oldest_charge, released_300(), received_700()];
    assert_settles(&oldest_shape, "captured", [700, 0, 0]);
}

#[test]
fn a_real_refund_of_just_the_released_amount_still_counts() {
    let old_shape = [
        captured_700(OLD, "refunded", 300),
        released_300(),
        captured_700(OLD, "refunded", 600),
        refund("re_1", 300, "succeeded"),
    ];
    assert_settles(&old_shape, "partially_refunded", [700, 300, 0]);

    let refunded = captured_700(NEW, "refunded", 300);
    let new_shape = [
        captured_700(NEW, "captured", 0),
        refunded.clone(),
        received_700(),
    ];
    assert_settles(&new_shape, "partially_refunded", [700, 300, 0]);

    let alone = in_every_order(&[refunded]);
    assert_eq!(alone.doubts, [DoubtKind::UnprovenRelease]);
}

#[test]
fn a_released_hold_that_comes_as_a_refund_is_a_cancel() {
    let released = json!({
        "captured": false,
        "amount_captured": null,
        "amount_refunded": 1000,
        "refunded": true,
    });
    let events = [
        held(OLD),
        charge(OLD, "refunded", released),
        refund("re_1", 1000, "succeeded"),
    ];
    assert_settles(&events, "canceled", [0, 0, 0]);
}

#[test]
fn a_capture_that_fails_is_reversed_and_a_new_one_booked() {
    let mut events = vec![
        paid(),
        intent("succeeded", "succeeded", 1000),
        charge(NEW, "failed", json!({"status": "failed"})),
    ];
    assert_settles(&events, "failed", [0, 0, 0]);

    events.push(charge(NEW, "succeeded", json!({"id": "ch_2"})));
    assert_settles(&events, "captured", [1000, 0, 0]);
}

#[test]
fn each_refund_counts_once_however_it_is_told() {
    let first = refund("re_a", 300, "pending");
    let second = refund("re_b", 200, "succeeded");
    let list = json!({"data": [first["data"]["object"]], "has_more": false});
    let with_list = charge(
        OLD,
        "refunded",
        json!({"amount_refunded": 300, "refunds": list}),
    );

    assert_settles(
        std::slice::from_ref(&with_list),
        "partially_refunded",
        [1000, 300, 0],
    );
    assert_settles(&[refunded_total(300)], "partially_refunded", [1000, 300, 0]);

    let in_every_way = [first.clone(), second, first, refunded_total(500), with_list];
    assert_settles(&in_every_way, "partially_refunded", [1000, 500, 0]);
}

#[test]
fn a_refund_that_fails_and_is_made_again_counts_once_or_raises_a_doubt() {
    let failed = refund("re_1", 700, "failed");
    let with_each_refund = [
        refund("re_1", 700, "succeeded"),
        failed.clone(),
        refund("re_2", 700, "succeeded"),
        refunded_total(700),
        paid(),
    ];
    assert_settles(&with_each_refund, "partially_refunded", [1000, 700, 0]);

    let with_totals_only = [paid(), refunded_total(700), failed, refunded_total(700)];
    let ending = in_every_order(&with_totals_only);
    assert_eq!(ending.doubts, [DoubtKind::UnlistedRefunds]);
}

#[test]
fn no_more_is_refunded_than_was_captured() {
    let ending = in_every_order(&[
        paid(),
        refund("re_1", 700, "succeeded"),
        refund("re_2", 700, "succeeded"),
    ]);
    assert_eq!(ending.state.amounts.refunded, 1000);
    assert_eq!(ending.doubts, [DoubtKind::RefundsExceedCapture]);
}

#[test]
fn a_disputes_money_follows_its_balance_movements() {
    let opened = dispute("du_1", "needs_response", &[-1000]);
    for (status, returned, still_disputed) in
        [("won", 1000, 0), ("lost", 1000, 0), ("lost", 50, 950)]
    {
        let closed = dispute("du_1", status, &[-1000, returned]);
        let events = [paid(), opened.clone(), closed];
        assert_settles(&events, "captured", [1000, 0, still_disputed]);
    }

    let inquiry = dispute("du_1", "warning_needs_response", &[]);
    assert_settles(&[paid(), inquiry], "captured", [1000, 0, 0]);
}

#[test]
fn a_dispute_that_is_settled_in_another_currency_is_booked_in_the_payments() {
    let opened = dispute_settled_in("eur", "du_1", "needs_response", &[-920]);
    assert_settles(&[paid(), opened.clone()], "captured", [1000, 0, 1000]);

    let won = dispute_settled_in("eur", "du_1", "won", &[-920, 920]);
    assert_settles(&[paid(), opened, won], "captured", [1000, 0, 0]);
}

#[test]
fn disputes_have_no_cap() {
    let events = [
        refunded_total(1000),
        dispute("du_1", "lost", &[-1000]),
        dispute("du_2", "lost", &[-1000]),
    ];
    assert_settles(&events, "refunded", [1000, 1000, 2000]);
}

#[test]
fn amounts_are_exact_iso_minor_units() {
    let sale = |currency, amount: i64| {
        let money = json!({"currency": currency, "amount": amount, "amount_captured": amount});
        charge(NEW, "succeeded", money)
    };
    for (currency, sent, booked) in [
        ("jpy", 80, 80),
        ("kwd", 18_600, 18_600),
        ("isk", 500, 5),
        ("mga", 5, 500),
        ("idr", 99_999_999_999, 99_999_999_999),
    ] {
        assert_settles(&[sale(currency, sent)], "captured", [booked, 0, 0]);
    }

    let too_precise = sale("isk", 550).to_string();
    let refused = meanings(STRIPE, too_precise.as_bytes())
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
    let session = checkout(json!({"client_reference_id": "cart-9"}));

    assert_eq!(reference(&[paid(), session.clone()]).unwrap(), "cart-9");
    assert_eq!(reference(&[tagged(json!(42)), session]).unwrap(), "42");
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
    // The charge was made at 5, and every event at 100.
    let captured_at = |news, previous_attributes: Value| {
        let mut event = charge(NEW, news, json!({"created": 5}));
        event["data"]["previous_attributes"] = previous_attributes;

        let event_facts = facts_in(STRIPE, event.to_string().as_bytes()).remove(0);
        let at = event_facts.facts.iter().find_map(|fact| fact.at());
        at.unwrap().timestamp()
    };
    assert_eq!(captured_at("captured", json!(null)), 100);
    assert_eq!(
        captured_at("updated", json!({"balance_transaction": null})),
        100
    );
    assert_eq!(captured_at("updated", json!({"metadata": {}})), 5);
}
