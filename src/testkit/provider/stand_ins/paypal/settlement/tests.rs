//! PayPal's search and its balances add up as its documentation says.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::testkit::provider::Dialect;
use crate::testkit::provider::settlement::{Fault, PayoutStatus, Period};
use crate::testkit::provider::stand_ins::common::tests::{
    Account, START, items, minor_units, number, period, text,
};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::story::DAY_SECONDS;

fn search(from: i64, until: i64) -> String {
    let span = format!("start_date={}&end_date={}", utc(from), utc(until));
    format!("/v1/reporting/transactions?{span}&page_size=500")
}

/// The rows from `from` on, read in spans of 31 days and page by page.
fn rows_since(account: &Account, from: i64) -> Vec<Value> {
    let span = 31 * DAY_SECONDS;
    let mut rows = Vec::new();
    for start in (from..account.books.now()).step_by(span as usize) {
        for page in 1.. {
            let answer = account.get(&format!("{}&page={page}", search(start, start + span - 1)));
            let details = items(&answer["transaction_details"]);
            rows.extend(details.iter().map(|row| row["transaction_info"].clone()));
            if page >= number(&answer["total_pages"]) {
                break;
            }
        }
    }
    rows
}

fn amount(money: &Value) -> i64 {
    match money["value"].as_str() {
        Some(value) => minor_units(value, text(&money["currency_code"])),
        None => 0,
    }
}

fn net_in(rows: &[Value], currency: &str) -> i64 {
    let is_in_currency = |row: &&Value| row["transaction_amount"]["currency_code"] == currency;
    let net = |row: &Value| amount(&row["transaction_amount"]) + amount(&row["fee_amount"]);
    rows.iter().filter(is_in_currency).map(net).sum()
}

fn balance(account: &Account, at: i64, currency: &str) -> Value {
    let query = format!("as_of_time={}&currency_code={currency}", utc(at));
    account.get(&format!("/v1/reporting/balances?{query}"))["balances"][0].clone()
}

fn available(account: &Account, at: i64, currency: &str) -> i64 {
    amount(&balance(account, at, currency)["available_balance"])
}

fn with_code<'a>(rows: &'a [Value], code: &'a str) -> impl Iterator<Item = &'a Value> {
    let has_code = move |row: &&Value| text(&row["transaction_event_code"]).starts_with(code);
    rows.iter().filter(has_code)
}

#[test]
fn the_rows_lead_from_the_balance_at_the_start_to_the_last_one() {
    let account = Account::of(Dialect::PayPal, &period());
    let rows = rows_since(&account, START);
    let truth = account.books.truth();
    let now = account.books.now();
    assert_ne!(available(&account, START - 1, "USD"), 0);
    for currency in ["USD", "EUR", "GBP", "JPY"] {
        let closing = available(&account, START - 1, currency) + net_in(&rows, currency);
        assert_eq!(closing, available(&account, now, currency));
        assert_eq!(closing, truth.balance("provider_funds", currency));
    }

    let dollars = balance(&account, now, "USD");
    let withheld = amount(&dollars["withheld_balance"]);
    assert_eq!(withheld, truth.balance("reserve", "USD"));
    let total = amount(&dollars["total_balance"]);
    assert_eq!(total, withheld + available(&account, now, "USD"));
}

#[test]
fn a_foreign_sale_pays_its_fee_and_then_its_net_is_exchanged() {
    let account = Account::of(Dialect::PayPal, &period());
    let rows = rows_since(&account, START);
    let is_in_yen = |row: &&Value| row["transaction_amount"]["currency_code"] == "JPY";
    let sale = with_code(&rows, "T0006").find(is_in_yen).unwrap();
    assert!(amount(&sale["fee_amount"]) < 0);

    let is_of_sale = |row: &&Value| row["paypal_reference_id"] == sale["transaction_id"];
    let sides: Vec<_> = with_code(&rows, "T0200").filter(is_of_sale).collect();
    assert_eq!(sides[0]["transaction_id"], sides[1]["transaction_id"]);
    assert_eq!(net_in(&[sale.clone(), sides[0].clone()], "JPY"), 0);
    assert!(net_in(&[sides[1].clone()], "USD") > 0);
}

