//! Toss's settlement records add up as its documentation says.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::testkit::provider::Dialect;
use crate::testkit::provider::settlement::{Fault, Impossible};
use crate::testkit::provider::stand_ins::common::tests::{Account, items, number, period, text};

const SINCE_THE_START: &str = "startDate=2026-03-01&endDate=2026-06-01";

fn records(account: &Account, query: &str) -> Vec<Value> {
    let page = |number| items(&account.get(&format!("/v1/settlements?{query}&page={number}")));
    let pages = (1..).map(page).take_while(|page| !page.is_empty());
    pages.flatten().collect()
}

fn paid_out(account: &Account) -> Vec<Value> {
    records(account, &format!("{SINCE_THE_START}&dateType=paidOutDate"))
}

#[test]
fn the_records_of_one_paid_out_date_add_up_to_its_deposit() {
    let account = Account::of(Dialect::Toss, &period());
    let mut by_date = BTreeMap::new();
    for record in paid_out(&account) {
        let fee = number(&record["fees"][0]["fee"]);
        assert_eq!(
            fee,
            number(&record["supplyAmount"]) + number(&record["vat"])
        );
        assert_eq!(record["payOutAmount"], number(&record["amount"]) - fee);
        let date = text(&record["paidOutDate"]).to_owned();
        *by_date.entry(date).or_insert(0) += number(&record["payOutAmount"]);
    }

    let payouts = account.books.truth().payouts.into_iter();
    let deposits = payouts.map(|payout| (payout.arrival_date.to_string(), payout.amount));
    assert!(by_date.len() > 30);
    assert_eq!(by_date, deposits.collect());
}

#[test]
fn a_record_has_the_amount_of_its_payment_or_the_negative_of_its_cancel() {
    let account = Account::of(Dialect::Toss, &period());
    let mut cancels = 0;
    for record in paid_out(&account) {
        let payment = account.get(&format!("/v1/payments/{}", text(&record["paymentKey"])));
        let cancel = &record["cancel"];
        if cancel.is_null() {
            assert_eq!(record["amount"], payment["totalAmount"]);
        } else {
            cancels += 1;
            assert!(items(&payment["cancels"]).contains(cancel));
            assert_eq!(record["transactionKey"], cancel["transactionKey"]);
            assert_eq!(record["amount"], -number(&cancel["cancelAmount"]));
        }
    }
    assert!(cancels > 0);
}

#[test]
fn the_default_is_the_day_of_the_sale_in_korea() {
    let account = Account::of(Dialect::Toss, &period());
    let sold = records(&account, SINCE_THE_START);
    assert!(sold.len() < paid_out(&account).len());
    for record in sold {
        assert!(text(&record["approvedAt"]).starts_with(text(&record["soldDate"])));
    }

    assert!(account.refuses("/v1/settlements?startDate=2026-03-01"));
    for more in ["page=0", "size=5001", "dateType=approvedAt"] {
        assert!(account.refuses(&format!("/v1/settlements?{SINCE_THE_START}&{more}")));
    }
}

#[test]
fn no_record_can_have_an_unknown_type() {
    let books = Dialect::Toss.settle(&period().with_faults(&[Fault::UnknownLine]));
    assert_eq!(books.err(), Some(Impossible::Fault(Fault::UnknownLine)));
}
