//! Stripe's API and events tell what the books hold.

use std::collections::HashSet;

use serde_json::Value;

use super::{account_of, line_id};
use crate::testkit::provider::Dialect;
use crate::testkit::provider::api::{Call, ReadApi};
use crate::testkit::provider::settlement::{Books, Fault, PayoutMethod, Period};
use crate::testkit::provider::story::DAY_SECONDS;
use crate::testkit::provider::stripe::ApiVersion;

/// 2026-03-01.
const START: i64 = 1_772_323_200;

struct Account {
    api: ReadApi,
    books: Books,
    dialect: Dialect,
}

impl Account {
    fn of(period: &Period, version: ApiVersion) -> Self {
        let dialect = Dialect::Stripe(version);
        let books = dialect.settle(period).unwrap();
        let api = ReadApi::new(&[]);
        api.record_books(&books, dialect);
        Self {
            api,
            books,
            dialect,
        }
    }

    fn ask(&self, target: &str) -> (u16, Value) {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (status, body) = self.api.answer(&Call {
            path: format!("/v1/{path}"),
            query: serde_urlencoded::from_str(query).unwrap(),
            body: Value::Null,
            account: account_of(&self.books),
            version: None,
        });
        (status.as_u16(), body)
    }

    fn get(&self, target: &str) -> Value {
        let (status, body) = self.ask(target);
        assert_eq!(status, 200, "{target}: {body}");
        body
    }

    /// All pages.
    fn list(&self, target: &str) -> Vec<Value> {
        let mut all = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self.get(&format!("{target}&limit=17{cursor}"));
            all.extend(page["data"].as_array().unwrap().clone());
            if page["has_more"] == false {
                return all;
            }
            cursor = format!("&starting_after={}", text(&all[all.len() - 1]["id"]));
        }
    }
}