#[test]
fn the_withdrawals_are_the_true_payouts_and_one_is_reversed() {
    let account = Account::of(Dialect::PayPal, &period());
    let rows = rows_since(&account, START);
    let payouts = account.books.truth().payouts;
    assert_eq!(with_code(&rows, "T04").count(), payouts.len());
    for (row, payout) in with_code(&rows, "T04").zip(&payouts) {
        assert_eq!(row["transaction_id"], payout.id);
        assert_eq!(amount(&row["transaction_amount"]), -payout.amount);
        assert_eq!(payout.lines_net, None);
    }

    let failed = payouts
        .iter()
        .find(|one| one.status == PayoutStatus::Failed);
    let reversal = with_code(&rows, "T1101").next().unwrap();
    assert_eq!(reversal["paypal_reference_id"], failed.unwrap().id);
}

#[test]
fn a_payments_rows_have_the_ids_and_amounts_of_its_webhooks() {
    let account = Account::of(Dialect::PayPal, &period());
    let mut told = HashMap::new();
    for webhook in account.webhooks() {
        let resource = &webhook["resource"];
        told.insert(resource["id"].to_string(), resource.clone());
    }

    let rows = rows_since(&account, START);
    for code in ["T0006", "T1106", "T1107", "T1201"] {
        assert_ne!(with_code(&rows, code).count(), 0, "{code}");
        for row in with_code(&rows, code) {
            let resource = &told[&row["transaction_id"].to_string()];
            assert_eq!(resource["status"], "COMPLETED");
            let moved = amount(&row["transaction_amount"]).abs();
            assert_eq!(moved, amount(&resource["amount"]).abs());
            let fee = &resource["seller_receivable_breakdown"]["paypal_fee"];
            assert_eq!(amount(fee), -amount(&row["fee_amount"]));
        }
    }
}

#[test]
fn a_row_shows_three_hours_late() {
    let books = Dialect::PayPal.settle(&period()).unwrap();
    let withdrawal = &books.payouts()[5];
    let made_at = withdrawal.key.created_at;
    for (seconds_later, is_shown) in [(3 * 3600 - 1, false), (3 * 3600, true)] {
        let account = Account::with_books(Dialect::PayPal, books.at(made_at + seconds_later));
        let answer = account.get(&search(made_at, made_at));
        assert_eq!(answer.to_string().contains(&withdrawal.id), is_shown);
        let payouts = account.books.truth().payouts;
        assert_eq!(payouts.iter().any(|one| one.id == withdrawal.id), is_shown);
    }
}

#[test]
fn rows_that_leave_the_balance_alone_show_only_on_request_and_repeat_an_id() {
    let account = Account::of(Dialect::PayPal, &period());
    let month = search(START, START + 31 * DAY_SECONDS);
    let count = |target: &str| number(&account.get(target)["total_items"]);
    let all = format!("{month}&balance_affecting_records_only=N");
    assert!(count(&all) > count(&month));

    let rows = rows_since(&account, START);
    let ids: HashSet<_> = rows.iter().map(|row| &row["transaction_id"]).collect();
    assert!(ids.len() < rows.len());
}

#[test]
fn a_missing_row_is_in_the_balance() {
    let faulty = period().with_faults(&[Fault::MissingLine]);
    let account = Account::of(Dialect::PayPal, &faulty);
    let listed = net_in(&rows_since(&account, START - 9 * DAY_SECONDS), "USD");
    let held = available(&account, account.books.now(), "USD");
    assert_eq!(
        held - listed,
        account.books.planted(Fault::MissingLine).amount
    );
}

#[test]
fn a_search_that_is_too_long_too_old_or_too_large_is_refused() {
    let end = START + 10 * DAY_SECONDS;
    let busy = Period::plain(1, START, end, 10_500, "USD");
    let account = Account::of(Dialect::PayPal, &period());
    let books = Dialect::PayPal.settle(&busy).unwrap();
    account.api.record_lines(&books, Dialect::PayPal);

    assert_eq!(
        account.ask(&search(START, end)).1["name"],
        "RESULTSET_TOO_LARGE"
    );
    assert!(!account.refuses(&search(START, START + DAY_SECONDS)));
    assert!(account.refuses(&search(end, end + 31 * DAY_SECONDS + 1)));
    let long_ago = START - 4 * 365 * DAY_SECONDS;
    assert!(account.refuses(&search(long_ago, long_ago + DAY_SECONDS)));
}
