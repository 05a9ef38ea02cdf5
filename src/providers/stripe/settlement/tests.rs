//! Stripe's lines and balance, on the cases that are easy to get wrong.

use serde_json::{Value, json};

use super::StripeSettlement;
use crate::domain::Timestamp;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::Members;
use crate::providers::json::Object;
use crate::providers::settlement::Settlement;

fn facts_of(page: &Value) -> SettlementFacts {
    let json = page.to_string();
    let mut facts = SettlementFacts::of_page(Timestamp::UNIX_EPOCH);
    let page = Object::parse(json.as_bytes()).unwrap();
    StripeSettlement.translate(&page, &mut facts).unwrap();
    facts
}

/// A balance transaction in dollars with no fee, and `changes`.
fn transaction(category: &str, kind: &str, amount: i64, changes: Value) -> Value {
    let mut object = json!({
        "id": format!("txn_{kind}"), "reporting_category": category, "type": kind,
        "created": 1_767_225_600, "currency": "usd", "amount": amount, "fee": 0, "net": amount,
    });
    for (name, value) in changes.as_object().unwrap() {
        object[name] = value.clone();
    }
    object
}

fn line_of(object: Value) -> Line {
    let mut facts = facts_of(&json!({ "balance_transactions": [object] }));
    assert_eq!(facts.unreadable, []);
    facts.lines.remove(0)
}

fn charge(currency: &str, amount: i64, captured: i64) -> Value {
    json!({
        "id": "ch_1", "object": "charge", "payment_intent": "pi_1", "currency": currency,
        "amount": amount, "amount_captured": captured,
    })
}

#[test]
fn a_yen_charge_settles_at_its_amount_whatever_the_rate_looks_like() {
    let line = line_of(transaction(
        "charge",
        "charge",
        6_700,
        json!({ "exchange_rate": 0.67, "source": charge("jpy", 10_000, 10_000) }),
    ));

    assert_eq!((line.kind, line.gross), (LineKind::Capture, 6_700));
    assert_eq!(line.original(), Some((10_000, "JPY".parse().unwrap())));
    assert_eq!(line.payment_id.as_deref(), Some("pi_1"));
}

#[test]
fn a_converted_partial_capture_has_the_amount_that_its_line_is_for() {
    let original_of = |settled| {
        let changes = json!({ "exchange_rate": 1.1, "source": charge("eur", 10_000, 4_000) });
        line_of(transaction("charge", "charge", settled, changes)).original_amount
    };

    assert_eq!(original_of(4_400), Some(4_000));
    assert_eq!(original_of(11_000), Some(10_000));
}

#[test]
fn taxes_are_taken_out_of_the_fee() {
    let details = json!([
        { "type": "stripe_fee", "amount": 59 }, { "type": "application_fee", "amount": 100 },
        { "type": "tax", "amount": 11 }, { "type": "withheld_tax", "amount": 30 },
    ]);
    let changes = json!({ "fee": 200, "net": 800, "fee_details": details, "source": charge("usd", 1000, 1000) });

    let line = line_of(transaction("charge", "charge", 1000, changes));

    assert_eq!((line.fee, line.fee_tax, line.tax_withheld), (159, 11, 30));
    assert_eq!(line.unexplained(), 0);
}

#[test]
fn a_cost_of_its_own_is_a_fee_and_no_gross() {
    let fee = line_of(transaction("fee", "stripe_fee", -200, json!({})));
    let tax = line_of(transaction("tax", "tax_fee", -38, json!({})));

    assert_eq!((fee.gross, fee.fee, fee.net), (0, 200, -200));
    assert_eq!((tax.gross, tax.fee, tax.fee_tax), (0, 0, 38));
}

#[test]
fn a_minimum_balance_is_held_and_costs_nothing() {
    for (kind, amount) in [
        ("payout_minimum_balance_hold", -10_000),
        ("payout_minimum_balance_release", 10_000),
    ] {
        let line = line_of(transaction(kind, kind, amount, json!({})));
        assert_eq!(
            (line.kind, line.gross, line.fee),
            (LineKind::Reserve, amount, 0)
        );
    }
}

