//! Adyen's reports add up as its documentation says.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::row::local_time;
use super::{AdyenSettling, LargeReport};
use crate::testkit::provider::Dialect;
use crate::testkit::provider::settlement::Fault;
use crate::testkit::provider::stand_ins::common::tests::{
    Account, CsvRow, START, csv_rows, items, minor_units, number, period, text,
};
use crate::testkit::provider::stand_ins::common::{ApiRequest, Query, RecordStore};
use crate::testkit::provider::stand_ins::interface::Settling;

const ADYEN: Dialect = Dialect::Adyen {
    automatic_capture: false,
};
const FEES: [&str; 4] = ["Commission", "Markup", "Scheme Fees", "Interchange"];

fn reports(account: &Account) -> Vec<Vec<CsvRow>> {
    let reports = ADYEN.reports_of(&account.books);
    reports.iter().map(|one| csv_rows(&one.text)).collect()
}

fn in_net_currency(row: &CsvRow, column: &str) -> i64 {
    minor_units(&row[&format!("{column} (NC)")], &row["Net Currency"])
}

fn net(row: &CsvRow) -> i64 {
    in_net_currency(row, "Net Credit") - in_net_currency(row, "Net Debit")
}

fn fee(row: &CsvRow) -> i64 {
    FEES.iter().map(|fee| in_net_currency(row, fee)).sum()
}

fn gross(row: &CsvRow, currency: &str) -> i64 {
    minor_units(&row["Gross Credit (GC)"], currency)
        - minor_units(&row["Gross Debit (GC)"], currency)
}

fn net_in(rows: &[CsvRow], currency: &str) -> i64 {
    let in_currency = rows.iter().filter(|row| row["Net Currency"] == currency);
    in_currency.map(net).sum()
}

#[test]
fn each_batch_adds_up_to_zero_and_its_payouts_are_the_true_ones() {
    let account = Account::of(ADYEN, &period());
    let reports = reports(&account);
    for rows in &reports {
        assert_eq!((net_in(rows, "EUR"), net_in(rows, "GBP")), (0, 0));
    }

    let rows = reports.concat();
    let payouts = rows.iter().filter(|row| row["Type"] == "MerchantPayout");
    let paid: Vec<_> = payouts.map(|row| -net(row)).collect();
    let truth = account.books.truth();
    let true_amounts: Vec<_> = truth.payouts.iter().map(|one| one.amount).collect();
    assert_eq!(paid, true_amounts);
    assert!(paid.iter().all(|amount| *amount > 0));
}

#[test]
fn a_net_is_the_gross_at_its_rate_less_the_fees() {
    let rows = reports(&Account::of(ADYEN, &period())).concat();
    let mut seen = HashSet::new();
    for row in rows.iter().filter(|row| !row["Psp Reference"].is_empty()) {
        let rate: f64 = row["Exchange Rate"].parse().unwrap();
        let converted = gross(row, "EUR") as f64 * rate;
        assert!((converted - (net(row) + fee(row)) as f64).abs() < 0.501);
        if row["Type"] == "Chargeback" {
            assert_eq!(row["Commission (NC)"], "7.5");
        }
        seen.extend([&row["Type"], &row["Gross Currency"], &row["TimeZone"]].map(String::as_str));
    }
    for wanted in ["Chargeback", "RefundedReversed", "JPY", "CET", "CEST"] {
        assert!(seen.contains(wanted), "{wanted}");
    }
}

#[test]
fn a_negative_batch_has_no_payout_and_the_next_one_takes_its_deficit() {
    let reports = reports(&Account::of(ADYEN, &period()));
    let of_type = |rows: &[CsvRow], wanted: &str| -> Vec<i64> {
        let found = rows.iter().filter(|row| row["Type"] == wanted);
        let in_euros = found.filter(|row| row["Net Currency"] == "EUR");
        in_euros.map(net).collect()
    };

    let mut deficits = 0;
    for pair in reports.windows(2) {
        let transfers = of_type(&pair[0], "Balancetransfer");
        if let Some(deficit) = transfers.into_iter().find(|net| *net > 0) {
            deficits += 1;
            assert!(of_type(&pair[0], "MerchantPayout").is_empty());
            assert!(of_type(&pair[1], "Balancetransfer").contains(&-deficit));
        }
    }
    assert!(deficits > 0);
}

