//! Paddle's totals and reports add up as its documentation says.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::testkit::provider::Dialect;
use crate::testkit::provider::stand_ins::common::tests::{
    Account, CsvRow, START, csv_rows, items, minor_units, period, text,
};
use crate::testkit::provider::stand_ins::common::utc;
use crate::testkit::provider::story::DAY_SECONDS;

const DEDUCTIONS: [&str; 6] = [
    "tax",
    "paddle_fee",
    "retained_fee",
    "fx_fee",
    "fx_fee_precision_adjustment",
    "chargeback_fee",
];

fn cell(row: &CsvRow, column: &str) -> i64 {
    minor_units(&row[&format!("{column}_in_balance_currency")], "USD")
}

/// Null is 0.
fn amount(value: &Value) -> i64 {
    value.as_str().map_or(0, |text| text.parse().unwrap())
}

fn all_rows(account: &Account) -> Vec<CsvRow> {
    let reports = Dialect::Paddle.reports_of(&account.books);
    reports.iter().flat_map(|one| csv_rows(&one.text)).collect()
}

/// Each entity as its last webhook has it, by its ID.
fn entities(account: &Account) -> HashMap<String, Value> {
    let entities = account
        .webhooks()
        .into_iter()
        .map(|mut event| event["data"].take());
    let by_id = entities.map(|entity| (text(&entity["id"]).to_owned(), entity));
    by_id.collect()
}

#[test]
fn a_report_adds_up_to_the_payout_with_its_remittance_reference() {
    let account = Account::of(Dialect::Paddle, &period());
    let rows = all_rows(&account);
    for row in &rows {
        let deducted: i64 = DEDUCTIONS.iter().map(|column| cell(row, column)).sum();
        let movement = cell(row, "total_gross") - deducted + cell(row, "payout_rebates_and_fees");
        assert_eq!(movement, cell(row, "balance_movement"));
    }

    let mut statuses = Vec::new();
    for event in account.webhooks() {
        let payout = &event["data"];
        let Some(reference) = payout["remittance_reference"].as_str() else {
            continue;
        };
        let own_rows = rows
            .iter()
            .filter(|row| row["remittance_reference"] == reference);
        let total: i64 = own_rows.map(|row| cell(row, "balance_movement")).sum();
        assert_eq!(total, amount(&payout["amount"]));
        statuses.push(text(&payout["status"]).to_owned());
    }
    assert_eq!(statuses, ["unpaid", "paid", "unpaid", "paid", "unpaid"]);
}

#[test]
fn a_row_has_the_payout_totals_of_its_transaction_or_adjustment() {
    let account = Account::of(Dialect::Paddle, &period());
    let entities = entities(&account);
    let rows = all_rows(&account);
    let mut types = HashSet::new();
    for row in rows.iter().filter(|row| !row["transaction_id"].is_empty()) {
        let holder = match row["adjustment_id"].as_str() {
            "" => &entities[&row["transaction_id"]]["details"],
            adjustment_id => &entities[adjustment_id],
        };
        let paid = minor_units(
            &row["total_gross_in_transaction_currency"],
            &row["transaction_currency_code"],
        );
        assert_eq!(amount(&holder["totals"]["total"]), paid.abs());

        let totals = &holder["payout_totals"];
        let earnings = amount(&totals["earnings"]);
        let deducted = amount(&totals["tax"]) + amount(&totals["fee"]);
        assert_eq!(earnings, amount(&totals["total"]) - deducted);
        let kept = amount(&totals["retained_fee"]) + amount(&totals["chargeback_fee"]["amount"]);
        assert_eq!(
            earnings * paid.signum() - kept,
            cell(row, "balance_movement")
        );
        types.insert(&row["balance_movement_type"]);
    }
    assert_eq!(types.len(), 4, "{types:?}");
}

#[test]
fn a_rejected_refund_has_totals_and_moves_nothing() {
    let account = Account::of(Dialect::Paddle, &period());
    let entities = entities(&account);
    let rejected = entities.values().find(|one| one["status"] == "rejected");
    let rejected = rejected.unwrap();
    assert!(amount(&rejected["payout_totals"]["earnings"]) > 0);
    let rows = all_rows(&account);
    assert!(
        rows.iter()
            .all(|row| rejected["id"] != row["adjustment_id"])
    );
}

#[test]
fn the_fee_is_known_once_a_transaction_is_completed_and_the_list_has_it() {
    let account = Account::of(Dialect::Paddle, &period());
    let webhooks = account.webhooks();
    let paid = webhooks
        .iter()
        .find(|one| one["event_type"] == "transaction.paid");
    assert!(paid.unwrap()["data"]["details"]["totals"]["fee"].is_null());

    let (from, until) = (utc(START), utc(START + 7 * DAY_SECONDS));
    let span = format!("billed_at[GTE]={from}&billed_at[LT]={until}");
    let listed = items(&account.get(&format!("/transactions?status=completed&{span}"))["data"]);
    assert!(!listed.is_empty());
    let entities = entities(&account);
    for transaction in listed {
        assert!((&*from..&*until).contains(&text(&transaction["billed_at"])));
        assert!(amount(&transaction["details"]["totals"]["fee"]) > 0);
        assert_eq!(transaction, entities[text(&transaction["id"])]);
    }
}