#[test]
fn a_payout_of_900_is_the_net_of_a_sale_of_1000_and_a_minimum_balance_of_100() {
    let hold = "payout_minimum_balance_hold";
    let page = json!({ "of_payout": "po_1", "balance_transactions": [
        transaction("charge", "charge", 1000, json!({ "source": charge("usd", 1000, 1000) })),
        transaction(hold, hold, -100, json!({})),
        transaction("payout", "payout", -900, json!({ "source": "po_1" })),
    ]});

    let lines = facts_of(&page).lines;

    let members = lines.iter().filter(|line| line.payout_id.is_some());
    assert_eq!(members.map(|line| line.net).sum::<i64>(), 900);
}

#[test]
fn a_share_of_a_platforms_sale_is_no_capture() {
    let mut source = charge("usd", 900, 900);
    source["source_transfer"] = json!("tr_1");

    let line = line_of(transaction(
        "charge",
        "payment",
        900,
        json!({ "source": source }),
    ));

    assert_eq!((line.kind, line.payment_id), (LineKind::Transfer, None));
}

#[test]
fn what_is_not_understood_is_never_skipped() {
    let page = json!({ "balance_transactions": [
        transaction("other_adjustment", "moon_levy", -700, json!({})),
        transaction("charge", "charge", 500, json!({ "source": null })),
        transaction("refund", "refund", -1, json!({ "fee": null })),
    ]});

    let facts = facts_of(&page);

    let kinds: Vec<_> = facts
        .lines
        .iter()
        .map(|line| (line.kind, line.net))
        .collect();
    assert_eq!(kinds, [(LineKind::Unknown, -700), (LineKind::Unknown, 500)]);
    assert_eq!(facts.unreadable[0].id, "txn_refund");
    assert!(facts.unreadable[0].cause.contains("fee is missing"));
}

#[test]
fn a_payout_is_no_member_of_itself_but_an_earlier_one_is() {
    let page = json!({ "of_payout": "po_2", "balance_transactions": [
        transaction("payout", "payout", -900, json!({ "source": { "id": "po_2" } })),
        transaction("payout_reversal", "payout_failure", 900, json!({ "source": "po_1" })),
    ]});

    let lines = facts_of(&page).lines;

    let links = |line: &Line| (line.about_payout.clone().unwrap(), line.payout_id.clone());
    assert_eq!(links(&lines[0]), ("po_2".to_owned(), None));
    assert_eq!(
        links(&lines[1]),
        ("po_1".to_owned(), Some("po_2".to_owned()))
    );
}

#[test]
fn only_an_automatic_payout_has_lines_to_ask_for() {
    let members_of = |automatic: bool, reconciliation: &str| {
        let payout = json!({
            "id": "po_1", "status": "paid", "currency": "usd", "amount": 900, "created": 1,
            "arrival_date": 86_400, "automatic": automatic, "reconciliation_status": reconciliation,
        });
        facts_of(&json!({ "payouts": [payout] })).payouts[0].members
    };

    assert_eq!(members_of(false, "not_applicable"), Members::None);
    assert_eq!(members_of(true, "in_progress"), Members::NotYet);
    assert_eq!(members_of(true, "completed"), Members::Listed);
}

#[test]
fn the_balance_of_a_moment_ago_leaves_out_the_newer_lines() {
    let page = json!({
        "at": "2026-01-01T00:00:00Z",
        "balance": {
            "available": [{ "currency": "usd", "amount": -50 }, { "currency": "isk", "amount": 500 }],
            "pending": [{ "currency": "usd", "amount": 3000 }],
            "connect_reserved": [{ "currency": "usd", "amount": 77 }],
        },
        "newer_lines": [{ "id": "txn_1", "currency": "usd", "net": 1912 }],
    });

    let amounts = facts_of(&page).balance.unwrap().amounts;

    assert_eq!(json!(amounts), json!({ "ISK": 5, "USD": 1038 }));
}
