//! Square's payouts add up as its documentation says.

use std::collections::HashSet;

use serde_json::Value;

use crate::testkit::provider::Dialect;
use crate::testkit::provider::settlement::Fault;
use crate::testkit::provider::stand_ins::common::tests::{Account, items, number, period, text};

/// Reads all pages. The target has a query.
fn read_all(account: &Account, target: &str, list: &str) -> Vec<Value> {
    let mut page = account.get(target);
    let mut all = items(&page[list]);
    while let Some(cursor) = page["cursor"].as_str() {
        page = account.get(&format!("{target}&cursor={cursor}"));
        all.extend(items(&page[list]));
    }
    all
}

fn payouts(account: &Account) -> Vec<Value> {
    let mut all = Vec::new();
    for location in items(&account.get("/v2/locations")["locations"]) {
        let target = format!("/v2/payouts?limit=7&location_id={}", text(&location["id"]));
        all.extend(read_all(account, &target, "payouts"));
    }
    all
}

fn entries(account: &Account, payout_id: &str) -> Vec<Value> {
    let target = format!("/v2/payouts/{payout_id}/payout-entries?limit=2");
    read_all(account, &target, "payout_entries")
}

fn all_entries(account: &Account) -> Vec<Value> {
    let of_payout = |payout: &Value| entries(account, text(&payout["id"]));
    payouts(account).iter().flat_map(of_payout).collect()
}

fn amount(object: &Value, field: &str) -> i64 {
    number(&object[field]["amount"])
}

fn net_of(entries: &[Value]) -> i64 {
    let nets = entries.iter().map(|one| amount(one, "net_amount_money"));
    nets.sum()
}

#[test]
fn a_batch_equals_its_entries_and_a_simple_payout_has_none() {
    let account = Account::of(Dialect::Square, &period());
    let payouts = payouts(&account);
    assert_eq!(payouts.len(), account.books.truth().payouts.len());
    assert!(payouts.iter().any(|one| amount(one, "amount_money") < 0));

    let mut ids = HashSet::new();
    for payout in &payouts {
        let entries = entries(&account, text(&payout["id"]));
        if payout["type"] == "SIMPLE" {
            assert!(entries.is_empty());
        } else {
            assert_eq!(net_of(&entries), amount(payout, "amount_money"));
        }
        for entry in entries {
            let net = amount(&entry, "gross_amount_money") - amount(&entry, "fee_amount_money");
            assert_eq!(net, amount(&entry, "net_amount_money"));
            assert!(ids.insert(entry["id"].clone()));
        }
    }
}

#[test]
fn a_simple_payout_and_a_returned_one_are_entries_of_later_batches() {
    let account = Account::of(Dialect::Square, &period());
    let payouts = payouts(&account);
    let entries = all_entries(&account);
    let net_of_type = |wanted: &str| {
        let entry = entries.iter().find(|entry| entry["type"] == wanted);
        amount(entry.unwrap(), "net_amount_money")
    };

    let simple = payouts.iter().find(|one| one["type"] == "SIMPLE").unwrap();
    assert_eq!(
        net_of_type("MONEY_TRANSFER"),
        -amount(simple, "amount_money")
    );
    let fee = amount(&simple["payout_fee"][0], "amount_money");
    assert_eq!(net_of_type("DEPOSIT_FEE"), -fee);

    let failed = &account.get("/v2/payouts?status=FAILED")["payouts"][0];
    assert_eq!(
        net_of_type("RETURNED_PAYOUT"),
        amount(failed, "amount_money")
    );
    let is_about_it = |event: &Value| event["data"]["id"] == failed["id"];
    let events: Vec<_> = account.webhooks().into_iter().filter(is_about_it).collect();
    let types: Vec<_> = events.iter().map(|event| text(&event["type"])).collect();
    assert_eq!(types, ["payout.sent", "payout.paid", "payout.failed"]);
    assert_eq!(&events[2]["data"]["object"]["payout"], failed);
}

#[test]
fn a_charge_is_paid_out_at_its_payments_location_with_its_amount_and_fee() {
    let account = Account::of(Dialect::Square, &period());
    let mut charges = all_entries(&account);
    charges.retain(|entry| entry["type"] == "CHARGE");
    assert!(charges.len() > 200);
    for charge in charges {
        let payment_id = text(&charge["type_charge_details"]["payment_id"]);
        let payment = &account.get(&format!("/v2/payments/{payment_id}"))["payment"];
        let payout = &account.get(&format!("/v2/payouts/{}", text(&charge["payout_id"])))["payout"];
        assert_eq!(payment["location_id"], payout["location_id"]);
        assert_eq!(payment["total_money"], charge["gross_amount_money"]);
        let fee = &payment["processing_fee"][0]["amount_money"];
        assert_eq!(fee, &charge["fee_amount_money"]);
    }
}

#[test]
fn the_list_has_only_the_main_location_unless_asked_and_the_newest_first() {
    let account = Account::of(Dialect::Square, &period());
    let listed = read_all(&account, "/v2/payouts?limit=500", "payouts");
    assert!(listed.len() < payouts(&account).len());
    assert!(listed.is_sorted_by(|a, b| text(&a["created_at"]) >= text(&b["created_at"])));
    for target in ["?cursor=7", "?location_id=L9", "?sort_order=UP", "/po_9"] {
        assert!(account.refuses(&format!("/v2/payouts{target}")), "{target}");
    }
}

#[test]
fn a_missing_entry_leaves_its_payout_unexplained_by_its_net() {
    let account = Account::of(Dialect::Square, &period().with_faults(&Fault::ALL));
    let planted = account.books.planted(Fault::MissingLine);
    let payout_id = &planted.payout_ids[0];
    let payout = &account.get(&format!("/v2/payouts/{payout_id}"))["payout"];
    let listed = net_of(&entries(&account, payout_id));
    assert_eq!(amount(payout, "amount_money") - listed, planted.amount);
}