fn month() -> Period {
    Period::new(7, START, START + 30 * DAY_SECONDS, 120)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn sum(objects: &[Value], field: &str) -> i64 {
    objects.iter().map(|one| one[field].as_i64().unwrap()).sum()
}

#[test]
fn the_lines_are_listed_newest_first_and_add_up_to_the_balance() {
    let account = Account::of(&month(), ApiVersion::Basil);
    let lines = account.list("balance_transactions?");
    let ids: HashSet<_> = lines.iter().map(|line| text(&line["id"])).collect();
    assert_eq!(ids.len(), account.books.lines().count());
    assert!(
        lines
            .iter()
            .rev()
            .is_sorted_by_key(|line| line["created"].as_i64())
    );
    for line in &lines {
        assert_eq!(
            line["fee"],
            sum(line["fee_details"].as_array().unwrap(), "amount")
        );
    }

    let balance = account.get("balance");
    let funds = [
        balance["available"][0].clone(),
        balance["pending"][0].clone(),
    ];
    let dollars = account.list("balance_transactions?currency=usd");
    assert_eq!(sum(&dollars, "net"), sum(&funds, "amount"));

    let older = account.list(&format!("balance_transactions?created[lt]={START}"));
    let newer = account.list(&format!("balance_transactions?created[gte]={START}"));
    assert!(!older.is_empty());
    assert_eq!([newer, older].concat(), lines);

    let cursor = text(&lines[20]["id"]);
    let backwards = account.get(&format!(
        "balance_transactions?limit=5&ending_before={cursor}"
    ));
    assert_eq!(backwards["data"].as_array().unwrap()[..], lines[15..20]);
}

#[test]
fn only_an_automatic_payout_lists_its_lines_and_its_own_is_among_them() {
    let period = month().with_faults(&[Fault::EqualPayouts]);
    let account = Account::of(&period, ApiVersion::Basil);
    assert_eq!(
        account.list("payouts?").len(),
        account.books.payouts().len()
    );
    assert_eq!(account.list("payouts?status=failed").len(), 1);

    for payout in account.books.payouts() {
        let target = format!("balance_transactions?payout={}", payout.id);
        if payout.method != PayoutMethod::Automatic {
            assert_eq!(account.ask(&target).0, 400);
            continue;
        }
        let lines = account.list(&target);
        let shown = account.get(&format!("payouts/{}", payout.id));
        assert!(
            lines
                .iter()
                .any(|line| line["id"] == shown["balance_transaction"])
        );
        assert_eq!(
            (lines.len(), sum(&lines, "net")),
            (payout.lines.len() + 1, 0)
        );
    }
}

#[test]
fn a_line_and_its_source_name_each_other_in_every_version() {
    for version in ApiVersion::ALL {
        let account = Account::of(&month(), version);
        let lines = account.list("balance_transactions?expand[]=data.source");
        for line in lines.iter().filter(|line| !line["source"].is_null()) {
            let source = &line["source"];
            let of_source = account.list(&format!(
                "balance_transactions?source={}",
                text(&source["id"])
            ));
            assert!(of_source.iter().any(|one| one["id"] == line["id"]));

            // A charge names only its last capture, and a transfer not its reversal.
            if of_source.len() == 1 || source["object"] == "refund" {
                assert!(source.to_string().contains(text(&line["id"])), "{line}");
            }
            if let Some(embedded) = source["balance_transactions"].as_array() {
                let same = embedded.iter().find(|one| one["id"] == line["id"]).unwrap();
                for field in ["amount", "currency", "fee", "exchange_rate", "available_on"] {
                    assert_eq!(same[field], line[field]);
                }
            }
        }

        let is_release = |line: &Value| line["reporting_category"] == "partial_capture_reversal";
        assert_eq!(lines.iter().any(is_release), version < ApiVersion::Basil);
    }
}

#[test]
fn a_charge_expands_to_its_line_with_the_fee() {
    let account = Account::of(&month(), ApiVersion::Basil);
    let line = &account.get("balance_transactions?type=charge")["data"][0];
    let charge = account.get(&format!(
        "charges/{}?expand[]=balance_transaction",
        text(&line["source"])
    ));
    assert_eq!(&charge["balance_transaction"], line);
}

#[test]
fn later_books_show_more_and_a_late_refund_lies_among_old_lines() {
    let period = Period::new(7, START, START + 40 * DAY_SECONDS, 80);
    let mut account = Account::of(&period.with_faults(&[Fault::LateRefund]), ApiVersion::Basil);
    let late = account.books.planted(Fault::LateRefund);
    let target = format!(
        "balance_transactions?created[gte]={0}&created[lte]={0}",
        late.dated_at
    );

    account.api = ReadApi::new(&[]);
    account
        .api
        .record_books(&account.books.at(late.shown_at - 1), account.dialect);
    assert!(account.list(&target).is_empty());

    account.api.record_books(&account.books, account.dialect);
    let lines = account.list(&target);
    assert_eq!(sum(&lines, "net"), late.amount);
    account.get(&format!("refunds/{}", text(&lines[0]["source"])));
}

#[test]
fn a_connected_account_has_its_own_lines_events_and_application_fees() {
    let period = Period {
        sub_account: Some(2),
        ..month()
    };
    let account = Account::of(&period, ApiVersion::Basil);
    let charge = &account.get("balance_transactions?type=charge")["data"][0];
    assert_eq!(charge["fee_details"][1]["type"], "application_fee");
    for webhook in account.dialect.webhooks_of(&account.books) {
        let event: Value = serde_json::from_slice(&webhook.body).unwrap();
        assert_eq!(text(&event["account"]), account_of(&account.books).unwrap());
    }

    let platform = Account {
        books: account.dialect.settle(&month()).unwrap(),
        ..account
    };
    assert!(platform.list("balance_transactions?").is_empty());
}

#[test]
fn a_payout_is_told_as_paid_before_it_fails() {
    let account = Account::of(&month(), ApiVersion::Basil);
    let failed = &account.list("payouts?status=failed")[0];
    let mut told = Vec::new();
    for webhook in account.dialect.payout_webhooks_after(&account.books, START) {
        let event: Value = serde_json::from_slice(&webhook.body).unwrap();
        let payout = &event["data"]["object"];
        if payout["id"] == failed["id"] {
            told.push(format!(
                "{} {}",
                text(&event["type"]),
                text(&payout["status"])
            ));
        }
    }
    let expected = [
        "payout.created pending",
        "payout.reconciliation_completed pending",
        "payout.updated in_transit",
        "payout.paid paid",
        "payout.failed failed",
    ];
    assert_eq!(told, expected);
}

#[test]
fn the_api_lacks_a_line_that_is_planted_as_missing() {
    let account = Account::of(
        &month().with_faults(&[Fault::MissingLine]),
        ApiVersion::Basil,
    );
    let books = &account.books;

    let missing = line_id(
        books,
        books.line(books.planted(Fault::MissingLine).line.unwrap()),
    );
    assert_eq!(
        account.ask(&format!("balance_transactions/{missing}")).0,
        404
    );
}
