//! Razorpay's settlements add up as its documentation says.

use std::collections::HashSet;

use serde_json::Value;

use crate::testkit::provider::Dialect;
use crate::testkit::provider::stand_ins::common::tests::{Account, items, number, period, text};

const RECON: &str = "/v1/settlements/recon/combined";

/// Reads until a page is not full. The target's query is open for more.
fn read_all(account: &Account, target: &str) -> Vec<Value> {
    let mut all = Vec::new();
    loop {
        let page = account.get(&format!("{target}count=20&skip={}", all.len()));
        all.extend(items(&page["items"]));
        if page["count"] != 20 {
            return all;
        }
    }
}

fn rows(account: &Account) -> Vec<Value> {
    let of_month = |month| read_all(account, &format!("{RECON}?year=2026&month={month:02}&"));
    (3..=5).flat_map(of_month).collect()
}

fn net(row: &Value) -> i64 {
    number(&row["credit"]) - number(&row["debit"])
}

#[test]
fn a_settlement_equals_its_rows() {
    let account = Account::of(Dialect::Razorpay, &period());
    let rows = rows(&account);
    let settlements = read_all(&account, "/v1/settlements?");
    assert_eq!(settlements.len(), account.books.truth().payouts.len());
    for settlement in &settlements {
        let is_its_own = |row: &&Value| row["settlement_id"] == settlement["id"];
        let total: i64 = rows.iter().filter(is_its_own).map(net).sum();
        assert_eq!(settlement["amount"], total);
    }

    let types: HashSet<_> = rows.iter().map(|row| text(&row["type"])).collect();
    assert_eq!(
        types,
        ["payment", "refund", "transfer", "adjustment"].into()
    );
    let ids: HashSet<_> = rows.iter().map(|row| &row["entity_id"]).collect();
    assert_eq!(ids.len(), rows.len());
}

#[test]
fn a_fee_includes_its_tax_in_the_row_and_in_the_payment() {
    let account = Account::of(Dialect::Razorpay, &period());
    let (mut fees, mut taxes) = (0, 0);
    for row in rows(&account).iter().filter(|row| row["type"] == "payment") {
        assert_eq!(net(row), number(&row["amount"]) - number(&row["fee"]));
        assert!(row["payment_id"].is_null());
        let payment = account.get(&format!("/v1/payments/{}", text(&row["entity_id"])));
        for field in ["amount", "fee", "tax", "order_id"] {
            assert_eq!(payment[field], row[field]);
        }
        fees += number(&row["fee"]);
        taxes += number(&row["tax"]);
    }

    let truth = account.books.truth();
    assert!(taxes > 0);
    assert_eq!(truth.balance("fees", "INR"), fees - taxes);
    assert_eq!(truth.balance("fee_tax", "INR"), taxes);
}

#[test]
fn the_days_of_a_month_have_its_rows() {
    let account = Account::of(Dialect::Razorpay, &period());
    let april = format!("{RECON}?year=2026&month=04&");
    let of_day = |day| read_all(&account, &format!("{april}day={day}&"));
    let by_day: Vec<_> = (1..=30).flat_map(of_day).collect();
    assert!(!by_day.is_empty());
    assert_eq!(by_day, read_all(&account, &april));

    for query in [
        "year=2026",
        "year=26&month=04",
        "year=2026&month=13",
        "year=2026&month=04&count=1001",
    ] {
        assert!(account.refuses(&format!("{RECON}?{query}")), "{query}");
    }
}

#[test]
fn a_settlement_has_its_reference_and_its_webhook_once_it_is_processed() {
    let books = Dialect::Razorpay.settle(&period()).unwrap();
    let payout = &books.payouts()[3];
    let path = format!("/v1/settlements/{}", payout.id);

    let before = Account::with_books(Dialect::Razorpay, books.at(payout.paid_at - 1));
    assert_eq!(before.get(&path)["status"], "created");
    assert!(before.get(&path)["utr"].is_null());

    let after = Account::with_books(Dialect::Razorpay, books.at(payout.paid_at));
    let event = after.webhooks().pop().unwrap();
    assert_eq!(event["payload"]["settlement"]["entity"], after.get(&path));
    assert_eq!(
        after.get(&path)["utr"].as_str(),
        payout.bank_reference.as_deref()
    );
}