#[test]
fn two_fee_rows_are_identical_and_the_deposit_moves_both_ways() {
    let account = Account::of(ADYEN, &period());
    let rows = reports(&account).concat();
    let fees: Vec<_> = rows.iter().filter(|row| row["Type"] == "Fee").collect();
    assert_eq!(fees[0], fees[1]);

    let corrections = rows.iter().filter(|row| row["Type"] == "DepositCorrection");
    let nets: Vec<_> = corrections.map(net).collect();
    assert!(nets.iter().any(|net| *net > 0));
    let reserve = account.books.truth().balance("reserve", "EUR");
    assert_eq!(-nets.iter().sum::<i64>(), reserve);
}

#[test]
fn the_webhooks_name_each_report_and_each_modification() {
    let account = Account::of(ADYEN, &period());
    let mut told = HashMap::new();
    for webhook in account.webhooks() {
        for entry in items(&webhook["notificationItems"]) {
            let item = entry["NotificationRequestItem"].clone();
            told.insert(text(&item["pspReference"]).to_owned(), item);
        }
    }

    for report in ADYEN.reports_of(&account.books) {
        assert_eq!(told[&report.file_name]["eventCode"], "REPORT_AVAILABLE");
        let rows = csv_rows(&report.text);
        for row in rows.iter().filter(|row| !row["Psp Reference"].is_empty()) {
            let item = &told[&row["Modification Reference"]];
            assert_eq!(item["originalReference"], row["Psp Reference"]);
            let amount = gross(row, &row["Gross Currency"]).abs();
            assert_eq!(number(&item["amount"]["value"]), amount);
        }
    }
}

#[test]
fn a_report_is_served_under_its_merchant_account_and_its_name() {
    let books = ADYEN.settle(&period()).unwrap();
    let report = ADYEN.reports_of(&books).swap_remove(2);
    let download = |account, file_name| {
        AdyenSettling.download(&ApiRequest {
            route: &["reports", "download", "MerchantAccount", account, file_name],
            query: Query(&[]),
            body: &Value::Null,
            records: &RecordStore::new(1),
            books: Some(&books),
        })
    };
    assert_eq!(
        download("TestShopECOM", &report.file_name),
        Some(report.text)
    );
    assert_eq!(download("OtherShop", &report.file_name), None);
    assert_eq!(
        download("TestShopECOM", "settlement_detail_report_batch_0.csv"),
        None
    );
}

#[test]
fn a_missing_row_leaves_its_batch_short_by_its_net() {
    let account = Account::of(ADYEN, &period().with_faults(&[Fault::MissingLine]));
    let rows = reports(&account).concat();
    let planted = account.books.planted(Fault::MissingLine);
    assert_eq!(net_in(&rows, "EUR"), -planted.amount);
}

#[test]
fn summer_time_begins_on_the_last_sunday_of_march() {
    let change = 1_774_746_000;
    assert_eq!(
        local_time(change - 1).0.to_rfc3339(),
        "2026-03-29T01:59:59+01:00"
    );
    assert_eq!(
        local_time(change).0.to_rfc3339(),
        "2026-03-29T03:00:00+02:00"
    );
}

#[test]
fn a_large_report_pays_out_its_captures() {
    let report = LargeReport {
        batch_number: 3,
        closed_at: START,
        captures: 500,
    };
    let mut file = Vec::new();
    let paid_out = report.write_to(&mut file).unwrap();

    let rows = csv_rows(&String::from_utf8(file).unwrap());
    let references: HashSet<_> = rows.iter().map(|row| &row["Psp Reference"]).collect();
    assert_eq!((rows.len(), references.len()), (501, 501));
    assert_eq!(net(&rows[500]), -paid_out);
    assert_eq!(net_in(&rows, "EUR"), 0);
    assert_eq!(gross(&rows[9], "EUR"), net(&rows[9]) + fee(&rows[9]));
}
